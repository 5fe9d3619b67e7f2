import h5py
import numpy as np
import pytest
import tifffile
from formats_support import DTYPES, assert_same, failure, noise, read, write
from PIL import Image

STACK = noise((5, 37, 53), "u2")
COLOUR = noise((37, 53, 3))


def save(plenor, array, **options):
    options.setdefault("photometric", "minisblack")
    tifffile.imwrite(plenor.folder / "a.tif", array, **options)
    return "a.tif"


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_round_trips_through_tifffile(plenor, dtype):
    array = noise((2, 37, 53), dtype)
    assert_same(tifffile.imread(write(plenor, array, "b.tif")), array)
    packed = {"compression": "zlib", "predictor": dtype not in ("u8", "i8")}
    for options in ({}, {"byteorder": ">"}, packed, packed | {"byteorder": ">"}):
        assert_same(read(plenor, save(plenor, array, **options)), array)


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits", "zstd"])
@pytest.mark.parametrize(
    "layout", [{"rowsperstrip": 5}, {"tile": (16, 32), "bigtiff": True, "byteorder": ">"}], ids=str
)
def test_strips_and_tiles_read_whole_and_by_region(plenor, compression, layout):
    name = save(plenor, STACK, compression=compression, metadata=None, **layout)
    assert_same(read(plenor, name), STACK)
    assert_same(read(plenor, name, select="z=1:4,y=14:35,x=30:"), STACK[1:4, 14:35, 30:])


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("options", [{}, {"tile": (16, 16), "compression": "lzw"}], ids=str)
def test_colour_comes_last_however_it_is_stored(plenor, planar, options):
    stack = noise((2, 37, 53, 3), "u2")
    stored = stack if planar == "contig" else np.moveaxis(stack, 3, 1)
    name = save(plenor, stored, photometric="rgb", planarconfig=planar, **options)
    assert_same(read(plenor, name), stack)
    assert_same(read(plenor, name, select="c=1:,x=7:"), stack[:, :, 7:, 1:])


def test_planar_channels_that_are_not_colours_stay_in_front(plenor):
    name = save(plenor, STACK, planarconfig="separate", compression="zlib")
    assert plenor.json("info", name)["axes"] == "CYX"
    assert_same(read(plenor, name), STACK)


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14, 24])
def test_odd_depths_keep_their_values(plenor, bits):
    dtype = np.min_scalar_type(2**bits - 1)
    picture = (noise((9, 13), "u4") >> (32 - bits)).astype(dtype)
    digits = (picture[..., None] >> np.arange(bits)[::-1]) & 1
    rows = np.packbits(digits.reshape(9, -1).astype("u1"), axis=1)
    with tifffile.TiffFile(
        plenor.folder / save(plenor, rows, byteorder=">", metadata=None), mode="r+"
    ) as file:
        file.pages[0].tags["ImageWidth"].overwrite(13)
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
    assert_same(read(plenor, "a.tif", select="x=1:"), picture[:, 1:])


def test_half_floats_are_widened(plenor):
    halves = noise((9, 13), "f2")
    name = save(plenor, halves, compression="zlib", predictor=True)
    assert_same(read(plenor, name), halves.astype("f4"))


@pytest.mark.parametrize("compression", ["raw", "group4", "packbits"])
def test_one_bit_pages_read_as_zeros_and_ones(plenor, compression):
    mask = noise((37, 53), bool)
    Image.fromarray(mask).save(plenor.folder / "b.tif", compression=compression)
    assert_same(read(plenor, "b.tif"), mask.astype("u1"))
    assert_same(read(plenor, save(plenor, mask, photometric=None)), mask.astype("u1"))


@pytest.mark.parametrize("dtype", [bool, "u1", "u2"])
def test_white_is_zero_is_turned_over(plenor, dtype):
    picture = noise((9, 13), dtype)
    found = read(plenor, save(plenor, picture, photometric="miniswhite", metadata=None))
    np.testing.assert_array_equal(found, ~picture)


def test_a_palette_gives_colours_except_for_imagej(plenor):
    indices, colours = noise((9, 13)), noise((3, 256), "u2")
    name = save(plenor, indices, photometric="palette", colormap=colours)
    assert_same(read(plenor, name), colours.T[indices])
    paletted = Image.fromarray(COLOUR).quantize(20)
    paletted.save(plenor.folder / "b.tif")
    assert_same(read(plenor, "b.tif"), np.asarray(paletted.convert("RGB")))
    name = save(plenor, indices, photometric=None, colormap=colours, imagej=True)
    assert_same(read(plenor, name), indices)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 16}, {"tile": (16, 32)}], ids=str)
def test_jpeg_compression_gives_rgb(plenor, layout):
    name = save(plenor, COLOUR, photometric="rgb", compression="jpeg", **layout)
    expected = tifffile.imread(plenor.folder / name)
    np.testing.assert_allclose(read(plenor, name).astype(int), expected, atol=2)


def test_ycbcr_gives_rgb(plenor):
    source = Image.fromarray(COLOUR).convert("YCbCr")
    name = save(plenor, np.asarray(source), photometric="ycbcr", subsampling=(1, 1), rowsperstrip=8)
    expected = np.asarray(source.convert("RGB"))
    np.testing.assert_allclose(read(plenor, name).astype(int), expected, atol=2)


@pytest.mark.parametrize("truncate", [False, True])
def test_an_imagej_hyperstack_keeps_its_axes_and_pixel_size(plenor, truncate):
    array = noise((2, 4, 3, 9, 13), "u2")
    metadata = {"axes": "TZCYX", "spacing": 1.5, "unit": "?" * 7, "finterval": 0.25}
    resolution = (1 / 0.325, 1 / 0.65)
    save(plenor, array, imagej=True, resolution=resolution, metadata=metadata, truncate=truncate)
    # ImageJ's escape goes in afterwards, since newer tifffiles would escape its backslash.
    path = plenor.folder / "a.tif"
    path.write_bytes(path.read_bytes().replace(b"unit=???????", rb"unit=\u00B5m"))
    info = plenor.json("info", "a.tif")
    assert info["axes"] == "TZCYX"
    assert info["attributes"]["pixel_size"] == {"x": 0.325, "y": 0.65, "z": 1.5, "unit": "um"}
    plenor("convert", "a.tif", "-o", "b.tif")
    with tifffile.TiffFile(plenor.folder / "b.tif") as file:
        assert_same(file.asarray(), array)
        assert file.series[0].axes == "TZCYX"
        assert file.pages[0].resolution == pytest.approx(resolution)
        assert (metadata | {"unit": "um"}).items() - file.imagej_metadata.items() == {
            ("axes", "TZCYX")
        }


@pytest.mark.parametrize("axes", ["TCZYX", "ZTCYX", "CZYXS"])
def test_an_ome_stack_keeps_its_axes_and_pixel_size(plenor, axes):
    array = noise((2, 4, 9, 13, 3) if "S" in axes else (2, 4, 5, 9, 13))
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 500}
    metadata = {"axes": axes, "PhysicalSizeZUnit": "nm", **sizes}
    colours = "rgb" if "S" in axes else "minisblack"
    save(plenor, array, ome=True, photometric=colours, metadata=metadata)
    info = plenor.json("info", "a.tif")
    assert info["axes"] == axes.replace("CZYXS", "QZYXC")
    assert info["attributes"]["pixel_size"] == {"x": 0.1, "y": 0.2, "z": 0.5, "unit": "um"}
    plenor("convert", "a.tif", "-o", "b.tif")
    assert_same(tifffile.imread(plenor.folder / "b.tif"), array)
    assert plenor.json("info", "b.tif") == info


def test_several_ome_images_are_listed(plenor):
    with tifffile.TiffWriter(plenor.folder / "a.tif", ome=True) as file:
        file.write(STACK, metadata={"axes": "ZYX"})
        file.write(STACK[:2, :9], metadata={"axes": "TYX"})
    assert "a.tif:image1" in failure(plenor, "a.tif")
    assert_same(read(plenor, "a.tif:image1"), STACK[:2, :9])


def test_pages_that_differ_are_listed_and_can_be_chosen(plenor):
    with tifffile.TiffWriter(plenor.folder / "a.tif") as file:
        for page in (STACK[0], STACK[1], STACK[2, :9], STACK[3]):
            file.write(page)
    message = failure(plenor, "a.tif")
    assert "a.tif:0-1,3  (uint16, 37 x 53)" in message and "a.tif:2  (uint16, 9 x 53)" in message
    assert_same(read(plenor, "a.tif:0-1,3"), STACK[[0, 1, 3]])
    assert_same(read(plenor, "a.tif:2"), STACK[2, :9])
    assert ":0-3" in plenor.fails(2, "info", "a.tif:4")


def test_pages_may_differ_in_how_they_are_stored_and_thumbnails_are_told_of(plenor):
    with tifffile.TiffWriter(plenor.folder / "a.tif") as file:
        file.write(STACK[0])
        file.write(STACK[0, ::4, ::4], subfiletype=1)
        file.write(STACK[1], compression="lzw", tile=(16, 16))
        file.write(STACK[2], compression="zlib", rowsperstrip=7)
    assert_same(read(plenor, "a.tif"), STACK[:3])
    assert "a.tif:1" in plenor("info", "a.tif").stderr


@pytest.mark.parametrize(
    "shape",
    [(7,), (1, 1), (1, 9, 5), (9, 5, 1), (9, 1), (9, 5, 4), (2, 1, 9, 5, 3), (2, 3, 2, 5, 6)],
)
def test_any_shape_round_trips(plenor, shape):
    array = noise(shape, "f4")
    assert_same(tifffile.imread(write(plenor, array, "b.tif")), array)
    assert_same(read(plenor, "b.tif"), array)


@pytest.mark.parametrize("compression", ["none", "deflate", "lzw", "packbits", "zstd"])
@pytest.mark.parametrize("tile", [{}, {"tiff_tile": 32}], ids=str)
def test_output_is_compressed_and_tiled_as_asked(plenor, compression, tile):
    stack = noise((2, 300, 501), "u2")
    with tifffile.TiffFile(write(plenor, stack, "b.tif", compression=compression, **tile)) as file:
        assert_same(file.asarray(), stack)
        assert compression.upper() in file.pages[1].compression.name
        assert file.pages[1].is_tiled == bool(tile)


def test_pillow_reads_every_page(plenor):
    with Image.open(write(plenor, STACK, "b.tif")) as file:
        file.seek(4)
        assert_same(np.asarray(file), STACK[4])
    assert_same(np.asarray(Image.open(write(plenor, COLOUR, "c.tif"))), COLOUR)


def test_a_stack_has_what_fiji_needs_for_its_z_values(plenor):
    with h5py.File(plenor.folder / "a.h5", "w") as file:
        file["stack"], file["z"] = STACK, [-5, -2.5, 0, 2.5, 5]
        file["stack"].dims[0].attach_scale(file["z"])
        file["stack"].attrs["note"] = "images=9\nunit=\\u"
    plenor("convert", "a.h5", "-o", "b.tif")
    with tifffile.TiffFile(plenor.folder / "b.tif") as file:
        found = file.imagej_metadata
        assert (found["images"], found["spacing"], found["zorigin"]) == (5, 2.5, 2)
        assert found["Labels"] == ["z=-5", "z=-2.5", "z=0", "z=2.5", "z=5"]
        start = file.pages[0].dataoffsets[0]
    assert (plenor.folder / "b.tif").read_bytes()[start:].startswith(STACK.tobytes())
    assert plenor.json("info", "b.tif")["attributes"] == plenor.json("info", "a.h5")["attributes"]


def test_one_huge_deflate_strip_streams_in_little_memory(plenor):
    picture = np.tile(noise((64, 8192), "u2"), (128, 1)) + np.arange(8192, dtype="u2")[:, None]
    options = {"rowsperstrip": 8192, "predictor": True, "compressionargs": {"level": 0}}
    name = save(plenor, picture, compression="zlib", **options)
    idle = plenor.peak_memory("convert", write(plenor, STACK, "b.tif"), "-o", "b.npy", memory="32M")
    assert plenor.peak_memory("convert", name, "-o", "b.npy", memory="32M") < idle + (40 << 20)
    assert np.array_equal(np.load(plenor.folder / "b.npy"), picture)
    for large in (name, "b.npy"):
        (plenor.folder / large).unlink()


def test_a_huge_lzw_strip_streams_if_it_fits_compressed_and_is_refused_if_not(plenor):
    picture = np.repeat(noise((2048, 8), "u2"), 512, axis=1)
    name = save(plenor, picture, compression="lzw", predictor=True, rowsperstrip=2048)
    assert_same(read(plenor, name, memory="16M"), picture)
    save(plenor, noise((2048, 2048), "u2"), compression="lzw", rowsperstrip=2048)
    assert "--memory" in failure(plenor, name, memory="16M")
