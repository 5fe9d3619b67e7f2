"""PNG, JPEG, PNM and PFM."""

import cv2
import imagecodecs
import numpy as np
import pytest
from formats_support import assert_same, failure, noise, read, refusal, write
from PIL import Image, ImageOps

PHOTO = cv2.GaussianBlur(noise((45, 62, 3)), (0, 0), 2)


def opencv(path):
    picture = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return picture if picture.ndim == 2 else picture[..., [2, 1, 0, 3][: picture.shape[2]]]


def test_all_of_pngsuite_reads_as_other_decoders_read_it(plenor, shared):
    files = sorted(shared("data/pngsuite").glob("*.png"))
    assert len(files) > 100
    for file in files:
        found = read(plenor, file)
        assert_same(found, imagecodecs.png_decode(file.read_bytes()))
        if found.dtype == "u1" and found.ndim == 3 and found.shape[2] > 2:
            assert_same(found[..., :3], np.asarray(Image.open(file).convert("RGBA"))[..., :3])


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_png_keeps_every_value(plenor, dtype, channels):
    picture = noise((13, 17, *channels), dtype)
    path = write(plenor, picture, "a.png", axes="YXC"[: picture.ndim])
    assert_same(imagecodecs.png_decode(path.read_bytes()), picture)
    assert_same(read(plenor, path), picture)


def test_a_frame_of_bits_is_a_one_bit_png(plenor):
    frame = noise((256, 512), bool)
    np.packbits(frame, bitorder="little").tofile(plenor.folder / "a.bin")
    plenor("convert", "a.bin", "-o", "a.png")
    np.testing.assert_array_equal(np.asarray(Image.open(plenor.folder / "a.png")), frame)


def test_a_png_larger_than_memory_is_read_in_any_order(plenor):
    picture = np.add.outer(np.arange(3000), 3 * np.arange(4000)).astype("u2")
    cv2.imwrite(str(plenor.folder / "a.png"), picture)
    # The second output starts from the top again.
    plenor("convert", "a.png", "-o", "a.npy", "-o", "b.npy", memory="16M")
    assert_same(np.load(plenor.folder / "a.npy"), picture)
    assert_same(np.load(plenor.folder / "b.npy"), picture)
    assert_same(read(plenor, "a.png", select="y=2900:", memory="16M"), picture[2900:])


@pytest.mark.parametrize(
    ("shape", "dtype", "name", "option"),
    [
        ((5, 6), "f4", "a.png", "--stretch"),
        ((5, 6), "i2", "a.png", "--lossy"),
        ((5, 6), "u4", "a.pgm", "--lossy"),
        ((5, 6), "u1", "a.pbm", "--lossy"),
        ((5, 6), "f8", "a.pfm", "--lossy"),
        ((5, 6), "u1", "a.jpg", "--quality"),
        ((5, 6, 4), "u1", "a.jpg", "--lossy"),
        ((5, 6, 3), "u1", "a.pgm", "--select c=0"),
        ((2, 5, 6), "u1", "a.png", "--select z=0"),
    ],
)
def test_a_loss_is_refused_with_the_option_that_allows_it(plenor, shape, dtype, name, option):
    assert option in refusal(plenor, noise(shape, dtype), name)


def test_a_jpeg_quality_does_not_allow_a_loss_of_range(plenor):
    assert "--stretch" in refusal(plenor, noise((5, 6), "u2"), "a.jpg", quality=90)


def test_wide_integers_that_fit_need_no_option(plenor):
    labels = noise((5, 6), "u2")
    assert_same(opencv(write(plenor, labels.astype("i4"), "a.png")), labels)


def test_lossy_rounds_and_clips_and_stretch_fills_the_range(plenor):
    values = np.array([[-20, 0.6, 300, np.nan, 1e9]], "f4")
    clipped = opencv(write(plenor, values, "a.png", lossy=True))
    assert clipped.tolist() == [[0, 1, 300, 0, 65535]]
    stretched = opencv(write(plenor, values[:, :4], "a.png", stretch=True))
    assert stretched.tolist() == [[0, 16, 255, 0]]


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_reads_as_in_pillow(plenor, mode, progressive):
    path = plenor.folder / "a.jpg"
    source = Image.fromarray(PHOTO).convert(mode)
    if mode == "CMYK":
        source = Image.merge(mode, [*source.split()[:3], Image.fromarray(PHOTO[..., 0])])
    source.save(path, progressive=progressive)
    expected = np.asarray(Image.open(path).convert("L" if mode == "L" else "RGB"))
    np.testing.assert_allclose(read(plenor, path).astype(int), expected, atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_is_turned_upright(plenor, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(PHOTO).save(plenor.folder / "a.jpg", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(plenor.folder / "a.jpg")))
    np.testing.assert_allclose(read(plenor, "a.jpg").astype(int), expected, atol=1)


def test_jpeg_is_written_at_the_quality_asked_for(plenor):
    good = write(plenor, PHOTO, "good.jpg", lossy=True)
    poor = write(plenor, PHOTO, "poor.jpg", quality=20)
    np.testing.assert_allclose(np.asarray(Image.open(good)).astype(int), PHOTO, atol=8)
    assert poor.stat().st_size < good.stat().st_size


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("a.pgm", (7, 9), "u1"),
        ("a.pgm", (7, 9), "u2"),
        ("a.ppm", (7, 9, 3), "u1"),
        ("a.ppm", (7, 9, 3), "u2"),
        ("a.pfm", (7, 9), "f4"),
        ("a.pfm", (8, 9, 3), "f4"),
        ("a.pbm", (7, 19), bool),
    ],
)
def test_netpbm_round_trips_through_opencv(plenor, name, shape, dtype):
    picture = noise(shape, dtype) * np.uint8(255) if dtype is bool else noise(shape, dtype)
    assert_same(opencv(write(plenor, picture, name)), picture)
    for binary in (0, 1):
        stored = picture[..., ::-1] if picture.ndim == 3 else picture
        cv2.imwrite(str(plenor.folder / name), stored, [cv2.IMWRITE_PXM_BINARY, binary])
        assert_same(read(plenor, name), picture)
        assert_same(read(plenor, name, select="y=1:5,x=3:"), picture[1:5, 3:])


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (b"P5 # one\n#two\n2 1\n255\n\n\r", [[10, 13]]),
        (b"P5\r\n2 1\r\n255\r\n\x01\x02", [[1, 2]]),
        (b"P2\r\n2 1\r\n1000\r\n7 # seven\r\n1000", [[7, 1000]]),
        (b"\xef\xbb\xbfP2\n2 1\n9\n7 8\n", [[7, 8]]),
        (b"P1 3 1 101", [[0, 255, 0]]),
        (b"Pf\n1 2\n1.0\n\x3f\x80\0\0\x7f\x80\0\0", [[np.inf], [1]]),
    ],
)
def test_netpbm_headers_may_have_comments_and_any_spaces(plenor, content, values):
    (plenor.folder / "picture").write_bytes(content)
    assert read(plenor, "picture").tolist() == values


def test_a_text_value_beyond_the_stated_range_is_refused(plenor):
    (plenor.folder / "a.pgm").write_text("P2 2 1 255 7 256")
    assert "0 to 255" in failure(plenor, "a.pgm")


def test_a_result_goes_to_jpeg_freely_but_a_copy_of_it_does_not(plenor):
    np.save(plenor.folder / "a.npy", PHOTO)
    plenor("improc.gray", "a.npy", "-o", "a.jpg", "-o", "a.png", device="host")
    assert Image.open(plenor.folder / "a.jpg").mode == "L"
    assert plenor.json("info", "a.png")["attributes"]["made_by"]["operation"] == "improc.gray"
    assert "--lossy" in plenor.fails(2, "convert", "a.png", "-o", "b.jpg")
