"""cascade.detect against OpenCV's detectMultiScale."""

import csv
import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from cascade_cases import ALT2, STOCK, boxes, gray, opencv, portrait, rows, shortened, small_model
from PIL import Image


def test_every_stock_model_passes_the_windows_that_opencv_passes(plenor):
    models = sorted(STOCK.glob("*cascades/*.xml"))
    assert len(models) >= 22, "install opencv-data"
    image = portrait(300, 300)
    total = 0
    for model in models:
        name = model.stem.replace("haarcascade_", "").replace("lbpcascade", "lbp")
        found = boxes(rows(plenor, image, device="opencl", cascade=name, min_neighbors=0))
        assert found == opencv(image, model, minNeighbors=0), name
        total += len(found)
    assert total > 300


@pytest.mark.parametrize(
    "name, stages",
    [
        ("haarcascade_frontalface_alt2", 12),
        ("haarcascade_eye_tree_eyeglasses", 6),
        ("haarcascade_upperbody", 5),
        ("haarcascade_licen?e_plate_rus_16stages", 3),
        ("lbpcascade_frontalcatface", 5),
    ],
)
def test_each_kind_of_model_agrees_with_opencv_at_odd_sizes(plenor, device, name, stages):
    model = shortened(name, stages, plenor.folder)
    random = np.random.default_rng(stages)
    for neighbors in (0, 1):
        image = portrait(*map(int, random.integers(150, 290, 2)))
        expected = opencv(image, model, minNeighbors=neighbors)
        assert expected
        assert (
            boxes(rows(plenor, image, *device, cascade=model, min_neighbors=neighbors)) == expected
        )


def test_devices_and_tilings_give_the_same_boxes_in_the_same_order(plenor, device):
    stack = np.stack([portrait(131, 97), portrait(131, 97)[:, ::-1], portrait(131, 97)[::-1]])
    flags = {"cascade": shortened("haarcascade_lowerbody", 4, plenor.folder), "min_neighbors": 0}
    expected = rows(plenor, stack, device="host", **flags)
    assert {row["frame"] for row in expected} == {0, 1, 2}
    assert rows(plenor, stack, *device, **flags) == expected
    assert rows(plenor, stack, *device, tile="2,7", **flags) == expected


def test_it_finds_the_labelled_faces_as_well_as_opencv(plenor, shared):
    folder = shared("data/faces")
    labels = {
        str(folder / image.get("file")): [
            [int(box.get(side)) for side in ("left", "top", "width", "height")] for box in image
        ]
        for name in ("training.xml", "testing.xml")
        for image in ElementTree.parse(folder / name).iter("image")
    }
    plenor("cascade.detect", *labels, "-o", "faces.json", device="opencl")
    found = json.loads((plenor.folder / "faces.json").read_text())

    def overlaps(row, label):
        x, y, width, height = label
        across = min(row["x"] + row["width"], x + width) - max(row["x"], x)
        down = min(row["y"] + row["height"], y + height) - max(row["y"], y)
        common = max(across, 0) * max(down, 0)
        return common > 0.4 * (row["width"] * row["height"] + width * height - common)

    hits = sum(
        any(row["image"] == name and overlaps(row, face) for row in found)
        for name, faces in labels.items()
        for face in faces
    )
    assert hits >= 40
    assert len(found) - hits <= 2


@pytest.mark.parametrize(
    "flags, options",
    [
        ({"scale_factor": 1.03}, {"scaleFactor": 1.03}),
        ({"scale_factor": 2}, {"scaleFactor": 2}),
        ({"min_neighbors": 6}, {"minNeighbors": 6}),
        ({"min_size": "30x45"}, {"minSize": (30, 45)}),
        ({"max_size": 40}, {"maxSize": (40, 40)}),
        ({"min_size": 50, "max_size": 50}, {"minSize": (50, 50), "maxSize": (50, 50)}),
    ],
)
def test_options_have_opencvs_meanings(plenor, flags, options):
    model = shortened("haarcascade_frontalface_alt2", 7, plenor.folder)
    expected = opencv(portrait(), model, **options)
    assert expected
    assert boxes(rows(plenor, portrait(), device="opencl", cascade=model, **flags)) == expected


def test_sums_do_not_overflow_in_a_white_image_of_100_megapixels(plenor, device):
    corner = np.full((204, 204), 255, np.uint8)
    corner[-110:, -110:] = gray(portrait(110, 110))
    image = np.full((10_000, 10_000), 255, np.uint8)
    image[-204:, -204:] = corner
    model = shortened("haarcascade_frontalface_alt2", 8, plenor.folder)
    found = rows(plenor, image, *device, cascade=model, max_size=20, min_neighbors=0)
    (plenor.folder / "image.npy").unlink()
    expected = opencv(corner, model, maxSize=(20, 20), minNeighbors=0)
    assert expected
    assert boxes(found) == [(x + 9796, y + 9796, *rest) for x, y, *rest in expected]


def test_with_a_size_limit_an_image_need_not_fit_the_memory_budget(plenor):
    image = np.zeros((12_000, 1000), np.uint8)
    image[9000:9256, :256] = gray(portrait())
    flags = {"device": "opencl", "min_size": 40, "max_size": 60}
    expected = rows(plenor, image, **flags)
    assert expected
    assert rows(plenor, image, memory="8M", **flags) == expected


def test_no_window_is_dropped_when_all_of_them_pass(plenor, device):
    (plenor.folder / "all.xml").write_text(small_model(threshold=-5))
    noise = np.random.default_rng(1).integers(0, 256, (508, 606), dtype=np.uint8)
    found = rows(plenor, noise, *device, cascade="all.xml", max_size=8, min_neighbors=0)
    assert len({(row["x"], row["y"]) for row in found}) == len(found) == 251 * 300


@pytest.mark.parametrize("shape", [(19, 300), (300, 19, 3), (1, 1)])
def test_an_image_smaller_than_the_window_gives_an_empty_list(plenor, shape):
    assert rows(plenor, np.zeros(shape, np.uint8)) == []


def test_an_image_of_exactly_the_windows_size_is_searched(plenor, device):
    (plenor.folder / "all.xml").write_text(small_model(threshold=-5))
    noise = np.random.default_rng(2).integers(0, 256, (8, 8), dtype=np.uint8)
    assert boxes(rows(plenor, noise, *device, cascade="all.xml", min_neighbors=0)) == [
        (0, 0, 8, 8, 1)
    ]


def test_alpha_is_ignored(plenor, device):
    image = np.dstack([portrait(), np.zeros((256, 256), np.uint8)])
    assert boxes(rows(plenor, image, *device)) == opencv(portrait())


@pytest.mark.parametrize(
    "dtype, white, flags",
    [
        (np.uint16, 65535, {}),
        (np.uint16, 4095, {}),
        (np.float32, 1, {}),
        (np.float64, 255, {}),
        (np.int32, 70000, {"white": 70000}),
    ],
)
def test_other_sample_types_are_scaled_to_eight_bits(plenor, dtype, white, flags):
    image = (portrait() * (white / 255)).astype(dtype)
    assert boxes(rows(plenor, image, device="opencl", **flags)) == opencv(portrait())


def test_many_images_are_listed_in_order_under_their_names(plenor):
    images = {'b "é".png': portrait(), "=1+1, a.png": portrait(200, 210)}
    for name, image in images.items():
        Image.fromarray(image).save(plenor.folder / name)
    plenor("cascade.detect", *images, "-o", "boxes.json", "-o", "boxes=boxes.csv")
    table = json.loads((plenor.folder / "boxes.json").read_text())
    assert list(dict.fromkeys(row["image"] for row in table)) == list(images)
    for name, image in images.items():
        assert boxes(row for row in table if row["image"] == name) == opencv(image)
    with open(plenor.folder / "boxes.csv", encoding="utf-8") as file:
        lines = list(csv.reader(file))
    assert lines[0] == ["image", "x", "y", "width", "height", "score"]
    assert {line[0] for line in lines[1:]} == {'b "é".png', "'=1+1, a.png"}


def test_the_frames_of_a_folder_are_named_by_their_files(plenor):
    (plenor.folder / "film").mkdir()
    for number, image in ((9, np.zeros_like(portrait())), (10, portrait())):
        Image.fromarray(image).save(plenor.folder / f"film/{number}.png")
    plenor("cascade.detect", "film", "-o", "boxes.json")
    table = json.loads((plenor.folder / "boxes.json").read_text())
    assert {(row["image"], row["frame"]) for row in table} == {("film/10.png", 1)}


@pytest.mark.parametrize("image", [portrait(), gray(portrait())], ids=["colour", "grey"])
def test_the_picture_is_the_image_with_an_outline_for_each_box(plenor, image):
    expected = image.copy() if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    outlines = np.zeros(image.shape[:2], bool)
    for x, y, width, height, _ in opencv(image):
        outlines[y : y + height, x : x + width] = True
        outlines[y + 2 : y + height - 2, x + 2 : x + width - 2] = False
    assert outlines.any()
    expected[outlines] = (0, 255, 0)
    np.save(plenor.folder / "image.npy", image)
    plenor("cascade.detect", "image.npy", "-o", "boxes.png", cascade=ALT2)
    assert np.array_equal(Image.open(plenor.folder / "boxes.png"), expected)
    stack = np.stack([np.zeros_like(image), image])
    drawn = plenor.array("cascade.detect", stack, tile="1,33", device="opencl")
    assert np.array_equal(drawn, [np.zeros_like(expected), expected])


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--scale-factor", "1"], "--scale-factor"),
        (["--scale-factor", "1.000001"], "--scale-factor"),
        (["--min-neighbors", "-1"], "--min-neighbors"),
        (["--min-size", "60", "--max-size", "40"], "--min-size is larger"),
        (["image.npy", "-o", "both.png"], "one image"),
    ],
)
def test_a_senseless_call_is_refused(plenor, words, cause):
    np.save(plenor.folder / "image.npy", portrait(64, 64))
    assert cause in plenor.fails(2, "cascade.detect", "image.npy", *words)


def test_an_array_that_is_no_image_is_refused_by_name(plenor):
    np.save(plenor.folder / "line.npy", np.zeros(100, np.uint8))
    assert "line.npy" in plenor.fails(1, "cascade.detect", "line.npy")
