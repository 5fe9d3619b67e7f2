"""How well reading, copying and computing overlap on a simulated discrete GPU.

The tests' driver poses as one, with a set rate for copies and a set time for each kernel, whose
work it leaves out. Needs a build with the tests.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import study
from harness import PROGRAM, command, print_table, run
from job import Stage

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


def rows_of(title: str, words: list[object], stage: Stage) -> list[list[str]]:
    launches = launches_of(words, stage.folder)
    alone = timing_of(words, INSTANT, 0)
    (use,) = alone["device_use"]
    on_host = alone["wall"] - alone["build"]
    moved = max(use["uploaded"], use["downloaded"])
    rows = []
    for copying, computing in [(0.2, 0.2)] if stage.quick else [(5.0, 2.5), (5.0, 5.0)]:
        timing = timing_of(words, int(moved / copying), int(1e6 * computing / launches))
        taken = timing["wall"] - timing["build"]
        seconds = [f"{each:.2f} s" for each in (on_host, copying, computing, taken)]
        rows.append([title, *seconds, f"{taken / max(on_host, copying, computing):.2f}×"])
    return rows


def measure(stage: Stage) -> None:
    study.say("""**These figures are simulated.** They show how well the work overlaps, and say
        nothing of a real GPU's speed. The tests' driver [poses as a discrete
        GPU](drivers.md#a-simulated-discrete-gpu), with its speeds set to give these totals for
        copying (in the busier direction) and computing. Reading and writing is the same job with
        instant copies and kernels. The time taken leaves out kernel builds. Nothing overlaps the
        first upload and the last download, so shorter jobs have higher ratios.""")
    if not DRIVER.exists():
        return study.say("Not measured: this build has no tests.")
    np.save("stack.npy", np.ones((stage.choose(128, 2), 2048, 2048), "u1"))
    np.save("frames.npy", np.ones((stage.choose(131072, 8192), 32, 32), "u1"))
    cpi = ["cpi.reconstruct", "frames.npy", "frames.npy", "--z-a", 0, "--z-b", 400]
    jobs: dict[str, list[object]] = {
        "Gaussian, 128 × 2048², file to file": ["improc.gaussian", "stack.npy", "--sigma", 2],
        "CPI, 131,072 frames of 32² in one tile": [*cpi, "--z", "50:350:8", "--tile", "32,32,4096"],
    }
    rows = (row for name in jobs for row in rows_of(name, [*jobs[name], "-o", "out.npy"], stage))
    header = ["Job", "Reading and writing", "Copying", "Computing", "Taken", "Over the longest"]
    return print_table(header, rows)


if __name__ == "__main__":
    study.start(measure)
