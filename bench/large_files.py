"""The suite's job on a large file: subtract, gaussian and threshold over a 16-bit tiled TIFF."""

import itertools
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from harness import ROOT, run
from job import Job, Peer, Stage, Trial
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


def vips_version() -> list[str]:
    if not shutil.which("vips"):
        return []
    return [
        subprocess.check_output(["vips", "--version"], text=True)
        .strip()
        .replace("vips-", "libvips ")
    ]


def trial(stage: Stage) -> Trial:
    size = stage.choose(30000, 2000)
    source, tenth, mask = (stage.folder / name for name in ("cells.tif", "tenth.tif", "vips.tif"))
    write_cells(source, size)
    write_cells(tenth, round(size / 10**0.5))

    def vips(name: str, blur: str, allowed: float) -> Peer:
        def agrees(ours_wrong: float, _: object) -> bool:
            theirs_wrong = share_wrong(source, mask, size)
            mask.unlink()
            return ours_wrong <= 1e-4 and theirs_wrong <= allowed

        script = Path(__file__).with_name("vips_mask.py")
        command = [sys.executable, script, source, mask, DARK, SIGMA, LEVEL, blur]
        return Peer(name, partial(run, command), agrees, is_command=True)

    settings = ["--dark", DARK, "--sigma", SIGMA, "--level", LEVEL]
    return Trial(
        ["run", PIPELINE, source, *settings],
        [vips("libvips", "same", 1e-3), vips("libvips, narrower Gaussian", "default", 2e-2)],
        output=".",
        work={"memory": 3 * size**2, "float": 2 * (4 * SIGMA + 1) * size**2},
        resized=["run", PIPELINE, tenth, *settings],
        factor=0.1,
        streams=True,
        load=lambda folder: share_wrong(source, folder / "cells_mask.tif", size),
    )


def jobs() -> Iterator[Job]:
    yield Job("Large files", "three steps over a 30,000² TIFF", trial, target=1)
