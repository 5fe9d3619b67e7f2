"""cpi.depth finds where things are sharp, and says where it cannot."""

import numpy as np
import pytest
from cpi_scenes import three_masks, wave_frames
from scipy import ndimage


def blurred_stack(depths, near=27.0, far=64.0):
    """A texture at one depth on the left and another on the right, with a blank band below."""
    sharp = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(71, 66)), 1.2)
    sharp[36:] = 0
    planes = [
        sum(
            ndimage.gaussian_filter((sharp * side), abs(z - depth) / 12)
            for depth, side in ((near, np.arange(66) < 33), (far, np.arange(66) >= 33))
        )
        for z in depths
    ]
    return 1 + np.array(planes, "f4"), 1 + sharp


def outputs(plenor, stack, *words, **flags):
    more = ["-o", "confidence=confidence.npy", "-o", "all_in_focus=sharp.npy"]
    depth = plenor.array("cpi.depth", stack, *more, *words, **flags)
    return depth, *(np.load(plenor.folder / name) for name in ("confidence.npy", "sharp.npy"))


def test_depths_between_planes_are_found_and_the_image_is_sharp(plenor, device):
    stack, truth = blurred_stack(np.linspace(0, 100, 11))
    depth, confidence, sharp = outputs(plenor, stack, *device, z="0:100:11")
    for side, expected in ((np.s_[:30, :22], 27), (np.s_[:30, 44:], 64)):
        assert abs(depth[side] - expected).max() < 2
        assert confidence[side].min() > 0.5
        assert abs(sharp[side] - truth[side]).mean() < 0.15 * truth[side].std()
    assert confidence[62:].max() < 0.1
    assert np.isfinite(depth).all()


@pytest.mark.parametrize(
    "depths", [np.linspace(100, 0, 200), np.array([0, 10, 24, 32, 45, 58, 68, 85.0])]
)
def test_planes_may_be_many_falling_or_uneven(plenor, depths):
    stack = blurred_stack(depths)[0].astype("f8")
    depth = outputs(plenor, stack, z=",".join(map(str, depths)), device="host")[0]
    assert np.median(depth[:30, :22]) == pytest.approx(27, abs=2)
    assert np.median(depth[:30, 44:]) == pytest.approx(64, abs=2)


def test_an_object_in_the_last_plane_is_found_with_less_confidence(plenor):
    stack = blurred_stack(np.linspace(0, 64, 5))[0]
    depth, confidence, _ = outputs(plenor, stack, z="0:64:5", device="host")
    assert (depth[:30, 46:] == 64).all()
    assert confidence[:30, 46:].max() <= 0.5


def test_results_do_not_depend_on_tiles_and_a_nan_stays_local(plenor):
    stack = blurred_stack(np.linspace(0, 100, 11))[0]
    whole = outputs(plenor, stack, z="0:100:11", device="host")
    tiled = outputs(plenor, stack, z="0:100:11", device="host", tile="2,13,17")
    assert np.allclose(whole[1], tiled[1], atol=1e-3)
    stack[:, 60, 60] = np.nan
    holed = outputs(plenor, stack, z="0:100:11", device="host")
    assert np.isfinite(holed[0]).all()
    assert np.allclose(whole[0][:30, :22], holed[0][:30, :22], atol=0.1)


def test_noise_alone_has_no_depth(plenor):
    noise = np.random.default_rng(0).normal(size=(21, 40, 50)).astype("f4")
    depth = plenor.array("cpi.depth", noise, z="0:1:21", sparse=True, device="host")
    assert np.isnan(depth).mean() > 0.99


def test_the_cloud_holds_the_confident_pixels(plenor):
    stack = blurred_stack(np.linspace(0, 100, 11))[0]
    words = ["-o", "cloud.ply", "-o", "cloud.pcd", "-o", "depth.png", "--ascii"]
    flags = {"z": "0:100:11", "pitch": 2, "sparse": True, "min_brightness": 0, "device": "host"}
    depth = outputs(plenor, stack, *words, **flags)[0]
    points = np.loadtxt(
        (plenor.folder / "cloud.ply").read_text().split("end_header")[1].splitlines()
    )
    y, x = np.nonzero(np.isfinite(depth))
    assert 0 < len(x) < depth.size
    assert np.allclose(points[:, :3], np.column_stack([2 * x - 65, 2 * y - 70, depth[y, x]]))


@pytest.mark.parametrize(
    ("shape", "flags", "status", "message"),
    [
        ((4, 5, 6), {}, 2, "give --z"),
        ((4, 5, 6), {"z": "0:1:5"}, 2, "5 depths for 4 planes"),
        ((4, 5, 6), {"z": "0,2,1,3"}, 2, "1 follows 2"),
        ((2, 5, 6), {"z": "0,1"}, 1, "3 planes or more"),
        ((5, 6), {}, 1, "stack.npy: expected a stack"),
    ],
)
def test_a_wrong_stack_is_explained(plenor, shape, flags, status, message):
    np.save(plenor.folder / "stack.npy", np.ones(shape, "f4"))
    assert message in plenor.fails(status, "cpi.depth", "stack.npy", "-o", "depth.npy", **flags)


def test_three_masks_of_wave_optics_lie_within_the_depth_of_focus(plenor, shared):
    layers = three_masks(60, (120, 20, 70))
    a, b = wave_frames(shared, layers, z_a=0, z_b=150, frames=3072, flux=1)
    np.save(plenor.folder / "frames.npy", np.concatenate([a[:, 6:54], b[:, 6:54]], 2))
    plenor("cpi.reconstruct", "frames.npy", "-o", "stack.h5", z_a=0, z_b=150, z="-20:170:20")
    depth = plenor.array("cpi.depth", "stack.h5")
    for number, (z, mask) in enumerate(layers):
        own = np.s_[:, 20 * number + 1 : 20 * number + 19]
        edges = ndimage.morphological_gradient(mask[6:54], 3)[own] > 0
        assert (abs(depth[own][edges] - z) <= 32).mean() >= 0.9
