"""stereo.match against brute force, known scenes and ground truth."""

import cv2
import numpy as np
import pytest
import skimage.data
from stereo_oracles import (
    bad_percent,
    box_pair,
    brute_force_sad,
    filled,
    refined_winner,
    shifted_pair,
    textbook_sgm,
    weighted_medians,
)

METHODS = ["sad", "sgm"]


@pytest.mark.parametrize(
    ("shape", "dtype", "levels", "block", "first", "count"),
    [
        ((19, 75), np.uint8, 256, 5, 0, 21),
        ((23, 37), np.uint8, 2, 3, -7, 19),  # two levels give many ties
        ((24, 22), np.uint8, 256, 11, 0, 16),
        ((21, 50), np.uint8, 256, 21, -45, 70),
        ((5, 9), np.uint8, 4, 1, 3, 40),
        ((17, 300), np.uint8, 256, 15, -3, 40),
        ((17, 41), np.uint16, 65536, 7, -9, 6),
    ],
)
def test_raw_sad_picks_the_brute_force_winner(
    plenor, device, shape, dtype, levels, block, first, count
):
    left, right = np.random.default_rng(count).integers(0, levels, (2, *shape)).astype(dtype)
    flags = {"method": "sad", "block": block, "min_disparity": first, "disparities": count}
    found = plenor.array("stereo.match", left, right, *device, raw=True, **flags)
    winners, refined = brute_force_sad(left, right, block, first, count)
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found.round(), winners)
    np.testing.assert_allclose(found, refined, atol=1e-4)


def test_raw_sgm_refines_the_textbook_winners(plenor, device):
    left, right, _ = box_pair((31, 83))
    found = plenor.array("stereo.match", left, right, *device, raw=True, disparities=19)
    winners, costs = textbook_sgm(left, right, 19)
    winners[winners > np.arange(83)] = -1
    expected = [[refined_winner(winners, costs, y, x) for x in range(2, 81)] for y in range(2, 29)]
    np.testing.assert_allclose(found[2:-2, 2:-2], expected, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("shape", "flags"),
    [
        ((150, 203), {"disparities": 37, "min_disparity": -9}),
        ((67, 130), {"disparities": 3, "min_disparity": 3, "block": 13}),
        ((9, 330), {"disparities": 300, "min_disparity": -280, "speckle_size": 0}),
    ],
)
def test_devices_and_bands_give_the_same_map(plenor, device, method, shape, flags):
    left, right, _ = box_pair(shape)
    pair = ("stereo.match", left, right, "--method", method)
    expected = plenor.array(*pair, "--device", "host", "--threads", 1, **flags)
    assert np.isfinite(expected).mean() > 0.2
    np.testing.assert_allclose(plenor.array(*pair, *device, **flags), expected, atol=1e-5)
    banded = plenor.array(*pair, *device, tile=f"7,{shape[1]}", **flags)
    np.testing.assert_allclose(banded, expected, atol=1e-5)


@pytest.mark.parametrize(("method", "share"), [("sad", 0), ("sgm", 0.002)])
def test_narrow_tiles_barely_change_the_map(plenor, device, method, share):
    left, right, _ = box_pair((70, 500))
    pair = ("stereo.match", left, right, "--method", method, "--disparities", 24, *device)
    same = np.isclose(plenor.array(*pair), plenor.array(*pair, tile="33,70"), equal_nan=True)
    assert (~same).mean() <= share


@pytest.mark.parametrize("method", METHODS)
def test_a_pair_larger_than_the_memory_budget_is_matched(plenor, device, method):
    left, right, truth = box_pair((200, 1200), far=30, near=90)
    flags = {"method": method, "disparities": 100, "memory": "16M"}
    assert bad_percent(plenor.array("stereo.match", left, right, *device, **flags), truth, 100) < 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shift", [7.25, 7.6, -3.3])
def test_a_sub_pixel_shift_is_recovered(plenor, method, shift):
    left, right = shifted_pair((60, 120), shift)
    found = plenor.array(
        "stereo.match", left, right, method=method, min_disparity=-8, disparities=24
    )
    errors = abs(found[:, 20:100] - shift)
    assert np.isnan(errors).mean() < 0.01
    # A parabola through a V is itself up to 0.09 off.
    assert np.nanmean(errors) < {"sad": 0.15, "sgm": 0.1}[method]


@pytest.mark.parametrize("method", METHODS)
def test_every_type_and_colour_finds_the_scene(plenor, device, method):
    left, right, truth = box_pair()
    for convert in (
        lambda view: np.dstack([view, view // 2, view]),
        lambda view: view.astype(np.uint16) * 16,
        lambda view: np.dstack([view] * 4).astype(np.uint16) * 257,
        lambda view: view.astype(np.uint16) + 30000,
        lambda view: view / 255 - 0.5,
    ):
        views = convert(left), convert(right)
        found = plenor.array("stereo.match", *views, *device, method=method, disparities=20)
        assert bad_percent(found, truth, 20) < 2


def test_colour_is_matched_as_opencvs_grey(plenor, device):
    views = np.random.default_rng(0).integers(0, 256, (2, 21, 67, 3), np.uint8)
    grey = [cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views]
    np.testing.assert_array_equal(
        plenor.array("stereo.match", *views, *device, method="sad", raw=True),
        plenor.array("stereo.match", *grey, *device, method="sad", raw=True),
    )


@pytest.mark.parametrize("method", METHODS)
def test_what_one_camera_cannot_see_is_unknown(plenor, method):
    left, right, _ = box_pair(near=24)
    found = plenor.array("stereo.match", left, right, method=method, disparities=32)
    assert np.isnan(found[45:105, 52:62]).mean() > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_a_blank_pair_is_all_unknown(plenor, device, method):
    blank = np.full((40, 90), 77, np.uint8)
    assert np.isnan(plenor.array("stereo.match", blank, blank, *device, method=method)).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_pair_narrower_than_block_and_range_gives_one_result(plenor, device, method):
    left, right = shifted_pair((30, 22), 3)
    flags = {"method": method, "disparities": 16, "block": 11}
    first, *others = (plenor.array("stereo.match", left, right, *device, **flags) for _ in range(3))
    for other in others:
        np.testing.assert_array_equal(first, other)
    assert np.isnan(first[:, :2]).all()
    assert abs(np.nanmedian(first) - 3) < 0.2


@pytest.mark.parametrize("tile", ["999,999", "7,33"])
def test_speckles_are_those_that_opencv_removes(plenor, tile):
    views = np.random.default_rng(1).integers(0, 256, (2, 90, 131), np.uint8)
    # Two candidates leave no room for a parabola, so the map is of whole numbers.
    pair = ("stereo.match", *views, "--method", "sad", "--block", 3, "--disparities", 2)
    before = plenor.array(*pair, speckle_size=0)
    after = plenor.array(*pair, speckle_size=12, speckle_range=0.5, tile=tile)
    expected = np.nan_to_num(before, nan=-9).astype(np.int16)
    cv2.filterSpeckles(expected, -9, 12, 0)
    assert np.isnan(after).sum() > np.isnan(before).sum()
    np.testing.assert_array_equal(np.nan_to_num(after, nan=-9), expected)


@pytest.mark.parametrize("colours", [1, 3])
def test_the_median_is_weighted_by_likeness(plenor, colours):
    views = box_pair((31, 123), near=12)[:2]
    if colours == 3:
        views = [np.dstack([view, view, 255 - view]) for view in views]
    flags = {"disparities": 16, "speckle_size": 0}
    before = plenor.array("stereo.match", *views, median="off", **flags)
    after = plenor.array("stereo.match", *views, tile="7,123", **flags)
    known = np.isfinite(after)
    np.testing.assert_array_equal(after[known], weighted_medians(before, views[0])[known])
    assert known[np.isfinite(before)].all() and known.sum() > np.isfinite(before).sum()
    assert (abs(after - before) > 1).any()


def test_fill_gives_a_dense_map_even_across_blank_rows(plenor):
    left, right, _ = box_pair()
    left[:30] = right[:30] = 90
    pair = ("stereo.match", left, right, "--method", "sad", "--disparities", 20)
    expected = filled(plenor.array(*pair))
    blank = np.isnan(expected).all(1)
    assert blank[:20].all()
    expected[blank] = expected[~blank][0]
    np.testing.assert_array_equal(plenor.array(*pair, fill=True, tile="7,33"), expected)


def opencv_score(matcher, left, right, truth):
    found = matcher.compute(left, right) / 16
    return bad_percent(np.where(found < 0, np.nan, found), truth, 64)


@pytest.mark.parametrize(("scene", "sgbm", "bm"), [("cones", 5.75, 12.1), ("teddy", 6.94, 16.0)])
def test_the_defaults_beat_opencv_on_middlebury(plenor, shared, scene, sgbm, bm):
    folder = shared(f"data/stereo/{scene}")
    truth = cv2.imread(str(folder / "disp2.png"), cv2.IMREAD_GRAYSCALE) / 4
    truth[truth == 0] = np.nan
    pair = ("stereo.match", folder / "im2.png", folder / "im6.png")
    assert bad_percent(plenor.array(*pair), truth, 64) <= 0.8 * sgbm
    assert bad_percent(plenor.array(*pair, method="sad"), truth, 64) <= bm


def test_the_defaults_beat_opencv_on_the_motorcycle(plenor):
    left, right, truth = skimage.data.stereo_motorcycle()
    sgbm = cv2.StereoSGBM_create(0, 64, 3, 216, 864, 1, 0, 10, 100, 2, cv2.STEREO_SGBM_MODE_HH4)
    found = plenor.array("stereo.match", left, right)
    assert bad_percent(found, truth, 64) <= 0.8 * opencv_score(sgbm, left, right, truth)
    grey = [cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in (left, right)]
    found = plenor.array("stereo.match", left, right, method="sad")
    assert bad_percent(found, truth, 64) <= opencv_score(cv2.StereoBM_create(64, 15), *grey, truth)
