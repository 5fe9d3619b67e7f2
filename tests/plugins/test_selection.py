"""--select, --axes, and many images as one stack."""

import numpy as np
import pytest
import tifffile
from formats_support import assert_same, failure, noise, read, write
from PIL import Image

ARRAY = noise((4, 6, 2, 9, 11), "u2")
LAYERS = noise((12, 9, 11))


@pytest.mark.parametrize(
    ("terms", "index"),
    [
        ("c=1,z=2:5", np.s_[:, 2:5, 1]),
        ("T=-1, x=:-3", np.s_[-1, ..., :-3]),
        ("t=::3,y=1::2,x=2:9:3", np.s_[::3, :, :, 1::2, 2:9:3]),
        ("0=1:2,4=7", np.s_[1:2, ..., 7]),
        ("t=0,z=0,c=0,y=0,x=5", np.s_[0, 0, 0, 0, 5, ...]),
    ],
)
def test_a_selection_means_what_it_does_in_numpy(plenor, terms, index):
    assert_same(read(plenor, ARRAY, axes="tzcyx", select=terms), ARRAY[index])


def test_steps_over_a_large_picture_are_taken_in_pieces(plenor):
    picture = noise((1500, 1400))
    assert_same(read(plenor, picture, select="y=3::7,x=::5"), picture[3::7, ::5])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"select": "c=0"}, "no axis 'c'"),
        ({"select": "z=12"}, "12 entries"),
        ({"select": "z=5:13"}, "12 entries"),
        ({"select": "z=5:5"}, "empty"),
        ({"select": "z=1,z=2"}, "twice"),
        ({"select": "z=1.5"}, "z=1.5"),
        ({"select": "z=::0"}, "step"),
        ({"axes": "YX"}, "2 letters"),
        ({"axes": "YYX"}, "at most once"),
    ],
)
def test_a_wrong_selection_says_why(plenor, flags, cause):
    np.save(plenor.folder / "a.npy", LAYERS)
    assert cause in plenor.fails(2, "info", "a.npy", **flags)


def test_calibration_follows_a_selection(plenor):
    metadata = {"axes": "ZYX", "spacing": 2, "zorigin": 1, "unit": "um"}
    tifffile.imwrite(
        plenor.folder / "a.tif", LAYERS, imagej=True, metadata=metadata, resolution=(4, 4)
    )
    assert plenor.json("info", "a.tif", select="z=1:7:2,x=::3")["attributes"] == {
        "pixel_size": {"x": 0.75, "y": 0.25, "z": 4, "unit": "um"},
        "coordinates": {"z": [0, 4, 8]},
    }


@pytest.fixture
def scan(plenor):
    folder = plenor.folder / "scan"
    folder.mkdir()
    for number, layer in enumerate(LAYERS):
        Image.fromarray(layer).save(folder / f"slice {number}.{'PNG' if number % 2 else 'png'}")
    (folder / "notes 1.txt").write_text("focus drifted")
    (folder / "._slice 1.png").write_text("a resource fork")
    return folder


def test_a_folder_of_numbered_images_is_a_stack(plenor, scan):
    assert_same(read(plenor, "scan"), LAYERS)
    assert_same(read(plenor, "scan/", select="z=9:,y=2"), LAYERS[9:, 2])
    info = plenor.json("info", "scan")
    assert (info["format"], info["axes"]) == ("png", "ZYX")
    files = plenor.json("info", "scan", select="z=8::2")["attributes"]["files"]
    assert files == ["scan/slice 8.png", "scan/slice 10.png"]


def test_a_missing_number_and_an_image_without_one_are_told_of(plenor, scan):
    (scan / "slice 7.PNG").rename(scan / "overview.png")
    warnings = plenor("info", "scan").stderr
    assert "overview.png" in warnings and "slice 7.png" in warnings


def test_several_series_are_listed_and_a_wildcard_chooses_one(plenor, scan):
    write(plenor, LAYERS[0], "scan/dark1.tif")
    assert "'scan/slice *.*'" in failure(plenor, "scan")
    assert_same(read(plenor, "scan/slice *.*"), LAYERS)


def test_an_image_that_differs_or_is_bad_is_named(plenor, scan):
    write(plenor, LAYERS[0, :5], "scan/slice 12.png")
    assert "slice 12.png" in failure(plenor, "scan")
    (scan / "slice 12.png").write_bytes(b"")
    assert "slice 12.png: the file is empty" in failure(plenor, "scan")


def test_a_term_skips_the_input_that_lacks_its_axis(plenor):
    stack, dark = LAYERS.astype("f4"), LAYERS[0].astype("f4")
    found = plenor.array("improc.subtract", stack, dark, select="z=2:4,x=3:", device="host")
    assert_same(found, (stack - dark)[2:4, :, 3:])
