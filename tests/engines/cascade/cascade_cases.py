"""Pictures, models and OpenCV's answers, for the cascade tests."""

import json
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from skimage import data

STOCK = Path("/usr/share/opencv4")
ALT2 = STOCK / "haarcascades/haarcascade_frontalface_alt2.xml"


def portrait(width=256, height=256):
    return cv2.resize(data.astronaut(), (width, height), interpolation=cv2.INTER_AREA)


def gray(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def rows(plenor, image, *words, **flags):
    """The table that plenor finds in an array."""
    np.save(plenor.folder / "image.npy", image)
    plenor("cascade.detect", "image.npy", *words, "-o", "boxes.json", **flags)
    return json.loads((plenor.folder / "boxes.json").read_text())


def boxes(table):
    return sorted((r["x"], r["y"], r["width"], r["height"], r["score"]) for r in table)


def opencv(image, model=ALT2, **options):
    """In the form of `boxes`."""
    image = gray(image) if image.ndim == 3 else image
    found, counts = cv2.CascadeClassifier(str(model)).detectMultiScale2(image, **options)
    if options.get("minNeighbors") == 0:
        counts = [1] * len(found)
    return sorted((*map(int, box), int(count)) for box, count in zip(found, counts, strict=True))


def shortened(name, stages, folder):
    """The first stages of a stock model, which pass many windows of any picture."""
    document = ElementTree.parse(next(STOCK.glob(f"*/{name}.xml")))
    listed = document.getroot()[0].find("stages")
    del listed[stages:]
    path = folder / "short.xml"
    path.write_text('<?xml version="1.0"?>\n' + ElementTree.tostring(document.getroot(), "unicode"))
    return path


def small_model(
    nodes="0 -1 0 0.01",
    leaves="-1 1",
    rect="0 0 8 4 2.",
    tilted=0,
    threshold=0,
    size=8,
    kind="HAAR",
):
    """One stage of one tree."""
    feature = f"<rects><_>0 0 8 8 -1.</_><_>{rect}</_></rects><tilted>{tilted}</tilted>"
    if tilted:
        feature = feature.replace("0 0 8 8", "4 0 4 4")
    return f"""<?xml version="1.0"?>
<opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>{kind}</featureType>
<height>{size}</height><width>{size}</width>
<featureParams><maxCatCount>0</maxCatCount></featureParams>
<stages><_><stageThreshold>{threshold}</stageThreshold><weakClassifiers>
<_><internalNodes>{nodes}</internalNodes><leafValues>{leaves}</leafValues></_>
</weakClassifiers></_></stages>
<features><_>{f"<rect>{rect}</rect>" if kind == "LBP" else feature}</_></features>
</cascade></opencv_storage>
"""


def old_model(second_node="<left_val>-1.</left_val>"):
    """One stage of one tree with two nodes, in the old format."""

    def node(rect, left):
        return f"""<_><feature><rects><_>0 0 8 8 -1.</_><_>{rect} 2.</_></rects>
<tilted>0</tilted></feature><threshold>0.01</threshold>{left}<right_val>1.</right_val></_>"""

    tree = node("0 0 8 4", "<left_node>1</left_node>") + node("0 0 4 8", second_node)
    return f"""<?xml version="1.0"?>
<opencv_storage><old type_id="opencv-haar-classifier"><size>8 8</size>
<stages><_><trees><_>{tree}</_></trees><stage_threshold>0.</stage_threshold>
<parent>-1</parent><next>-1</next></_></stages></old></opencv_storage>
"""
