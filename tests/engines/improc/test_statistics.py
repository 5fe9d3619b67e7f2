"""Statistics, histograms, PSNR and SSIM, against NumPy and scikit-image."""

import numpy as np
import pytest
from improc_samples import DTYPES, HOST, noise, saturated, saved, table
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity


def assert_describes(found, rows):
    """`rows` has each group's values."""
    rows = np.where(np.isfinite(rows), rows.astype(float), np.nan)
    assert list(found["ignored"]) == list(np.isnan(rows).sum(1))
    assert list(found["count"] + found["ignored"]) == [rows.shape[1]] * len(rows)
    for name in "min", "max", "mean", "std", "sum":
        np.testing.assert_allclose(found[name], getattr(np, "nan" + name)(rows, axis=1), rtol=1e-9)


@pytest.mark.parametrize("dtype", DTYPES)
def test_statistics_equal_numpys(plenor, dtype):
    image = noise((37, 53), dtype)
    assert_describes(table(plenor, "improc.statistics", image, *HOST, tile=9), image.reshape(1, -1))


def test_statistics_come_per_channel_or_per_any_axis(plenor, device):
    stack = noise((2, 201, 199, 3), "uint8")
    assert_describes(table(plenor, "improc.statistics", stack, *device), stack.reshape(-1, 3).T)
    found = table(plenor, "improc.statistics", stack, *device, per="z", tile="1,90,77,2")
    assert list(found["z"]) == [0, 1]
    assert_describes(found, stack.reshape(2, -1))


def test_a_small_spread_keeps_its_digits_and_nan_is_ignored(plenor, device):
    image = 1e6 + noise((301, 211), "float32") / 100
    image[0, :40] = np.nan
    image[9, 9] = np.inf
    assert_describes(table(plenor, "improc.statistics", image, *device), image.reshape(1, -1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_histograms_equal_numpys(plenor, dtype):
    image = noise((37, 53), dtype)
    found = table(plenor, "improc.histogram", image, *HOST, bins=50, tile=20)
    ends = {"uint8": (0, 256), "int8": (-128, 128)}.get(dtype)
    counts, edges = np.histogram(image.astype(float), 50, ends)
    assert list(found["count"]) == list(counts)
    assert list(found["from"]) == list(edges[:-1]) and list(found["to"]) == list(edges[1:])


def test_a_colour_histogram_counts_each_value_of_each_channel(plenor, device):
    image = noise((211, 203, 3), "uint8")
    found = table(plenor, "improc.histogram", image, *device)
    expected = [np.bincount(image[..., c].ravel(), minlength=256) for c in range(3)]
    assert (found["count"].reshape(3, 256) == expected).all()
    assert (found["c"] == np.repeat([0, 1, 2], 256)).all()


@pytest.mark.parametrize("bins", [10, 5000])
def test_values_on_edges_fall_into_the_same_bin_everywhere(plenor, device, bins):
    image = np.float32([*np.linspace(-0.2, 1.2, 1401), np.nan]).reshape(2, -1)
    found = table(plenor, "improc.histogram", image, *device, bins=bins, range="0,1")
    assert list(found["count"]) == list(np.histogram(image.astype(float), bins, (0, 1))[0])


def picture_and_copy(shape):
    picture = saturated(128 + 5 * ndimage.uniform_filter(noise(shape, "float32") - 20, 5), "uint8")
    return picture, saturated(picture + noise(shape, "float32", 1) / 9, "uint8")


def test_psnr_equals_scikit_images(plenor, device):
    a, b = picture_and_copy((45, 61, 3))
    found = table(plenor, "improc.psnr", a, b, *device)
    assert found["psnr"] == pytest.approx([peak_signal_noise_ratio(a, b)], rel=1e-12)
    assert table(plenor, "improc.psnr", a, a, *device)["psnr"] == [np.inf]


def test_psnr_squares_the_largest_differences_exactly(plenor, device):
    a, b = np.full((2, 150, 250), [[[0]], [[65535]]], np.uint16)
    assert table(plenor, "improc.psnr", a, b, *device)["mse"] == [65535**2]


def test_psnr_takes_two_types_and_leaves_nan_out(plenor, device):
    a, b = noise((131, 170), "int16"), noise((131, 170), "float32")
    b[3, :9], b[100, 7] = np.nan, np.inf
    errors = (a - b.astype(float))[np.isfinite(b)]
    found = table(plenor, "improc.psnr", a, b, *device, tile="120,170")
    assert found["mse"] == pytest.approx([np.mean(errors**2)], rel=1e-12)


@pytest.mark.parametrize("shape", [(7, 7), (45, 61), (33, 29, 3)])
def test_ssim_equals_scikit_images(plenor, device, shape):
    a, b = picture_and_copy(shape)
    expected = structural_similarity(a, b, channel_axis=2 if a.ndim == 3 else None)
    assert table(plenor, "improc.ssim", a, b, *device, tile=13)["ssim"] == pytest.approx(
        [expected], abs=1e-6
    )


def test_ssim_stays_accurate_on_a_large_offset(plenor, device):
    a, b = (image.astype(np.float32) + 30000 for image in picture_and_copy((40, 50)))
    expected = structural_similarity(a.astype(float), b.astype(float), data_range=100)
    found = table(plenor, "improc.ssim", a, b, *device, range=100)
    assert found["ssim"] == pytest.approx([expected], abs=1e-5)


def test_the_gaussian_window_gives_wangs_map(plenor):
    a, b = picture_and_copy((40, 50))
    options = {"gaussian_weights": True, "use_sample_covariance": False, "full": True}
    inputs = saved(plenor, "a", a), saved(plenor, "b", b)
    plenor("improc.ssim", *inputs, "-o", "map=map.npy", *HOST, window="gaussian")
    expected = structural_similarity(a, b, **options)[1][5:-5, 5:-5]
    np.testing.assert_allclose(np.load(plenor.folder / "map.npy"), expected, atol=1e-6)


def test_images_that_cannot_be_compared_are_named(plenor):
    small, wide = (
        saved(plenor, "small", noise((6, 9), "uint8")),
        saved(plenor, "wide", noise((6, 19), "uint8")),
    )
    assert "wide.npy is 6 x 19" in plenor.fails(1, "improc.psnr", small, wide)
    assert "7 x 7 window" in plenor.fails(1, "improc.ssim", small, small)
    blank = saved(plenor, "blank", np.zeros((9, 9), np.float32))
    assert "--range" in plenor.fails(2, "improc.psnr", blank, blank)
