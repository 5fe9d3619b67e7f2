"""What stereo.match takes and writes, what it refuses, and stereo.score."""

import json

import cv2
import numpy as np
import pytest
import tifffile
from stereo_oracles import bad_percent, box_pair, shifted_pair


@pytest.fixture
def pair(tmp_path):
    left, right, _ = box_pair()
    cv2.imwrite(str(tmp_path / "l.png"), left)
    cv2.imwrite(str(tmp_path / "r.png"), right)
    return "stereo.match", "l.png", "r.png"


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_each_kind_of_file_holds_the_map(plenor, pair, tmp_path):
    expected = plenor.array(*pair)
    plenor(*pair, "-o", "d.tif", "-o", "disparity=d.pfm", "-o", "kitti=k.png")
    plenor(*pair, "-o", "d.png")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "d.tif"), expected)
    unknown = np.isnan(expected)
    np.testing.assert_array_equal(read(tmp_path / "d.pfm")[~unknown], expected[~unknown])
    kitti, picture = read(tmp_path / "k.png"), read(tmp_path / "d.png")
    assert kitti.dtype == np.uint16
    np.testing.assert_array_equal(kitti == 0, unknown)
    np.testing.assert_allclose(kitti[~unknown] / 256, expected[~unknown], atol=1 / 256)
    np.testing.assert_array_equal((picture == 0).all(2), unknown)
    assert (picture[75, 100] != picture[10, 100]).any()


def test_side_by_side_frames_match_as_two_recordings(plenor, device):
    views = np.array([shifted_pair((40, 71), 3 + i, seed=i) for i in range(3)])
    flags = {"disparities": 12, "fill": True}
    apart = plenor.array("stereo.match", views[:, 0], views[:, 1], *device, **flags)
    both = np.concatenate([views[:, 0], views[:, 1]], 2)
    joined = plenor.array("stereo.match", both, *device, side_by_side=True, tile="2,64,71", **flags)
    np.testing.assert_array_equal(joined, apart)
    np.testing.assert_allclose(np.median(apart, (1, 2)), [3, 4, 5], atol=0.1)


def test_folders_are_paired_by_name_when_a_frame_is_dropped(plenor, tmp_path):
    for view, (name, dropped) in enumerate([("left", 9), ("right", 11)]):
        (tmp_path / name).mkdir()
        for number in {8, 9, 10, 11, 12} - {dropped}:
            picture = shifted_pair((40, 71), number, seed=number)[view]
            cv2.imwrite(str(tmp_path / name / f"{name}_{number}.png"), picture)
    done = plenor("stereo.match", "left", "right", "-o", "d.npy", disparities=16)
    assert "2 file(s) with no partner" in done.stderr
    found = np.nanmedian(np.load(tmp_path / "d.npy"), (1, 2))
    np.testing.assert_allclose(found, [8, 10, 12], atol=0.1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"block": 8}, "--block must be odd"),
        ({"block": 151, "method": "sad"}, "larger than the pictures, which are 203x150"),
        ({"block": 999}, "block"),
        ({"disparities": 0}, "disparities"),
        ({"min_disparity": 300}, "--min-disparity 300"),
        ({"p1": 170}, "--p2 (100) must be at least --p1"),
        ({"side_by_side": True}, "takes one input"),
    ],
)
def test_a_wrong_parameter_is_named(plenor, pair, flags, words):
    assert words in plenor.fails(2, *pair, "-o", "d.npy", **flags)


def test_kitti_refuses_negative_disparities(plenor, pair):
    assert "0 to 255" in plenor.fails(2, *pair, "-o", "kitti=d.png", min_disparity=-4)


def test_pictures_of_different_sizes_are_both_named(plenor, pair, tmp_path):
    cv2.imwrite(str(tmp_path / "r.png"), np.zeros((150, 200), np.uint8))
    message = plenor.fails(1, *pair, "-o", "d.npy")
    assert "l.png is 203x150" in message and "r.png is 200x150" in message


def test_the_score_is_numpys(plenor, tmp_path):
    random = np.random.default_rng(0)
    stored = random.integers(0, 40, (31, 47)).astype(np.uint8)
    truth = np.where(stored == 0, np.nan, stored / 4)
    found = (stored / 4 + random.normal(0, 1.5, truth.shape)).astype(np.float32)
    found[random.random(truth.shape) < 0.2] = np.nan
    mask = random.choice(np.uint8([0, 128, 255]), truth.shape)
    np.save(tmp_path / "d.npy", found)
    cv2.imwrite(str(tmp_path / "t.png"), stored)
    cv2.imwrite(str(tmp_path / "m.png"), mask)

    def score(**flags):
        plenor("stereo.score", "d.npy", "t.png", "-o", "s.json", truth_scale=4, **flags)
        return json.loads((tmp_path / "s.json").read_text())

    errors = abs(found - truth)[(stored > 0) & (mask == 255)]
    rows = score(mask="m.png", tile="7,33")
    assert [row["threshold"] for row in rows] == [0.5, 1, 2, 4]
    for row in rows:
        bad = 100 * np.mean(~(errors <= row["threshold"]))
        assert row["bad_percent"] == pytest.approx(bad, abs=1e-3)
        assert row["mean_error"] == pytest.approx(np.nanmean(errors), abs=1e-3)
        assert row["pixels"] == errors.size
    (row,) = score(fill=True, first_column=9, thresholds=2)
    assert row["bad_percent"] == pytest.approx(bad_percent(found, truth, 9), abs=1e-3)
    assert "--truth-scale" in plenor.fails(2, "stereo.score", "d.npy", "t.png")
