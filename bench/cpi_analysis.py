"""How well cpi.inspect and cpi.depth do on wave-optics frames, and what a long run costs."""

import json
import runpy
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import study
from cpi import link_acquisition
from harness import SHARED, plenor, print_table
from job import Stage
from numpy.typing import NDArray
from scipy import ndimage

Layers = list[tuple[float, NDArray[np.float64]]]
Frames = NDArray[np.uint8]
SIZE, FRAMES, SET_UPS, DEPTH_OF_FOCUS = 60, 8192, 4, 32
KINDS = ["a few openings", "a texture", "three masks with openings", "three opaque objects"]


def shapes(random: np.random.Generator, left: int, width: int, count: int) -> NDArray[np.float64]:
    """Rectangles of 4 to 14 pixels a side, within those columns."""
    mask = np.zeros((SIZE, SIZE))
    for _ in range(count):
        rows, columns = random.integers(4, 15), random.integers(4, min(width, 15))
        y, x = random.integers(8, SIZE - 8 - rows), left + random.integers(width - columns)
        mask[y : y + rows, x : x + columns] = 1
    return mask


def scene(kind: int, z_b: float, random: np.random.Generator) -> Layers:
    depths = z_b * (random.permutation([0.2, 0.5, 0.8]) + random.uniform(-0.1, 0.1, 3))
    if kind == 0:
        return [(depths[0], shapes(random, 8, SIZE - 16, 4))]
    if kind == 1:
        return [
            (depths[0], 1.0 * (ndimage.gaussian_filter(random.normal(size=(SIZE, SIZE)), 3) > 0))
        ]
    third = SIZE // 3
    layers = []
    for number, depth in enumerate(depths):
        mask = shapes(random, number * third + 4, third - 8, 2)
        is_outside = np.arange(SIZE) // third != number
        layers.append((depth, np.maximum(mask, is_outside) if kind == 2 else 1 - mask))
    return layers


def misalign(a: Frames, b: Frames, random: np.random.Generator) -> list[float]:
    """For a random set-up: whether mirror and lag are right, three misses, and their errors."""
    cuts = random.integers(0, SIZE // 6, (2, 2, 2))  # (sensor, y or x, before or after)
    a, b = (
        x[:, t : SIZE - u, v : SIZE - w] for x, ((t, u), (v, w)) in zip((a, b), cuts, strict=True)
    )
    scale = int(random.choice([1, 1, 2]))
    shifts = (cuts[..., 0] - cuts[..., 1])[:, ::-1] / 2
    mirror, lag = str(random.choice(["none", "x", "y", "xy"])), int(random.integers(-20, 21))
    b = np.flip(b, tuple(axis for axis, name in ((1, "y"), (2, "x")) if name in mirror))
    np.save("a.npy", a)
    np.save("b.npy", np.roll(b, lag, 0).repeat(scale, 1).repeat(scale, 2))
    plenor("cpi.inspect", "a.npy", "b.npy", "-o", "report.json")
    report = json.loads(Path("report.json").read_text())
    if report["mirror"].get("value") != mirror or report["lag"].get("value") != lag:
        return [0, *[np.nan] * 6]
    offset, magnification = report["offset"], report["magnification"]
    misses = [
        *(np.array(offset["value"]) / scale - shifts[0] + shifts[1]),
        magnification["value"] / scale - 1,
    ]
    return [1, *np.abs(misses), *(np.array([*offset["error"], magnification["error"]]) / scale)]


def right_edges(a: Frames, b: Frames, layers: Layers, z_b: float) -> float:
    """The share of the shapes' edge pixels whose depth is within the depth of focus."""
    np.save("a.npy", a[:, 4:-4])
    np.save("b.npy", b[:, 4:-4])
    planes = ["--z-a", 0, "--z-b", z_b, "--z", f"-20:{z_b + 20}:21"]
    plenor("cpi.reconstruct", "a.npy", "b.npy", *planes, "-o", "stack.h5")
    plenor("cpi.depth", "stack.h5", "-o", "depth.npy")
    inside = np.abs((np.arange(SIZE) + 1) % (SIZE // 3)) > 1  # not the plates' own borders
    edges = [(ndimage.morphological_gradient(mask, 3) > 0)[4:-4] & inside for _, mask in layers]
    misses = [
        abs(np.load("depth.npy")[edge] - z) for edge, (z, _) in zip(edges, layers, strict=True)
    ]
    return float(np.mean(np.concatenate(misses) <= DEPTH_OF_FOCUS))


def accuracy(stage: Stage) -> Iterator[list[object]]:
    acquire = runpy.run_path(str(SHARED / "cpi/optics.py"))["acquire"]
    for kind, name in enumerate(KINDS[: stage.choose(4, 1)]):
        random = np.random.default_rng([kind, 0])
        z_b = float(random.integers(100, 200))
        layers = scene(kind, z_b, random)
        batches = acquire(layers, 0, z_b, stage.choose(FRAMES, 2048), flux=1)
        a, b = (np.concatenate(sensor).astype(np.uint8) for sensor in zip(*batches, strict=True))
        trials = [misalign(a, b, random) for _ in range(stage.choose(SET_UPS, 1))]
        right, misses, errors = np.split(np.array(trials), [1, 4], 1)
        yield [
            name,
            f"{right.sum():.0f} of {len(right)}",
            f"{np.nanmedian(misses[:, :2]):.2f}, {np.nanmax(misses[:, :2]):.2f}",
            f"{np.nanmedian(misses[:, 2]):.1%}, {np.nanmax(misses[:, 2]):.1%}",
            f"{np.nanmax(misses / errors):.1f}",
            f"{right_edges(a, b, layers, z_b):.0%}",
        ]


def long_runs(stage: Stage) -> Iterator[list[object]]:
    plenor("cpi.simulate", "--frames", stage.choose(1024, 64), "-o", "few")
    flags = ["-o", "report.json", "-o", "report.png", "--memory", "256M", *stage.on_device]
    warm_up = link_acquisition(Path("few"), Path("warm"), stage.choose(20, 4))
    plenor("cpi.inspect", warm_up, *flags)
    for count in (stage.choose(20, 2), stage.choose(1000, 4)):
        folder = link_acquisition(Path("few"), Path(str(count)), count)
        run = plenor("cpi.inspect", folder, *flags)
        yield [count, f"{count / 128:.1f} GiB", f"{run.wall:.1f} s", f"{run.memory:.0f} MiB"]


def measure(stage: Stage) -> None:
    if (SHARED / "cpi/optics.py").exists():
        study.say(f"""Each row is a random scene of {SIZE}² pixels, in {FRAMES:,} frames from an
            outside wave-optics model that has a hard-edged pupil and objects that hide each other.
            `cpi.inspect` sees it in {SET_UPS} random set-ups, which differ in their regions,
            mirroring, lag and magnification. The last column is the share of edge pixels that
            `cpi.depth` places within the depth of focus.""")
        header = ["Scene", "Mirror and lag right", "Offset's error in pixels: median, worst"]
        header += ["Magnification's error", "Worst error, in stated standard errors", "Depth right"]
        print_table(header, accuracy(stage))
    study.say("""This is `cpi.inspect --memory 256M` at 256² per sensor, on files in the page
        cache. The memory includes the driver's.""")
    print_table(["Files", "Size", "Whole command", "Peak memory"], long_runs(stage))


if __name__ == "__main__":
    study.start(measure)
