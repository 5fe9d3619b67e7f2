"""How near cpi.section comes to the true layers, beside refocusing, and how long it takes."""

import runpy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import study
from harness import ROOT, SHARED, ask, plenor, print_table
from job import Array, Stage

SIMULATOR: dict[str, Any] = runpy.run_path(str(ROOT / "tests/engines/cpi/glowing_layers.py"))
WAVELENGTH, NA = SIMULATOR["WAVELENGTH"], SIMULATOR["NA"]
Z_B, DEPTHS = 80, (10, 40, 70)
PAIR = ("a.npy", "b.npy", "--z-a", 0, "--z-b", Z_B)
SIZE, MARGIN = 48, 8
SEED = 11


def save(a: Array, b: Array) -> None:
    np.save("a.npy", a)
    np.save("b.npy", b)


def save_glowing(size: int, depths: Sequence[float], frames: int) -> Array:
    """Gives the true layers. Light also comes from a margin around them."""
    view = np.s_[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
    layers = SIMULATOR["strokes"]((size + 2 * MARGIN,) * 2, SEED)
    runs = []
    for seed in range(SEED, SEED + frames // 1024):
        light = SIMULATOR["glow"](layers, depths, 0, Z_B, 1024, seed=seed)[view]
        runs.append(SIMULATOR["clicks"](light, seed))
    save(*np.concatenate(runs, axis=1))
    return layers[view]


def compare(stage: Stage, name: str, truth: Array, frames: int, na: float = NA) -> list[str]:
    common = [*PAIR, "--z", ",".join(map(str, DEPTHS)), "--frames", f"0:{frames}"]
    common += ["--device", stage.device["index"]]
    cleanest = ["--aperture", na * Z_B, "--linearise", "--area"]
    plenor("cpi.reconstruct", *common, *cleanest, "-o", "stack.npy")
    lens = ["--wavelength", WAVELENGTH, "--na", na]
    plenor("cpi.section", *common, *lens, "-o", "sections=fit.npy", "-o", "sections=fit.h5")
    record = ask("info", "fit.h5")["attributes"]
    scores = [SIMULATOR["likeness"](np.load(file), truth) for file in ("stack.npy", "fit.npy")]
    explained = f"{record['explained']:.0%} ± {100 * record['uncertainty']:.0f}"
    return [name, f"{frames:,}", *(f"{score:.2f}" for score in scores), explained]


def glowing_rows(stage: Stage) -> Iterator[list[str]]:
    frames = stage.choose(16384, 2048)
    truth = save_glowing(stage.choose(SIZE, 16), DEPTHS, frames)
    yield compare(stage, "three glowing layers", truth, frames)
    yield compare(stage, "the same, with few frames", truth, 1024)
    for word, factor in (("high", 1.1), ("low", 0.9))[: stage.choose(2, 1)]:
        yield compare(stage, f"the same, with `--na` 10% too {word}", truth, frames, factor * NA)


def mask_rows(stage: Stage) -> Iterator[list[str]]:
    acquire = runpy.run_path(str(SHARED / "cpi/optics.py"))["acquire"]
    size, frames = stage.choose(SIZE, 18), stage.choose(8192, 1024)
    strokes = SIMULATOR["strokes"]((size, size), SEED)
    thirds = np.arange(size) * 3 // size == np.arange(3)[:, None, None]
    scenes = [
        ("three masks side by side", np.where(thirds, strokes, 1), thirds * strokes, 2),
        ("three masks that hide each other", 1 - strokes, 1 - strokes, 0.8),
    ]
    for name, passed, truth, flux in scenes:
        masks = list(zip(DEPTHS, np.sqrt(passed.clip(0)), strict=True))
        batches = acquire(masks, 0, Z_B, frames, flux, SEED)
        save(*(np.concatenate(sensor) for sensor in zip(*batches, strict=True)))
        yield compare(stage, name, truth, frames)


def speed_row(stage: Stage) -> list[object]:
    size, planes, frames = stage.choose(128, 16), stage.choose(16, 4), stage.choose(4096, 1024)
    save_glowing(size, DEPTHS, frames)
    words = [*PAIR, "--z", f"0:{Z_B}:{planes}", "--wavelength", WAVELENGTH, "--na", NA]
    run = plenor("cpi.section", *words, "--device", stage.device["index"], "-o", "fit.h5")
    steps = ask("info", "fit.h5")["attributes"]["steps"]
    return [f"{size}²", f"{frames:,}", planes, steps, f"{run.wall:.1f} s", f"{run.memory:.0f} MiB"]


def measure(stage: Stage) -> None:
    study.say(f"""Each figure is the correlation of three planes of {SIZE}² with the true ones, over
        all their voxels. The layers are strokes that cross each other, about one depth of focus
        apart, and the aperture has a radius of {NA * Z_B:g} pixels. The frames have one bit, and
        come from the tests' simulator. Refocusing has `--aperture`, `--linearise` and `--area`.
        The masks are lit from behind in an outside wave-optics model, which breaks the fit's
        assumption that layers glow independently.""")
    rows = list(glowing_rows(stage))
    has_masks = (SHARED / "cpi/optics.py").exists()
    rows += mask_rows(stage) if has_masks else []
    print_table(["Scene", "Frames", "Refocused", "Sections", "Explained"], rows)
    if not has_masks:
        study.say("The masks are not measured: `../shared/cpi/optics.py` is absent.")
    study.say("This is one run with the same lens, until the fit stops by itself.")
    header = ["Sensor", "Frames", "Sections", "Steps", "Whole command", "Peak memory"]
    print_table(header, [speed_row(stage)])


if __name__ == "__main__":
    study.start(measure)
