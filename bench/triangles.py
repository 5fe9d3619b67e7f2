"""Fits every picture of a folder at several efforts, and plots the PSNR per triangle.

    python bench/triangles.py [FOLDER] [--plot convergence.png] [--primitive PROGRAM]

Each of plenor's SVGs is drawn by rsvg-convert, and must match the PSNR that was reported.
PROGRAM is a build of github.com/fogleman/primitive, which is then run on the same pictures.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

EXTENSIONS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".ppm", ".pgm"}


def psnr(truth: Path, other: Path) -> float:
    a, b = (np.array(Image.open(path).convert("RGB"), np.float64) for path in (truth, other))
    return float(10 * np.log10(255**2 / np.mean((a - b) ** 2)))


def prepare(source: Path, side: int, copy: Path) -> None:
    """As RGB on white, within a square of `side` unless that is 0."""
    picture = Image.open(source).convert("RGBA")
    picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    if side > 0:
        picture.thumbnail((side, side), Image.Resampling.LANCZOS)
    picture.convert("RGB").save(copy)


def with_plenor(picture: Path, effort: str, options: argparse.Namespace, axes: Axes) -> str:
    svg, table, drawn = (picture.with_name(name) for name in ("a.svg", "a.csv", "a.png"))
    flags = ["--count", options.count, "--effort", effort, "--device", options.device]
    command = [harness.PROGRAM, "triangles.fit", picture, "-o", svg, "-o", table, *flags]
    seconds = statistics.median(harness.run(command)[1] for _ in range(options.repeat))
    subprocess.run(["rsvg-convert", svg, "-o", drawn], check=True)
    counts, decibels = np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2).T
    measured = psnr(picture, drawn)
    if abs(measured - decibels[-1]) > 0.3 or (np.diff(decibels) <= 0).any():
        sys.exit(f"the SVG has {measured:.2f} dB, but the table says {decibels[-1]:.2f} or falls")
    axes.plot(counts, decibels, label=f"effort {effort}, {seconds:.1f} s")
    return f"{measured:.2f} dB, {seconds:.2f} s"


def with_primitive(picture: Path, options: argparse.Namespace) -> str:
    """With its default settings, judged by the PNG that it paints itself."""
    side, painted = max(Image.open(picture).size), picture.with_name("peer.png")
    flags = ["-n", options.count, "-m", 1, "-r", side, "-s", side]
    seconds = harness.run([options.primitive, "-i", picture, "-o", painted, *flags])[1]
    return f"{psnr(picture, painted):.2f} dB, {seconds:.2f} s"


def rows(sources: list[Path], options: argparse.Namespace, figure: Figure) -> Iterator[list[str]]:
    columns = min(len(sources), 4)
    lines = -(-len(sources) // columns)
    figure.set_size_inches(3.6 * columns, 3 * lines)
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "picture.png")
        for number, source in enumerate(sources, 1):
            prepare(source, options.side, picture)
            if number == 1:  # the driver builds the kernels once, and caches them
                warm_up = ["--count", 4, "--effort", 0, "--device", options.device]
                harness.plenor("triangles.fit", picture, "-o", Path(folder, "a.svg"), *warm_up)
            axes = figure.add_subplot(lines, columns, number)
            axes.set(title=source.stem, xlabel="triangles", ylabel="PSNR (dB)")
            cells = [with_plenor(picture, effort, options, axes) for effort in options.efforts]
            axes.legend()
            peer = [with_primitive(picture, options)] if options.primitive else []
            yield [source.stem, *peer, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=harness.SHARED / "data/paintings")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--efforts", nargs="+", default=["1", "5"])
    parser.add_argument("--side", type=int, default=256, help="reduce to this; 0 keeps the size")
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--repeat", type=int, default=1, help="take the median time of so many")
    parser.add_argument("--plot", type=Path, default=harness.ROOT / "build/convergence.png")
    parser.add_argument("--primitive")
    options = parser.parse_args()
    sources = sorted(p for p in options.folder.glob("*") if p.suffix.lower() in EXTENSIONS)
    if not sources:
        sys.exit(f"{options.folder} holds no pictures; name a folder that does")

    harness.print_machine()
    figure = Figure(layout="constrained")
    peer = ["primitive"] if options.primitive else []
    header = ["Picture", *peer, *(f"Effort {effort}" for effort in options.efforts)]
    harness.print_table(header, rows(sources, options, figure))
    figure.savefig(options.plot, dpi=80)
    print(f"The curves are in {options.plot}")


if __name__ == "__main__":
    main()
