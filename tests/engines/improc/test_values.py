"""What an array knows of itself (labels, alpha, spacing), and values that floats would round."""

import csv
from fractions import Fraction

import numpy as np
import pytest
import tifffile
from improc_samples import HOST, assert_same, blobs, noise, saved, table
from PIL import Image
from scipy import ndimage
from skimage import filters
from skimage.metrics import structural_similarity


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float32", "float64"])
def test_clipping_takes_true_percentiles_beside_outliers(plenor, dtype):
    image = (noise((3, 41, 57), "float64") / 5).astype(dtype)
    limits = np.finfo(dtype) if image.dtype.kind == "f" else np.iinfo(dtype)
    image[0, 0, :2] = limits.max // 4, 0
    if image.dtype.kind == "f":
        image[1, 1, :2] = np.nan, -np.inf
    low, high = np.percentile(image[np.isfinite(image)].astype("f8"), [1.3, 98.7])
    found = plenor.array("improc.rescale", image, *HOST, clip=1.3, dtype="float64", tile="2,9,30")
    np.testing.assert_allclose(found, np.clip((image - low) / (high - low), 0, 1), atol=1e-12)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_sums_and_means_of_64_bit_integers_are_exact(plenor, device, dtype):
    stack = noise((7, 6, 10), dtype)
    exact = stack.astype(object)
    mean = plenor.array("improc.project", stack, *device, method="mean")
    np.testing.assert_allclose(mean, (exact.sum(0) / 7).astype("f8"), rtol=1e-15)
    beyond = plenor.array("improc.project", stack, *device, method="sum")
    assert_same(beyond, exact.sum(0).astype("f8"))
    within = plenor.array("improc.project", stack // 8, *device, method="sum")
    assert_same(within, (stack // 8).sum(0))
    sums = exact.reshape(7, 3, 2, 5, 2).sum((2, 4))
    rounded = np.array([round(Fraction(total, 4)) for total in sums.flat], dtype)
    assert_same(plenor.array("improc.bin", stack, *device), rounded.reshape(sums.shape))


def test_64_bit_integers_keep_their_last_digits(plenor):
    small = np.random.default_rng(0).integers(0, 1000, (9, 12))
    times = 2**60 + small
    assert_same(plenor.array("improc.subtract", times, times[:1]), times - times[:1])
    assert_same(plenor.array("improc.add", times, value=1), times + 1)
    assert_same(plenor.array("improc.multiply", times, value=3), times * 3)
    assert (plenor.array("improc.multiply", times, times) == 2**63 - 1).all()
    assert_same(plenor.array("improc.threshold", times, level=2**60) > 0, small > 0)
    assert_same(plenor.array("improc.threshold", times) > 0, small > filters.threshold_otsu(small))
    assert_same(plenor.array("improc.resize", times, scale=2, method="nearest")[::2, ::2], times)
    assert table(plenor, "improc.statistics", times)["std"] == pytest.approx(small.std())
    assert table(plenor, "improc.psnr", times, times + 2)["mse"] == 4
    sums = plenor.array("improc.integral", times)
    assert sums[-1, -1] == pytest.approx(float(times.astype(object).sum()))


def test_labels_beyond_53_bits_stay_apart(plenor, device):
    labels = np.zeros((8, 8), "u8")
    wanted = [2**60 + 1, 2**60 + 2, 2**64 - 1]
    labels[0, :3] = wanted
    stack = saved(plenor, "stack", np.ones((2, 8, 8), "u1"))
    plenor("improc.measure", saved(plenor, "labels", labels), stack, "-o", "table.csv", *device)
    with open(plenor.folder / "table.csv") as file:
        assert [int(row["label"].lstrip("'")) for row in csv.DictReader(file)] == 2 * wanted


@pytest.mark.parametrize(
    "dtype, offset, scale", [("f8", 1e9, 1), ("f4", 1e6, 1), ("f4", 0, 1e-25), ("i8", 2**60, 50)]
)
def test_similarity_does_not_depend_on_an_offset_or_a_scale(plenor, device, dtype, offset, scale):
    a, b = (scale * np.random.default_rng(2).normal(size=(2, 40, 47))).astype(dtype) + offset
    near = [(image - offset).astype("f8") / scale + (1e4 if offset else 0) for image in (a, b)]
    expected = structural_similarity(*near, data_range=np.ptp(near[0]))
    assert table(plenor, "improc.ssim", a, b, *device)["ssim"] == pytest.approx(expected, abs=1e-5)


def test_similarity_holds_on_both_sides_of_a_huge_step(plenor, device):
    a, b = np.random.default_rng(3).normal(size=(2, 30, 40))
    step = np.arange(40) >= 20
    expected = structural_similarity(a + 1e4 * step, b + 1e4 * step, data_range=5)
    found = table(plenor, "improc.ssim", a + 1e9 * step, b + 1e9 * step, *device, range=5)
    assert found["ssim"] == pytest.approx(expected, abs=1e-4)


def test_the_mean_of_a_huge_area_does_not_drift(plenor, device):
    image = np.full((3, 400_001), 65533, "u2")
    for shape in (image, image.T):
        assert plenor.array("improc.resize", shape, *device, size=1, method="area") == 65533
    wide = plenor.array("improc.box", image[:, :9000], *device, size="8191x3")
    assert (wide == 65533).all()
    square = plenor.array("improc.box", np.full((4, 9), 65533, "u2"), *device, size=2001)
    assert (square == 65533).all()
    kernel = saved(plenor, "kernel", 1 + np.random.default_rng(0).random((151, 151)) / 1000)
    blurred = plenor.array("improc.convolve", image[:, :5], "--normalize", *device, kernel=kernel)
    assert (blurred == 65533).all()


@pytest.mark.parametrize("flags", ["", "-DPLENOR_EXACT_DIVISION=0"], ids=["offered", "not offered"])
def test_formulas_step_where_they_should(plenor, flags):
    """Whether the device offers correctly rounded division or not."""
    driver = {"device": "opencl", "env": {"POCL_EXTRA_BUILD_FLAGS": flags}}
    a = np.arange(1 << 16, dtype="u2").reshape(256, 256)
    for formula, expected in {
        "floor(a/61) + floor(sqrt(a))": a // 61 + np.floor(np.sqrt(a.astype("f8"))),
        "sqrt(a) / (a % 97 + 0.3)": np.sqrt(a.astype("f4")) / (a % 97 + np.float32(0.3)),
        "(a % 200)^3 + floor(log10(a + 1)) + floor(log2(a + 1))": (a % 200.0) ** 3
        + np.floor(np.log10(a + 1.0))
        + np.floor(np.log2(a + 1.0)),
    }.items():
        found = plenor.array("improc.expression", a, formula=formula, **driver)
        assert_same(found, expected.astype("f4"))


@pytest.mark.parametrize(
    "words",
    [
        ["improc.resize", "--scale", "0.6", "--method", "area"],
        ["improc.resize", "--scale", "1.7"],
        ["improc.gaussian"],
        ["improc.box"],
        ["improc.bin"],
        ["improc.convolve", "--weights", "1,2,1", "--normalize"],
    ],
    ids=" ".join,
)
def test_colours_count_by_their_alpha(plenor, device, words):
    picture = noise((14, 22, 4), "uint8")
    picture[:, :9, 3] = 0
    Image.fromarray(picture).save(plenor.folder / "logo.png")
    weighted = picture.astype("f8")
    weighted[..., :3] *= weighted[..., 3:]
    expected = plenor.array(words[0], weighted, *words[1:], *HOST)
    expected[..., :3] /= np.maximum(expected[..., 3:], 1e-30)
    found = plenor.array(words[0], "logo.png", *words[1:], *device, tile="5,7,1")
    np.testing.assert_allclose(found, expected, atol=0.501)


def test_labels_are_marked_and_never_mixed(plenor):
    mask = saved(plenor, "mask", blobs((6, 24, 30)))
    plenor("improc.label", mask, "--3d", "-o", "volume.tif")
    labels = tifffile.imread(plenor.folder / "volume.tif")
    assert_same(plenor.array("improc.resize", "volume.tif", scale=3)[:, ::3, ::3], labels)
    assert_same(plenor.array("improc.bin", "volume.tif", factor=3), labels[:, 1::3, 1::3])
    areas = table(plenor, "improc.measure", "volume.tif")["area"]
    np.testing.assert_array_equal(areas, np.bincount(labels.ravel())[1:])

    plenor("improc.label", mask, "-o", "planes.h5")
    assert "plane by plane" in plenor.fails(2, "improc.measure", "planes.h5", "--3d")
    plenor("improc.gaussian", "planes.h5", "-o", "blurred.h5")
    assert plenor.json("info", "planes.h5")["attributes"]["labels"] == "planes"
    assert "labels" not in plenor.json("info", "blurred.h5")["attributes"]


@pytest.mark.parametrize("axis, columns", [("y", 0.25), ("x", 0.5)])
def test_a_side_view_is_a_picture_with_the_spacing_of_z(plenor, axis, columns):
    stack = noise((6, 2, 8, 9), "uint8")
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(
        plenor.folder / "stack.tif", stack, imagej=True, resolution=(4, 2), metadata=metadata
    )
    plenor("improc.project", "stack.tif", "-o", "side.h5", axis=axis, tile="1,4,5")
    facts = plenor.json("info", "side.h5")
    assert facts["axes"] == "CYX"
    size = facts["attributes"]["pixel_size"]
    assert (size["x"], size["y"]) == (columns, 2)
    side = stack.max(2 if axis == "y" else 3).swapaxes(0, 1)
    expected = ndimage.maximum_filter(side, (1, 3, 3))
    assert_same(plenor.array("improc.dilate", "side.h5"), expected)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?", "####"])
def test_a_spreadsheets_error_in_a_kernel_is_no_comment(plenor, cell):
    image = saved(plenor, "image", noise((5, 5), "uint8"))
    kernel = plenor.folder / "kernel.csv"
    kernel.write_text(f"{cell},1,1\n1,1,1\n1,1,1\n")
    assert cell in plenor.fails(1, "improc.convolve", image, "-o", "out.npy", weights=kernel)
    kernel.write_text("#######\n# A slope, of 1/2!\n1,0,-1 #x\n")
    slope = plenor.array("improc.convolve", image, weights=kernel)
    expected = ndimage.convolve(noise((5, 5), "uint8").astype("f4"), [[1, 0, -1]], mode="mirror")
    assert_same(slope, expected)
