"""From a mask to measured objects, against SciPy and scikit-image."""

import numpy as np
import pytest
import tifffile
from improc_samples import HOST, assert_same, blobs, noise, saved, table
from scipy import ndimage
from skimage import filters, measure, morphology, segmentation

SPACING = (2.0, 0.7, 0.5)
VOLUME = {"3d": True, "spacing": "0.5,0.7,2"}


def smooth(shape, seed=0, sigma=2):
    return ndimage.gaussian_filter(noise(shape, "float32", seed), sigma)


def touching_balls(shape, spacing, count, radii, seed):
    """A mask of clumps, in which centres are 0.7 to 0.95 of two radii apart, and the centres."""
    random = np.random.default_rng(seed)
    size = np.multiply(shape, spacing)
    balls = []
    while len(balls) < count:
        radius = random.uniform(*radii)
        centre = random.uniform(0, size)
        if balls and random.random() < 0.9:
            other, its_radius = balls[random.integers(len(balls))]
            way = random.normal(size=len(shape))
            gap = (radius + its_radius) * random.uniform(0.7, 0.95)
            centre = other + way / np.linalg.norm(way) * gap
        gaps = [np.linalg.norm(centre - c) / (radius + r) for c, r in balls]
        inside = (centre > radius).all() and (centre < size - radius).all()
        if inside and min(gaps, default=1) >= 0.7 and sum(gap < 1.15 for gap in gaps) < 2:
            balls.append((centre, radius))
    places = np.ix_(*[np.arange(n) * step for n, step in zip(shape, spacing, strict=True)])
    mask = np.zeros(shape, bool)
    for centre, radius in balls:
        mask |= sum((p - c) ** 2 for p, c in zip(places, centre, strict=True)) <= radius**2
    return mask.astype("u1"), np.rint([c / spacing for c, _ in balls]).astype(int)


def test_distances_equal_scipys(plenor, device):
    mask = blobs((11, 45, 71), sigma=3)
    planes = np.array([ndimage.distance_transform_edt(plane) for plane in mask], "f4")
    assert_same(plenor.array("improc.distance", mask, *device, tile="2,9"), planes)
    found = plenor.array("improc.distance", mask, *device, tile="3,20", **VOLUME)
    np.testing.assert_allclose(found, ndimage.distance_transform_edt(mask, SPACING), rtol=3e-7)


def test_distances_reach_across_a_large_plane_and_keep_channels_apart(plenor, device):
    mask = np.ones((700, 901, 3), "u1")
    mask[..., 0] = np.random.default_rng(1).random((700, 901)) > 1e-4
    mask[699, 3, 1] = 0
    found = plenor.array("improc.distance", mask, *device, memory="8M")
    for channel in (0, 1):
        expected = ndimage.distance_transform_edt(mask[..., channel])
        assert_same(found[..., channel], expected.astype("f4"))
    assert np.isinf(found[..., 2]).all()


def test_the_files_spacing_counts(plenor):
    mask = blobs((7, 20, 23))
    metadata = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    path = plenor.folder / "mask.tif"
    tifffile.imwrite(path, mask, imagej=True, resolution=(2, 4), metadata=metadata)
    expected = ndimage.distance_transform_edt(mask, (2, 0.25, 0.5))
    np.testing.assert_allclose(plenor.array("improc.distance", path, "--3d"), expected, rtol=3e-7)
    message = plenor.fails(2, "improc.distance", path, "--3d", "-o", "out.npy", spacing="1,1")
    assert "x,y,z" in message


def test_maxima_equal_scikit_images_on_level_tops_too(plenor, device):
    image = (smooth((9, 70, 53), sigma=1.2) / 6).astype("i2")
    image[4] = 1
    found = plenor.array("improc.maxima", image, *device, tile="2,33,20")
    assert_same(found, np.array([measure.label(morphology.local_maxima(p)) for p in image], "i4"))
    found = plenor.array("improc.maxima", image, "--3d", *device, tile="2,33,20")
    assert_same(found, measure.label(morphology.local_maxima(image)).astype("i4"))


def test_maxima_can_be_held_to_a_radius_and_a_level(plenor):
    image = smooth((60, 71), sigma=1)
    tops = image == ndimage.maximum_filter(image, footprint=morphology.disk(5), mode="nearest")
    found = plenor.array("improc.maxima", image, radius=2.5, spacing="0.5,0.5", level=80)
    assert_same(found > 0, tops & (image > 80))
    assert 3 < found.max() < tops.sum()


@pytest.mark.parametrize("shape, dtype", [((75, 101), "f8"), ((21, 37, 40), "f4")])
def test_a_watershed_equals_scikit_images(plenor, device, shape, dtype):
    image = smooth(shape).ravel().argsort().argsort().reshape(shape).astype(dtype)
    mask = smooth(shape, seed=1) > 15
    seeds = np.zeros(shape, "u2")
    seeds.flat[np.random.default_rng(2).choice(image.size, 25)] = np.arange(100, 125)
    words = ["improc.watershed", image, seeds, *device, *["--3d"] * (len(shape) == 3)]
    expected = segmentation.watershed(image, seeds).astype("i4")
    assert_same(plenor.array(*words), expected)
    assert_same(plenor.array(*words, tile=16), expected)
    found = plenor.array(*words, "--invert", mask=saved(plenor, "mask", mask), tile=16)
    assert_same(found, segmentation.watershed(-image, seeds, mask=mask).astype("i4"))


def test_on_a_level_the_nearer_seed_wins_however_far(plenor, device):
    seeds = np.zeros((2, 3, 3000), "u1")
    seeds[0, 1, 0], seeds[0, 1, -1] = 7, 9
    found = plenor.array("improc.watershed", np.zeros_like(seeds), seeds, *device)
    assert (found[0] == np.repeat([7, 9], 1500)).all() and not found[1].any()


@pytest.mark.parametrize(
    "shape, spacing, count, radii",
    [((300, 331), (1, 1), 70, (7, 12)), ((36, 150, 161), (3, 1, 1), 40, (9, 13))],
)
def test_touching_balls_are_counted_exactly(plenor, device, shape, spacing, count, radii):
    mask, centres = touching_balls(shape, spacing, count, radii, seed=11)
    assert ndimage.label(mask)[1] < count / 2
    words = ["improc.split", mask, *["--3d"] * (len(shape) == 3)]
    words += ["--spacing", ",".join(map(str, spacing[::-1]))]
    labels = plenor.array(*words, *device)
    assert sorted(labels[tuple(centres.T)]) == list(range(1, count + 1))
    assert labels.max() == count
    assert_same(labels > 0, mask > 0)
    assert_same(plenor.array(*words, *device, tile="16,48,64", memory="3M"), labels)


def test_long_objects_stay_whole_and_each_plane_counts_from_one(plenor):
    y, x = np.mgrid[-40:41, -40:41] + 0.3
    planes = []
    for angle in np.linspace(0, np.pi, 23):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        planes += [(along / 30) ** 2 + (across / 9) ** 2 < 1]
        planes += [np.hypot(np.maximum(abs(along) - 25, 0), across) < 6]
    mask = np.array([*planes, np.ones_like(x)], "u1")
    assert_same(plenor.array("improc.split", mask, *HOST), mask.astype("i4"))


def test_most_slanting_rods_stay_whole_where_planes_are_far_apart(plenor, device):
    z, y, x = np.ogrid[-36:37:4, -10:11, -36:37]
    rods = []
    for angle in np.linspace(0.05, 1.5, 12):
        along, across = x * np.cos(angle) + z * np.sin(angle), z * np.cos(angle) - x * np.sin(angle)
        rods += [(along / 30) ** 2 + (across**2 + (y + 0.3) ** 2) / 7**2 < 1]
    mask = np.array(rods, "u1")
    found = plenor.array("improc.split", mask, "--3d", *device, spacing="1,1,4")
    assert np.count_nonzero(found.max(axis=(1, 2, 3)) == 1) >= 10
    assert_same(found, plenor.array("improc.split", mask, "--3d", *HOST, spacing="1,1,4", tile=16))


def test_holes_are_filled_as_in_scipy(plenor, device):
    mask = 255 - blobs((9, 70, 53), sigma=0.8)
    planes = np.array([ndimage.binary_fill_holes(plane) for plane in mask])
    assert_same(plenor.array("improc.fill", mask, *device, tile="2,33,20"), planes * np.uint8(255))
    found = plenor.array("improc.fill", mask, "--3d", *device)
    assert_same(found > 0, ndimage.binary_fill_holes(mask))
    holes = measure.label(planes[0] & (mask[0] == 0), connectivity=1)
    small = (np.bincount(holes.ravel()) <= 4)[holes] & (holes > 0)
    assert_same(plenor.array("improc.fill", mask[0], max_area=4) > 0, small | (mask[0] > 0))


def test_objects_are_selected_by_size_and_border(plenor, device):
    mask = (smooth((14, 50, 61), sigma=1) > 42).astype("u1")
    labels = measure.label(mask).astype("u2")
    areas = np.bincount(labels.ravel())[labels]
    words = ["improc.select", labels * 3, *device]
    found = plenor.array(*words, "--physical", min_area=2.1, max_area=14, tile="3,20", **VOLUME)
    assert_same(found, labels * 3 * ((areas >= 3) & (areas <= 20)))
    inner = segmentation.clear_border(labels)
    assert_same(plenor.array(*words, "--3d", border="clear"), inner * 3)
    assert_same(plenor.array(*words, "--3d", border="only"), (labels - inner) * 3)
    padded = np.pad(labels, [(1, 1), (0, 0), (0, 0)])
    found = plenor.array(*words, "--3d", border="clear-sides")
    assert_same(found, segmentation.clear_border(padded)[1:-1] * 3)
    planes = np.array([segmentation.clear_border(plane) for plane in mask])
    assert_same(plenor.array("improc.select", mask * 255, *device, border="clear"), planes * 255)


def test_opening_closing_and_top_hat_equal_scikit_images(plenor, device):
    image = noise((9, 40, 53), "uint16")
    z, y, x = np.ix_(*[np.arange(-4, 5) * step for step in SPACING])
    for flags, footprint in [
        ({"size": "5x3"}, np.ones((1, 3, 5))),
        ({"radius": 3}, morphology.disk(3)[None]),
        ({"radius": 2.1, **VOLUME}, z**2 + y**2 + x**2 <= 2.1**2 + 1e-9),
    ]:
        for words, oracle in [
            (["improc.open"], morphology.opening),
            (["improc.close"], morphology.closing),
            (["improc.tophat"], morphology.white_tophat),
            (["improc.tophat", "--dark"], morphology.black_tophat),
        ]:
            found = plenor.array(*words, image, *device, tile="4,17,30", **flags)
            assert_same(found, oracle(image, footprint, mode="ignore"))


def test_an_opening_by_an_even_window_moves_nothing(plenor):
    mask = np.zeros((12, 12), "u1")
    mask[3:7, 2:8] = 1
    assert_same(plenor.array("improc.open", mask, size=4), mask)


@pytest.mark.parametrize("method", ["otsu", "li", "triangle"])
@pytest.mark.parametrize("shape", [(3, 90, 101), (40, 5, 6)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float64"])
def test_levels_equal_scikit_images(plenor, method, shape, dtype):
    image = np.random.default_rng(4).gamma(2, 12 if dtype == "uint8" else 300, shape).astype(dtype)
    image[1] = image.max() - image[1]
    image[2] = 5
    words = ["improc.threshold", image, "-o", "levels=levels.csv"]
    mask = plenor.array(*words, level=method)
    levels = np.loadtxt(plenor.folder / "levels.csv", delimiter=",", skiprows=1)[:, 1]
    expected = np.array([getattr(filters, f"threshold_{method}")(plane) for plane in image])
    np.testing.assert_allclose(levels, expected, rtol=1e-6)
    assert_same(mask > 0, image > expected[:, None, None])


def test_shapes_in_a_plane_equal_scikit_images(plenor, device):
    labels = measure.label(blobs((70, 91))).astype("u2")
    labels[:, 40:] *= 2
    image = 1e7 + noise(labels.shape, "float64")
    found = table(plenor, "improc.measure", labels, image, *device, tile="9,20", spacing="0.5,0.5")
    names = ["perimeter", "axis_major_length", "axis_minor_length", "intensity_std", "orientation"]
    expected = measure.regionprops_table(labels, image, [*names, "centroid"])
    for name in names[:4]:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-8, atol=1e-7)
    for name in names[:3]:
        np.testing.assert_allclose(found["physical_" + name], expected[name] / 2, atol=1e-7)
    long = found["axis_major_length"] > 1.01 * found["axis_minor_length"]
    assert abs(np.sin(found["orientation"] - expected["orientation"])[long]).max() < 1e-7
    np.testing.assert_allclose(found["physical_centroid_x"], expected["centroid-1"] / 2)


def test_shapes_in_a_volume_go_by_the_real_spacing(plenor, device):
    z, y, x = np.ix_(*[np.arange(-n, n) * s for n, s in zip((14, 40, 90), SPACING, strict=True)])
    labels = ((x + 22) ** 2 + y**2 + z**2 < 20**2).astype("u1")
    along, across = 0.6 * (x - 22) + 0.8 * z, 0.8 * (x - 22) - 0.6 * z
    labels[(along / 22) ** 2 + (across / 8) ** 2 + (y / 12) ** 2 < 1] = 2
    found = table(plenor, "improc.measure", labels, *device, tile="5,30,50", **VOLUME)
    assert found["physical_surface"][0] == pytest.approx(4 * np.pi * 20**2, rel=0.01)
    for row, region in enumerate(measure.regionprops(labels, spacing=SPACING)):
        for name in ("axis_major_length", "axis_minor_length"):
            assert found["physical_" + name][row] == pytest.approx(region[name])
        assert found["physical_centroid_z"][row] == pytest.approx(region.centroid[0])
    assert found["physical_axis_middle_length"][1] == pytest.approx(24, rel=0.02)
    direction = [found[f"axis_major_{axis}"][1] for axis in "xyz"]
    assert abs(np.dot(direction, [0.6, 0, 0.8])) > 0.999
