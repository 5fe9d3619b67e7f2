"""The quality and speed of triangles.fit, beside github.com/fogleman/primitive.

That peer is used if a program named `primitive` is on the PATH. The PSNR after each triangle is
plotted in build/convergence.png.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator

import harness
import numpy as np
import skimage.data
import study
from job import Stage
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

EFFORTS = (1, 5)


def psnr(other: str) -> float:
    a, b = (np.array(Image.open(name).convert("RGB"), float) for name in ("picture.png", other))
    return float(10 * np.log10(255**2 / np.mean((a - b) ** 2)))


def pictures() -> Iterator[tuple[str, Image.Image]]:
    yield "astronaut", Image.fromarray(skimage.data.astronaut())
    yield "coffee", Image.fromarray(skimage.data.coffee())
    for path in sorted((harness.SHARED / "data/paintings").glob("*.png")):
        yield path.stem, Image.open(path).convert("RGB")


def with_plenor(stage: Stage, count: int, effort: int, axes: Axes) -> str:
    flags = ["-o", "a.svg", "-o", "a.csv", "--count", count, "--effort", effort, *stage.on_device]
    seconds = harness.run(harness.command("triangles.fit", "picture.png", *flags))[1]
    subprocess.run(["rsvg-convert", "a.svg", "-o", "a.png"], check=True)
    counts, decibels = np.loadtxt("a.csv", delimiter=",", skiprows=1, ndmin=2).T
    measured = psnr("a.png")
    if abs(measured - decibels[-1]) > 0.3 or (np.diff(decibels) <= 0).any():
        sys.exit(f"the SVG has {measured:.2f} dB, but the table says {decibels[-1]:.2f} or falls")
    axes.plot(counts, decibels, label=f"effort {effort}, {seconds:.1f} s")
    return f"{measured:.1f} dB in {seconds:.1f} s"


def with_primitive(count: int, side: int) -> str:
    flags = ["-n", count, "-m", 1, "-r", side, "-s", side]
    seconds = harness.run(["primitive", "-i", "picture.png", "-o", "peer.png", *flags])[1]
    return f"{psnr('peer.png'):.1f} dB in {seconds:.1f} s"


def rows(stage: Stage, figure: Figure) -> Iterator[list[str]]:
    side, count = stage.choose(256, 48), stage.choose(200, 4)
    for number, (name, picture) in enumerate(pictures()):
        picture.thumbnail((side, side), Image.Resampling.LANCZOS)
        picture.save("picture.png")
        if number == 0:  # builds the kernels
            flags = ["--count", 4, "--effort", 0, *stage.on_device]
            harness.plenor("triangles.fit", "picture.png", "-o", "a.svg", *flags)
        axes = figure.add_subplot(2, 2, number + 1)
        axes.set(title=name, xlabel="triangles", ylabel="PSNR (dB)")
        cells = [with_plenor(stage, count, effort, axes) for effort in EFFORTS]
        axes.legend()
        has_peer = shutil.which("primitive") and number == 0
        yield [name, *cells, with_primitive(count, side) if has_peer else ""]


def measure(stage: Stage) -> None:
    study.say("""Each picture is reduced to 256 pixels on its longer side, and fitted with 200
        triangles. Times are one run of the whole command. plenor's PSNR is that of its SVG as
        `rsvg-convert` draws it. The peer is [primitive](https://github.com/fogleman/primitive), if
        it is on the `PATH`. It runs with its default settings on the first picture, and is judged
        by its own PNG. Astronaut and coffee come with scikit-image, and any others are primitive's
        own examples.""")
    figure = Figure((7.2, 6), layout="constrained")
    header = ["Picture", *(f"`--effort {effort}`" for effort in EFFORTS), "primitive"]
    harness.print_table(header, rows(stage, figure))
    figure.savefig(harness.ROOT / "build/convergence.png", dpi=80)


if __name__ == "__main__":
    study.start(measure)
