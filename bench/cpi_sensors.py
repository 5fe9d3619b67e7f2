"""Reconstructing from whole sensors, with and without an aperture."""

from collections.abc import Iterator
from pathlib import Path

import harness
import study
from cpi import FILES, FRAMES_PER_FILE, focus, link_acquisition, regions, write_acquisition
from job import Stage

# The side of each sensor, the acquisition's length in units of FILES, the planes, and the aperture.
CASES = [
    (128, 1, 100, "all"),
    (128, 1, 1000, "all"),
    (128, 10, 100, "all"),
    (256, 1, 100, "all"),
    (256, 1, 100, "64"),
    (256, 1, 100, "24"),
    (256, 1, 100, "24 --detrend 256"),
    (256, 1, 100, "8"),
    (512, 1, 100, "24"),
]


def rows(stage: Stage) -> Iterator[list[object]]:
    files, source = stage.choose(FILES, 1), Path("frames")
    write_acquisition(source, 16, files)
    for number, (side, length, planes, aperture) in enumerate(CASES):
        frames: list[object]
        if side <= 256:
            folder = link_acquisition(source, Path(str(number)), length * files)
            frames = [folder, *regions(stage.choose(side, 16))]
        else:
            cameras = [link_acquisition(source, Path(f"camera{n}"), 2 * files, n) for n in (0, 1)]
            frames = [*cameras, "--frame-size", f"{side}x{side}"]
            frames += regions(16) if stage.quick else []
        call = ["cpi.reconstruct", "-o", "stack.npy", *stage.on_device]
        call += ["--aperture", *aperture.split()]
        harness.plenor(*call, source, *regions(stage.choose(64, 16)), *focus(2))  # builds kernels
        _, seconds, memory = harness.run(harness.command(*call, *frames, *focus(planes)))
        count = f"{length * FILES * FRAMES_PER_FILE:,}"
        yield [f"{side}²", count, planes, f"`{aperture}`", f"{seconds:.1f} s", f"{memory:.0f} MiB"]


def measure(stage: Stage) -> None:
    study.say("""This is `cpi.reconstruct` on random sensor files with 1 pixel in 16 lit, one run
        each. At 256² per sensor, Γ alone would take 16 GiB. The 512² sensors are two cameras.""")
    header = ["Per sensor", "Frames", "Planes", "`--aperture`", "Whole command", "Peak memory"]
    harness.print_table(header, rows(stage))


if __name__ == "__main__":
    study.start(measure)
