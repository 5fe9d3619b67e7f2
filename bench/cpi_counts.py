"""CPI on pixels that hold more than one bit: from ordinary cameras, or after binning."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
import study
from cpi import FILES, focus, regions, write_acquisition
from cpi_jobs import agrees
from job import Stage


def camera_row(stage: Stage, bits: int) -> list[object]:
    side, count = stage.choose(64, 16), stage.choose(4096, 512)
    dtype = np.uint8 if bits <= 8 else np.uint16
    frames = np.random.default_rng(0).integers(0, 1 << bits, (2, count, side, side), dtype)
    np.save("a.npy", frames[0])
    np.save("b.npy", frames[1])
    words = ["cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy", *stage.on_device]
    ours = harness.plenor(*words, repeat=3).compute
    a, b = (camera.reshape(count, -1).astype(np.float32) for camera in frames)
    a -= a.mean(0)
    b -= b.mean(0)
    a /= count
    gamma = np.ones((side * side, side * side), np.float32)
    theirs = harness.median_seconds(partial(np.matmul, a.T, b, out=gamma), 3)
    if not agrees(np.load("gamma.npy"), gamma):
        raise SystemExit(f"plenor and NumPy disagree at {bits} bits")
    return [bits, f"{ours * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", f"{theirs / ours:.1f}×"]


def binning_row(stage: Stage) -> Iterator[str]:
    write_acquisition(Path("frames"), 16, stage.choose(FILES, 1))
    words = ["cpi.reconstruct", "frames", *regions(stage.choose(128, 16)), *focus(100)]
    for size in (1, 2, 4):
        flags = ["--bin-a", size, "--bin-b", size, "-o", "stack.npy", *stage.on_device]
        yield f"{harness.plenor(*words, *flags, repeat=3).compute * 1e3:.0f} ms"


def measure(stage: Stage) -> None:
    study.say("""This correlates 4,096 frames of uniform noise from two cameras of 64², in memory.
        NumPy is timed for its float32 product alone. plenor's sums are exact, and NumPy's are
        not.""")
    rows = (camera_row(stage, bits) for bits in (1, 8, 12, 16))
    harness.print_table(["Bits", "plenor", "NumPy", "Speed-up"], rows)
    study.say("""This reconstructs 100 planes from 10,240 one-bit frames in memory, at 128² per
        sensor with 1 pixel in 16 lit. Both sensors are binned.""")
    harness.print_table(["Unbinned", "Bins of 2", "Bins of 4"], [list(binning_row(stage))])


if __name__ == "__main__":
    study.start(measure)
