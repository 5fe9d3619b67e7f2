"""OME-Zarr against zarr-python."""

import json

import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from formats_support import DTYPES, assert_same, failure, noise, read, refusal, write
from zarr.codecs import (
    BloscCodec,
    BytesCodec,
    Crc32cCodec,
    GzipCodec,
    ShardingCodec,
    TransposeCodec,
    ZstdCodec,
)

STACK = noise((2, 5, 21, 30), "u2")
AXES = [
    {"name": "c", "type": "channel"},
    {"name": "z", "type": "space", "unit": "nanometer"},
    {"name": "y", "type": "space", "unit": "micrometer"},
    {"name": "x", "type": "space", "unit": "micrometer"},
]


def save(plenor, name="a.ome.zarr", version=3, more=None, **options):
    group = zarr.open_group(plenor.folder / name, mode="w", zarr_format=version)
    group.create_array("s0", data=STACK, **{"chunks": (1, 2, 8, 16)} | options)
    group.create_array("s1", data=STACK[..., ::2, ::2])
    datasets = [
        {
            "path": f"s{n}",
            "coordinateTransformations": [{"type": "scale", "scale": [1, 500, size, size]}],
        }
        for n, size in enumerate((0.25, 0.5))
    ]
    ome = {"multiscales": [{"axes": AXES, "datasets": datasets}]} | (more or {})
    group.attrs.update({"ome": {"version": "0.5"} | ome} if version == 3 else ome)
    return name


@pytest.mark.parametrize(
    "options",
    [
        {"version": 2, "compressors": numcodecs.Blosc("lz4", shuffle=2)},
        {"version": 2, "compressors": numcodecs.Zlib(), "order": "F"},
        {"version": 2, "compressors": None, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
        {"compressors": [GzipCodec(), Crc32cCodec()], "serializer": BytesCodec(endian="big")},
        {"compressors": ZstdCodec(), "filters": TransposeCodec(order=(2, 0, 3, 1))},
        {"compressors": BloscCodec(), "shards": (2, 4, 16, 32)},
        {
            "compressors": None,
            "serializer": ShardingCodec(chunk_shape=(1, 1, 4, 4), index_location="start"),
        },
    ],
    ids=range(7),
)
def test_zarr_pythons_stores_read_whole_and_by_region(plenor, options):
    name = save(plenor, **options)
    assert_same(read(plenor, name), STACK)
    assert_same(read(plenor, name, select="c=1,z=1:4,y=7:,x=15:18"), STACK[1, 1:4, 7:, 15:18])


@pytest.mark.parametrize("version", [2, 3])
def test_axes_scales_names_levels_and_labels_are_read(plenor, version):
    names = {"omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]}}
    info = plenor.json("info", save(plenor, version=version, more=names))
    size = {"x": 0.25, "y": 0.25, "z": 0.5, "unit": "um"}
    assert (info["axes"], info["attributes"]) == (
        "CZYX",
        {"pixel_size": size, "channel_names": ["DAPI", "GFP"]},
    )
    assert plenor.json("info", "a.ome.zarr/s1")["attributes"]["pixel_size"]["x"] == 0.5
    labels = save(plenor, "a.ome.zarr/labels/nuclei", version, {"image-label": {}})
    assert plenor.json("info", labels)["attributes"]["labels"] == "volume"


@pytest.mark.parametrize(
    ("dtype", "fill", "found"), [("f2", np.nan, "f4"), ("i2", -3, "i2"), (bool, True, "u1")]
)
@pytest.mark.parametrize("layout", [{"zarr_format": 2}, {"shards": (8, 8)}], ids=str)
def test_chunks_that_were_never_written_have_the_fill_value(plenor, dtype, fill, found, layout):
    array = zarr.create_array(
        plenor.folder / "a", shape=(9, 11), chunks=(4, 4), dtype=dtype, fill_value=fill, **layout
    )
    array[:3, :6] = noise((3, 6), dtype)
    assert_same(read(plenor, "a"), array[:].astype(found))


def test_what_cannot_be_read_is_named(plenor):
    assert "'lzma'" in failure(plenor, save(plenor, version=2, compressors=numcodecs.LZMA()))
    assert "'delta'" in failure(plenor, save(plenor, version=2, filters=[numcodecs.Delta("u2")]))
    store = plenor.folder / save(plenor, shards=(2, 4, 16, 32))
    shard = store / "s0/c/0/1/0/0"
    shard.write_bytes(shard.read_bytes()[:-9])
    assert "c/0/1/0/0" in failure(plenor, "a.ome.zarr")
    (store / "s0/zarr.json").unlink()
    assert "s0 lacks its metadata" in failure(plenor, "a.ome.zarr")
    (store / "zarr.json").unlink()
    assert "zarr.json" in failure(plenor, "a.ome.zarr")


def test_a_plate_lists_its_images_and_is_not_replaced(plenor):
    zarr.open_group(plenor.folder / "plate.zarr", mode="w").create_group("A")
    assert_same(read(plenor, save(plenor, "plate.zarr/A/1")), read(plenor, "plate.zarr"))
    assert save(plenor, "plate.zarr/A/2") in failure(plenor, "plate.zarr")
    assert "not replaced" in plenor.fails(1, "convert", "plate.zarr/A/1", "-o", "plate.zarr")


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize("codec", ["blosc", "zstd", "gzip", "none"])
def test_zarr_python_reads_every_level(plenor, version, codec):
    image = noise((2, 1101, 603), "i2")
    image[1, :512] = 0
    store = write(plenor, image, "a.ome.zarr", zarr_version=version, zarr_codec=codec)
    group = zarr.open_group(store, mode="r")
    assert_same(read(plenor, "a.ome.zarr/"), image)
    for level in range(4):
        assert_same(group[str(level)][:], image)
        even = np.pad(image, [(0, 0), *((0, side % 2) for side in image.shape[1:])], "edge")
        image = np.floor(even.reshape(2, -1, 2, even.shape[2] // 2, 2).mean((2, 4)) + 0.5).astype(
            "i2"
        )
    assert "4" not in group


@pytest.mark.parametrize("dtype", DTYPES)
def test_colour_is_stored_first_and_comes_back_last(plenor, dtype):
    picture = noise((2, 9, 11, 3), dtype)
    store = write(plenor, picture, "a.ome.zarr")
    assert_same(zarr.open_group(store, mode="r")["0"][:], np.moveaxis(picture, 3, 0))
    assert_same(read(plenor, "a.ome.zarr"), picture)


def test_an_output_has_omes_metadata_and_an_edit_of_it_is_seen(plenor):
    metadata = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    metadata["Channel"] = {"Name": ["DAPI", "GFP"]}
    tifffile.imwrite(plenor.folder / "a.ome.tif", STACK.swapaxes(0, 1), metadata=metadata)
    for _ in range(2):
        plenor("convert", "a.ome.tif", "-o", "a.ome.zarr/")
    info = plenor.json("info", "a.ome.zarr")
    assert info == plenor.json("info", "a.ome.tif") | {"format": "zarr"}
    path = plenor.folder / "a.ome.zarr/.zattrs"
    ome = json.loads(path.read_text())
    (image,) = ome["multiscales"]
    assert image["axes"][1] == {"name": "z", "type": "space", "unit": "micrometer"}
    assert image["datasets"][1]["coordinateTransformations"][0]["scale"] == [1, 2, 1, 1]
    assert ome["omero"]["channels"][1]["window"]["max"] == STACK[1].max()
    ome["omero"]["channels"][1]["label"] = "RFP"
    path.write_text(json.dumps(ome))
    assert plenor.json("info", "a.ome.zarr")["attributes"]["channel_names"] == ["DAPI", "RFP"]


def test_labels_are_not_averaged(plenor):
    plenor(
        "convert", save(plenor, more={"image-label": {}}), "-o", "b.ome.zarr", zarr_version="0.5"
    )
    group = zarr.open_group(plenor.folder / "b.ome.zarr", mode="r")
    assert "image-label" in group.attrs["ome"]
    assert_same(group["1"][:], STACK[..., ::2, ::2])


def test_axes_that_ome_lacks_are_refused(plenor):
    assert "--axes" in refusal(plenor, noise((2, 2, 2, 5, 5)), "a.ome.zarr")
