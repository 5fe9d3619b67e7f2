"""cpi.pairs beside NumPy's two ways, on a sensor of 256 x 512 that is paired with itself.

Lists of photons run on one core, and SciPy's transforms on all. The lists' time grows with the
square of the photons, and the transforms' not at all, so both are run only near where they cross.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from job import Array, Job, Peer, Stage, Trial, within
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

ROWS, COLUMNS = 256, 512
SHAPE = 2 * ROWS - 1, 2 * COLUMNS - 1
CELLS = SHAPE[0] * SHAPE[1]
PADDED = 2 * ROWS, 2 * COLUMNS
WHOLE = ["--roi-a", f"0,0,{COLUMNS},{ROWS}"]
# Half of a pixel's neighbours, as steps down and to the right.
NEIGHBOURS = (0, 1), (1, -1), (1, 0), (1, 1)


def write_frames(folder: Path, count: int, one_in: int) -> Array:
    """As sensor files. Returns the packed frames."""
    random = np.random.default_rng(0)
    packed = np.zeros((count, ROWS, COLUMNS // 8), np.uint8)
    lit = random.integers(0, 8 * packed.size, 8 * packed.size // one_in)
    np.bitwise_or.at(packed.reshape(-1), lit // 8, (1 << lit % 8).astype(np.uint8))
    folder.mkdir()
    for number, first in enumerate(range(0, count, 512)):
        packed[first : first + 512].tofile(folder / f"filename{number}.bin")
    return packed


def projected(power: Array, square: Array) -> Array:
    """Both projections, from the sums of the images' spectra squared in the two ways."""
    minus = np.roll(fft.irfft2(power, PADDED, workers=-1), (ROWS - 1, COLUMNS - 1), (0, 1))
    return np.array([fft.irfft2(square, PADDED, workers=-1), minus])[:, : SHAPE[0], : SHAPE[1]]


def spectra(images: Array) -> Array:
    """The rows that are only padding are not transformed."""
    return fft.fft(fft.rfft(images, PADDED[1], workers=-1), PADDED[0], -2, workers=-1)


def drop_neighbours(total: Array, images: Array, weight: float) -> None:
    """Takes their products off the sum projection."""
    for dy, dx in ((0, 0), *NEIGHBOURS):
        left, right = max(-dx, 0), COLUMNS - max(dx, 0)
        first, second = images[:, : ROWS - dy, left:right], images[:, dy:, left + dx : right + dx]
        cells = total[dy : 2 * ROWS - dy : 2, 2 * left + dx : 2 * right + dx : 2]
        cells -= (2 if dy or dx else 1) * weight * np.einsum("tyx,tyx->yx", first, second)


def less_accidentals(both: Array, sums: Array, count: int) -> Array:
    spectrum = spectra(sums)
    both -= projected(abs(spectrum) ** 2, spectrum**2) / count
    drop_neighbours(both[0], sums[None], -1 / count)
    both[1, ROWS - 2 : ROWS + 1, COLUMNS - 2 : COLUMNS + 1] = 0
    return both / count


def by_transforms(packed: Array) -> Array:
    """In float32, which is faster than plenor's float64 and less exact."""
    both, sums = np.zeros((2, *SHAPE)), np.zeros((ROWS, COLUMNS))
    power = np.zeros((PADDED[0], COLUMNS + 1))
    square = power.astype(complex)
    for first in range(0, len(packed), 8):
        frames = np.unpackbits(packed[first : first + 8], -1, bitorder="little").astype(np.float32)
        spectrum = spectra(frames)
        parts = spectrum.view(np.float32)
        squares = np.einsum("tyx,tyx->yx", parts, parts)
        power += squares[:, ::2] + squares[:, 1::2]
        square += np.square(spectrum, out=spectrum).sum(0)
        sums += frames.sum(0)
        drop_neighbours(both[0], frames, 1)
    return less_accidentals(both + projected(power, square), sums, len(packed))


def photons_of(packed: Array) -> Array:
    """Their numbers among the pixels of all the frames, in order."""
    octets = packed.reshape(-1)
    words = np.flatnonzero(octets.view(np.uint64) != 0)
    bits = np.flatnonzero(np.unpackbits(octets.reshape(-1, 8)[words], bitorder="little").view(bool))
    return words[bits >> 6] << 6 | bits & 63


def by_lists(packed: Array) -> Array:
    """Each pair is taken once, and frames with as many photons are taken together."""
    photons = photons_of(packed)
    frames, pixels = np.divmod(photons, ROWS * COLUMNS)
    y, x = np.divmod(pixels, COLUMNS)
    cells = y * SHAPE[1] + x
    lengths = np.bincount(frames)
    starts = np.cumsum(lengths) - lengths
    total, minus = np.zeros((2, CELLS), np.int32)
    one = np.int32(1)

    def count(first: Array, second: Array) -> None:
        np.add.at(total, (first + second).ravel(), one)
        np.add.at(minus, (first + CELLS // 2 - second).ravel(), one)

    for length in np.unique(lengths[lengths > 1]):
        alike = starts[lengths == length]
        for some in np.array_split(alike, min(len(alike), 1 + len(alike) * length**2 // 200_000)):
            lists = cells[some[:, None] + np.arange(length)]
            turned = sliding_window_view(np.tile(lists, 2), length, axis=1)
            count(lists[:, None], turned[:, 1 : (length + 1) // 2])
            if length % 2 == 0:
                count(*np.split(lists, 2, axis=1))
    for dy, dx in NEIGHBOURS:
        wanted = photons + dy * COLUMNS + dx
        found = photons[np.searchsorted(photons, wanted).clip(max=len(photons) - 1)] == wanted
        near = cells[found & (y + dy < ROWS) & (x + dx >= 0) & (x + dx < COLUMNS)]
        np.subtract.at(total, 2 * near + dy * SHAPE[1] + dx, one)
    both = np.array([2 * total, minus + minus[::-1]], np.float64).reshape(2, *SHAPE)
    sums = np.bincount(pixels, minlength=ROWS * COLUMNS).reshape(ROWS, COLUMNS)
    return less_accidentals(both, sums.astype(np.float64), len(packed))


def agrees(found: Array, both: Array) -> bool:
    return within(1e-5 * abs(both[0]).max())(found, both[0])


def trial(one_in: int, count: int, stage: Stage) -> Trial:
    count = stage.choose(count, max(count // 100, 8))
    folder = stage.folder / f"pairs{one_in}"
    packed = write_frames(folder, count, one_in)
    ways = {
        "NumPy's lists": (by_lists, one_in >= 128),
        "SciPy's FFT": (by_transforms, one_in <= 128),
    }
    return Trial(
        ["cpi.pairs", folder, *WHOLE],
        [Peer(name, partial(way, packed), agrees) for name, (way, runs) in ways.items() if runs],
        work={"memory": packed.nbytes},
        resized=["cpi.pairs", folder, *WHOLE, "--frames", f"0:{count // 10}"],
        factor=0.1 if one_in > 128 else 1,
    )


def jobs() -> Iterator[Job]:
    for one_in, count, target in ((512, 20480, 10), (128, 384, 0), (16, 96, 0)):
        name = f"{count:,} frames, 1 in {one_in} lit"
        yield Job("Photon pairs", name, partial(trial, one_in, count), target)
