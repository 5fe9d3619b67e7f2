import json

import h5py
import numpy as np
import pytest
from formats_support import DTYPES, assert_same, failure, noise, read, write

STACK = noise((5, 40, 33), "u2") // 4096


def save(plenor, datasets, **options):
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        for name, data in datasets.items():
            file.create_dataset(name, data=data, **options)
    return "a.h5"


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_round_trips_through_h5py(plenor, dtype):
    array = noise((3, 7, 9), dtype)
    with h5py.File(write(plenor, array, "b.h5")) as file:
        assert_same(file["data"][()], array)
    assert_same(read(plenor, "b.h5"), array)
    assert_same(read(plenor, save(plenor, {"big": array.astype(">" + dtype)})), array)


@pytest.mark.parametrize(("stored", "found"), [(bool, "u1"), ("f2", "f4")])
def test_booleans_and_half_floats_are_widened(plenor, stored, found):
    array = noise((7, 9), stored)
    assert_same(read(plenor, save(plenor, {"a": array})), array.astype(found))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (2, 16, 7)},
        {"chunks": (2, 16, 7), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True},
    ],
    ids=str,
)
def test_chunked_and_compressed_data_reads_whole_and_by_hyperslab(plenor, options):
    name = save(plenor, {"a": STACK}, **options)
    assert_same(read(plenor, name), STACK)
    assert_same(read(plenor, name, select="z=1:4,y=15:33,x=6:"), STACK[1:4, 15:33, 6:])


def test_compressed_output_is_smaller_and_the_same(plenor):
    stack = noise((3, 700, 900), "u2") // 4096
    path = write(plenor, stack, "a.h5", compression="deflate")
    assert path.stat().st_size < stack.nbytes / 2
    with h5py.File(path) as file:
        assert_same(file["data"][()], stack)


def test_the_only_image_is_found_and_several_are_listed(plenor):
    others = {"entry/times": np.arange(5), "note": "text", "count": 3}
    assert_same(read(plenor, save(plenor, {"entry/scan/data": STACK, **others})), STACK)
    save(plenor, {"raw/frames": STACK, "dark": STACK[0], **others})
    for name in ("a.h5", "a.h5:/absent"):
        message = failure(plenor, name)
        assert "  a.h5:/raw/frames" in message and "  a.h5:/dark" in message
    assert_same(read(plenor, "a.h5:/dark"), STACK[0])
    assert_same(read(plenor, "a.h5:raw"), STACK)
    assert "/note" in failure(plenor, "a.h5:/note")


def test_a_missing_filter_is_named_with_how_to_get_it(plenor):
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        options = {"chunks": (4, 4), "compression": 32015, "allow_unknown_filter": True}
        file.create_dataset("a", (4, 4), "u1", **options).id.write_direct_chunk((0, 0), b"packed")
    done = plenor.attempt("info", "a.h5", env={"HDF5_PLUGIN_PATH": str(plenor.folder)})
    assert done.returncode == 1
    assert "32015" in done.stderr and "HDF5_PLUGIN_PATH" in done.stderr


def test_user_blocks_and_links_to_other_files_are_followed(plenor):
    with h5py.File(plenor.folder / "b.mat", "w", userblock_size=512) as file:
        file["a"] = STACK
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("b.mat", "/a")
    assert_same(read(plenor, "b.mat"), STACK)
    assert_same(read(plenor, "a.h5"), STACK)


def test_labels_scales_and_attributes_go_in_and_come_out(plenor):
    z = [-1.5, 0, 2, 4, 9]
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        data = file.create_dataset("a", data=STACK)
        data.attrs.update(element_size_um=[2, 0.5, 0.25], who="Zoë", gain=np.nan)
        file["depths"] = z
        data.dims[0].attach_scale(file["depths"])
        for dimension, label in zip(data.dims, "zyx", strict=True):
            dimension.label = label
    plenor("convert", "a.h5", "-o", "b.tif")
    plenor("convert", "b.tif", "-o", "c.h5")
    with h5py.File(plenor.folder / "c.h5") as file:
        data = file["data"]
        assert list(file["z"]) == list(data.dims[0][0]) == z
        assert [dimension.label for dimension in data.dims] == ["z", "y", "x"]
        assert data.attrs["who"] == "Zoë" and np.isnan(data.attrs["gain"])
        assert list(data.attrs["element_size_um"]) == [2, 0.5, 0.25]
        assert data.attrs["pixel_size.x"] == 0.25
    assert plenor.json("info", "c.h5") == plenor.json("info", "a.h5")


def test_metadata_of_a_later_version_is_left_out_with_a_warning(plenor):
    with h5py.File(write(plenor, STACK, "a.h5"), "r+") as file:
        attributes = file["data"].attrs
        attributes["plenor"] = attributes["plenor"].replace('"version":1', '"version":2')
    assert "version '2'" in plenor("info", "a.h5").stderr
    assert_same(read(plenor, "a.h5"), STACK)


def with_attributes(plenor, attributes):
    stamp = {"version": 1, "shape": [2, 3, 5], "axes": "ZYX", "attributes": attributes}
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        file.create_dataset("data", (2, 3, 5), "u1").attrs["plenor"] = json.dumps(stamp)


def test_a_file_holds_no_time_of_writing(plenor):
    mean = {"shape": [1, 2], "values": [0.5, 1.5]}
    with_attributes(plenor, {"coordinates": {"z": [1.5, 2.5]}, "arrays": {"mean": mean}})
    plenor("convert", "a.h5", "-o", "b.h5")
    with h5py.File(plenor.folder / "b.h5") as file:
        times = {h5py.h5o.get_info(file[name].id).ctime for name in ("/", "data", "z", "mean")}
    assert times == {0}


def test_the_mean_image_of_a_large_camera_reads_back_and_stays_out_of_a_png(plenor):
    mean = {"shape": [1500, 1400], "values": [1] * (1500 * 1400)}
    with_attributes(plenor, {"frames": 7, "arrays": {"mean": mean}})
    plenor("convert", "a.h5", "-o", "b.png", select="z=0")
    assert plenor.json("info", "b.png")["attributes"] == {"frames": 7}
