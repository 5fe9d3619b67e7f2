"""cpi.views shows the parallax that its definition promises."""

import h5py
import numpy as np
import pytest
from cpi_oracle import assert_close, covariance, inside, random_frames, rays, tents
from cpi_scenes import centroid, ray_frames

OPTICS = {"z_a": 0, "z_b": 100, "mag_b": -1.5}


def view_weights(size_a, size_b, focus, count, radius):
    (p, q), at_a, at_b = rays([focus, 0, 100], **OPTICS)
    j, k = np.ix_(*(np.arange(n) - (n - 1) / 2 for n in (size_a, size_b)))
    u = (at_b[0] - at_a[0]) * j + (at_b[1] - at_a[1]) * k
    points = np.arange(count)[:, None, None] - (count - 1) / 2
    shares = np.clip(1 - abs(u * count / (2 * radius) - points), 0, None)
    return shares[:, None] * tents(size_a, size_b, p, q)


def test_views_of_frames_and_of_gamma_follow_the_definition(plenor, device):
    a, b = random_frames(600, 9, 13, 0.3), random_frames(600, 11, 17, 0.3)
    gamma = covariance(a, b[:, :, ::-1]) * inside((9, 13, 11, 17), 4, mag_b=-1.5)
    along_y, along_x = view_weights(9, 11, 30, 2, 4), view_weights(13, 17, 30, 3, 4)
    expected = np.einsum("vyjk,wxlm,jlkm->vwyx", along_y, along_x, gamma, optimize=True)
    flags = {**OPTICS, "grid": "3x2", "focus": 30, "aperture": 4, "mirror_b": "x"}
    assert_close(plenor.array("cpi.views", a, b, *device, **flags), expected, 1e-5)
    stored = covariance(a, b)
    assert_close(plenor.array("cpi.views", stored, *device, tile="4,5", **flags), expected, 1e-5)


def test_differential_views_equal_those_of_a_differential_gamma(plenor):
    np.save(plenor.folder / "frames.npy", random_frames(500, 8, 20, 0.3))
    correlating = {"differential": True, "mirror_b": "y", "bin_b": 2, "device": "host"}
    plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", **correlating)
    direct = plenor.array("cpi.views", "frames.npy", aperture=3, **OPTICS, **correlating)
    stored = plenor.array("cpi.views", "gamma.h5", aperture=3, mirror_b="y", **OPTICS)
    assert_close(direct, stored, 1e-4)


def test_the_aperture_is_measured(plenor):
    a, b = ray_frames(1500, (24, 30), (28, 26), axis=(2, -1), pairs=120)
    outputs = ["-o", "views.h5", "-o", "views.png", "-o", "views.tif"]
    plenor.array("cpi.views", a, b, *outputs, z_a=0, z_b=100, axis_b="2,-1", device="host")
    with h5py.File(plenor.folder / "views.h5") as file:
        assert file["views"].shape == (3, 3, 24, 30)
    assert plenor.json("info", "views.h5")["attributes"]["aperture"] == pytest.approx(7, abs=1)


def test_objects_move_with_their_distance_from_the_focus(plenor):
    scene = np.zeros((2, 8, 40), "u1")
    scene[0, :, :8] = scene[1, :, 32:] = 255
    np.save(plenor.folder / "scene.npy", scene)
    optics = {"z_a": 0, "z_b": 300}
    plenor("cpi.simulate", "-o", "run", scene="scene.npy", depths="100,200", frames=2048, **optics)
    regions = {"roi_a": "88,108,80,40", "roi_b": "344,108,80,40"}
    flags = {"grid": "3x1", "aperture": 15, "focus": 100, "device": "opencl"}
    left, _, right = plenor.array("cpi.views", "run", **optics, **regions, **flags)[0]
    still, moving = (
        centroid(right[half]) - centroid(left[half]) for half in (np.s_[:, :40], np.s_[:, 40:])
    )
    assert abs(still).max() < 1
    assert moving == pytest.approx([20 * (100 - 200) / 300, 0], abs=1.2)
