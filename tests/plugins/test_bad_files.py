"""Cut-off, corrupt and boastful files are refused by name, in every format."""

import struct
import zlib

import h5py
import numpy as np
import pytest
import tifffile
from formats_support import assert_same, failure, noise, read
from PIL import Image

PICTURE = noise((200, 300)) // 16


def save_hdf5(path, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("a", data=PICTURE, **options)


SAVERS = {
    "a.npy": lambda path: np.save(path, PICTURE),
    "a.png": Image.fromarray(PICTURE).save,
    "a.jpg": Image.fromarray(noise((200, 300))).save,
    "a.pgm": Image.fromarray(PICTURE).save,
    "a.pfm": Image.fromarray(PICTURE.astype("f4")).save,
    "plain.tif": lambda path: tifffile.imwrite(path, PICTURE),
    "stack.tif": lambda path: tifffile.imwrite(path, PICTURE.reshape(2, 100, 300)),
    "imagej.tif": lambda path: tifffile.imwrite(
        path, np.stack([PICTURE] * 2), imagej=True, truncate=True
    ),
    "ome.tif": lambda path: tifffile.imwrite(path, PICTURE, ome=True),
    "deflate.tif": lambda path: tifffile.imwrite(path, PICTURE, compression="zlib"),
    "lzw.tif": lambda path: Image.fromarray(PICTURE).save(path, compression="tiff_lzw"),
    "plain.h5": save_hdf5,
    "gzip.h5": lambda path: save_hdf5(path, compression="gzip"),
}


def saved(plenor, name):
    SAVERS[name](plenor.folder / name)
    return plenor.folder / name


@pytest.mark.parametrize("name", SAVERS)
def test_a_cut_off_file_is_refused_on_opening(plenor, name):
    path = saved(plenor, name)
    content = path.read_bytes()
    for size, cause in [(len(content) * 3 // 4, "cut off"), (20, ""), (0, "empty")]:
        path.write_bytes(content[:size])
        message = plenor.fails(1, "info", name)
        assert name in message and cause in message and len(message.splitlines()) == 1


def test_a_tiff_that_lacks_only_the_end_of_its_description_is_refused(plenor):
    path = saved(plenor, "ome.tif")
    path.write_bytes(path.read_bytes()[:-20])
    assert "cut off" in failure(plenor, "ome.tif")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "deflate.tif", "lzw.tif", "gzip.h5"])
def test_damaged_compressed_data_is_refused(plenor, name):
    path = saved(plenor, name)
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 600] = b"\xff\xd3\xff" * 200
    path.write_bytes(content)
    assert "corrupt" in failure(plenor, name)


@pytest.mark.parametrize("name", [name for name in SAVERS if "pfm" not in name])
def test_a_damaged_header_never_crashes(plenor, name):
    path = saved(plenor, name)
    content, random = path.read_bytes(), np.random.default_rng(1)
    # The HDF5 library itself does not survive every damaged structure; its superblock is checked.
    reach = 56 if name.endswith("h5") else 200
    for _ in range(6):
        damaged = bytearray(content)
        damaged[random.integers(reach)] = random.integers(256)
        path.write_bytes(damaged)
        done = plenor.attempt("convert", name, "-o", "out.npy")
        assert done.returncode == 0 or (done.returncode == 1 and name in done.stderr), done.stderr


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.jpg", "a.pgm", "plain.tif", "deflate.tif"])
@pytest.mark.parametrize("side", [60_000, 2**31 - 1])
def test_a_header_that_claims_a_huge_size_is_refused_on_opening(plenor, name, side):
    path = saved(plenor, name)
    content = bytearray(path.read_bytes())
    if name == "a.npy":
        content = content.replace(
            b"(200, 300), }" + b" " * 20, f"({side}, {side}), }}".ljust(33).encode()
        )
    elif name == "a.pgm":
        content = content.replace(b"300 200", f"{side} {side}".encode())
    elif name == "a.png":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif name == "a.jpg":
        at = content.index(b"\xff\xc0") + 5
        content[at : at + 4] = struct.pack(">HH", side % 65536, side % 65536)
    path.write_bytes(content)
    if name.endswith("tif"):
        with tifffile.TiffFile(path, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                file.pages[0].tags[tag].overwrite(side)
    message = plenor.fails(1, "info", name)
    assert name in message and any(cause in message for cause in ("limit", "corrupt"))


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.pgm", "plain.tif", "plain.h5"])
def test_a_file_is_known_by_its_content_under_any_name(plenor, name):
    path = saved(plenor, name)
    for other in ("細胞 образ, [1]: é.JPG", "frames.bin", "bare"):
        path = path.rename(plenor.folder / other)
        assert_same(read(plenor, other), PICTURE)
