"""The definitions of CPI in float64 NumPy, and frames to try them on."""

import numpy as np


def random_frames(count, rows, columns, lit, seed=0):
    """uint8 zeros and ones, with a flicker that correlates all pixels."""
    random = np.random.default_rng(seed)
    chance = lit * random.uniform(0.5, 1.5, (count, 1, 1))
    return (random.random((count, rows, columns)) < chance).astype("u1")


def random_counts(count, rows, columns, mean, dtype="u2", seed=0):
    """Shot noise about uneven pixels, with a flicker that correlates them all."""
    random = np.random.default_rng(seed)
    level = mean * random.uniform(0.9, 1.1, (count, 1, 1)) * random.uniform(0.5, 1, (rows, columns))
    return np.minimum(random.poisson(level), np.iinfo(dtype).max).astype(dtype)


def write_sensor_files(folder, frames, left=0):
    """Stores frames in the top rows of SwissSPAD2 files, from column `left` on."""
    folder.mkdir()
    for number, first in enumerate(range(0, len(frames), 512)):
        part = frames[first : first + 512]
        rows = np.zeros((len(part), part.shape[1], 512), "u1")
        rows[:, :, left : left + part.shape[2]] = part
        packed = np.zeros((len(part), 256, 64), "u1")
        packed[:, : part.shape[1]] = np.packbits(rows, axis=-1, bitorder="little")
        packed.tofile(folder / f"filename{number}.bin")


def crop(frames, region, binning=1):
    x, y, width, height = map(int, region.split(","))
    rows, columns = height // binning, width // binning
    part = frames[:, y : y + rows * binning, x : x + columns * binning]
    return part.reshape(-1, rows, binning, columns, binning).sum((2, 4))


def covariance(a, b):
    return np.tensordot(a - a.mean(0), b - b.mean(0), (0, 0)) / len(a)


def differential(a, b):
    """The covariance, less what follows B's total in a frame."""
    total = b.sum((1, 2), dtype="f8")
    return (
        covariance(a, b)
        - np.multiply.outer(covariance(a, total), covariance(total, b)) / total.var()
    )


def rays(depths, z_a, z_b, mag_a=1, mag_b=1):
    share = (z_b - np.asarray(depths, "f8")) / (z_b - z_a)
    return np.column_stack([share * np.sign(mag_a), (1 - share) * abs(mag_a) / mag_b])


def tents(size_a, size_b, p, q, axis_a=0, axis_b=0):
    """w(i; j, k)"""
    i, j, k = np.ix_(*(np.arange(n) - (n - 1) / 2 for n in (size_a, size_a, size_b)))
    i, j, k = i - axis_a, j - axis_a, k - axis_b
    reach = max(abs(p), abs(q))
    return np.clip(1 - abs(i - p * j - q * k) / reach, 0, None) / reach


def refocused(gamma, factors, axis_a=(0, 0), axis_b=(0, 0)):
    planes = []
    for p, q in factors:
        along_x = tents(*gamma.shape[1::2], p, q, axis_a[0], axis_b[0])
        along_y = tents(*gamma.shape[::2], p, q, axis_a[1], axis_b[1])
        rows = np.tensordot(along_y, gamma, ((1, 2), (0, 2)))
        planes.append(np.tensordot(rows, along_x, ((1, 2), (1, 2))))
    return np.array(planes)


def by_area(gamma, *geometry, within=True):
    """The stack over the refocused all-ones Γ, and 0 where no ray arrives."""
    area = refocused(np.ones(gamma.shape) * within, *geometry)
    return np.divide(refocused(gamma, *geometry), area, out=np.zeros_like(area), where=area > 1e-9)


def assert_close(found, expected, tolerance):
    """Within `tolerance` of the largest value."""
    assert found.dtype == np.float32
    assert found.shape == expected.shape
    assert abs(found - expected).max() <= tolerance * abs(expected).max()


def inside(shape, radius, mag_a=1, mag_b=1, axis_a=(0, 0), axis_b=(0, 0)):
    """The pairs within `radius` in the object. `mag_a` is infinite in a microscope."""
    ya, xa, yb, xb = np.ix_(*(np.arange(n) - (n - 1) / 2 for n in shape))
    along_x = (xa - axis_a[0]) / mag_a - (xb - axis_b[0]) / mag_b
    along_y = (ya - axis_a[1]) / mag_a - (yb - axis_b[1]) / mag_b
    return along_y**2 + along_x**2 <= radius**2


def detrended(a, b, block):
    """The pooled covariance of the blocks."""
    cuts = range(block, len(a), block)
    blocks = list(zip(np.split(a, cuts), np.split(b, cuts), strict=True))
    return sum(len(x) * covariance(x, y) for x, y in blocks) / (len(a) - len(blocks))


def linearised(gamma, a, b, samples=(1, 1)):
    dark = np.multiply.outer(1 - a.mean(0) / samples[0], 1 - b.mean(0) / samples[1])
    pairs = samples[0] * samples[1]
    return pairs * (1 / dark - 1 / (dark + gamma / pairs))


def summed(frames, count):
    return frames[: len(frames) // count * count].reshape(-1, count, *frames.shape[1:]).sum(1)
