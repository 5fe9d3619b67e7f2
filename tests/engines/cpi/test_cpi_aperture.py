"""Only the pairs of pixels that a ray through the aperture can join."""

import re

import h5py
import numpy as np
import pytest
from cpi_oracle import (
    assert_close,
    by_area,
    covariance,
    crop,
    differential,
    inside,
    random_counts,
    random_frames,
    rays,
    refocused,
)
from cpi_scenes import ray_frames, wave_frames

DEPTHS = [-60, 0, 35, 80, 100, 170]
FOCUS = {"z_a": 0, "z_b": 100, "z": ",".join(map(str, DEPTHS))}
RAYS = rays(DEPTHS, 0, 100)
A, B = random_frames(300, 21, 37, 0.2), random_frames(300, 41, 35, 0.3)
GAMMA = covariance(A, B)


@pytest.mark.parametrize("method", ["events", "dense", "integers", "tensor"])
def test_every_method_counts_the_pairs_inside_and_no_others(plenor, device, method):
    # At this radius, pairs lie exactly on the edge.
    gamma = plenor.array("cpi.correlate", A, B, *device, aperture=5, method=method)
    assert_close(gamma, GAMMA * inside(GAMMA.shape, 5), 1e-6)
    assert not gamma[~inside(GAMMA.shape, 5)].any()


@pytest.mark.parametrize(
    ("radius", "mag_a", "mag_b", "axis_a", "axis_b", "tile"),
    [
        (5.3, 1, 1, (0, 0), (0, 0), "21,11,6,512"),
        (7.1, 1, -0.8, (2, -1), (-3.5, 4), "4,5,4,128"),
        (2.2, -0.6, 1.7, (0, 0), (9, -14), "7,3,6,512"),
        (0.8, 1, 1, (0, 0), (0, 0), "1,1,6,512"),
        (500, 1, 1, (0, 0), (0, 0), "8,30,6,512"),
    ],
)
def test_a_stack_has_only_the_rays_inside(
    plenor, device, radius, mag_a, mag_b, axis_a, axis_b, tile
):
    flags = {"aperture": radius, "mag_a": mag_a, "mag_b": mag_b, **FOCUS}
    flags |= {"axis_a": "{},{}".format(*axis_a), "axis_b": "{},{}".format(*axis_b)}
    within = inside(GAMMA.shape, radius, mag_a, mag_b, axis_a, axis_b)
    expected = refocused(GAMMA * within, rays(DEPTHS, 0, 100, mag_a, mag_b), axis_a, axis_b)
    stack = plenor.array("cpi.reconstruct", A, B, "-o", "mean_b=b.npy", *device, tile=tile, **flags)
    assert_close(stack, expected, 2e-5)
    assert_close(np.load(plenor.folder / "b.npy"), B.mean(0), 1e-6)
    assert_close(plenor.array("cpi.refocus", GAMMA, *device, **flags), expected, 2e-5)


def test_in_a_microscope_the_aperture_is_a_disc_on_b(plenor, device):
    flags = {"focal": 30, "mag_a": 4, "mag_b": 0.5, "z": "27:33:3", "axis_b": "2,-3"}
    within = inside(GAMMA.shape, 19, np.inf, -0.5, axis_b=(2, -3))
    expected = refocused(GAMMA * within, rays([27, 30, 33], 30, 0, -4, -0.5), axis_b=(2, -3))
    assert_close(
        plenor.array("cpi.reconstruct", A, B, *device, aperture=19, **flags), expected, 2e-5
    )


def test_deep_binned_and_differential_frames_have_their_aperture(plenor, device):
    a, b = random_counts(200, 10, 19, 50000), random_counts(200, 14, 38, 40000)
    binned = crop(b, "0,0,38,14", 2)[:, :, ::-1]
    within = inside((10, 19, 7, 19), 4.2, 1, 0.5)
    flags = {"aperture": 4.2, "bin_b": 2, "mirror_b": "x"}
    plain = covariance(a, binned)
    assert_close(plenor.array("cpi.correlate", a, b, *device, **flags), plain * within, 1e-6)
    gamma = plenor.array("cpi.correlate", a, b, *device, differential=True, **flags)
    assert abs(gamma - differential(a, binned) * within).max() < 1e-6 * plain.max()


def test_area_and_g2_are_those_of_the_pairs_inside(plenor, device):
    within = inside(GAMMA.shape, 5.3)
    flags = {"aperture": 5.3, "area": True, **FOCUS}
    stack = plenor.array("cpi.reconstruct", A, B, "-o", "g2=g2.npy", *device, **flags)
    area = refocused(within * 1.0, RAYS)
    reached = area > 0.01 * area.max()
    assert_close(stack[reached], by_area(GAMMA * within, RAYS, within=within)[reached], 1e-4)
    means = refocused(np.multiply.outer(A.mean(0), B.mean(0)) * within, RAYS)[reached]
    g2 = np.load(plenor.folder / "g2.npy")[reached]
    assert_close(g2, 1 + refocused(GAMMA * within, RAYS)[reached] / means, 1e-4)


def test_area_needs_an_aperture(plenor):
    np.save(plenor.folder / "gamma.npy", GAMMA[:4, :4])
    assert "--aperture" in plenor.fails(
        2, "cpi.refocus", "gamma.npy", "-o", "s.npy", area=True, **FOCUS
    )


def test_a_gamma_keeps_its_aperture_which_can_only_shrink(plenor):
    np.save(plenor.folder / "a.npy", A)
    np.save(plenor.folder / "b.npy", B)
    plenor("cpi.correlate", "a.npy", "b.npy", "-o", "gamma.h5", aperture=5.3, device="host")
    for given, radius in (("all", 5.3), (9, 5.3), (3.1, 3.1)):
        within = inside(GAMMA.shape, radius)
        stack = plenor.array(
            "cpi.refocus", "gamma.h5", aperture=given, area=True, device="host", **FOCUS
        )
        assert_close(stack[1:3], by_area(GAMMA * within, RAYS, within=within)[1:3], 1e-4)
    assert "other optics" in plenor.fails(
        2, "cpi.refocus", "gamma.h5", "-o", "s.npy", mag_b=2, **FOCUS
    )
    message = plenor.fails(
        2, "cpi.correlate", "a.npy", "b.npy", "-o", "g.npy", aperture=2, axis_b="900,0"
    )
    assert "no pair" in message


@pytest.mark.parametrize("operation", ["cpi.correlate", "cpi.reconstruct"])
def test_parts_with_one_aperture_merge(plenor, device, operation):
    a, b = A * (np.arange(300) % 2 | (np.arange(300) < 100))[:, None, None].astype("u1"), B
    np.save(plenor.folder / "a.npy", a)
    np.save(plenor.folder / "b.npy", b)
    flags = FOCUS if operation == "cpi.reconstruct" else {}
    for name, frames, radius in (("0", "0:100", 4.4), ("1", "100:200", 4.4), ("2", "100:200", 5)):
        call = [operation, "a.npy", "b.npy", "-o", f"{name}.h5"]
        plenor(*call, frames=frames, aperture=radius, device="host", **flags)
    expected = covariance(a, b) * inside(GAMMA.shape, 4.4)
    merged = plenor.array("cpi.merge", "0.h5", "1.h5", *device)
    assert_close(merged, refocused(expected, RAYS) if flags else expected, 2e-5)
    assert "--aperture (4.4 and 5" in plenor.fails(1, "cpi.merge", "0.h5", "2.h5", "-o", "out.h5")


def test_views_leave_out_the_pairs_outside(plenor, device):
    flags = {"z_a": 0, "z_b": 100, "aperture": 4.5}
    expected = plenor.array("cpi.views", GAMMA * inside(GAMMA.shape, 4.5), device="host", **flags)
    assert_close(plenor.array("cpi.views", A, B, *device, **flags), expected, 1e-5)
    assert_close(
        plenor.array("cpi.views", GAMMA + ~inside(GAMMA.shape, 4.5), *device, **flags),
        expected,
        1e-5,
    )


def test_auto_finds_the_radius_tells_it_and_records_it(plenor):
    a, b = ray_frames(3000, (36, 40), (50, 56), magnification=1.5)
    np.save(plenor.folder / "a.npy", a)
    np.save(plenor.folder / "b.npy", b)
    call = ["cpi.reconstruct", "a.npy", "b.npy", "--mag-b", 1.5]
    said = plenor(*call, "-o", "stack.h5", aperture="auto", **FOCUS).stderr
    radius = float(re.search(r"radius ([\d.]+)", said)[1])
    assert 6 <= radius <= 7.5
    with h5py.File(plenor.folder / "stack.h5") as file:
        assert file["stack"].attrs["aperture"] == radius
        assert_close(file["stack"][:], plenor.array(*call, aperture=radius, **FOCUS), 1e-5)
    plenor("cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy")
    said = plenor(
        "cpi.refocus", "gamma.npy", "-o", "s.npy", aperture="auto", mag_b=1.5, **FOCUS
    ).stderr
    assert 6 <= float(re.search(r"radius ([\d.]+)", said)[1]) <= 7.5


def test_auto_uses_every_pair_where_there_is_only_flicker(plenor):
    np.save(plenor.folder / "a.npy", A)
    np.save(plenor.folder / "b.npy", B)
    done = plenor("cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy", aperture="auto")
    assert "every pair" in done.stderr
    assert_close(np.load(plenor.folder / "gamma.npy"), GAMMA, 1e-6)


@pytest.mark.parametrize("dark_field", [False, True])
def test_auto_comes_close_to_the_best_contrast_to_noise(plenor, shared, dark_field):
    bars = np.zeros((48, 48), bool)
    bars[12:36, 12:36] = np.arange(24) % 12 < 6
    layers = [(30, (bars == dark_field) * 1.0)]
    a, b = wave_frames(shared, layers, z_a=0, z_b=60, frames=1024)
    middle = np.s_[0, 12:36, 12:36]

    def contrast_to_noise(aperture):
        plane = plenor.array("cpi.reconstruct", a, b, z_a=0, z_b=60, z=30, aperture=aperture)[
            middle
        ]
        on, off = plane[bars[middle[1:]]], plane[~bars[middle[1:]]]
        return abs(on.mean() - off.mean()) / np.sqrt(on.var() + off.var())

    assert contrast_to_noise("auto") > 0.8 * max(map(contrast_to_noise, (4, 5, 6, 7.5, 9)))
