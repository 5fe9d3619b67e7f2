"""Orientation, palettes, several pictures in a file, booleans, and a PGM's white."""

import numpy as np
import pytest
from formats_support import assert_same, failure, noise, read
from PIL import Image, ImageOps, ImageSequence


def test_a_png_is_turned_upright(plenor):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(noise((5, 7, 3))).save(plenor.folder / "a.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(plenor.folder / "a.png"))
    assert_same(read(plenor, "a.png"), np.asarray(upright))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.gif"])
def test_a_palette_picture_given_as_labels_is_its_indices(plenor, name):
    labels = np.zeros((10, 14), "u1")
    labels[1:3, 1:4], labels[4:8, 2:7], labels[2:9, 9:13] = 1, 2, 3
    picture = Image.fromarray(labels)
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 0, 0])
    picture.save(plenor.folder / name, optimize=False)
    rows = plenor.json("improc.measure", name, select="y=:8")
    assert [row["area"] for row in rows] == [6, 20, 24]
    assert_same(read(plenor, name, palette="indices"), labels)
    assert_same(read(plenor, name), np.asarray(picture.convert("RGB")))


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize("disposal", [0, 1, 2])
def test_an_animated_png_has_all_its_frames(plenor, channels, disposal):
    frames = np.stack([noise((9, 11, *channels))] * 4)
    for number in range(1, 4):
        frames[number:, number : number + 2, 3:7] = 60 * number
    first, *rest = map(Image.fromarray, frames)
    options = {"disposal": [0, disposal, 0, 0] if channels == (4,) else 0}
    first.save(plenor.folder / "a.png", save_all=True, append_images=rest, **options)
    assert_same(read(plenor, "a.png"), frames)


def test_a_stereo_photograph_has_both_pictures(plenor):
    left, right = (Image.fromarray(noise((16, 24, 3), seed=seed)) for seed in (1, 2))
    left.save(plenor.folder / "a.mpo", save_all=True, append_images=[right])
    with Image.open(plenor.folder / "a.mpo") as file:
        expected = np.stack([np.array(frame) for frame in ImageSequence.Iterator(file)])
    np.testing.assert_allclose(read(plenor, "a.mpo").astype(int), expected, atol=2)


def test_several_pgm_pictures_are_a_stack_or_are_listed(plenor):
    frames = noise((3, 5, 7))
    content = b"".join(b"P5\n7 5\n255\n" + frame.tobytes() for frame in frames)
    (plenor.folder / "a.pgm").write_bytes(content)
    assert_same(read(plenor, "a.pgm"), frames)
    (plenor.folder / "a.pgm").write_bytes(content + b"P5 1 1 255 x")
    assert "a.pgm:3" in failure(plenor, "a.pgm")
    assert_same(read(plenor, "a.pgm:1"), frames[1])


def test_a_pgm_keeps_its_white_unless_a_value_goes_beyond_it(plenor):
    counts = noise((5, 7), "u2") // 64
    (plenor.folder / "a.pgm").write_bytes(b"P5 7 5 1023\n" + counts.astype(">u2").tobytes())
    plenor("convert", "a.pgm", "-o", "b.pgm")
    assert_same(*(np.asarray(Image.open(plenor.folder / name)) for name in ("a.pgm", "b.pgm")))
    assert_same(read(plenor, "b.pgm"), counts)
    plenor("improc.add", "a.pgm", "a.pgm", "-o", "c.pgm", lossy=True)
    np.testing.assert_array_equal(Image.open(plenor.folder / "c.pgm"), 2 * counts)


def test_any_byte_but_zero_is_true(plenor):
    np.save(plenor.folder / "a.npy", np.uint8([[0, 255], [2, 1]]).view(bool))
    assert read(plenor, "a.npy").tolist() == [[0, 1], [1, 1]]
