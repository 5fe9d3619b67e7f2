"""CPI beside NumPy and SciPy: `python bench/cpi.py [TABLE]...`."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Row = list[object]

FILES, FRAMES_PER_FILE = 20, 512
DEEP_FRAMES = 4096
Z_A, Z_B, NEAREST, FARTHEST = 0, 100, -50, 150


def write_acquisition(folder: Path, one_in: int) -> Bytes:
    """Writes the paper's 20 files with one pixel in `one_in` lit, and returns them still packed."""
    random = np.random.default_rng(0)
    packed = np.full((FILES, FRAMES_PER_FILE, 256, 64), 255, np.uint8)
    folder.mkdir()
    for number, file in enumerate(packed):
        for _ in range(one_in.bit_length() - 1):
            file &= np.frombuffer(random.bytes(file.size), np.uint8).reshape(file.shape)
        file.tofile(folder / f"filename{number}.bin")
    os.sync()  # or the system writes them out during the first timing
    return packed.reshape(-1, 256, 64)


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


def check(found: Floats, expected: Floats) -> None:
    error = abs(found.reshape(expected.shape) - expected).max() / abs(expected).max()
    if not error < 1e-4:
        raise SystemExit(f"the answers differ by {error:.1e} of the largest value")


def against(seconds: float, ours: float) -> Row:
    return [f"{seconds:.3g} s", f"{seconds / ours:,.{1 if seconds < 10 * ours else 0}f}×"]


def correlation_rows(folder: Path, sides: list[int]) -> Iterator[Row]:
    output = folder / "gamma.npy"
    for one_in in (16, 2):
        packed = write_acquisition(folder / f"lit{one_in}", one_in)
        for side in sides:
            words = ["cpi.correlate", folder / f"lit{one_in}", *regions(side), "-o", output]
            ours = harness.plenor(*words, "--device", "opencl", repeat=7).compute
            a, b = (centred_pixels(packed, left, side) for left in (0, 256))
            a /= len(a)
            gamma = np.empty((side * side, side * side), np.float32)
            product = partial(np.matmul, a.T, b, out=gamma)
            theirs = harness.median_seconds(product, 3 if side <= 64 else 1)
            check(np.load(output), gamma)
            yield [f"{side}²", f"1 in {one_in}", f"{ours * 1e3:.1f} ms", *against(theirs, ours)]


def deep_row(folder: Path, side: int, bits: int) -> Row:
    """Two cameras' frames of uniform noise over the whole range."""
    dtype = np.uint8 if bits <= 8 else np.uint16
    frames = np.random.default_rng(0).integers(0, 1 << bits, (2, DEEP_FRAMES, side, side), dtype)
    for name, camera in zip("ab", frames, strict=True):
        np.save(folder / f"{name}.npy", camera)
    words = ["cpi.correlate", folder / "a.npy", folder / "b.npy", "-o", folder / "gamma.npy"]
    ours = harness.plenor(*words, "--device", "opencl", repeat=3).compute
    a, b = (camera.reshape(DEEP_FRAMES, -1).astype(np.float32) for camera in frames)
    a -= a.mean(0)
    b -= b.mean(0)
    a /= DEEP_FRAMES
    gamma = np.empty((side * side, side * side), np.float32)
    theirs = harness.median_seconds(partial(np.matmul, a.T, b, out=gamma), 3)
    check(np.load(folder / "gamma.npy"), gamma)
    return [f"{side}²", bits, f"{ours * 1e3:.0f} ms", *against(theirs, ours)]


def binning_rows(folder: Path, side: int) -> Iterator[Row]:
    for one_in in (16, 2):
        write_acquisition(folder / f"binning{one_in}", one_in)
        words = ["cpi.reconstruct", folder / f"binning{one_in}", *regions(side), *focus(100)]
        words += ["--device", "opencl", "-o", folder / "stack.npy"]
        runs = (harness.plenor(*words, "--bin-a", n, "--bin-b", n, repeat=3) for n in (1, 2, 4))
        yield [f"{side}²", f"1 in {one_in}", *(f"{run.compute * 1e3:.0f} ms" for run in runs)]


def refocusing_row(folder: Path, side: int) -> Row:
    gamma = np.random.default_rng(0).random((side,) * 4, np.float32)
    np.save(folder / "gamma.npy", gamma)
    words = ["cpi.refocus", folder / "gamma.npy", *focus(100), "-o", folder / "stack.npy"]
    ours = harness.plenor(*words, "--device", "opencl", repeat=7).compute
    stack = np.load(folder / "stack.npy")
    shares = ((Z_B - np.linspace(NEAREST, FARTHEST, 100)) / (Z_B - Z_A)).astype(np.float32)
    products = harness.median_seconds(lambda: check(stack, refocus_by_products(gamma, shares)), 1)
    one_plane = harness.median_seconds(
        lambda: check(stack[30], refocus_by_interpolation(gamma, float(shares[30]))), 1
    )
    timed = [f"{side}²", f"{ours * 1e3:.1f} ms"]
    return [*timed, *against(products, ours), *against(100 * one_plane, ours)]


def large_rows(folder: Path, sides: list[int], plane_counts: list[int]) -> Iterator[Row]:
    write_acquisition(folder / f"files{FILES}", 16)
    (folder / f"files{10 * FILES}").mkdir()
    for number in range(10 * FILES):
        link = folder / f"files{10 * FILES}/filename{number}.bin"
        link.hardlink_to(folder / f"files{FILES}/filename{number % FILES}.bin")
    for side in sides:
        jobs = [(FILES, count) for count in plane_counts] + [(10 * FILES, 100)]
        for files, planes in jobs if side == sides[0] else jobs[:1]:
            words = ["cpi.reconstruct", folder / f"files{files}", *regions(side), *focus(planes)]
            run = harness.plenor(*words, "--device", "opencl", "-o", folder / "stack.npy")
            times = [f"{run.compute:.2f} s", f"{run.wall:.2f} s"]
            yield [f"{side}²", files, planes, *times, f"{run.memory:.0f} MiB"]


def aperture_rows(folder: Path, side: int) -> Iterator[Row]:
    """The paper's subset to 100 planes. For 512², two cameras read the same files."""
    frames = folder / "aperture"
    if not frames.exists():
        write_acquisition(frames, 16)
    words: list[object] = [frames, *regions(side)]
    jobs: list[list[object]] = [["all"], [8], [24], [24, "--detrend", 256], [64]]
    if side > 256:
        for camera, shift in (("a", 0), ("b", 1)):
            (folder / camera).mkdir(exist_ok=True)
            for number in range(2 * FILES):
                source = frames / f"filename{(number + shift) % FILES}.bin"
                (folder / camera / f"filename{number}.bin").hardlink_to(source)
        words = [folder / "a", folder / "b", "--frame-size", f"{side}x{side}"]
        jobs = [[24]]
    words += [*focus(100), "--device", "opencl", "-o", folder / "stack.npy"]
    for job in jobs:
        warm_up = ["--frames", "0:512", "--aperture", 2, *job[1:]]
        harness.plenor("cpi.reconstruct", *words, *warm_up)
        line = harness.command("cpi.reconstruct", *words, "--aperture", *job)
        runs = [harness.run(line)[1:] for _ in range(3 if side <= 256 and job[0] in (8, 24) else 1)]
        seconds, memory = sorted(runs)[len(runs) // 2]
        flags = " ".join(map(str, job))
        yield [f"{side}²", f"`{flags}`", f"{seconds:.2f} s", f"{memory:.0f} MiB"]


def main() -> None:
    harness.free_blas()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables",
        nargs="*",
        default=["correlate", "deep", "binning", "refocus", "large", "aperture"],
    )
    parser.add_argument("--sides", type=int, nargs="+", help="of the regions; multiples of 8")
    parser.add_argument("--planes", type=int, nargs="+", default=[100, 1000], help="for large")
    arguments = parser.parse_args()
    sides = arguments.sides or [32]
    harness.print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "correlate" in arguments.tables:
            header = ["Region", "Lit", "plenor", "NumPy's product", "Ratio"]
            harness.print_table(header, correlation_rows(folder, sides))
        if "deep" in arguments.tables:
            header = ["Region", "Bits", "plenor", "NumPy's product", "Ratio"]
            deep = ((side, bits) for side in arguments.sides or [32, 64] for bits in (1, 8, 12, 16))
            harness.print_table(header, (deep_row(folder, *case) for case in deep))
        if "binning" in arguments.tables:
            header = ["Region", "Lit", "Unbinned", "Bins of 2", "Bins of 4"]
            harness.print_table(header, binning_rows(folder, max(arguments.sides or [128])))
        if "refocus" in arguments.tables:
            header = ["Region", "plenor", "Sparse products", "Ratio", "4D interpolation", "Ratio"]
            harness.print_table(header, (refocusing_row(folder, side) for side in sides))
        if "large" in arguments.tables:
            header = ["Region", "Files", "Planes", "Compute", "Whole command", "Peak memory"]
            rows = large_rows(folder, arguments.sides or [128, 256], arguments.planes)
            harness.print_table(header, rows)
        if "aperture" in arguments.tables:
            header = ["Sensor", "`--aperture`", "Whole command", "Peak memory"]
            sizes = arguments.sides or [256, 512]
            harness.print_table(header, (row for n in sizes for row in aperture_rows(folder, n)))


if __name__ == "__main__":
    main()
