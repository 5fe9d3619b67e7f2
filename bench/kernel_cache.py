"""Whether plenor's kernel cache helps on one OpenCL driver."""

import os
import statistics

import numpy as np
import study
from harness import command, print_table, run, timing_in
from job import Stage

JOBS = (["improc.sobel"], ["improc.gaussian", "--sigma", "2"])
ROUNDS = 3


def build_time(job: list[str], stage: Stage, cached: bool) -> str:
    """The median, after a run that warms the caches."""
    os.environ["PLENOR_KERNEL_CACHE"] = str(int(cached))
    call = command(*job, "image.npy", "-o", "result.npy", *stage.on_device, "--timing")
    seconds = [timing_in(run(call)[0])["build"] for _ in range(1 + ROUNDS)]
    return f"{1000 * statistics.median(seconds[1:]):.0f} ms"


def measure(stage: Stage) -> None:
    study.say(f"""This is the time that a command spends starting the driver and building kernels,
        as the median of {ROUNDS} runs. The driver's own cache is warm, and [plenor's kernel
        cache](drivers.md#the-cache) is off or on.""")
    np.save("image.npy", np.random.default_rng(0).integers(0, 256, (32, 96), "u1"))
    rows = (
        [f"`{job[0]}`", build_time(job, stage, False), build_time(job, stage, True)] for job in JOBS
    )
    print_table(["Operation", "Cache off", "Cache on"], rows)


if __name__ == "__main__":
    study.start(measure)
