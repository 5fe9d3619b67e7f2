"""What TIFF's tags, and ImageJ's, OME's and MetaMorph's descriptions, say that the pixels mean."""

import struct

import numpy as np
import pytest
import tifffile
from formats_support import assert_same, failure, noise, read, write
from PIL import Image, ImageCms

STACK = noise((12, 6, 9), "u2")


def save(plenor, array, name="a.tif", **options):
    options = {"photometric": "minisblack", "metadata": None} | options
    tifffile.imwrite(plenor.folder / name, array, **options)
    return name


def imagej(plenor, array, *lines, **options):
    return save(plenor, array, description="\n".join(("ImageJ=1.54f", *lines, "")), **options)


def attributes(plenor, name, **flags):
    return plenor.json("info", name, **flags)["attributes"]


@pytest.mark.parametrize("code", range(1, 9))
def test_pages_are_turned_upright(plenor, code):
    stored = noise((2, 20, 37, 3))
    tag = [(274, "H", 1, code, False)]
    save(plenor, stored, photometric="rgb", tile=(16, 16), compression="zlib", extratags=tag)
    turned = stored.swapaxes(1, 2) if code > 4 else stored
    upright = turned[:, :: -1 if code in (3, 4, 7, 8) else 1, :: -1 if code in (2, 3, 6, 7) else 1]
    assert_same(read(plenor, "a.tif"), upright)
    assert_same(read(plenor, "a.tif", select="y=3:18,x=2:"), upright[:, 3:18, 2:])


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_cmyk_becomes_rgb(plenor, planar):
    inks = noise((6, 9, 4))
    stored = inks if planar == "contig" else np.moveaxis(inks, 2, 0)
    save(plenor, stored, photometric="separated", planarconfig=planar, compression="zlib")
    expected = np.asarray(Image.frombytes("CMYK", (9, 6), inks.tobytes()).convert("RGB"))
    np.testing.assert_allclose(read(plenor, "a.tif").astype(int), expected, atol=1)
    assert_same(read(plenor, "a.tif", select="c=1"), read(plenor, "a.tif")[..., 1])


def test_lab_becomes_rgb(plenor):
    colours = noise((6, 9, 3)) // 2 + 64
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.profileToProfile(Image.fromarray(colours), *profiles, outputMode="LAB")
    lab.save(plenor.folder / "a.tif")
    np.testing.assert_allclose(read(plenor, "a.tif").astype(int), colours, atol=4)


def test_premultiplied_colours_become_straight(plenor):
    stored = np.uint8([[[50, 20, 0, 51], [0, 0, 0, 0], [9, 8, 7, 255]]] * 2)
    save(plenor, stored, photometric="rgb", extrasamples=["assocalpha"])
    assert read(plenor, "a.tif")[0].tolist() == [[250, 100, 0, 51], [0, 0, 0, 0], [9, 8, 7, 255]]
    assert attributes(plenor, "a.tif") == {"alpha": True}
    assert attributes(plenor, "a.tif", select="c=:3") == {}


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
@pytest.mark.parametrize("blank", [0, 7])
def test_tiles_that_were_never_written_are_blank(plenor, compression, blank):
    tile = noise((16, 16), "u2")
    tags = [(42113, "s", 0, "7", True)] if blank else []
    options = {"shape": (30, 32), "dtype": "u2", "tile": (16, 16), "extratags": tags}
    save(plenor, iter([tile, None, None, tile]), compression=compression, **options)
    empty = np.full_like(tile, blank)
    assert_same(read(plenor, "a.tif"), np.block([[tile, empty], [empty, tile]])[:30])


def test_series_of_one_page_size_are_listed_and_keep_their_axes(plenor):
    with tifffile.TiffWriter(plenor.folder / "a.tif") as file:
        file.write(STACK[:2], metadata={"axes": "TYX"})
        file.write(STACK[2:].reshape(2, 5, 6, 9), metadata={"axes": "CZYX"})
    assert "a.tif:2-11" in failure(plenor, "a.tif")
    assert plenor.json("info", "a.tif:2-11")["axes"] == "CZYX"
    assert_same(read(plenor, "a.tif:0-11"), STACK)


def test_a_metamorph_stack_has_all_its_planes_and_its_pixel_size(plenor):
    after = 8 + STACK.nbytes
    extra = struct.pack("<4I", 1, 4, 1, 2) + struct.pack("<I4s", 3, b"um")
    extra += struct.pack("<8I", 3, 1, 4, after, 5, after + 8, 6, after + 16)
    extra += b"".join(struct.pack("<6I", 3, 2, 2459000, i, 2459000, i) for i in range(12))
    tags = [(256, 4, 1, 9), (257, 4, 1, 6), (258, 3, 1, 16), (262, 3, 1, 1), (273, 4, 1, 8)]
    tags += [(279, 4, 1, 108), (33628, 4, 4, after + 24), (33629, 5, 12, after + 56)]
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *t) for t in tags)
    head = b"II*\0" + struct.pack("<I", after + len(extra))
    (plenor.folder / "a.stk").write_bytes(head + STACK.tobytes() + extra + directory + bytes(4))
    assert_same(read(plenor, "a.stk"), tifffile.imread(plenor.folder / "a.stk"))
    size = attributes(plenor, "a.stk")["pixel_size"]
    assert size == {"x": 0.25, "y": 0.5, "z": 1.5, "unit": "um"}


@pytest.mark.parametrize(("dots", "is_size"), [(28.346, False), (37.8, False), (2000, True)])
def test_a_screens_resolution_is_no_pixel_size(plenor, dots, is_size):
    save(plenor, STACK[0], resolution=(dots, dots), resolutionunit="centimeter")
    assert ("pixel_size" in attributes(plenor, "a.tif")) == is_size


def test_imagejs_calibration_gives_the_values(plenor):
    imagej(plenor, STACK[0], "cf=0", "c0=-32768.0", "c1=1.0", "vunit=Gray Value")
    assert_same(read(plenor, "a.tif"), (STACK[0].astype(int) - 32768).astype("i2"))
    levels = noise((6, 9))
    imagej(plenor, levels, "cf=1", "c0=-3", "c1=0.5", "c2=0.25", "vunit=K")
    assert_same(read(plenor, "a.tif"), np.polyval([0.25, 0.5, -3], levels * 1.0).astype("f4"))


def test_imagej_has_a_unit_for_each_axis_and_leaves_out_a_spacing_of_1(plenor):
    lines = (
        "slices=6",
        "frames=2",
        "unit=nm",
        "yunit=mm",
        "zunit=micron",
        "finterval=2",
        "tunit=min",
    )
    imagej(plenor, STACK, "images=12", *lines, resolution=(0.01, 1000), resolutionunit=1)
    size = {"x": 100, "y": 1000, "z": 1000, "unit": "nm"}
    assert attributes(plenor, "a.tif") == {"pixel_size": size, "frame_interval": 120}


def test_a_hyperstack_that_was_cut_short_keeps_its_channels_apart(plenor):
    imagej(plenor, STACK[:7], "images=12", "channels=2", "frames=6")
    assert_same(read(plenor, "a.tif"), STACK[:6].reshape(3, 2, 6, 9))


@pytest.mark.parametrize("dtype", ["f8", "i1", "i8", "u4", "u2", "f4"])
@pytest.mark.parametrize("shape", [(2, 6, 9), (2, 6, 9, 3)])
def test_only_what_imagej_reads_is_labelled_as_its_own(plenor, dtype, shape):
    with tifffile.TiffFile(write(plenor, noise(shape, dtype), "a.tif")) as file:
        assert file.is_imagej == (dtype == "u2" or (dtype == "f4" and len(shape) == 3))


def ome(body, root=""):
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{schema}" {root}>{body}</OME>'


def image(sizes, places, more=""):
    """`places` has (z, t, file, page) for each plane."""
    data = "".join(
        f'<TiffData FirstZ="{z}" FirstT="{t}" IFD="{page}">'
        f'<UUID FileName="{file}">urn:{file}</UUID></TiffData>'
        for z, t, file, page in places
    )
    pixels = f'DimensionOrder="XYZTC" Type="uint16" SizeX="9" SizeY="6" SizeC="1" {sizes}'
    return f"<Image><Pixels {pixels}>{data}{more}</Pixels></Image>"


@pytest.mark.parametrize("companion", [False, True])
def test_any_file_of_an_ome_set_gives_the_whole_image(plenor, companion):
    (plenor.folder / "set").mkdir()
    places = [(z, t, f"t{t}.ome.tif", z) for t, z in np.ndindex(2, 6)]
    text = ome(image('SizeZ="6" SizeT="2"', places))
    if companion:
        (plenor.folder / "set/a.companion.ome").write_text(text)
        text = ome('<BinaryOnly MetadataFile="a.companion.ome"/>')
    save(plenor, STACK[:6], "set/t0.ome.tif", description=text)
    save(plenor, STACK[6:], "set/t1.ome.tif", description=text, compression="lzw")
    for name in ("set/t0.ome.tif", "set/t1.ome.tif", "set"):
        assert_same(read(plenor, name), STACK.reshape(2, 6, 6, 9))
    (plenor.folder / "set/t0.ome.tif").unlink()
    assert "t0.ome.tif is not beside it" in failure(plenor, "set/t1.ome.tif")
    assert_same(read(plenor, "set/t1.ome.tif:0-5"), STACK[6:])


def test_each_of_micro_managers_positions_is_its_own_image(plenor):
    images = (image('SizeZ="6"', [(z, 0, f"{p}.ome.tif", z) for z in range(6)]) for p in "ab")
    save(plenor, STACK[:6], "a.ome.tif", description=ome("".join(images)))
    pointer = ome('<BinaryOnly MetadataFile="a.ome.tif"/>')
    save(plenor, STACK[6:], "b.ome.tif", description=pointer)
    assert_same(read(plenor, "a.ome.tif"), STACK[:6])
    assert_same(read(plenor, "b.ome.tif"), STACK[6:])
    assert_same(read(plenor, "a.ome.tif:image1"), STACK[6:])


def test_a_run_that_stopped_early_has_its_whole_times_and_a_hole_is_refused(plenor):
    places = [(page % 3, page // 3, "renamed.ome.tif", page) for page in range(7)]
    times = "".join(f'<Plane TheT="{t}" DeltaT="{250 * t}" DeltaTUnit="ms"/>' for t in (0, 1, 2))
    save(plenor, STACK[:7], description=ome(image('SizeZ="3" SizeT="5"', places, times)))
    assert_same(read(plenor, "a.tif"), STACK[:6].reshape(2, 3, 6, 9))
    assert attributes(plenor, "a.tif") == {"coordinates": {"t": [0, 0.25]}, "frame_interval": 0.25}
    save(plenor, STACK[:7], description=ome(image('SizeZ="3" SizeT="5"', places[1:])))
    assert "a.tif:0-6" in failure(plenor, "a.tif")


@pytest.mark.parametrize("axes", ["TCYX", "CZYX", "ZYXS"])
def test_an_ome_output_is_ome_with_its_names_and_sizes(plenor, axes):
    colour = "S" in axes
    array = noise((2, 6, 9, 3) if colour else (2, 2, 6, 9), "u2")
    names = [] if colour else ["DAPI <&>", "Grün"]
    metadata = {"axes": axes, "PhysicalSizeX": 0.5, "TimeIncrement": 20, "TimeIncrementUnit": "ms"}
    metadata |= {"Channel": {"Name": names}} if names else {}
    save(plenor, array, "a.ome.tif", metadata=metadata, photometric="rgb" if colour else None)
    plenor("convert", "a.ome.tif", "-o", "b.ome.tif")
    with tifffile.TiffFile(plenor.folder / "b.ome.tif") as file:
        assert (file.series[0].kind, file.series[0].axes) == ("ome", axes)
        assert_same(file.asarray(), array)
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeX"], pixels["TimeIncrement"]) == (0.5, 0.02)
    assert plenor.json("info", "b.ome.tif") == plenor.json("info", "a.ome.tif")
    if names:
        assert [channel["Name"] for channel in pixels["Channel"]] == names
        assert attributes(plenor, "b.ome.tif", select="c=1:")["channel_names"] == names[1:]
