"""Whether plenor's kernel cache helps on the OpenCL driver that the environment selects.

Prints the seconds that a run spends starting the driver and building, once every cache is warm.
"""

import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
from harness import command, print_table, run, timing_in

JOBS = (["improc.sobel"], ["improc.gaussian", "--sigma", "2"])
ROUNDS = 3


def build_time(job: list[str], image: Path, cached: bool) -> str:
    """The median, after a run that warms the caches."""
    os.environ["PLENOR_KERNEL_CACHE"] = str(int(cached))
    call = command(*job, image, "-o", image.with_stem("result"), "--device", "opencl", "--timing")
    seconds = [timing_in(run(call)[0])["build"] for _ in range(1 + ROUNDS)]
    return f"{1000 * statistics.median(seconds[1:]):.0f} ms"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "image.npy")
        np.save(image, np.random.default_rng(0).integers(0, 256, (32, 96), "u1"))
        rows = (
            [f"`{job[0]}`", build_time(job, image, False), build_time(job, image, True)]
            for job in JOBS
        )
        print_table(["Operation", "Without the cache", "With it"], rows)


if __name__ == "__main__":
    main()
