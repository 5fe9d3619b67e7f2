"""Live CPI against a replayed sensor: `python bench/live.py [rates] [largest] [aperture] ...`.

The producer shares the machine's cores, and sends whole SwissSPAD2 frames of 16 KiB.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import harness
import numpy as np
from cpi import FILES, FRAMES_PER_FILE, focus, regions, write_acquisition
from harness import command

SENSOR_RATE = 100_000
LAP = FILES * FRAMES_PER_FILE
PLANES = 32
Row = list[object]


@dataclass(frozen=True)
class Outcome:
    received: int
    dropped: int
    updates: int
    seconds: float  # from the first frame to the last stack


def stream(
    scratch: Path,
    source: str,
    sending: Sequence[object],
    taking: Sequence[object],
    watch: Callable[[subprocess.Popen[bytes]], None] = lambda _: None,
) -> Outcome:
    """Replays the acquisition into a "ring", "pipe" or "folder", and leaves live.h5."""
    folder = scratch / "growing"
    address = {"ring": f"shm:plenor-bench-{os.getpid()}", "pipe": "-", "folder": folder}[source]
    replay = command("replay", scratch / "frames", "-o", address, "--timeout", 600, *sending)
    live = command("cpi.live", address, "-o", scratch / "live.h5", "--timeout", 600, *taking)
    with (
        subprocess.Popen(replay, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as camera,
        subprocess.Popen(live, stdin=camera.stdout, stderr=subprocess.PIPE) as reader,
    ):
        watch(reader)
        messages = reader.communicate()[1]
        camera.terminate()
    shutil.rmtree(folder, ignore_errors=True)
    if reader.returncode != 0:
        sys.exit(messages.decode())
    record = harness.ask("info", scratch / "live.h5")["attributes"]["live"]
    counts = (record[name] for name in ("received", "dropped", "updates", "seconds"))
    return Outcome(*counts)


def check_stack(scratch: Path, side: int, aperture: object = "all") -> None:
    """Whole laps of the acquisition have the covariance of one lap."""
    offline = scratch / f"offline{side}_{aperture}.h5"
    if not offline.exists():
        options = [*regions(side), *focus(PLANES), "--aperture", aperture, "-o", offline]
        harness.run(command("cpi.reconstruct", scratch / "frames", *options))
    with h5py.File(offline) as one, h5py.File(scratch / "live.h5") as other:
        expected, found = one["stack"][()], other["stack"][()]
    if np.abs(found - expected).max() > 1e-5 * np.abs(expected).max():
        sys.exit(f"at {side}², the live stack is not that of cpi.reconstruct")


def at_sensor_rate(
    scratch: Path, source: str, side: int, window: int, seconds: float, updates: int = 10
) -> Row:
    """Neither side may wait: what does not fit the ring or the queue is dropped."""
    count = round(seconds * SENSOR_RATE / LAP) * LAP
    drop = ["--when-full", "drop"]
    sending = ["--count", count, *(drop if source == "ring" else [])]
    taking = [*regions(side), *focus(PLANES), *drop, *(["--window", window] if window else [])]
    run = stream(scratch, source, sending, [*taking, "--updates", updates])
    if run.dropped == 0:
        check_stack(scratch, side)
    return [
        source,
        f"{side}²",
        f"last {window:,}" if window else "all",
        f"{count:,}",
        run.dropped,
        f"{run.updates / run.seconds:.1f} of {updates}",
        f"{max(run.seconds - count / SENSOR_RATE, 0):.2f} s",
    ]


def rates(scratch: Path, seconds: float) -> Iterator[Row]:
    yield at_sensor_rate(scratch, "ring", 32, LAP, seconds)
    yield at_sensor_rate(scratch, "ring", 32, 0, seconds, updates=1000)
    for window in (0, 10 * LAP):
        yield at_sensor_rate(scratch, "ring", 64, window, seconds)
    yield at_sensor_rate(scratch, "pipe", 64, 0, seconds)
    yield at_sensor_rate(scratch, "folder", 64, 0, min(seconds, 2))  # 1.6 GB a second


def ceiling(scratch: Path, side: int, seconds: float) -> Row:
    """The producer sends as fast as the frames are taken."""
    count = round(seconds * SENSOR_RATE * min((88 / side) ** 4, 3) / LAP) * LAP
    sending = ["--rate", "max", "--count", count]
    run = stream(scratch, "ring", sending, [*regions(side), *focus(PLANES)])
    check_stack(scratch, side)
    return [f"{side}²", f"{run.received / run.seconds:,.0f}"]


def within_aperture(scratch: Path, side: int, seconds: float, queue: int) -> Row:
    """The same at a radius of 24, where the work grows with the region's area."""
    count = max(round(seconds * 15_000 * (256 / side) ** 2 / LAP), 1) * LAP
    taking = [
        *regions(side),
        *focus(PLANES),
        "--aperture",
        24,
        *(["--queue", queue] if queue else []),
    ]
    run = stream(scratch, "ring", ["--rate", "max", "--count", count], taking)
    check_stack(scratch, side, 24)
    return [f"{side}²", f"{run.received / run.seconds:,.0f}"]


def soak(scratch: Path, seconds: float, rate: int) -> None:
    """A sliding window whose file is refreshed, which uses every part that could leak."""
    samples: list[Row] = []

    def watch(reader: subprocess.Popen[bytes]) -> None:
        start = time.monotonic()
        while reader.poll() is None and len(samples) < 10:
            time.sleep(0.2)
            if time.monotonic() - start > (len(samples) + 1) * seconds / 10:
                pages = int(Path(f"/proc/{reader.pid}/statm").read_text().split()[1])
                resident = pages * resource.getpagesize() / 2**20
                samples.append([f"{time.monotonic() - start:.0f} s", f"{resident:.1f} MiB"])

    taking = [*regions(32), *focus(PLANES), "--window", 10 * rate, "--refresh", 1]
    sending = ["--rate", rate, "--count", "forever"]
    run = stream(scratch, "ring", sending, [*taking, "--duration", seconds + 2], watch)
    print(f"{run.received:,} frames, {run.updates:,} stacks, {run.dropped} dropped\n")
    harness.print_table(["After", "Resident"], samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["rates", "largest"])
    parser.add_argument("--seconds", type=float, default=5, help="of each run")
    parser.add_argument("--sides", type=int, nargs="+", default=[32, 64, 80, 88, 96, 104])
    parser.add_argument("--queue", type=int, default=0, help="for aperture")
    parser.add_argument("--soak-seconds", type=float, default=600)
    parser.add_argument("--soak-rate", type=int, default=SENSOR_RATE)
    options = parser.parse_args()
    harness.print_machine()
    header = [
        "Source",
        "Region",
        "Stack of",
        "Frames",
        "Dropped",
        "Stacks a second",
        "Last stack after",
    ]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_acquisition(scratch / "frames", 16)
        if "rates" in options.tables:
            harness.print_table(header, rates(scratch, options.seconds))
        if "largest" in options.tables:
            rows = (ceiling(scratch, side, options.seconds) for side in options.sides)
            harness.print_table(["Region", "Frames a second"], rows)
        if "sustained" in options.tables:
            runs = (
                at_sensor_rate(scratch, "ring", side, 0, options.seconds) for side in options.sides
            )
            harness.print_table(header, runs)
        if "aperture" in options.tables:
            rows = (
                within_aperture(scratch, n, options.seconds, options.queue) for n in options.sides
            )
            harness.print_table(["Region", "Frames a second"], rows)
        if "soak" in options.tables:
            soak(scratch, options.soak_seconds, options.soak_rate)


if __name__ == "__main__":
    main()
