"""Label and measure, against scikit-image."""

import numpy as np
import pytest
import tifffile
from improc_samples import DTYPES, HOST, assert_same, blobs, noise, saved, table
from skimage import measure


def labelled(image, connectivity=None):
    return measure.label(image, connectivity=connectivity).astype(np.int32)


def serpent(height, width):
    """One object that crosses every row many times."""
    image = np.zeros((height, width), np.uint8)
    image[:, ::2] = image[0, 1::4] = image[-1, 3::4] = 1
    return image


IMAGES = {
    "one pixel": np.ones((1, 1), np.uint8),
    "empty": np.zeros((40, 9), np.uint8),
    "column": blobs((99, 1)),
    "blobs": blobs((131, 157), sigma=4),
    "classes": noise((97, 65), "uint8") % 3,
    "chequers": (np.indices((70, 33)).sum(0) % 2).astype(np.uint8),
    "serpent": serpent(100, 41),
}


@pytest.mark.parametrize("name", IMAGES)
def test_labels_equal_scikit_images_across_seams(plenor, device, name):
    image = IMAGES[name]
    assert_same(plenor.array("improc.label", image, *device, tile="7,33"), labelled(image))
    assert_same(plenor.array("improc.label", image, *device, connectivity=1), labelled(image, 1))


@pytest.mark.parametrize("connectivity", [1, 2, 3])
def test_labels_run_through_a_volume(plenor, connectivity):
    volume = (noise((6, 70, 21), "uint8") % 9).clip(6) - 6
    found = plenor.array("improc.label", volume, "--3d", *HOST, connectivity=connectivity, tile=2)
    assert_same(found, labelled(volume, connectivity))


def test_each_plane_and_channel_counts_from_one(plenor, device):
    stack = blobs((2, 70, 21, 3), sigma=0.6)
    expected = [[labelled(plane[..., c]) for c in range(3)] for plane in stack]
    for flags in {}, {"tile": "1,40,9,2"}:
        assert_same(
            plenor.array("improc.label", stack, *device, **flags), np.moveaxis(expected, 1, 3)
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_mask_may_have_any_type(plenor, dtype):
    image = IMAGES["classes"]
    assert_same(plenor.array("improc.label", image.astype(dtype), *HOST), labelled(image))


def test_an_image_larger_than_the_memory_budget_is_labelled(plenor):
    image = np.kron(blobs((300, 300)), np.ones((10, 10), np.uint8))
    assert_same(plenor.array("improc.label", image, device="opencl", memory="8M"), labelled(image))


def assert_measures(found, labels, image):
    names = [
        "label",
        "area",
        "centroid",
        "bbox",
        "intensity_mean",
        "intensity_min",
        "intensity_max",
    ]
    expected = measure.regionprops_table(labels, image.astype(float), names)
    axes = [("z", "front", "depth"), ("y", "top", "height"), ("x", "left", "width")][-labels.ndim :]
    for i, (letter, start, size) in enumerate(axes):
        np.testing.assert_allclose(
            found["centroid_" + letter], expected[f"centroid-{i}"], rtol=1e-12
        )
        assert list(found[start]) == list(expected[f"bbox-{i}"])
        assert list(found[start] + found[size]) == list(expected[f"bbox-{i + labels.ndim}"])
    for name in set(names) - {"centroid", "bbox"}:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-12)


def test_measures_equal_scikit_images(plenor, device):
    labels = labelled(blobs((131, 157), sigma=3)) * 1000
    image = noise(labels.shape, "uint16")
    for flags in {}, {"tile": "7,33"}:
        assert_measures(
            table(plenor, "improc.measure", labels, image, *device, **flags), labels, image
        )


def test_objects_may_be_hundreds_of_pixels_wide_in_each_channel(plenor, device):
    labels = np.repeat(noise((5, 9, 3), "int32") % 4, [1, 300, 2, 209, 1, 1, 64, 33, 7], axis=1)
    image = noise(labels.shape, "uint16")
    found = table(plenor, "improc.measure", labels, image, *device)
    for c in range(3):
        own = {name: found[name][found["c"] == c] for name in found}
        assert_measures(own, labels[..., c], image[..., c])


def test_a_volume_is_measured_in_three_dimensions(plenor):
    labels = labelled(blobs((9, 31, 37), sigma=0.7), 1)
    image = noise(labels.shape, "float32")
    assert_measures(
        table(plenor, "improc.measure", labels, image, "--3d", *HOST, tile=5), labels, image
    )


def test_one_plane_of_labels_follows_regions_through_a_stack(plenor):
    labels, stack = labelled(blobs((31, 37))), noise((5, 31, 37), "uint8")
    found = table(plenor, "improc.measure", labels, stack, *HOST)
    for z, image in enumerate(stack):
        assert_measures({name: found[name][found["z"] == z] for name in found}, labels, image)


def test_a_pixel_size_gives_physical_areas(plenor):
    scale = {"resolution": (2, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite(plenor.folder / "mask.tif", blobs((31, 37)), imagej=True, **scale)
    plenor("improc.label", "mask.tif", "-o", "labels.tif", *HOST)
    found = table(plenor, "improc.measure", "labels.tif", *HOST)
    assert len(found["area"]) > 1 and "intensity_mean" not in found
    np.testing.assert_allclose(found["physical_area"], found["area"] / 8)


def test_an_image_without_objects_gives_a_table_without_rows(plenor):
    assert len(table(plenor, "improc.measure", IMAGES["empty"], *HOST)["area"]) == 0


def test_float_labels_are_refused(plenor):
    image = saved(plenor, "cells", noise((5, 7), "float32"))
    assert "cells.npy is float32" in plenor.fails(1, "improc.measure", image)
