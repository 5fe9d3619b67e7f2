"""How well reading, copying and computing overlap on a simulated discrete GPU.

The tests' driver poses as one, with a set rate for copies and a set time for each kernel, whose
work it leaves out. Needs a build with the tests.
"""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import PROGRAM, command, print_table, run

DRIVER = PROGRAM.parents[1] / "tests/libfaulty_driver.so"
INSTANT = 10**15


def timing_of(words: list[object], rate: int, microseconds: int) -> Any:
    os.environ["OCL_ICD_VENDORS"] = str(DRIVER)
    os.environ["FAULTY_ICD"] = "kind=gpu"
    os.environ["FAULTY_UNSEEN"] = f"idle_in=* copy_rate={rate} kernel_time={microseconds}"
    return json.loads(run(command(*words, "--device", "gpu", "--timing"))[0].splitlines()[-1])


def launches_of(words: list[object], folder: Path) -> int:
    """Also builds the kernels."""
    diary = folder / "diary.txt"
    diary.write_text("")
    os.environ["FAULTY_DIARY"] = str(folder)
    timing_of(words, INSTANT, 0)
    del os.environ["FAULTY_DIARY"]
    return sum(
        line.split()[::2][:2] == ["plenor", "launch"] for line in diary.read_text().splitlines()
    )


def rows_of(title: str, words: list[object], folder: Path) -> list[list[str]]:
    launches = launches_of(words, folder)
    alone = timing_of(words, INSTANT, 0)
    (use,) = alone["device_use"]
    on_host = alone["wall"] - alone["build"]
    moved = max(use["uploaded"], use["downloaded"])
    rows = []
    for copying, computing in ((5.0, 2.5), (2.5, 5.0), (5.0, 5.0)):
        timing = timing_of(words, int(moved / copying), int(1e6 * computing / launches))
        taken = timing["wall"] - timing["build"]
        seconds = [f"{each:.2f}" for each in (on_host, copying, computing, taken)]
        rows.append([title, *seconds, f"{taken / max(on_host, copying, computing):.2f}"])
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stack, frames, out = (folder / f"{stem}.npy" for stem in ("stack", "frames", "out"))
        np.save(stack, np.ones((128, 2048, 2048), "u1"))
        np.save(frames, np.ones((131072, 32, 32), "u1"))
        optics = ["--z-a", 0, "--z-b", 400, "--z", "50:350:8", "--tile", "32,32,4096"]
        jobs: dict[str, list[object]] = {
            "Gaussian, 128 × 2048², file to file": ["improc.gaussian", stack, "--sigma", 2],
            "CPI, 131,072 frames of 32² in one tile": ["cpi.reconstruct", frames, frames, *optics],
        }
        rows = [
            row for title, job in jobs.items() for row in rows_of(title, [*job, "-o", out], folder)
        ]
    print_table(["Job", "Reading and writing", "Copying", "Computing", "Taken", "Ratio"], rows)


if __name__ == "__main__":
    main()
