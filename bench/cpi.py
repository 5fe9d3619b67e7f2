"""The data of the CPI benchmarks, and the same work in NumPy and SciPy."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

FILES, FRAMES_PER_FILE = 20, 512
Z_A, Z_B, NEAREST, FARTHEST = 0, 100, -50, 150


def write_acquisition(folder: Path, one_in: int, files: int = FILES) -> Bytes:
    """Writes sensor files with one pixel in `one_in` lit, and returns their frames still packed."""
    random = np.random.default_rng(0)
    packed = np.full((files, FRAMES_PER_FILE, 256, 64), 255, np.uint8)
    folder.mkdir()
    for number, file in enumerate(packed):
        for _ in range(one_in.bit_length() - 1):
            file &= np.frombuffer(random.bytes(file.size), np.uint8).reshape(file.shape)
        file.tofile(folder / f"filename{number}.bin")
    os.sync()  # or the system writes them out during the first timing
    return packed.reshape(-1, 256, 64)


def link_acquisition(source: Path, folder: Path, files: int, first: int = 0) -> Path:
    """A longer acquisition that takes no room: links to the files of `source`, in turn."""
    originals = sorted(source.glob("*.bin"))
    folder.mkdir()
    for number in range(files):
        (folder / f"filename{number}.bin").hardlink_to(originals[(first + number) % len(originals)])
    return folder


def regions(side: int) -> list[str]:
    return ["--roi-a", f"0,0,{side},{side}", "--roi-b", f"256,0,{side},{side}"]


def focus(planes: int) -> list[object]:
    return ["--z-a", Z_A, "--z-b", Z_B, "--z", f"{NEAREST}:{FARTHEST}:{planes}"]


def centred_pixels(packed: Bytes, left: int, side: int) -> Floats:
    """(frames, pixels) with the means taken off, so that one product gives the covariance."""
    bits = np.unpackbits(packed[:, :side, left // 8 : (left + side) // 8], -1, bitorder="little")
    pixels: Floats = bits.reshape(len(bits), -1).astype(np.float32)
    pixels -= pixels.mean(0)
    return pixels


def line_matrix(side: int, p: float, q: float) -> sparse.csr_matrix:
    """w(i; j, k) as (side, side²), built from its two entries for each i and step."""
    middle = (side - 1) / 2
    i, step, upper = np.indices((side, side, 2))
    major, minor = (p, q) if abs(p) >= abs(q) else (q, p)
    position = (i - middle - minor * (step - middle)) / major + middle
    sample = np.floor(position).astype(int) + upper
    weight = (1 - abs(position - sample)) / abs(major)
    cell = sample * side + step if abs(p) >= abs(q) else step * side + sample
    kept = (sample >= 0) & (sample < side) & (weight > 0)
    entries = (weight[kept].astype(np.float32), (i[kept], cell[kept]))
    return sparse.csr_matrix(entries, shape=(side, side * side))


def refocus_by_products(gamma: Floats, shares: Floats) -> Floats:
    side = len(gamma)
    slabs = gamma.swapaxes(1, 2).reshape(side * side, -1)
    matrices = (line_matrix(side, float(p), 1 - float(p)) for p in shares)
    return np.array([(matrix @ (matrix @ slabs).T).T for matrix in matrices])


def refocus_by_interpolation(gamma: Floats, p: float) -> Floats:
    """One plane with |p| ≥ |q|, a row at a time so that the coordinates stay in the cache."""
    side = len(gamma)
    centred = np.arange(side) - (side - 1) / 2
    on_a = (centred[:, None] - (1 - p) * centred) / p + (side - 1) / 2
    points = np.empty((4, side, side, side))  # over x, yb, xb
    points[1], points[2], points[3] = on_a[:, None], np.arange(side)[:, None], np.arange(side)
    plane = np.empty((side, side), np.float32)
    for y in range(side):
        points[0] = on_a[y][:, None]
        plane[y] = ndimage.map_coordinates(gamma, points, order=1, mode="grid-constant").sum((1, 2))
    plane /= p * p
    return plane
