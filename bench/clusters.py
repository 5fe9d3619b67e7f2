"""A long CPI job on two MPI ranks beside one, and with a checkpoint."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import study
from cpi import FILES, focus, link_acquisition, regions, write_acquisition
from harness import command, print_table, run
from job import Stage

ONE_CORE = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1", "POCL_AFFINITY": "0"}
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
COUNTING = ["--mca", "pml_monitoring_enable", "2", "--mca", "pml_monitoring_enable_output", "1"]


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


def ranks_row(call: list[str]) -> list[object]:
    one, _ = on_ranks(1, [*call, "-o", "alone.npy"])
    two, printed = on_ranks(2, [*call, "-o", "shared.npy", "--timing"], *COUNTING)
    alone, shared = np.load("alone.npy"), np.load("shared.npy")
    assert np.abs(alone - shared).max() <= 1e-5 * np.abs(alone).max()
    sent = re.search(r"^E\t1\t0\t(\d+) bytes", printed, re.MULTILINE)
    timing = re.search(r'\{"wall".*\}', printed)
    assert sent and timing, printed
    tiles = ", ".join(map(str, json.loads(timing[0])["tiles_by_rank"]))
    times = [f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"]
    return [*times, tiles, f"{int(sent[1]) / 2**20:.0f} MiB"]


def measure(stage: Stage) -> None:
    write_acquisition(Path("few"), 16, stage.choose(FILES, 1))
    link_acquisition(Path("few"), Path("frames"), stage.choose(10 * FILES, 2))
    flags = [*regions(stage.choose(128, 32)), *focus(100), *stage.on_device]
    run(command("cpi.reconstruct", "few", *flags, "-o", "stack.npy"))  # builds the kernels
    call = command("cpi.reconstruct", "frames", *flags)
    plain = run([*call, "-o", "stack.npy"])[1]
    saving = run([*call, "-o", "stack.npy", "--checkpoint", "job.checkpoint"])[1]
    study.say(f"""The job reconstructs 100 planes from 102,400 frames at 128² per sensor, with 1
        pixel in 16 lit. Each time is one run. In one process it takes {plain:.1f} s, or
        {saving:.1f} s with a checkpoint.""")
    if shutil.which("mpirun"):
        study.say("""Under MPI each rank has one core of this machine, and the time includes
            starting `mpirun`. Open MPI counts the bytes.""")
        header = ["One rank", "Two ranks", "Speed-up", "Tiles of each rank", "Sent to rank 0"]
        print_table(header, [ranks_row(call)])


if __name__ == "__main__":
    study.start(measure)
