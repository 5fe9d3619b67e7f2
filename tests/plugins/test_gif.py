"""GIF against Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageSequence
from skimage import data
from skimage.metrics import peak_signal_noise_ratio


def frames_of(path, mode):
    with Image.open(path) as gif:
        return np.array([np.array(frame.convert(mode)) for frame in ImageSequence.Iterator(gif)])


def few_colours(shape, colours, channels):
    random = np.random.default_rng(colours)
    return random.integers(0, 256, (colours, channels), np.uint8)[
        random.integers(0, colours, shape)
    ]


def with_holes(shape):
    film = few_colours(shape, 255, 4)
    film[..., 3] = 255
    film[film[..., 0] < 60] = 0
    return film


@pytest.mark.parametrize(
    ("array", "mode"),
    [
        (few_colours((1, 1), 1, 3), "RGB"),
        (few_colours((3, 61, 47), 256, 3), "RGB"),
        (few_colours((4, 9, 31), 3, 3), "RGB"),
        (np.random.default_rng(1).integers(0, 256, (3, 70, 51), np.uint8), "L"),
        (with_holes((3, 20, 33)), "RGBA"),
    ],
)
def test_what_fits_a_palette_is_kept_exactly(plenor, tmp_path, array, mode):
    np.save(tmp_path / "in.npy", array)
    plenor("convert", "in.npy", "-o", "out.gif")
    theirs = frames_of(tmp_path / "out.gif", mode)
    if mode == "RGBA":
        theirs[theirs[..., 3] == 0] = 0
    np.testing.assert_array_equal(theirs.reshape(array.shape), array)
    np.testing.assert_array_equal(plenor.array("convert", "out.gif"), array)


def test_more_colours_need_lossy_and_match_pillows_quality(plenor, tmp_path):
    photograph = data.astronaut()[::3, ::3]
    np.save(tmp_path / "in.npy", photograph)
    assert "--lossy" in plenor.fails(2, "convert", "in.npy", "-o", "out.gif")
    assert not (tmp_path / "out.gif").exists()
    plenor("convert", "in.npy", "-o", "out.gif", lossy=True)
    theirs = np.array(Image.fromarray(photograph).quantize(256).convert("RGB"))
    ours = frames_of(tmp_path / "out.gif", "RGB")[0]
    assert peak_signal_noise_ratio(photograph, ours) > peak_signal_noise_ratio(photograph, theirs)


def test_frames_take_the_given_times(plenor, tmp_path):
    np.save(tmp_path / "in.npy", few_colours((3, 8, 8), 9, 3))
    plenor("convert", "in.npy", "-o", "out.gif", gif_delay=0.25, gif_hold=1)
    with Image.open(tmp_path / "out.gif") as gif:
        assert gif.info["loop"] == 0
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(gif)] == [250, 250, 1250]


def test_pillows_cropped_frames_and_interlaced_rows_are_read(plenor, tmp_path):
    film = np.repeat(few_colours((1, 37, 41), 20, 3), 4, axis=0)
    for t in range(1, 4):
        film[t:, 5 * t : 5 * t + 9, 7:20] = 60 * t
    first, *rest = map(Image.fromarray, film)
    first.save(tmp_path / "film.gif", save_all=True, append_images=rest)
    np.testing.assert_array_equal(plenor.array("convert", "film.gif"), film)
    np.testing.assert_array_equal(
        plenor.array("convert", "film.gif", select="t=2").squeeze(), film[2]
    )
    first.save(tmp_path / "still.gif", interlace=True)
    np.testing.assert_array_equal(plenor.array("convert", "still.gif"), film[0])


@pytest.mark.parametrize("length", [8, 40, -30])
def test_a_cut_file_is_named(plenor, tmp_path, length):
    Image.fromarray(few_colours((30, 30), 50, 3)).save(tmp_path / "whole.gif")
    (tmp_path / "cut.gif").write_bytes((tmp_path / "whole.gif").read_bytes()[:length])
    message = plenor.fails(1, "convert", "cut.gif", "-o", "out.npy")
    assert "cut.gif" in message
    assert "cut off" in message


@pytest.mark.parametrize("array", [np.zeros((8, 8), np.uint16), np.zeros((2, 2, 8, 8), np.uint8)])
def test_what_gif_cannot_hold_is_refused(plenor, tmp_path, array):
    np.save(tmp_path / "in.npy", array)
    assert "GIF holds" in plenor.fails(2, "convert", "in.npy", "-o", "out.gif")
