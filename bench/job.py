"""A job of the benchmark suite, and how it is measured beside its peers."""

import csv
import shutil
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import harness
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Result = dict[str, Any]


@dataclass(frozen=True)
class Peer:
    """Another program's way to do a job."""

    name: str
    run: Callable[[], Any]
    # Takes plenor's output and what `run` returned.
    agrees: Callable[[Any, Any], object]
    builds_kernels: bool = False  # in its first run, which then never counts
    is_command: bool = False  # it returns harness.run's result, and meets plenor's whole command
    is_rival: bool = True  # False for a mere yardstick, which no target or chart takes
    part: float = 1  # the share of the job that `run` does, where the whole would take minutes


@dataclass(frozen=True)
class Trial:
    """A job with its data. Arrays among the words of a command are passed as npy files."""

    words: Sequence[object]
    peers: Iterable[Peer]
    output: str = "result.npy"
    # The least that the job needs of each limit. "memory" is by default the arrays in and out.
    work: dict[str, float] = field(default_factory=dict)
    # The command at `factor` times the size. By default, each array is stacked ten times.
    resized: Sequence[object] = ()
    factor: float = 10  # 1 leaves that command out
    streams: bool = False  # it is timed as it runs from file to file, never from memory
    load: Callable[[Path], Any] | None = None


@dataclass(frozen=True)
class Stage:
    """Where jobs run: a scratch folder, and a row of `plenor devices --json`."""

    folder: Path
    device: dict[str, Any]
    quick: bool

    @property
    def on_device(self) -> list[object]:
        return ["--device", self.device["index"]]

    def choose(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def repeats(self, seconds: float) -> int:
        """An odd number of runs that fills about a third of a second."""
        return int(min((0.03 if self.quick else 0.3) / seconds, 1000)) | 1


@dataclass(frozen=True)
class Job:
    group: str
    name: str
    prepare: Callable[[Stage], Trial]
    target: float = 0  # the speed-up over the fastest peer that is aimed at
    target_share: float = 0  # the same for the share of the limit

    @property
    def title(self) -> str:
        return f"{self.group}: {self.name}"


class DisagreementError(Exception):
    pass


def within(tolerance: float, margin: int = 0) -> Callable[[Array, Any], bool]:
    """Compares arrays, less a margin where border rules differ."""

    def agrees(found: Array, answer: Any) -> bool:
        answer = np.reshape(answer, found.shape)
        if margin:
            found, answer = (each[margin:-margin, margin:-margin] for each in (found, answer))
        pieces = zip(*(np.array_split(each, 64) for each in (found, answer)), strict=True)
        return all(
            (abs(np.float64(1) * ours - theirs) <= tolerance).all() for ours, theirs in pieces
        )

    return agrees


def column(name: str) -> Callable[[Path], Array]:
    def load(path: Path) -> Array:
        with open(path, encoding="utf-8-sig") as file:
            return np.array([float(row[name]) for row in csv.DictReader(file)])

    return load


class Inputs:
    """Arrays as files, kept for as long as one job after another needs them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arrays: dict[Path, Array] = {}

    def keep_only(self, words: Sequence[object]) -> None:
        for path, array in list(self.arrays.items()):
            if not any(array is word for word in words):
                path.unlink()
                del self.arrays[path]

    def save(self, word: object, times: int = 1) -> object:
        if not isinstance(word, np.ndarray):
            return word
        path = self.folder / f"input{id(word)}x{times}.npy"
        if path not in self.arrays:
            np.save(path, np.concatenate([word] * times))
            self.arrays[path] = word
        return path


def time_plenor(stage: Stage, command: list[object], trial: Trial, warm: bool) -> dict[str, float]:
    """The kernel time from memory to memory, and the time and memory of the plain command."""
    output = stage.folder / "output" / trial.output
    command = [*command, "-o", output, *stage.on_device]

    def run(*flags: object) -> dict[str, float]:
        shutil.rmtree(stage.folder / "output", ignore_errors=True)
        (stage.folder / "output").mkdir()
        messages, wall, memory = harness.run([harness.PROGRAM, *command, "--timing", *flags])
        return {"kernel": harness.timing_in(messages)["compute"], "whole": wall, "memory": memory}

    runs = [run()]
    if not warm:
        runs = [run() for _ in range(3 if runs[0]["whole"] < 1 and not stage.quick else 1)]
    figures = {name: statistics.median(each[name] for each in runs) for name in runs[0]}
    if not trial.streams:
        least = 1 if figures["kernel"] > 1 else 3 if warm else 7
        figures["kernel"] = run("--repeat", max(stage.repeats(figures["kernel"]), least))["kernel"]
    return figures


def time_peer(stage: Stage, peer: Peer, found: Any) -> Result:
    """The median of several runs after the first, unless that took over a second."""
    if peer.builds_kernels:
        peer.run()
    start = time.perf_counter()
    answer = peer.run()
    seconds = time.perf_counter() - start
    if not peer.agrees(found, answer):
        raise DisagreementError(f"plenor and {peer.name} disagree")
    if seconds < 1:
        seconds = harness.median_seconds(peer.run, max(stage.repeats(seconds), 3))
    result = {"name": peer.name, "seconds": seconds / peer.part, "rival": peer.is_rival}
    return {**result, "memory": answer[2]} if peer.is_command else result


def measure(job: Job, stage: Stage, inputs: Inputs) -> Result:
    trial = job.prepare(stage)
    inputs.keep_only(trial.words)
    ours = time_plenor(stage, [inputs.save(word) for word in trial.words], trial, warm=False)
    found = (trial.load or np.load)(stage.folder / "output" / trial.output)
    peers = [time_peer(stage, peer, found) for peer in trial.peers]
    arrays = [each for each in (*trial.words, found) if isinstance(each, np.ndarray)]
    work = {"memory": sum(array.nbytes for array in arrays), **trial.work}
    del found, arrays

    aims = {"target": job.target, "target_share": job.target_share}
    result = {**ours, "work": work, "peers": peers, **aims}
    if trial.factor == 1:
        return {**result, "growth": {}}
    resized = [inputs.save(word, 10) for word in trial.resized or trial.words]
    other = time_plenor(stage, resized, trial, warm=True)
    small, large = (ours, other) if trial.factor > 1 else (other, ours)
    return {**result, "growth": {name: large[name] / small[name] for name in ours}}
