"""The rates of live CPI, against a replayed sensor."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import harness
import numpy as np
import study
from cpi import FILES, FRAMES_PER_FILE, focus, regions, write_acquisition
from harness import command
from job import Stage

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
    stage: Stage,
    source: str,
    sending: Sequence[object],
    taking: Sequence[object],
    watch: Callable[[subprocess.Popen[bytes]], None] = lambda _: None,
) -> Outcome:
    """Replays the acquisition into a "ring", "pipe" or "folder", and leaves live.h5."""
    scratch, taking = stage.folder, [*taking, *stage.on_device]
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


def at_sensor_rate(stage: Stage, source: str, side: int, window: int, laps: int) -> Row:
    """Neither side may wait: what does not fit the ring or the queue is dropped."""
    count = stage.choose(laps, 1) * LAP
    drop = ["--when-full", "drop"]
    sending = ["--count", count, *(drop if source == "ring" else [])]
    taking = [*regions(side), *focus(PLANES), *drop, *(["--window", window] if window else [])]
    run = stream(stage, source, sending, taking)
    if run.dropped == 0:
        check_stack(stage.folder, side)
    return [
        source,
        f"{side}²",
        f"the last {window:,}" if window else "all",
        f"{count:,}",
        f"{run.dropped:,}",
        f"{run.updates / run.seconds:.1f}",
        f"{max(run.seconds - count / SENSOR_RATE, 0):.2f} s",
    ]


def rates(stage: Stage) -> Iterator[Row]:
    yield at_sensor_rate(stage, "ring", 32, LAP, 25)
    for source, laps in (("ring", 25), ("pipe", 25), ("folder", 10)):  # 1.6 GB a second
        yield at_sensor_rate(stage, source, stage.choose(64, 32), 0, laps)


def ceiling(stage: Stage, side: int, aperture: object, laps: int) -> Row:
    """The producer sends as fast as the frames are taken."""
    size = stage.choose(side, 32)
    sending = ["--rate", "max", "--count", stage.choose(laps, 1) * LAP]
    run = stream(stage, "ring", sending, [*regions(size), *focus(PLANES), "--aperture", aperture])
    check_stack(stage.folder, size, aperture)
    return [f"{side}²", f"`{aperture}`", f"{round(run.received / run.seconds, -2):,.0f}"]


def soak(stage: Stage, seconds: int) -> None:
    """A sliding window whose file is refreshed, which uses every part that could leak."""
    sizes: list[str] = []

    def watch(reader: subprocess.Popen[bytes]) -> None:
        for _ in range(3):
            time.sleep(seconds / 3)
            pages = int(Path(f"/proc/{reader.pid}/statm").read_text().split()[1])
            sizes.append(f"{pages * resource.getpagesize() / 2**20:.0f}")

    taking = [*regions(32), *focus(PLANES), "--window", LAP, "--refresh", 1]
    run = stream(stage, "ring", ["--count", "forever"], [*taking, "--duration", seconds + 1], watch)
    study.say(f"""Over {run.received:,} frames at 32², with `--window` and `--refresh 1`, the
        resident memory at three even intervals was {", ".join(sizes)} MiB.""")


def measure(stage: Stage) -> None:
    write_acquisition(stage.folder / "frames", 16, stage.choose(FILES, 2))
    study.say(f"""`plenor replay` shares the cores, and sends whole SwissSPAD2 frames with 1 pixel
        in 16 lit. A stack has {PLANES} planes, and the last one is checked against
        `cpi.reconstruct`. First the frames come at the sensor's {SENSOR_RATE:,} a second, with
        `--when-full drop`. A folder is limited by how fast the files can be written.""")
    header = ["Source", "Region", "Frames in the stack", "Frames sent", "Dropped"]
    harness.print_table([*header, "Stacks a second", "Delay of the last"], rates(stage))
    study.say("Here the frames are sent as fast as plenor takes them.")
    cases = [(64, "all", 40), (88, "all", 20), (80, 24, 20), (256, 24, 2)]
    rows = (ceiling(stage, *case) for case in cases[:: stage.choose(1, 3)])
    harness.print_table(["Region", "`--aperture`", "Frames a second"], rows)
    soak(stage, stage.choose(6, 1))


if __name__ == "__main__":
    study.start(measure)
