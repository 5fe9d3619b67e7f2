"""Files that users keep open whole in every later release, and later versions are told apart.

version1/ is from plenor 0.1.0, which wrote all but the pipeline and the kernel file, and
described.json is what it read in the arrays. Never write them again: a new version of a format gets
a folder of its own.
"""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

KEPT = Path(__file__).with_name("version1")
DESCRIBED = json.loads((KEPT / "described.json").read_text())
RAMP = np.arange(12, dtype="u2").reshape(3, 4)
PIXELS = {
    "stack.h5": lambda path: h5py.File(path)["stack"][()],
    "stack.tif": tifffile.imread,
    "gamma.tif": tifffile.imread,
    "ramp.png": lambda _: 1000 * RAMP + 1,
    "cloud.ply": lambda _: [[1.5, 2, 3, 255, 0, 10], [4, 5, -6, 1, 2, 3]],
}


@pytest.fixture(autouse=True)
def kept(tmp_path):
    shutil.copytree(KEPT, tmp_path, dirs_exist_ok=True)
    np.save(tmp_path / "ramp.npy", RAMP)


@pytest.mark.parametrize("name", PIXELS)
def test_an_array_has_its_values_axes_and_attributes(plenor, name):
    done = plenor("info", name, "--json")
    facts = json.loads(done.stdout)
    assert {key: facts[key] for key in DESCRIBED[name]} == DESCRIBED[name]
    assert not done.stderr
    np.testing.assert_array_equal(plenor.array("convert", name), PIXELS[name](KEPT / name))


@pytest.mark.parametrize("name", ["stack.h5", "stack.tif"])
def test_a_stack_merges_with_one_made_today_from_its_parameter_file(plenor, name):
    call = ["cpi.reconstruct", "frames", "--device", "host"]
    plenor(*call, "-o", "rest.h5", params="parameters.xml", frames="25:15")
    flags = "--z-a 0 --z-b 400 --z 100,250.5 --mirror-b x --differential --frame-size 8x4"
    whole = plenor.array(*call, *flags.split())
    merged = plenor.array("cpi.merge", name, "rest.h5", device="host")
    np.testing.assert_allclose(merged, whole, atol=1e-5 * np.abs(whole).max())


def test_a_pipeline_runs(plenor):
    [figures] = plenor.json("run", "pipeline.xml", "ramp.npy", "-o", "out", device="host")
    assert (figures["min"], figures["max"]) == (3, 10)
    mask = tifffile.imread(plenor.folder / "out/ramp_mask.tif")
    np.testing.assert_array_equal(mask, 255 * (RAMP[:2] + 3 > 7))


def test_a_drawing_gives_its_picture(plenor):
    picture = plenor.array("triangles.draw", "drawing.json", device="host")
    # The sampling of edges may improve.
    assert np.abs(picture - np.array(Image.open(KEPT / "drawing.png"), int)).mean() < 1


def test_a_folder_is_known_as_plenors_and_replaced(plenor):
    np.save(plenor.folder / "lit.npy", np.ones((1, 4, 8), "u1"))
    plenor("convert", "lit.npy", "-o", "frames", frame_size="8x4")
    assert (plenor.folder / "frames/filename0.bin").read_bytes() == b"\xff" * 4


def test_a_tuning_file_is_read_without_a_warning(plenor):
    call = ["improc.threshold", "ramp.npy", "--level", 5, "--device", "host", "-o", "mask.npy"]
    assert not plenor(*call, env={"PLENOR_TUNING": "tuning.xml"}).stderr
    assert "ignored" in plenor(*call, env={"PLENOR_TUNING": "pipeline.xml"}).stderr


def test_a_kernel_file_runs(plenor):
    found = plenor.array("kept.blend", RAMP, 2 * RAMP, negate=True, env={"PLENOR_PATH": "kernels"})
    np.testing.assert_array_equal(found, -(2.0 * RAMP[:, [1, 2, 3, 3]] + RAMP + np.arange(4)))


def test_a_checkpoint_resumes_though_its_operation_has_gained_parameters(plenor):
    image = np.arange(64, dtype="u2").reshape(32, 2) % 7
    np.save(plenor.folder / "tall.npy", image)
    words = ["improc.erode", "tall.npy", "-o", "out.npy", "--checkpoint", "erode.checkpoint"]
    assert "--radius is 2, not unset" in plenor.fails(2, *words, radius=2)
    assert "after 5 of 16 tiles" in plenor(*words).stderr
    expected = ndimage.minimum_filter(image, 3)
    np.testing.assert_array_equal(np.load(plenor.folder / "out.npy"), expected)

    done = plenor("improc.measure", "tall.npy", "--json", checkpoint="measure.checkpoint")
    assert "done anew" in done.stderr
    assert [row["area"] for row in json.loads(done.stdout)] == [9] * 6


LATER = {
    "parameters.xml": ('version="1">', "cpi.reconstruct frames --params parameters.xml -o a.h5", 1),
    "pipeline.xml": ('version="1"', "run pipeline.xml ramp.npy -o out", 1),
    "drawing.json": ('"version": 1', "triangles.draw drawing.json -o a.png", 1),
    "frames/.plenor-output": ("version 1", "convert frames --frame-size 8x4 -o frames", 1),
    "kernels/blend.xml": ('version="1"', "check kernels/blend.cl", 1),
    "stack.tif": ('"cpi_version":1', "cpi.merge stack.tif stack.h5 -o a.h5", 1),
    "gamma.tif": ('"version":1', "info gamma.tif", 0),
    "cloud.ply": ("cloud 1", "info cloud.ply", 0),
}


@pytest.mark.parametrize("name", LATER)
def test_a_later_version_is_refused_or_left_out_and_says_so(plenor, name):
    stamp, command, status = LATER[name]
    path = plenor.folder / name
    later = path.read_bytes().replace(stamp.encode(), stamp.replace("1", "2").encode())
    path.write_bytes(later)
    done = plenor.attempt(*command.split())
    assert done.returncode == status and "plenor reads version 1" in done.stderr + done.stdout
    assert path.read_bytes() == later


def test_a_disparity_map_gives_depth_by_the_views_that_it_records(plenor):
    """A wall 5 pixels apart, for a focal length of 100 pixels and a baseline of 0.1 m."""
    depth = plenor.array("stereo.depth", KEPT.with_name("stereo_views1") / "disparity.tif")
    assert np.nanmedian(depth) == pytest.approx(2, rel=0.01)
