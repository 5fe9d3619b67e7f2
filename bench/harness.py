"""What every benchmark needs: timing plenor and a peer the same way, and printing a table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("PLENOR_PROGRAM", ROOT / "build/bin/plenor")).absolute()
SHARED = ROOT.parent / "shared"


def free_blas() -> None:
    """Restart without the variables that pin OpenBLAS to old kernels, and so slow NumPy."""
    pins = [name for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if name in os.environ]
    if pins:
        clean = {name: value for name, value in os.environ.items() if name not in pins}
        os.execve(sys.executable, [sys.executable, *sys.argv], clean)


@dataclass(frozen=True)
class Run:
    """One command: seconds as `--timing` reports them, and its peak resident memory in MiB."""

    wall: float
    cpu: float
    compute: float
    memory: float


def run(words: Sequence[object]) -> tuple[str, float, float]:
    """Run any command to its end. Returns its stderr, wall seconds and peak resident MiB."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True)
        wall = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(done.stderr)
        return done.stderr, wall, int(report.read()) / 1024


def command(*words: object) -> list[str]:
    return [str(word) for word in (PROGRAM, *words)]


def ask(*words: object) -> Any:
    """What a plenor command prints with `--json`."""
    return json.loads(subprocess.check_output(command(*words, "--json")))


def usable_devices() -> list[dict[str, Any]]:
    """The rows of `plenor devices`, without the host."""
    return [device for device in ask("devices") if device["usable"] and device["kind"] != "host"]


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="small data, to try the scripts out")
    parser.add_argument("--device", type=int, help="an index of `plenor devices`; a GPU by default")


def choose_device(index: int | None) -> dict[str, Any]:
    chosen = [each for each in usable_devices() if index in (None, each["index"])]
    if not chosen:
        sys.exit("there is no such usable OpenCL device: see `plenor devices`")
    return min(chosen, key=lambda each: each["kind"] != "gpu")


def timing_in(messages: str) -> dict[str, Any]:
    """From what a command with `--timing` wrote to stderr."""
    return json.loads(messages.splitlines()[-1])


def plenor(*words: object, repeat: int = 1) -> Run:
    """Run a plenor command. With `repeat`, `compute` is the median of that many."""
    messages, _, memory = run(command(*words, "--timing", "--repeat", repeat))
    timing = timing_in(messages)
    return Run(timing["wall"], timing["cpu"], timing["compute"], memory)


def median_seconds(work: Callable[[], object], repeat: int) -> float:
    """The median time of a peer, as `--repeat` takes plenor's."""
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, row by row as the figures arrive."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
