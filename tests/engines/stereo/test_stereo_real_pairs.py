"""stereo.match on pairs as real rigs give them: compressed, unequal, askew, swapped or deep."""

import re

import cv2
import numpy as np
import pytest
import skimage.data
from stereo_oracles import as_bytes, bad_percent, box_pair, shifted_pair, texture


@pytest.fixture(scope="module")
def motorcycle():
    return skimage.data.stereo_motorcycle()


def compressed(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 1)


def lowered(picture, drop):
    """`drop` takes a column and a row from -1 to 1, and gives the rows to move by."""
    y, x = np.indices(picture.shape[:2], np.float32)
    rows = y - np.float32(drop(2 * x / x.max() - 1, 2 * y / y.max() - 1))
    return cv2.remap(picture, x, rows, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)


SPOILT = {
    "compressed": lambda left, right: (compressed(left), compressed(right)),
    "unequal": lambda left, right: (left, as_bytes(0.6 * right + 20)),
    "noisy": lambda *views: [
        as_bytes(np.random.default_rng(i).normal(view, 14)) for i, view in enumerate(views)
    ],
    "dim": lambda left, right: (left // 4, right // 4),
    "askew": lambda left, right: (left, lowered(right, lambda x, y: 1 + 2 * x)),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_a_spoilt_pair_has_a_fifth_fewer_bad_pixels_than_with_sgbm(plenor, motorcycle, fault):
    pair, truth = SPOILT[fault](*motorcycle[:2]), motorcycle[2]
    sgbm = cv2.StereoSGBM_create(
        0, 64, 3, 216, 864, 1, 0, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY
    )
    theirs = sgbm.compute(*pair) / 16
    theirs[theirs < 0] = np.nan
    ours = plenor.array("stereo.match", *pair)
    assert bad_percent(ours, truth, 64) <= 0.8 * bad_percent(theirs, truth, 64)


@pytest.mark.parametrize(
    ("drop", "words", "ends"),
    [
        (lambda x, y: 2.0, "lower", (2, 2)),
        (lambda x, y: -5.4, "higher", (5.4, 5.4)),
        (lambda x, y: 2 + y - x * y, "lower", (0.5, 3.6)),
    ],
)
def test_a_vertical_offset_is_measured_and_removed(plenor, tmp_path, drop, words, ends):
    left, right, truth = box_pair((200, 301))
    np.save(tmp_path / "l.npy", left)
    np.save(tmp_path / "r.npy", lowered(right, drop))
    call = "stereo.match", "l.npy", "r.npy", "-o", "d.npy", "--method", "sad", "--disparities", 20
    said = re.search(rf"lies ([\d.]+)(?: to ([\d.]+))? pixels {words}", plenor(*call).stderr)
    assert [float(said[1]), float(said[2] or said[1])] == pytest.approx(ends, abs=0.3)
    assert bad_percent(np.load(tmp_path / "d.npy"), truth, 20) < 2
    assert "lies" not in plenor(*call, align="off").stderr
    assert bad_percent(np.load(tmp_path / "d.npy"), truth, 20) > 3


def test_a_good_pair_gets_no_remark_and_a_swapped_one_is_refused(plenor, tmp_path, motorcycle):
    for name, view in zip("lrx", [*motorcycle[:2], motorcycle[1][::-1]], strict=True):
        np.save(tmp_path / f"{name}.npy", view)
    call = "stereo.match", "-o", "d.npy", "--method", "sad"
    assert plenor(*call, "l.npy", "r.npy").stderr == ""
    assert "swapped" in plenor.fails(2, *call, "r.npy", "l.npy")
    plenor(*call, "r.npy", "l.npy", min_disparity=-63)
    assert np.nanmedian(np.load(tmp_path / "d.npy")) < -20
    assert "not rectified" in plenor(*call, "l.npy", "x.npy").stderr


@pytest.mark.parametrize(("far", "near"), [(40, 110), (-20, 30)])
def test_the_range_grows_to_hold_the_scene(plenor, far, near):
    left, right, truth = box_pair((150, 700), far, near)
    found = plenor.array("stereo.match", left, right)
    assert bad_percent(found[:, :-30], truth[:, :-30], 110) < 2
    assert np.nanmax(plenor.array("stereo.match", left, right, disparities=64)) < 64


def test_each_frame_of_a_recording_has_its_own_exposure(plenor, device):
    left, right = shifted_pair((70, 140), 6)
    frames = np.array([[left, right], [left // 3, right], [left, as_bytes(texture((70, 140), 9))]])
    flags = {"disparities": 12, "min_disparity": 0, "align": "off"}
    together = plenor.array("stereo.match", frames[:, 0], frames[:, 1], *device, **flags)
    np.testing.assert_array_equal(
        together[1], plenor.array("stereo.match", *frames[1], *device, **flags)
    )
    assert np.mean(abs(together[:2, :, 12:] - 6) < 0.5) > 0.99
