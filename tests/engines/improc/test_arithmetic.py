"""Arithmetic and formulas, against NumPy in float64."""

import numpy as np
import pytest
import tifffile
from improc_samples import DTYPES, HOST, assert_same, noise, saturated, saved

OPERATIONS = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", OPERATIONS)
def test_arithmetic_rounds_and_saturates(plenor, name, dtype):
    a, b = noise((9, 31), dtype, 1), noise((9, 31), dtype, 2) // 16
    a[0, 0] = b[0, :3] = 0
    with np.errstate(all="ignore"):
        expected = saturated(OPERATIONS[name](a, b, dtype=np.float64), dtype)
    assert_same(plenor.array(f"improc.{name}", a, b, *HOST, dtype=dtype), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_every_device_rounds_ties_to_even_and_clamps(plenor, device, dtype):
    values = [0.5, 1.5, 2.5, -0.5, -1.5, 254.5, 255.5, 2**31 - 128, 2**31, -(2**31), -1e30]
    image = np.tile(np.float32([*values, np.nan, np.inf, -np.inf]), (3, 11))
    found = plenor.array("improc.multiply", image, *device, value=1, dtype=dtype)
    assert_same(found, saturated(image.astype(np.float64), dtype))


@pytest.mark.parametrize(
    "shape, other",
    [
        ((1, 1), (1, 1)),
        ((5, 19, 37), (19, 37)),
        ((2, 5, 6, 7, 9), (5, 1, 7, 9)),
        ((40001,), (40001,)),
    ],
)
def test_a_smaller_input_repeats_over_a_larger_one(plenor, device, shape, other):
    a, b = noise(shape, "uint16", 1), noise(other, "uint16", 2)
    expected = saturated(a.astype(float) - b, "uint16")
    assert_same(plenor.array("improc.subtract", a, b, *device), expected)
    assert_same(plenor.array("improc.subtract", a, b, *device, tile="3,330"), expected)


def test_a_grey_plane_repeats_over_colour_channels(plenor, device):
    colour, grey = noise((70, 13, 3), "uint8", 1), noise((70, 13), "uint8", 2)
    found = plenor.array("improc.subtract", grey, colour, *device, dtype="int16")
    assert_same(found, grey[..., None].astype(np.int16) - colour)


@pytest.mark.parametrize(
    "name, a, b, expected",
    [
        ("add", "uint8", "int8", "int16"),
        ("add", "uint8", "uint16", "uint16"),
        ("add", "int32", "float32", "float64"),
        ("divide", "uint8", "uint8", "float32"),
    ],
)
def test_the_default_type_holds_both_inputs(plenor, name, a, b, expected):
    assert (
        plenor.array(f"improc.{name}", noise((2, 2), a), noise((2, 2), b), *HOST).dtype == expected
    )


def test_flat_fielding_is_one_command_that_keeps_the_pixel_size(plenor, device):
    raw, dark = noise((5, 21, 33), "uint16", 1), noise((21, 33), "uint16", 2) // 64
    flat = 2000 + noise((21, 33), "uint16", 3) // 2
    scale = {"resolution": (4, 4), "metadata": {"unit": "um", "axes": "ZYX"}}
    tifffile.imwrite(plenor.folder / "raw.tif", raw, imagej=True, **scale)
    inputs = ["dark=" + saved(plenor, "d", dark), "raw=raw.tif", "flat=" + saved(plenor, "f", flat)]
    plenor(
        "improc.expression", *inputs, "-o", "even.tif", *device, formula="(raw-dark)/(flat-dark)"
    )
    expected = (raw - dark.astype(float)) / (flat - dark.astype(float))
    np.testing.assert_allclose(tifffile.imread(plenor.folder / "even.tif"), expected, rtol=1e-6)
    sizes = [
        plenor.json("info", name)["attributes"]["pixel_size"] for name in ("raw.tif", "even.tif")
    ]
    assert sizes[0]["x"] == sizes[1]["x"] == 0.25


FORMULAS = {
    "-a^2 + 2**-b^0.5 * 1e-3": lambda a, b: -(a**2) + 2 ** -(b**0.5) * 1e-3,
    "a - b - .5 + a / b / 4 + a % 3": lambda a, b: a - b - 0.5 + a / b / 4 + a % 3,
    "a > b && !(a >= 4) || b <= 2 ? a : a == b": lambda a, b: np.where(
        (a > b) & (a < 4) | (b <= 2), a, a == b
    ),
    "where(a != 1, min(a, b), 0) + max(a, b) * (a < b) + clamp(a, 2, 3)": lambda a, b: (
        np.minimum(a, b) + np.maximum(a, b) * (a < b) + a.clip(2, 3)
    ),
    "sin(a) + cos(b * pi) + tan(a / 5) + atan2(a, b) + hypot(a, b)": lambda a, b: (
        np.sin(a) + np.cos(b * np.pi) + np.tan(a / 5) + np.arctan2(a, b) + np.hypot(a, b)
    ),
    "exp(a) + log(b) + log2(a) + log10(b) + sqrt(abs(a - b))": lambda a, b: (
        np.exp(a) + np.log(b) + np.log2(a) + np.log10(b) + np.sqrt(abs(a - b))
    ),
    "floor(a) + ceil(b) * round(a) + isnan(nan) + (a < inf)": lambda a, b: (
        np.floor(a) + np.ceil(b) * np.rint(a) + 2
    ),
}


def test_every_operator_and_function_equals_numpys(plenor, device):
    a, b = np.random.default_rng(0).uniform(1.1, 5, (2, 11, 47)).astype(np.float32)
    formula = "+".join(f"({text})" for text in FORMULAS)
    expected = sum(rule(a.astype(float), b.astype(float)) for rule in FORMULAS.values())
    found = plenor.array("improc.expression", a, b, *device, formula=formula)
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max(), rtol=0)


def test_an_input_may_have_a_name_that_opencl_reserves(plenor):
    image = noise((3, 5), "uint8")
    named = "kernel=" + saved(plenor, "image", image)
    found = plenor.array("improc.expression", named, formula="kernel", device="opencl")
    assert_same(found, image.astype(np.float32))


@pytest.mark.parametrize(
    "formula, cause",
    [
        ("a + dakr", "character 5: no input is named 'dakr'"),
        ("a * 0,5", "decimals take a point"),
        ("(a + 1", "at its end: expected ')'"),
        ("a; out[0] = 1", "character 2"),
        ("a /* note */", "character 4"),
        ("printf(a)", "no function is named 'printf'"),
        ("min(a)", "min takes 2 values, not 1"),
        ("2a", "'2a' is not a number"),
        ("1 < a < 3", "&&"),
        (" ", "expected a number"),
        ("(" * 500 + "a" + ")" * 500, "nested"),
        ("a" + "+a" * 500, "in a row"),
    ],
    ids=lambda text: text[:16],
)
def test_a_wrong_formula_is_refused_with_the_place_and_cause(plenor, formula, cause):
    image = saved(plenor, "image", noise((3, 5), "uint8"))
    assert cause in plenor.fails(2, "improc.expression", image, "-o", "x.npy", formula=formula)


def test_inputs_that_do_not_fit_are_both_named(plenor):
    a, b = (
        saved(plenor, "wide", noise((5, 9), "uint8")),
        saved(plenor, "tall", noise((9, 5), "uint8")),
    )
    message = plenor.fails(1, "improc.add", a, b, "-o", "x.npy")
    assert "wide.npy" in message and "tall.npy" in message
    assert "--value" in plenor.fails(2, "improc.add", a, "-o", "x.npy")
    assert "--value" in plenor.fails(2, "improc.add", a, a, "-o", "x.npy", value=1)
