"""What the tests of file formats share."""

import numpy as np

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def noise(shape, dtype="u1", seed=0):
    """Random values over the whole range of an integer type, or around zero for reals."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(random.normal(0, 100, shape)).astype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    limits = np.iinfo(dtype)
    native = dtype.newbyteorder("=")
    return np.asarray(random.integers(limits.min, limits.max, shape, native, True)).astype(dtype)


def read(plenor, name, **flags):
    return plenor.array("convert", name, **flags)


def write(plenor, array, name, **flags):
    np.save(plenor.folder / "source.npy", array)
    plenor("convert", "source.npy", "-o", name, **flags)
    return plenor.folder / name


def refusal(plenor, array, name, **flags):
    """The message of a write that must be refused, and leave no file."""
    np.save(plenor.folder / "source.npy", array)
    message = plenor.fails(2, "convert", "source.npy", "-o", name, **flags)
    assert name in message and not (plenor.folder / name).exists()
    return message


def failure(plenor, name, **flags):
    """The message of a read that must fail, name the file, and leave no output."""
    message = plenor.fails(1, "convert", name, "-o", "never.npy", **flags)
    assert str(name) in message and not (plenor.folder / "never.npy").exists()
    return message


def assert_same(found, expected):
    assert found.shape == expected.shape
    assert found.dtype == expected.dtype.newbyteorder("=")
    np.testing.assert_array_equal(found, expected)
