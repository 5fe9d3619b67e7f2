"""Threshold and rescale, against OpenCV, scikit-image and NumPy."""

import cv2
import numpy as np
import pytest
from improc_samples import DTYPES, HOST, assert_same, blobs, noise, saturated
from skimage.filters import threshold_otsu


def two_classes(shape, dtype, seed, scale=1):
    values = 60 + blobs(shape, seed) * 0.4 + np.random.default_rng(seed).normal(0, 25, shape)
    return saturated(values * scale, dtype)


def mask(condition):
    return condition.astype(np.uint8) * 255


@pytest.mark.parametrize("level", [-3, 0, 99.9999999, 127.5, 255, 1e12])
def test_a_level_gives_255_strictly_above_it(plenor, device, level):
    image = noise((45, 67), "uint8")
    expected = cv2.threshold(image, min(level, 1e6), 255, cv2.THRESH_BINARY)[1]
    assert_same(plenor.array("improc.threshold", image, *device, level=level), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_level_is_exact_in_every_type(plenor, dtype):
    image = noise((9, 11), dtype)
    level = image[4, 4].item()
    image[0, :2] = level + 1, level - 1
    assert_same(plenor.array("improc.threshold", image, *HOST, level=level), mask(image > level))
    inverted = plenor.array("improc.threshold", image, *HOST, level=level, invert=True)
    assert_same(inverted, mask(image <= level))


def test_otsu_equals_opencvs(plenor, device):
    for seed, shape in enumerate([(1, 2), (3, 5), (61, 83), (301, 257)]):
        image = two_classes(shape, "uint8", seed)
        expected = cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[1]
        assert_same(
            plenor.array("improc.threshold", image, *device, level="otsu", tile="29,50"), expected
        )


@pytest.mark.parametrize(
    "dtype, scale",
    [("uint16", 200), ("int16", -90), ("int32", -100), ("float32", 1e-3), ("float64", 7)],
)
def test_otsu_equals_scikit_images_in_wider_types(plenor, dtype, scale):
    image = two_classes((61, 83), dtype, 1, scale)
    assert_same(plenor.array("improc.threshold", image, *HOST), mask(image > threshold_otsu(image)))


def test_otsu_finds_a_level_for_each_plane_unless_asked_for_a_volume(plenor):
    stack = np.stack([two_classes((21, 33), "uint16", z, 10 + 9 * z) for z in range(19)])
    levels = np.array([threshold_otsu(plane) for plane in stack])
    assert_same(plenor.array("improc.threshold", stack, *HOST), mask(stack > levels[:, None, None]))
    plenor("improc.threshold", "input0.npy", "-o", "levels=levels.csv", *HOST)
    assert (
        np.loadtxt(plenor.folder / "levels.csv", delimiter=",", skiprows=1)[:, 1] == levels
    ).all()
    volume = plenor.array("improc.threshold", stack, "--3d", *HOST)
    assert_same(volume, mask(stack > threshold_otsu(stack.ravel())))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("value", [0, 77])
def test_otsu_gives_a_blank_plane_an_empty_mask(plenor, dtype, value):
    assert not plenor.array("improc.threshold", np.full((5, 7), value, dtype), *HOST).any()


def test_otsu_ignores_nan(plenor, device):
    stack = two_classes((4, 41, 53), "float32", 2)
    stack[0, ::3, ::2] = stack[1] = np.nan
    stack[2] = 0.1
    stack[3, 0, :2] = np.inf, -np.inf
    expected = np.zeros(stack.shape, np.uint8)
    for z in 0, 3:
        expected[z] = mask(stack[z] > threshold_otsu(stack[z][np.isfinite(stack[z])]))
    assert_same(plenor.array("improc.threshold", stack, *device, tile="3,17,40"), expected)


def test_rescale_stretches_the_finite_range_over_a_byte(plenor, device):
    image = noise((2, 31, 45), "float32")
    low, high = float(image.min()), float(image.max())
    image[0, 0, :3] = np.nan, np.inf, -np.inf
    expected = saturated((image.astype(float) - low) * 255 / (high - low), "uint8")
    found = plenor.array("improc.rescale", image, *device)
    assert found.dtype == np.uint8 and list(found[0, 0, :3]) == [0, 255, 0]
    assert abs(found.astype(int) - expected).max() <= 1 and (found != expected).mean() < 0.01


@pytest.mark.parametrize(
    "flags, ends",
    [
        ({"range": "-100,300"}, lambda image: (-100, 300)),
        ({"symmetric": True}, lambda image: (-abs(image).max(), abs(image).max())),
        ({"clip": 5}, lambda image: np.percentile(image, [5, 95])),
    ],
)
def test_rescale_takes_its_range_as_asked(plenor, flags, ends):
    image = noise((31, 47), "float32").astype(np.int16)
    found = plenor.array("improc.rescale", image, *HOST, dtype="float32", to="10,20", **flags)
    np.testing.assert_allclose(found, np.interp(image, ends(image), (10, 20)), rtol=1e-6)


def test_rescale_makes_a_blank_image_black(plenor):
    assert not plenor.array("improc.rescale", np.full((3, 5), 1e20, np.float32), *HOST).any()
