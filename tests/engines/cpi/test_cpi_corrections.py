"""What a laboratory's analysis adds to the plain covariance, in one step or two."""

import numpy as np
import pytest
from cpi_oracle import (
    assert_close,
    by_area,
    covariance,
    crop,
    differential,
    random_counts,
    random_frames,
    rays,
    refocused,
)

FOCUS = {"z_a": 0, "z_b": 100, "z": "-60,0,35,80,170"}
RAYS = rays([-60, 0, 35, 80, 170], 0, 100)
REGIONS = {"roi_a": "1,0,14,10", "roi_b": "16,1,18,8"}
FRAMES = random_frames(1003, 10, 34, 0.3)
A, B = (crop(FRAMES, region) for region in REGIONS.values())


def outputs(plenor, names, *words, **flags):
    named = [word for name in names for word in ("-o", f"{name}={name}.npy")]
    return plenor.array(*words, *named, **flags), *(
        np.load(plenor.folder / f"{name}.npy") for name in names
    )


@pytest.mark.parametrize("frames", [FRAMES, random_counts(1003, 10, 34, 20000)], ids=["1", "16"])
def test_differential_correlation_takes_off_the_flicker(plenor, device, frames):
    hot = np.eye(10, 34, 17, dtype=bool)
    np.save(plenor.folder / "hot.npy", hot)
    flags = {"differential": True, "mask": "hot.npy", "tile": "4,3,512", **REGIONS}
    a, b = (crop(frames * ~hot, region) for region in REGIONS.values())
    # Rounding is relative to the covariance before the correction.
    tolerance = 1e-6 * abs(covariance(a, b)).max() / abs(differential(a, b)).max()
    assert_close(
        plenor.array("cpi.correlate", frames, *device, **flags), differential(a, b), tolerance
    )
    stack = plenor.array("cpi.reconstruct", frames, *device, **flags, **FOCUS)
    assert_close(stack, refocused(differential(a, b), RAYS), 20 * tolerance)


def test_steady_light_needs_no_differential_correction(plenor):
    frames = FRAMES[:, :, :4].copy()
    frames[:, :, 3] = 1 - frames[:, :, 2]
    gamma = plenor.array("cpi.correlate", frames, differential=True, device="host")
    assert_close(gamma, covariance(frames[:, :, :2], frames[:, :, 2:]), 1e-6)


def test_the_optical_axis_may_lie_off_centre_and_area_is_divided_out(plenor, device):
    flags = {"axis_a": "3,-1.5", "axis_b": "-4.25,2", "bin_a": 2, **FOCUS}
    geometry = rays([-60, 0, 35, 80, 170], 0, 100, 0.5), (1.5, -0.75), (-4.25, 2)
    gamma = covariance(crop(FRAMES, REGIONS["roi_a"], 2), B)
    assert_close(
        plenor.array("cpi.refocus", gamma, *device, **flags), refocused(gamma, *geometry), 1e-5
    )
    stack = plenor.array(
        "cpi.reconstruct", FRAMES, *device, area=True, aperture=99, **flags, **REGIONS
    )
    assert_close(stack, by_area(gamma, *geometry), 1e-5)


def test_area_correction_leaves_ones_where_rays_arrive_and_zeros_elsewhere(plenor, device):
    gamma = np.ones((9, 30, 4, 5), "f4")
    stack = plenor.array(
        "cpi.refocus", gamma, *device, area=True, aperture=99, z_a=0, z_b=100, z="0,90,100"
    )
    assert_close(stack, by_area(gamma, rays([0, 90, 100], 0, 100)), 1e-5)
    assert stack.min() == 0


def test_a_microscope_is_described_by_its_focal_length(plenor):
    gamma = covariance(A, B)
    stack = plenor.array(
        "cpi.refocus", gamma, focal=30, mag_a=4, mag_b=0.5, z="27:33:4", device="host"
    )
    assert_close(stack, refocused(gamma, rays([27, 29, 31, 33], 30, 0, -4, -0.5)), 1e-5)


def test_refocusing_mirrors_what_correlating_has_not(plenor):
    np.save(plenor.folder / "frames.npy", FRAMES)
    plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", mirror_b="x", device="host", **REGIONS)
    flags = {"mirror_a": "y", "mirror_b": "xy", "device": "host", "tile": "4,3,2", **FOCUS}
    stack, mean_b = outputs(plenor, ["mean_b"], "cpi.refocus", "gamma.h5", **flags)
    assert_close(stack, refocused(covariance(A[:, ::-1], B[:, ::-1, ::-1]), RAYS), 1e-5)
    assert_close(mean_b, B.mean(0)[::-1, ::-1], 1e-6)


def test_g2_and_the_standard_error_come_on_request(plenor, device):
    a, b = A[:1000], B[:1000]
    batches = np.array(
        [covariance(*pair) for pair in zip(np.split(a, 4), np.split(b, 4), strict=True)]
    )
    means = np.multiply.outer(a.mean(0), b.mean(0))
    flags = {"frames": "0:1000", "batches": 4, **REGIONS}
    gamma, g2, error = outputs(plenor, ["g2", "error"], "cpi.correlate", FRAMES, *device, **flags)
    assert_close(gamma, covariance(a, b), 1e-6)
    assert_close(g2, np.tensordot(a, b, (0, 0)) / 1000 / means, 1e-6)
    assert_close(error, batches.std(0, ddof=1) / 2, 1e-5)

    stack, g2, error = outputs(
        plenor, ["g2", "error"], "cpi.reconstruct", FRAMES, *device, **flags, **FOCUS
    )
    assert_close(stack, refocused(covariance(a, b), RAYS), 1e-5)
    lit = refocused(means, RAYS) > 1e-9
    assert np.array_equal(np.isnan(g2), ~lit)
    assert_close(g2[lit], 1 + stack[lit] / refocused(means, RAYS)[lit], 1e-5)
    assert_close(error, np.std([refocused(part, RAYS) for part in batches], 0, ddof=1) / 2, 1e-4)


@pytest.mark.parametrize("flags", [{}, {"differential": True}])
def test_a_long_acquisition_that_fades_is_cut_in_time_and_stays_right(plenor, device, flags):
    frames = np.concatenate([random_frames(135000, 3, 8, lit) for lit in (0.4, 0.2, 0.05)])
    a, b = np.split(frames, 2, axis=2)
    stack, mean_a = outputs(
        plenor, ["mean_a"], "cpi.reconstruct", frames, *device, **flags, **FOCUS
    )
    expected = refocused(differential(a, b) if flags else covariance(a, b), RAYS)
    assert abs(stack - expected).max() < 1e-5 * refocused(covariance(a, b), RAYS).max()
    assert_close(mean_a, a.mean(0), 1e-6)
