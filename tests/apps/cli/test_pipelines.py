"""plenor run, against NumPy and SciPy."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

EXAMPLES = Path(__file__).resolve().parents[3] / "examples/pipelines"
RAW = np.random.default_rng(0).integers(0, 4000, (61, 83), "u2")
CHAIN = """<?xml version="1.0"?>
<pipeline version="1">
  <variable name="dark_level" default="100"/>
  <read name="raw" file="${input}"/>
  <step name="clean" operation="improc.subtract" from="raw" value="${dark_level}"/>
  <step name="large" operation="improc.dilate" from="clean">
    <size>3</size>
  </step>
  <step name="rim" operation="improc.subtract" from="large clean"/>
  <write from="rim" file="${output}/${stem}.tif"/>
</pipeline>
"""


def rim(raw, dark=100):
    clean = np.maximum(raw, dark) - dark
    return ndimage.maximum_filter(clean, 3, mode="mirror") - clean


@pytest.fixture
def chain(tmp_path):
    (tmp_path / "chain.xml").write_text(CHAIN)
    np.save(tmp_path / "raw.npy", RAW)
    return "chain.xml"


@pytest.mark.parametrize("tiling", [[], ["--tile", "7,33"], ["--memory", "24K"]])
def test_a_graph_that_forks_and_joins_is_right(plenor, tmp_path, chain, device, tiling):
    plenor("run", chain, "raw.npy", "-o", "out", *device, *tiling)
    assert np.array_equal(tifffile.imread(tmp_path / "out/raw.tif"), rim(RAW))


@pytest.mark.parametrize("setting", [["--dark-level", "900"], ["--set", "dark_level=900"]])
def test_the_command_line_sets_variables(plenor, tmp_path, chain, setting):
    plenor("run", chain, "--input", "raw.npy", "-o", "out", *setting)
    assert np.array_equal(tifffile.imread(tmp_path / "out/raw.tif"), rim(RAW, 900))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_pipeline_reads_the_same_however_it_was_saved(plenor, tmp_path, chain, encoding):
    (tmp_path / chain).write_bytes(CHAIN.replace("\n", "\r\n").encode(encoding))
    plenor("run", chain, "raw.npy", "-o", "out")
    assert np.array_equal(tifffile.imread(tmp_path / "out/raw.tif"), rim(RAW))


def test_a_bad_file_in_a_folder_is_reported_and_the_rest_are_done(plenor, tmp_path, chain):
    folder = tmp_path / "in"
    folder.mkdir()
    names = ["a", "${dark_level} & <é>", "z"]
    for number, name in enumerate(names):
        tifffile.imwrite(folder / f"{name}.tif", RAW + number)
    (folder / "cut.tif").write_bytes((folder / "a.tif").read_bytes()[:5000])
    (folder / "notes.log").write_text("exposure 5 ms")
    (folder / ".hidden.tif").write_text("")
    message = plenor.fails(1, "run", chain, "in", "-o", "out")
    assert "cut.tif" in message and "1 of 4 inputs failed" in message
    assert sorted(os.listdir(tmp_path / "out")) == sorted(f"{name}.tif" for name in names)
    for number, name in enumerate(names):
        assert np.array_equal(tifffile.imread(tmp_path / f"out/{name}.tif"), rim(RAW + number))


def test_runs_that_would_overwrite_each_other_are_refused(plenor, tmp_path, chain):
    tifffile.imwrite(tmp_path / "raw.tif", RAW)
    assert "would both use" in plenor.fails(2, "run", chain, "raw.npy", "raw.tif", "-o", "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "right, wrong, line, expected",
    [
        ("<read", "<raed", 4, "did you mean read?"),
        ('operation="improc.dilate"', 'opration="improc.dilate"', 6, "did you mean operation?"),
        ("improc.dilate", "improc.dilat", 6, "did you mean improc.dilate?"),
        ("<size>3</size>", "<sise>3</sise>", 6, "did you mean --size?"),
        ('default="100"', 'default="1,5"', 5, "decimal point"),
        ("${dark_level}", "${darklevel}", 5, "did you mean dark_level?"),
        ("large clean", "large claen", 9, "did you mean clean?"),
        ("large clean", "rim clean", 9, "no earlier step"),
        ("large clean", "large.nothing clean", 9, "no output 'nothing'"),
        ('name="rim"', 'name="raw"', 9, "is taken by chain.xml:4"),
        (".tif", ".tfi", 10, "did you mean .tif?"),
        ('<write from="rim"', '<write compresion="lzw" from="rim"', 10, "--compression?"),
    ],
)
def test_a_mistake_is_named_by_line_before_any_work(
    plenor, tmp_path, chain, right, wrong, line, expected
):
    (tmp_path / chain).write_text(CHAIN.replace(right, wrong))
    message = plenor.fails(2, "run", chain, "raw.npy", "-o", "out")
    assert f"chain.xml:{line}:" in message and expected in message
    assert not (tmp_path / "out").exists()


def test_a_table_is_printed_and_an_unused_step_is_pointed_out(plenor, tmp_path, chain):
    printing = '<step name="n" operation="improc.statistics" from="clean"/><print from="n"/>'
    (tmp_path / chain).write_text(
        CHAIN.replace('<write from="rim" file="${output}/${stem}.tif"/>', printing)
    )
    done = plenor("run", chain, "raw.npy", "--json")
    assert "uses 'rim'" in done.stderr
    assert json.loads(done.stdout)[0]["max"] == RAW.max() - 100


def test_the_masks_example_finds_a_bright_square(plenor, tmp_path):
    picture = RAW // 40
    picture[20:40, 30:60] += 3000
    np.save(tmp_path / "cells.npy", picture)
    plenor("run", EXAMPLES / "masks.xml", "cells.npy", "-o", "masks", sigma=1)
    mask = np.array(Image.open(tmp_path / "masks/cells_mask.png"))
    assert mask[21:39, 31:59].all() and np.count_nonzero(mask) <= 20 * 30


COUNT = """<pipeline version="1">
  <!-- it's <3d> -->
  <read name="raw" file="${input}"/>
  <step name="objects" operation="improc.label" from="raw" 3d="true"/>
  <step name="sizes" operation="improc.measure" from="objects"/>
  <write from="objects" file="${output}/${stem} 3d.npy"/>
  <write from="sizes" file="${output}/all.csv"/>
</pipeline>"""


def test_a_folder_gives_one_table_with_a_column_for_the_file(plenor, tmp_path):
    (tmp_path / "count.xml").write_text(COUNT)
    (tmp_path / "in").mkdir()
    mask = np.zeros((5, 6, 7), "u1")
    np.save(tmp_path / "in/0.npy", mask)
    mask[1:4, 1, 1] = mask[0, 5, 5] = 1
    sizes = {"axes": "ZYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "PhysicalSizeZ": 2}
    tifffile.imwrite(tmp_path / "in/a.ome.tif", mask, metadata=sizes)
    np.save(tmp_path / "in/b.npy", mask[1:, :, :][:3])
    np.save(tmp_path / "in/flat.npy", mask[0])
    assert "1 of 4 inputs failed" in plenor.fails(1, "run", "count.xml", "in", "-o", "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["0 3d.npy", "a 3d.npy", "all.csv", "b 3d.npy"]
    with open(tmp_path / "out/all.csv") as file:
        rows = [
            (r["file"], r["area"], float(r["physical_area"] or "nan")) for r in csv.DictReader(file)
        ]
    assert rows[:2] == [("in/a.ome.tif", "1", 2), ("in/a.ome.tif", "3", 6)]
    assert len(rows) == 3 and rows[2][:2] == ("in/b.npy", "3") and np.isnan(rows[2][2])

    plenor("run", "count.xml", "in/b.npy", "-o", "one")
    assert (tmp_path / "one/all.csv").read_text().startswith("label,")


@pytest.mark.parametrize("text", ["<p><3d>true</3d></p>", "<p 3d='true'/>", "<p><_3d/></p>"])
def test_a_parameter_file_sets_3d(plenor, tmp_path, text):
    (tmp_path / "p.xml").write_text(text)
    mask = np.zeros((2, 5, 5), "u1")
    mask[0, 0, 0] = mask[1, 4, 4] = 1
    assert plenor.array("improc.label", mask, params="p.xml").max() == 2


@pytest.mark.parametrize("folder", ["new", "new/", "."])
def test_an_operation_that_is_given_a_folder_points_to_pipelines(plenor, chain, folder):
    done = plenor.attempt("improc.gaussian", "raw.npy", "-o", folder)
    assert done.returncode in (1, 2) and "plenor run" in done.stderr
