"""HDF5 as MATLAB, ilastik, xarray and detectors write it, and plenor's as xarray reads it."""

import json

import h5py
import numpy as np
import pytest
import xarray
from formats_support import assert_same, failure, noise, read, write

STACK = noise((5, 6, 9), "u2")


@pytest.mark.parametrize(
    ("shape", "axes"), [((6, 9), "YX"), ((6, 9, 3), "YXC"), ((6, 9, 5), "ZYX")]
)
def test_matlabs_rows_stay_rows(plenor, shape, axes):
    array = noise(shape)
    with h5py.File(plenor.folder / "a.mat", "w", userblock_size=512) as file:
        file["image"], file["gain"] = array.T, [[2.0]]
        for dataset in file.values():
            dataset.attrs["MATLAB_class"] = np.bytes_("uint8")
    assert plenor.json("info", "a.mat")["axes"] == axes
    assert_same(read(plenor, "a.mat"), np.moveaxis(array, 2, 0) if axes == "ZYX" else array)


def test_ilastiks_tags_and_xarrays_dimensions_name_the_axes(plenor):
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        file["a"] = STACK
        file["a"].attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "xyc"]})
    assert plenor.json("info", "a.h5")["axes"] == "YXC"
    assert_same(read(plenor, "a.h5"), STACK.swapaxes(0, 1))
    named = xarray.DataArray(STACK, dims=("time", "y", "x"), coords={"time": np.arange(5) / 2})
    named.to_netcdf(plenor.folder / "b.h5", engine="h5netcdf")
    info = plenor.json("info", "b.h5")
    assert (info["axes"], info["attributes"]["coordinates"]) == ("TYX", {"t": [0, 0.5, 1, 1.5, 2]})


def test_xarray_opens_results_with_named_axes_and_z_values(plenor):
    np.save(plenor.folder / "frames.npy", noise((20, 6, 8)) // 16)
    planes = {"z_a": 0, "z_b": 400, "z": "100,250", "device": "host"}
    plenor("cpi.reconstruct", "frames.npy", "-o", "stack.h5", **planes)
    plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", device="host")
    with xarray.open_dataset(plenor.folder / "stack.h5", engine="h5netcdf") as file:
        assert file["stack"].dims == ("z", "y", "x") and file["mean_a"].dims == ("y", "x")
        assert_same(file["stack"].sel(z=250).values, read(plenor, "stack.h5")[1])
    with xarray.open_dataset(plenor.folder / "gamma.h5", engine="h5netcdf") as file:
        assert file["gamma"].dims == ("y", "x", "y2", "x2")


def test_booleans_are_true_for_any_byte_but_zero(plenor):
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        file["a"] = np.uint8([[0, 255], [2, 1]]).view(bool)
    assert read(plenor, "a.h5").tolist() == [[0, 1], [1, 1]]


def test_a_virtual_dataset_needs_all_its_sources(plenor):
    (plenor.folder / "run").mkdir()
    layout = h5py.VirtualLayout(STACK.shape, "u2")
    for number, plane in enumerate(STACK):
        with h5py.File(plenor.folder / f"run/part{number}.h5", "w") as file:
            file["frame"] = plane
        layout[number] = h5py.VirtualSource(f"part{number}.h5", "frame", plane.shape)
    with h5py.File(plenor.folder / "run/all.h5", "w") as file:
        file.create_virtual_dataset("frames", layout)
    assert_same(read(plenor, "run/all.h5"), STACK)
    with h5py.File(plenor.folder / "run/part3.h5", "w") as file:
        file["renamed"] = STACK[3]
    assert "part3.h5:frame" in failure(plenor, "run/all.h5")
    (plenor.folder / "run/part1.h5").unlink()
    assert "part1.h5" in failure(plenor, "run/all.h5")


def test_a_link_to_a_lost_file_is_not_passed_over(plenor):
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        file["frames"], file["mask"] = h5py.ExternalLink("lost.h5", "/a"), STACK[0]
    assert "lost.h5" in failure(plenor, "a.h5")
    assert "lost.h5" in failure(plenor, "a.h5:/frames")


@pytest.mark.parametrize("version", ["earliest", "v110"])
def test_a_file_that_is_being_written_is_refused(plenor, version):
    with h5py.File(plenor.folder / "a.h5", "w", libver=(version, "v110")) as file:
        file.create_dataset("a", STACK.shape, "u2")[0] = STACK[0]
        file.flush()
        assert "open for writing" in failure(plenor, "a.h5")
    with h5py.File(plenor.folder / "a.h5"):
        assert_same(read(plenor, "a.h5")[0], STACK[0])


def test_a_file_that_is_written_for_readers_gives_what_is_there(plenor):
    with h5py.File(plenor.folder / "a.h5", "w", libver="v110") as file:
        file.create_dataset("a", data=STACK, maxshape=(None, 6, 9))
        file.swmr_mode = True
        assert_same(read(plenor, "a.h5"), STACK)


@pytest.mark.parametrize("user_block", [0, 512])
def test_a_damaged_heap_of_texts_is_refused(plenor, user_block):
    path = plenor.folder / "a.h5"
    with h5py.File(path, "w", userblock_size=user_block) as file:
        file.create_dataset("a", data=STACK).attrs["who"] = "us"
    assert plenor.json("info", "a.h5")["attributes"] == {"who": "us"}
    content = bytearray(path.read_bytes())
    content[content.index(b"GCOL") + 24] = 200
    path.write_bytes(content)
    assert "heap" in failure(plenor, "a.h5")


def test_what_another_program_edits_wins_over_the_stamp(plenor):
    with h5py.File(write(plenor, STACK, "a.h5"), "r+") as file:
        file["data"].attrs.update(element_size_um=[2, 0.5, 0.5], who="Zoë")
    size = {"x": 0.5, "y": 0.5, "z": 2, "unit": "um"}
    assert plenor.json("info", "a.h5")["attributes"] == {"who": "Zoë", "pixel_size": size}
