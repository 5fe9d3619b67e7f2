"""Long CPI jobs: two MPI ranks beside one, and the costs from which docs/clusters.md scales up."""

import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from cpi import FILES, FRAMES_PER_FILE, focus, regions, write_acquisition
from harness import command, print_machine, print_table, run

ROUNDS = 3
PLANES = 100
ONE_CORE = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def repeated(folder: Path, times: int) -> Path:
    """An acquisition that many times as long, made of links."""
    longer = folder.with_name(f"{folder.name}{times}")
    for part in range(times):
        shutil.copytree(folder, longer / str(part), copy_function=os.link)
    return longer


def job(frames: Path, side: int, result: Path) -> list[str]:
    words = ["cpi.reconstruct", frames, *regions(side), *focus(PLANES), "-o", result]
    return command(*words, "--device", "opencl", "--timing")


def on_ranks(ranks: int, call: list[str], *options: str) -> tuple[float, str]:
    """The whole of mpirun's time, with one core for each rank, and what it printed."""
    launcher = ["mpirun", "-n", str(ranks), "--map-by", "core", "--bind-to", "core", *options]
    start = time.perf_counter()
    done = subprocess.run(
        [*launcher, *call],
        env={**os.environ, **ONE_CORE, **AS_ROOT},
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - start, done.stdout + done.stderr


def traffic_and_tiles(call: list[str]) -> tuple[float, list[int]]:
    """MiB that rank 1 sends to rank 0, by Open MPI's own count, and each rank's tiles."""
    counting = ["--mca", "pml_monitoring_enable", "2", "--mca", "pml_monitoring_enable_output", "1"]
    _, printed = on_ranks(2, call, *counting)
    sent = re.search(r"^E\t1\t0\t(\d+) bytes", printed, re.MULTILINE)
    timing = re.search(r'\{"wall".*\}', printed)
    assert sent and timing, printed
    return int(sent[1]) / 2**20, json.loads(timing[0])["tiles_by_rank"]


def ranks_row(frames: Path, times: int, side: int) -> list[object]:
    results = [frames.parent / f"{ranks}.npy" for ranks in (1, 2)]
    traffic, tiles = traffic_and_tiles(job(frames, side, results[1]))
    repeats = ROUNDS if times == 10 else 1
    rounds = [
        [on_ranks(ranks, job(frames, side, results[ranks - 1]))[0] for ranks in (1, 2)]
        for _ in range(repeats)
    ]
    one, two = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
    alone, shared = (np.load(result) for result in results)
    assert np.abs(alone - shared).max() <= 1e-5 * np.abs(alone).max()
    count = f"{times * FILES * FRAMES_PER_FILE:,}"
    ratio = f"{one / two:.2f}×"
    return [
        f"{side}²",
        count,
        f"{one:.1f} s",
        f"{two:.1f} s",
        ratio,
        sum(tiles),
        f"{traffic:.0f} MiB in {tiles[1]} tiles",
    ]


def checkpoint_row(frames: Path, side: int) -> list[object]:
    call = job(frames, side, frames.parent / "stack.npy")
    checkpointed = [*call, "--checkpoint", str(frames.parent / "job.checkpoint")]
    rounds = [(run(call)[1], run(checkpointed)[1]) for _ in range(ROUNDS)]
    return [
        f"{side}²",
        *(f"{statistics.median(seconds):.2f} s" for seconds in zip(*rounds, strict=True)),
    ]


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        short = Path(scratch) / "frames"
        write_acquisition(short, 16)
        long = repeated(short, 10)
        header = ["Per sensor", "Frames", "One rank", "Two", "Ratio", "Tiles", "Sent to rank 0"]
        print_table(
            header,
            (
                ranks_row(*case)
                for case in [(long, 10, 128), (short, 1, 256), (repeated(short, 40), 40, 128)]
            ),
        )
        print_table(["Per sensor", "Plain", "With a checkpoint"], [checkpoint_row(long, 128)])


if __name__ == "__main__":
    main()
