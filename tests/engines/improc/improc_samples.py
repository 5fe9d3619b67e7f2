"""Seeded images, and tables read back, for the tests of improc's operations on pixels."""

import csv

import numpy as np
from scipy import ndimage

DTYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
HOST = ["--device", "host"]


def noise(shape, dtype, seed=0):
    """Over an integer type's whole range."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.normal(20, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def blobs(shape, seed=0, sigma=1.5):
    """A mask of winding objects, many of which cross any given row."""
    smooth = ndimage.gaussian_filter(noise(shape, "float32", seed), sigma)
    return (smooth > np.percentile(smooth, 58)).astype(np.uint8) * 255


def saturated(values, dtype):
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    return np.rint(np.nan_to_num(values)).clip(limits.min, limits.max).astype(dtype)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def saved(plenor, name, array):
    np.save(plenor.folder / f"{name}.npy", array)
    return f"{name}.npy"


def table(plenor, operation, *words, **flags):
    """Runs an operation to a table, as a dictionary of columns."""
    words = [
        saved(plenor, f"input{number}", word) if isinstance(word, np.ndarray) else word
        for number, word in enumerate(words)
    ]
    plenor(operation, *words, "-o", "table.csv", **flags)
    with open(plenor.folder / "table.csv", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    return {
        name: np.array([row[i] if name == "unit" else float(row[i] or "nan") for row in rows])
        for i, name in enumerate(header)
    }
