"""Grey, crop, bin, project and the integral image, against OpenCV and NumPy."""

import cv2
import numpy as np
import pytest
import tifffile
from improc_samples import DTYPES, HOST, assert_same, noise, saturated, saved


def test_grey_equals_opencvs(plenor, device):
    for shape in (1, 1, 3), (91, 133, 3):
        image = noise(shape, "uint8")
        assert_same(
            plenor.array("improc.gray", image, *device), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_grey_takes_planar_channels_and_leaves_alpha_out(plenor, dtype):
    image = noise((2, 4, 9, 11), dtype)
    found = plenor.array("improc.gray", image, *HOST, axes="ZCYX", tile="5")
    expected = np.einsum("zcyx,c->zyx", image.astype(float), [0.299, 0.587, 0.114, 0])
    assert found.dtype == dtype
    allowed = 1e-4 if found.dtype.kind == "f" else 2 if found.itemsize == 2 else 1
    np.testing.assert_allclose(found, expected, atol=allowed, rtol=0)


def test_crop_cuts_every_plane_and_channel(plenor, device):
    stack = noise((2, 31, 45, 3), "uint16")
    found = plenor.array("improc.crop", stack, *device, region="7,3,38,20", tile="6,11,2")
    assert_same(found, stack[:, 3:23, 7:45])


@pytest.mark.parametrize("region", ["0,0,6,5", "5,0,1,1", "-1,0,2,2", "0,0,0,1"])
def test_a_crop_outside_the_image_is_refused(plenor, region):
    image = saved(plenor, "image", noise((7, 5), "uint8"))
    assert "--region" in plenor.fails(2, "improc.crop", image, "-o", "x.npy", region=region)


def blocks(stack, z, y, x):
    depth, height, width = np.array(stack.shape) // (z, y, x)
    return stack[: depth * z, : height * y, : width * x].reshape(depth, z, height, y, width, x)


def test_binning_averages_blocks_and_drops_the_remainder(plenor, device):
    stack = noise((5, 38, 71), "uint16")
    found = plenor.array("improc.bin", stack, *device, factor="2x3", planes=2, tile="1,5,20")
    assert_same(found, saturated(blocks(stack, 2, 3, 2).mean((1, 3, 5)), "uint16"))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["max", "min", "sum", "mean"])
def test_folds_never_overflow(plenor, method, dtype):
    stack = noise((70, 9, 10), dtype)
    fold = getattr(np, method)
    projected = plenor.array("improc.project", stack, *HOST, method=method, tile="9,4,7")
    expected = fold(stack.astype(float), axis=0)
    np.testing.assert_allclose(
        projected, expected, rtol=1e-6 if projected.dtype == np.float32 else 1e-12
    )
    binned = plenor.array("improc.bin", stack, *HOST, method=method, factor=3)
    expected = fold(blocks(stack, 1, 3, 3).astype(float), axis=(1, 3, 5))
    np.testing.assert_allclose(
        binned, expected, rtol=0, atol=1e-3 if binned.dtype.kind == "f" else 0.5
    )


def test_large_blocks_and_colour_channels_are_binned(plenor):
    image = noise((31, 47, 3), "uint8")
    for factor in 2, 7:
        planes = blocks(np.moveaxis(image, 2, 0), 1, factor, factor).max((1, 3, 5))
        found = plenor.array("improc.bin", image, factor=factor, method="max", device="opencl")
        assert_same(found, np.moveaxis(planes, 0, 2))


def test_binning_scales_the_pixel_size(plenor):
    scale = {"resolution": (4, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite(plenor.folder / "fine.tif", noise((12, 12), "uint8"), imagej=True, **scale)
    plenor("improc.bin", "fine.tif", "-o", "coarse.h5", *HOST, factor="2x3")
    size = plenor.json("info", "coarse.h5")["attributes"]["pixel_size"]
    assert (size["x"], size["y"]) == (0.5, 0.75)


@pytest.mark.parametrize("axis, number", [("t", 0), ("Z", 1), ("2", 2), ("x", 3)])
def test_a_projection_runs_along_any_axis_and_keeps_nan(plenor, device, axis, number):
    stack = noise((2, 11, 13, 37), "float32")
    stack[1, 5, 6, 7] = np.nan
    found = plenor.array("improc.project", stack, *device, axis=axis, tile="1,4,5,20")
    assert_same(found, stack.max(number))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_projection_of_few_long_runs_counts_each_pixel_once(plenor, device, axis):
    image = noise((301, 1103, 3), "uint16")
    for flags in {}, {"tile": "130,500,3"}:
        found = plenor.array("improc.project", image, *device, axis=axis, method="sum", **flags)
        assert_same(found, image.sum(axis, np.uint32))


def test_packed_sensor_frames_are_unpacked(plenor, device):
    bits = noise((3, 256, 512), "uint8") & 1
    (plenor.folder / "frames.bin").write_bytes(np.packbits(bits, bitorder="little").tobytes())
    frames = plenor.array("convert", "frames.bin", layout="swissspad2")
    found = plenor.array(
        "improc.crop", "frames.bin", *device, layout="swissspad2", region="13,2,70,9"
    )
    assert frames.sum() == bits.sum()
    assert_same(found, frames[:, 2:11, 13:83].astype(np.uint8))


def test_a_flat_image_has_no_default_axis_to_project(plenor):
    image = saved(plenor, "image", noise((7, 5), "uint8"))
    assert "--axis" in plenor.fails(2, "improc.project", image, "-o", "x.npy")
    assert "YX" in plenor.fails(2, "improc.project", image, "-o", "x.npy", axis="z")


@pytest.mark.parametrize("shape", [(1, 1), (63, 17), (64, 1), (128, 300), (201, 45, 3)])
def test_the_integral_equals_opencvs(plenor, device, shape):
    image = noise(shape, "uint8")
    expected = cv2.integral(image, sdepth=cv2.CV_64F).astype(np.int64)
    assert_same(plenor.array("improc.integral", image, *device), expected)
    assert_same(plenor.array("improc.integral", image, *device, tile="7"), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_integral_of_a_stack_has_64_bits(plenor, dtype):
    stack = noise((2, 150, 9), dtype)
    expected = np.pad(stack.astype(float).cumsum(1).cumsum(2), [(0, 0), (1, 0), (1, 0)])
    found = plenor.array("improc.integral", stack, *HOST)
    assert found.itemsize == 8
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)
