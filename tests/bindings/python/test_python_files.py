"""Files and pipelines from Python."""

import csv
import json
import os

import cv2
import h5py
import numpy as np
import plenor as pl
import pytest
import tifffile
from conftest import ROOT
from scipy import ndimage

RANDOM = np.random.default_rng(0)
STACK = RANDOM.integers(0, 60000, (5, 23, 31), "u2")
IMAGE = RANDOM.integers(0, 256, (23, 31), "u1")


def read_hdf5(path):
    with h5py.File(path) as file:
        return next(item[...] for item in file.values() if item.ndim == 3)


@pytest.mark.parametrize("name, read", [("a.tif", tifffile.imread), ("a.h5", read_hdf5)])
def test_a_file_keeps_values_axes_and_attributes(name, read, tmp_path):
    depths = [0, 1, 2.5, 4, 8]
    stack = pl.Array(STACK[:, ::-1], "ZYX", {"coordinates": {"z": depths}, "who": 'é"<&\n'})
    pl.write(tmp_path / name, stack, compression="deflate")
    assert np.array_equal(read(tmp_path / name), stack)
    back = pl.read(tmp_path / name, select="z=1:3")
    assert np.array_equal(back, stack[1:3])
    assert back.coordinates["z"].tolist() == depths[1:3]
    assert back.attributes["who"] == stack.attributes["who"]


def test_an_open_file_is_read_by_region(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    file = pl.open(tmp_path / "a.tif", axes="TYX")
    assert (file.format, file.shape, file.dtype, file.axes) == ("tiff", STACK.shape, "u2", "TYX")
    assert np.array_equal(file[3, 5:9], STACK[3, 5:9])


def test_any_name_of_a_file_works(tmp_path):
    path = os.fsdecode(os.fsencode(tmp_path) + b"/--caf\xc3\xa9 \xff=1.npy")
    pl.write(path, IMAGE)
    assert np.array_equal(np.load(path), pl.read(path))
    with pytest.raises(ValueError, match="null character"):
        pl.read(path + "\0.tif")


def test_tables_and_trees_are_dicts(tmp_path):
    table = {"name": ["a,b", 'é"'], "n": np.array([1, 2], "u1"), "x": [0.5, 1e-9]}
    pl.write(tmp_path / "a.csv", table)
    with open(tmp_path / "a.csv", encoding="utf-8") as file:
        assert [row["name"] for row in csv.DictReader(file)] == table["name"]
    back = pl.read(tmp_path / "a.csv")
    assert {name: list(back[name]) for name in back} == {k: list(v) for k, v in table.items()}
    tree = {"lag": 2, "shift": {"x": [0.5, 1.5], "found": True}}
    pl.write(tmp_path / "a.json", tree)
    assert json.loads((tmp_path / "a.json").read_text()) == tree == pl.read(tmp_path / "a.json")


def test_an_operation_streams_from_file_to_files(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    out = {"mask": tmp_path / "mask.png", "levels": tmp_path / "levels.csv"}
    assert pl.improc.threshold(tmp_path / "a.tif", select="0=2", level=999, out=out) is None
    assert np.array_equal(cv2.imread(str(out["mask"]), 0), 255 * (STACK[2] > 999))
    assert pl.read(out["levels"])["level"].tolist() == [999]


def test_bad_files_are_errors_that_name_them(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.tif"):
        pl.improc.sobel(tmp_path / "absent.tif")
    (tmp_path / "cut.png").write_bytes(cv2.imencode(".png", IMAGE)[1][:99].tobytes())
    with pytest.raises(pl.Error, match="cut.png"):
        pl.read(tmp_path / "cut.png")
    with pytest.raises(pl.Error, match="`stretch`"):
        pl.write(tmp_path / "a.png", IMAGE / 7)
    with pytest.raises(ValueError, match="did you mean `compression`"):
        pl.write(tmp_path / "a.tif", IMAGE, compresion="lzw")
    assert os.listdir(tmp_path) == ["cut.png"]


def test_lazy_steps_and_a_pipeline_give_what_single_steps_give(tmp_path):
    expected = 255 * (ndimage.median_filter(IMAGE, 5, mode="mirror") > 128)
    smooth = pl.improc.median(IMAGE, size=5, border="reflect", result="lazy")
    pl.write(tmp_path / "lazy.npy", pl.improc.threshold(smooth, level=128, result="lazy"))
    pipeline = (
        pl.Pipeline()
        .variable("level", 1)
        .input("raw")
        .step("smooth", "improc.median", "raw", size=5, border="reflect")
        .step("mask", "improc.threshold", "smooth", level="${level}", _3d=False)
        .write("mask")
        .write("mask", tmp_path / "piped.npy")
    )
    assert np.array_equal(pipeline.run({"raw": IMAGE}, level=128)["mask"], expected)
    for name in ("lazy.npy", "piped.npy"):
        assert np.array_equal(np.load(tmp_path / name), expected)
    with pytest.raises(ValueError, match="the input 'raw' is not given"):
        pipeline.run()


def test_a_pipeline_file_runs_as_the_command_runs_it(plenor, tmp_path):
    np.save(tmp_path / "cells.npy", IMAGE)
    file = ROOT / "examples/pipelines/masks.xml"
    plenor("run", file, "cells.npy", "-o", "command", sigma=1.5)
    pl.Pipeline.from_file(file).run(input=tmp_path / "cells.npy", output=tmp_path / "py", sigma=1.5)
    masks = [cv2.imread(str(tmp_path / folder / "cells_mask.png")) for folder in ("command", "py")]
    assert masks[0].any() and np.array_equal(*masks)
