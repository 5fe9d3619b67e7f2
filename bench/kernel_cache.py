"""Whether plenor's kernel cache helps on the OpenCL driver that the environment selects.

Prints the seconds that a run spends starting the driver and building, once every cache is warm.
"""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import PROGRAM

JOBS = (["improc.sobel", "image.npy"], ["improc.gaussian", "image.npy", "--sigma", "2"])
ROUNDS = 3


def build_seconds(job: list[str], folder: str, cached: bool) -> float:
    command = [str(PROGRAM), *job, "-o", "result.npy", "--device", "opencl", "--timing"]
    env = {**os.environ, "PLENOR_KERNEL_CACHE": str(int(cached))}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)
    return float(json.loads(done.stderr.splitlines()[-1])["build"])


def main() -> None:
    print("| Operation | Without the cache | With it |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        np.save(
            Path(folder) / "image.npy", np.random.default_rng(0).integers(0, 256, (32, 96), "u1")
        )
        for job in JOBS:
            medians = []
            for cached in (False, True):
                build_seconds(job, folder, cached)
                rounds = [build_seconds(job, folder, cached) for _ in range(ROUNDS)]
                medians.append(f"{1000 * statistics.median(rounds):.0f} ms")
            print(f"| `{job[0]}` | {' | '.join(medians)} |", flush=True)


if __name__ == "__main__":
    main()
