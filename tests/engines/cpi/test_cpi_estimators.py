"""Drift, saturation, slow speckle, a camera's offset and a turned sensor."""

import h5py
import numpy as np
import pytest
from cpi_oracle import (
    assert_close,
    covariance,
    crop,
    detrended,
    inside,
    linearised,
    random_counts,
    random_frames,
    rays,
    refocused,
    summed,
)
from PIL import Image
from scipy import ndimage

FOCUS = {"z_a": 0, "z_b": 100, "z": "-60,35,80"}
RAYS = rays([-60, 35, 80], 0, 100)


def fading(frames, seed=1):
    kept = (
        np.random.default_rng(seed).random(frames.shape)
        < np.linspace(1, 0.4, len(frames))[:, None, None]
    )
    return frames * kept


A, B = fading(random_frames(1403, 7, 19, 0.3)), fading(random_frames(1403, 9, 18, 0.4), 2)


def save(plenor, a=A, b=B):
    np.save(plenor.folder / "a.npy", a)
    np.save(plenor.folder / "b.npy", b)
    return "a.npy", "b.npy"


@pytest.mark.parametrize(
    ("block", "tile"), [(256, "7,9,2048"), (7, "3,9,160"), (701, "7,9,96"), (5000, "7,9,512")]
)
def test_detrending_takes_the_means_of_blocks(plenor, device, block, tile):
    gamma = plenor.array("cpi.correlate", A, B, *device, detrend=block, tile=tile)
    assert_close(gamma, detrended(A, B, block), 1e-5)


def test_detrending_is_accurate_on_a_high_pedestal(plenor, device):
    ramp = np.linspace(0, 300, 600).astype("u2")[:, None, None]
    a, b = (60000 + ramp + random_counts(600, 5, n, 900) for n in (6, 17))
    assert_close(
        plenor.array("cpi.correlate", a, b, *device, detrend=50), detrended(a, b, 50), 1e-5
    )


def test_a_long_detrended_run_is_cut_between_blocks(plenor, device):
    a, b = np.split(fading(random_frames(270001, 3, 8, 0.4)), 2, axis=2)
    stack = plenor.array("cpi.reconstruct", a, b, *device, detrend=300, **FOCUS)
    assert_close(stack, refocused(detrended(a, b, 300), RAYS), 2e-5)


def test_linearising_undoes_saturation(plenor, device):
    b = B.copy()
    b[:, 2, 3] = 1
    with np.errstate(all="ignore"):
        expected = linearised(covariance(A, b), A, b)
    expected[:, :, 2, 3] = 0
    assert_close(plenor.array("cpi.correlate", A, b, *device, linearise=True), expected, 1e-5)
    stack = plenor.array(
        "cpi.reconstruct", A, b, "-o", "error=e.npy", *device, linearise=True, **FOCUS
    )
    assert_close(stack, refocused(expected, RAYS), 2e-5)


def test_linearising_needs_one_bit_frames(plenor):
    message = plenor.fails(1, "cpi.correlate", *save(plenor, 2 * A), "-o", "g.npy", linearise=True)
    assert "a.npy" in message and "one-bit" in message


@pytest.mark.parametrize(
    ("frames", "count"),
    [(A, 5), (A, 300), (random_counts(403, 7, 19, 60000), 4)],
    ids=["1", "many", "16"],
)
def test_frames_are_summed_first(plenor, device, frames, count):
    flags = {"bin_t": count, "lag": 2, "roi_a": "3,1,13,5", "roi_b": "9,0,9,7"}
    a, b = summed(crop(frames, "3,1,13,5")[:-2], count), summed(crop(frames, "9,0,9,7")[2:], count)
    assert_close(plenor.array("cpi.correlate", frames, *device, **flags), covariance(a, b), 1e-6)


ALL = {"bin_t": 3, "detrend": 40, "linearise": True, "aperture": 4.5}


def all_together(a, b):
    a, b = summed(a, 3), summed(b, 3)
    gamma = linearised(detrended(a, b, 40), a, b, (3, 3))
    return gamma * inside(gamma.shape, 4.5)


def test_the_estimators_work_together(plenor, device):
    stack = plenor.array("cpi.reconstruct", A, B, *device, **ALL, **FOCUS)
    assert_close(stack, refocused(all_together(A, B), RAYS), 2e-5)


@pytest.mark.parametrize(
    ("operation", "flags", "tolerance"),
    [
        ("cpi.correlate", ALL, 1e-5),
        ("cpi.correlate", {"linearise": True}, 1e-5),
        ("cpi.reconstruct", {"detrend": 40, "bin_t": 3, **FOCUS}, 1e-5),
    ],
)
def test_parts_merge_to_the_result_of_one_run(plenor, operation, flags, tolerance):
    call = [operation, *save(plenor), "--device", "host"]
    plenor(*call, "-o", "0.h5", frames="0:480", **flags)
    plenor(*call, "-o", "1.h5", frames="480:923", **flags)
    assert_close(plenor.array("cpi.merge", "0.h5", "1.h5"), plenor.array(*call, **flags), tolerance)


def test_short_linearised_stacks_merge_without_bias_and_well_within_their_noise(plenor):
    a, b = np.random.default_rng(0).random((2, 4096, 16, 16)) < 0.4
    call = ["cpi.reconstruct", *save(plenor, a, b), "--linearise", "--device", "host"]
    parts = [f"{first}.h5" for first in range(0, 4096, 512)]
    for number, name in enumerate(parts):
        plenor(*call, "-o", name, frames=f"{512 * number}:512", **FOCUS)
    whole = plenor.array(*call, **FOCUS)  # of independent pixels, so it is all noise
    difference = plenor.array("cpi.merge", *parts, device="host") - whole
    assert abs(difference.mean()) < 0.05 * whole.std()
    assert difference.std() < 0.15 * whole.std()


def test_a_cameras_offset_comes_off_the_means_and_g2(plenor):
    light = random_counts(400, 6, 16, 40)
    pedestal = np.random.default_rng(0).integers(100, 104, (6, 16), "u2")
    np.save(plenor.folder / "frames.npy", light + pedestal)
    np.save(plenor.folder / "dark.npy", np.broadcast_to(pedestal, (20, 6, 16)))
    a, b = summed(crop(light, "0,0,8,6"), 2), summed(crop(light, "8,0,8,6", 2), 2)[:, ::-1]
    flags = {"dark": "dark.npy", "bin_b": 2, "bin_t": 2, "mirror_b": "y"}
    for name, frames in (("0", "0:100"), ("1", "100:300")):
        plenor("cpi.correlate", "frames.npy", "-o", f"{name}.h5", frames=frames, **flags)
    plenor("cpi.merge", "0.h5", "1.h5", "-o", "all.h5", "-o", "g2=g2.npy")
    with h5py.File(plenor.folder / "all.h5") as file:
        assert np.allclose(file["mean_b"], b.mean(0))
    expected = 1 + covariance(a, b) / np.multiply.outer(a.mean(0), b.mean(0))
    assert_close(np.load(plenor.folder / "g2.npy"), expected, 1e-6)


@pytest.mark.parametrize("flags", [{}, {"linearise": True}], ids=["bytes", "bits"])
def test_b_is_masked_then_turned_clockwise_then_mirrored(plenor, flags):
    b = random_frames(200, 21, 75, 0.3)
    mask = np.eye(21, 75, 9, dtype="u1")
    np.save(plenor.folder / "mask.npy", mask)
    region = (b * (1 - mask))[:, 1:20, 3:73]
    turned = ndimage.rotate(region, -2.3, (1, 2), False, order=0, mode="grid-constant")[:, :, ::-1]
    flags |= {"rotate_b": 2.3, "mirror_b": "x", "mask_b": "mask.npy", "roi_b": "3,1,70,19"}
    expected = covariance(A[:200], turned)
    if "linearise" in flags:
        expected = linearised(expected, A[:200], turned)
    assert_close(plenor.array("cpi.correlate", A[:200], b, tile="7,6,64", **flags), expected, 1e-5)


def test_the_error_is_refused_for_batches_that_share_their_speckle(plenor):
    random = np.random.default_rng(0)
    light = random.exponential(0.1, (64, 12, 12)).repeat(32, axis=0)
    a, b = (random.random(light.shape) < light for _ in "ab")
    call = ["cpi.correlate", *save(plenor, a, b), "-o", "gamma.npy", "-o", "error=error.npy"]
    message = plenor.fails(2, *call, batches=64)
    assert "speckle lasts" in message and "--batches" in message
    plenor(*call, batches=5)
    gamma, error = (
        np.load(plenor.folder / f"{name}.npy").reshape(144, 144) for name in ("gamma", "error")
    )
    unrelated = ~np.eye(144, dtype=bool)
    assert np.sqrt(np.mean(error[unrelated] ** 2)) == pytest.approx(gamma[unrelated].std(), rel=0.1)


def test_differential_is_refused_where_it_can_only_give_zero(plenor):
    call = [*save(plenor), "--differential", "-o", "out.npy"]
    assert "only give zero" in plenor.fails(2, "cpi.correlate", *call, roi_b="2,2,3,3", bin_b=3)
    assert "only give zero" in plenor.fails(2, "cpi.reconstruct", *call, z_a=0, z_b=9, z=0)
    assert "only give zero" in plenor("cpi.reconstruct", *call, z_a=0, z_b=9, z="0,4").stderr
    assert "--detrend" in plenor.fails(2, "cpi.correlate", *call, detrend=8)


def test_a_sheet_shows_negative_values(plenor):
    gamma = np.zeros((8, 8, 1, 1), "f4")
    gamma[:2], gamma[2:4], gamma[6:] = -1, -0.5, 1
    np.save(plenor.folder / "gamma.npy", gamma)
    plenor("cpi.refocus", "gamma.npy", "-o", "sheet.png", z_a=0, z_b=9, z=0, device="host")
    column = np.array(Image.open(plenor.folder / "sheet.png"))[40:-20:48, 100]
    assert np.allclose(column, [0, 64, 128, 255], atol=1)


def test_a_stacks_pixels_are_those_of_the_object(plenor):
    call = ["cpi.reconstruct", *save(plenor), "--mag-a", -4, "--bin-a", 2, "--device", "host"]
    plenor(*call, "-o", "0.h5", frames="0:100", **FOCUS)
    plenor(*call, "-o", "1.h5", frames="100:100", **FOCUS)
    plenor("cpi.merge", "0.h5", "1.h5", "-o", "both.tif")
    for name in ("0.h5", "both.tif"):
        size = plenor.json("info", name)["attributes"]["pixel_size"]
        assert (size["x"], size["y"]) == (0.5, 0.5)
