"""Frames of 8 and 16 bits."""

import h5py
import numpy as np
import pytest
import tifffile
from cpi_oracle import assert_close, covariance, crop, random_counts, random_frames


def exact_covariance(a, b):
    """In Python's integers, rounded once."""
    a, b = (x.reshape(len(x), -1).astype(object) for x in (a, b))
    return ((len(a) * (a.T @ b) - np.outer(a.sum(0), b.sum(0))) / len(a) ** 2).astype("f8")


def test_16_bits_are_exact_at_30000_counts_over_200000_frames(plenor, device):
    random = np.random.default_rng(0)
    frames = random.poisson(30000, (200000, 2, 6)).astype("u2")
    frames[:, :, 3:] += frames[:, :, :3] % 16
    gamma = plenor.array("cpi.correlate", frames, *device)
    assert_close(gamma, covariance(frames[:, :, :3], frames[:, :, 3:]), 1e-6)


def test_numerators_beyond_64_bits_keep_their_sign_and_size(plenor, device):
    frames = 65535 * random_frames(3000, 1, 8, 0.5).astype("u2")
    frames[:, :, 4], frames[:, :, 5], frames[:, :, 6] = frames[:, :, 0], ~frames[:, :, 1], 65535
    frames[7, :, 6] = 65534
    wide = np.repeat(np.repeat(frames, 12, 1), 12, 2)
    gamma = plenor.array("cpi.correlate", wide, *device, bin_a=12, bin_b=12)
    expected = exact_covariance(frames[:, :, :4], frames[:, :, 4:]) * 144**2
    assert abs(expected).max() * 3000**2 > 2**64
    assert np.allclose(gamma.reshape(4, 4), expected, rtol=3e-7, atol=0)


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("method", "mean", "dtype"),
    [
        ("integers", 150, "u1"),
        ("auto", 3000, "u2"),
        ("auto", 50000, "u2"),
        ("dense", 2, "u1"),
        ("events", 900, "u2"),
        ("tensor", 150, "u1"),
        ("tensor", 50000, "u2"),
    ],
)
def test_every_method_agrees_with_the_host_to_the_last_bit(plenor, kernels, method, mean, dtype):
    frames = random_counts(4500, 7, 46, mean, dtype)
    flags = {"roi_a": "1,0,19,7", "roi_b": "21,1,25,6"}
    on_host = plenor.array("cpi.correlate", frames, device="host", **flags)
    assert_close(on_host, covariance(*(crop(frames, roi) for roi in flags.values())), 1e-6)
    flags |= {"device": "opencl", "kernels": kernels, "method": method}
    assert np.array_equal(plenor.array("cpi.correlate", frames, **flags), on_host)


def test_frames_may_grow_deeper_as_they_go(plenor, device):
    frames = np.concatenate([random_counts(512, 3, 40, mean, "u1") for mean in (0.05, 5, 0, 200)])
    frames[:512] = frames[:512] > 0
    gamma = plenor.array("cpi.correlate", frames, *device, tile="3,3,512")
    assert_close(gamma, covariance(frames[:, :, :20], frames[:, :, 20:]), 1e-6)


def test_a_camera_in_tiff_pairs_with_photon_counts_in_hdf5(plenor, device):
    a, b = random_counts(200, 9, 14, 9000), random_frames(200, 4, 21, 0.2)
    tifffile.imwrite(plenor.folder / "a.tif", a, compression="zlib")
    with h5py.File(plenor.folder / "b.h5", "w") as file:
        file["cube"] = np.asarray(b, "i8")
    gamma = plenor.array("cpi.correlate", "a.tif", "b.h5", *device, bin_a=2, frames="1:90,100:99")
    chosen = np.r_[1:91, 100:199]
    assert_close(gamma, covariance(crop(a, "0,0,14,9", 2)[chosen], b[chosen]), 1e-6)


def test_packed_bits_pair_with_bytes_under_a_tiny_budget(plenor, device):
    a, b = random_frames(900, 30, 32, 0.2), random_counts(900, 29, 31, 100, "u1")
    np.packbits(a, bitorder="little").tofile(plenor.folder / "a.bin")
    gamma = plenor.array("cpi.correlate", "a.bin", b, *device, frame_size="32x30", memory="8M")
    assert_close(gamma, covariance(a, b), 1e-6)
