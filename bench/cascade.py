"""The suite's cascade jobs. Run by itself, it compares every stock model's boxes with OpenCV's."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import harness
import numpy as np
import opencl_peers
import study
from job import Job, Peer, Stage, Trial
from skimage import data

STOCK = Path("/usr/share/opencv4")
SIZES = [(600, 408), (844, 612), (1578, 976), (2560, 1738)]
KINDS = {
    "stumps": "haarcascade_frontalface_default",
    "tilted stumps": "haarcascade_upperbody",
    "tilted trees": "haarcascade_eye_tree_eyeglasses",
    "LBP": "lbpcascade_frontalface",
}

Box = tuple[int, ...]


def photographs() -> list[Any]:
    """In RGB: the shared ones, or else scikit-image's astronaut."""
    files = sorted((harness.SHARED / "data/faces").glob("*.jpg"))
    return [np.array(cv2.imread(str(file)))[..., ::-1].copy() for file in files] or [
        data.astronaut()
    ]


def scene(width: int, height: int) -> Any:
    """Photographs side by side at their own resolution, since an enlarged one is too easy."""
    side = 320
    tiles = [photograph[:side, :side] for photograph in photographs()]
    across, down = -(-width // side), -(-height // side)
    rows = [[tiles[(y * across + x) % len(tiles)] for x in range(across)] for y in range(down)]
    return np.vstack([np.hstack(row) for row in rows])[:height, :width].copy()


def boxes_of(found: Any) -> list[Box]:
    return sorted(tuple(map(int, box)) for box in found)


def read_boxes(table: Path) -> list[Box]:
    rows = json.loads(table.read_text())
    return boxes_of([row[name] for name in ("x", "y", "width", "height")] for row in rows)


def detect(folder: Path, image: Any, model: Path, *flags: object) -> list[Box]:
    source, table = folder / "image.npy", folder / "boxes.json"
    np.save(source, image)
    harness.plenor("cascade.detect", source, "--cascade", model, "-o", table, *flags)
    return read_boxes(table)


def peers(image: Any, model: Path, stage: Stage) -> Iterator[Peer]:
    def same(found: list[Box], answer: Any) -> bool:
        return found == boxes_of(answer)

    def alike(found: list[Box], answer: Any) -> bool:
        """OpenCV's kernels resize and round otherwise than its CPU code, so a few boxes differ."""
        near = [box for box in answer if any(abs(box - each).max() <= box[2] / 4 for each in found)]
        return len(near) >= 0.7 * max(len(found), len(answer)) - 1

    search, bgr = cv2.CascadeClassifier(str(model)).detectMultiScale, image[..., ::-1].copy()
    yield Peer("OpenCV", partial(search, bgr), same)
    yield from opencl_peers.opencv(stage, search, [bgr], alike)
    if model.stem.endswith("alt2"):
        plain = partial(detect, stage.folder, image, model, "--device", "host", "--threads", 1)
        yield Peer("One plain thread", plain, same, is_rival=False)


def trial(name: str, width: int, height: int, stage: Stage) -> Trial:
    model = next(STOCK.glob(f"*/{name}.xml"))
    image = scene(stage.choose(width, width // 4), stage.choose(height, height // 4))
    words = ["cascade.detect", image, "--cascade", model]
    return Trial(words, peers(image, model, stage), "boxes.json", load=read_boxes)


def jobs() -> Iterator[Job]:
    cases = [("faces", "haarcascade_frontalface_alt2", size) for size in SIZES]
    for kind, name, (width, height) in cases + [(*each, SIZES[1]) for each in KINDS.items()]:
        prepare = partial(trial, name, width, height)
        yield Job("Cascades", f"{kind}, {width}×{height}", prepare, target=3)


def measure(stage: Stage) -> None:
    models = sorted(STOCK.glob("*cascades/*.xml"))[:: stage.choose(1, 8)]
    image = scene(stage.choose(960, 320), stage.choose(640, 320))
    totals = np.zeros(3, int)
    for model in models:
        search = cv2.CascadeClassifier(str(model)).detectMultiScale
        expected = set(boxes_of(search(image[..., ::-1].copy())))
        found = set(detect(stage.folder, image, model, *stage.on_device))
        totals += len(expected), len(found & expected), len(found - expected)
    study.say(f"""On a mosaic of photographs, the {len(models)} models of `opencv-data` give
        {totals[0]} boxes in OpenCV. plenor finds {totals[1]} of those to the pixel, and
        {totals[2]} others.""")


if __name__ == "__main__":
    study.start(measure)
