"""Subtract, gaussian and threshold over a large 16-bit tiled TIFF, beside libvips.

Usage: large_files.py [--size N] [--repeat N] [--folder PATH]. The full size needs 2.7 GB of disk.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tifffile
from harness import PROGRAM, ROOT, print_machine, print_table, run
from scipy import ndimage

PIPELINE = ROOT / "examples/pipelines/large_mask.xml"
TILE, DARK, SIGMA, LEVEL = 256, 100, 2, 2000


def write_cells(path: Path, size: int) -> None:
    """Noisy blobs, from a few tiles used in turn."""
    random = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(random.normal(0, 2e4, (17, TILE, TILE)), (0, 8, 8))
    tiles = (1500 + blobs + random.normal(0, 200, blobs.shape)).clip(0).astype(np.uint16)
    count = (-(-size // TILE)) ** 2
    tifffile.imwrite(
        path,
        itertools.islice(itertools.cycle(tiles), count),
        shape=(size, size),
        dtype=np.uint16,
        tile=(TILE, TILE),
    )


def share_wrong(source: Path, mask: Path, size: int) -> float:
    """Against SciPy in float64, along the top of the image."""
    rows = min(size, TILE)

    def top(path: Path) -> np.typing.NDArray[np.float64]:
        with tifffile.TiffFile(path) as file:
            tiles = itertools.islice(
                file.pages.first.segments(maxworkers=1, buffersize=1 << 20), -(-size // TILE)
            )
            return np.hstack([np.squeeze(np.array(tile, float)) for tile, _, _ in tiles])[
                :rows, :size
            ]

    smooth = ndimage.gaussian_filter((top(source) - DARK).clip(0), SIGMA, mode="mirror")
    wrong = (np.rint(smooth) > LEVEL) != (top(mask) > 0)
    return float(wrong[: rows - 4 * SIGMA].mean())


def rows(folder: Path, size: int, repeat: int) -> Iterator[Sequence[object]]:
    source, mask = folder / "cells.tif", folder / "cells_mask.tif"
    settings = ["--dark", DARK, "--sigma", SIGMA, "--level", LEVEL, "--device", "opencl"]
    ours = [PROGRAM, "run", PIPELINE, source, "-o", folder, *settings]
    vips = [
        sys.executable,
        Path(__file__).with_name("vips_mask.py"),
        source,
        mask,
        DARK,
        SIGMA,
        LEVEL,
    ]
    write_cells(source, 2 * TILE)
    run(ours)  # builds the kernels
    write_cells(source, size)
    for name, command, allowed in [
        ("plenor", ours, 1e-4),
        ("libvips, the same Gaussian", [*vips, "same"], 1e-3),
        ("libvips, its default Gaussian (radius 3)", [*vips, "default"], 2e-2),
    ]:
        runs = []
        for _ in range(repeat):
            mask.unlink(missing_ok=True)
            runs.append(run(command))
        wrong = share_wrong(source, mask, size)
        if wrong > allowed:
            sys.exit(f"{name}: {wrong:.2%} of the pixels differ from SciPy's")
        seconds = statistics.median(wall for _, wall, _ in runs)
        yield name, f"{seconds:.2f}", f"{max(memory for _, _, memory in runs):.0f}", f"{wrong:.3%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=30000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--folder", help="where the files go for the length of the run")
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        print_table(
            [
                f"{options.size} x {options.size}",
                "Wall, s",
                "Peak memory, MiB",
                "Pixels unlike SciPy's",
            ],
            rows(Path(folder), options.size, options.repeat),
        )


if __name__ == "__main__":
    main()
