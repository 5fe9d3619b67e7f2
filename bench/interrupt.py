"""How long operations take to end after Ctrl-C.

Each runs its example, enlarged to 16 million elements and with its slowest parameters, without
end. The tests make the same call of every operation, and leave the clock to this program.
"""

import json
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import study
import tifffile
from harness import ask, command, print_table
from job import Stage

ELEMENTS = 1 << 24
DEAREST: dict[str, dict[str, object]] = {
    "cascade.detect": {"scale_factor": 1.01},
    "cpi.refocus": {"z": "1:399:200"},
    "cpi.simulate": {"frames": 20_000},
    "improc.gaussian": {"sigma": 500},
    "improc.median": {"size": 257},
    "stereo.match": {"disparities": 512},
    "triangles.draw": {"size": 8000},
    "triangles.fit": {"count": 100_000, "effort": 10},
}


@dataclass(frozen=True)
class Ending:
    status: int
    message: str
    seconds: float


def operations() -> list[Any]:
    everything = ask("list")["operations"]
    # For a stream, Ctrl-C is the ordinary end.
    return [one for one in everything if all(each["kind"] != "stream" for each in one["inputs"])]


def large_input(spec: Any, factor: float, folder: Path) -> Path:
    """Noise with `factor` times the elements: more frames, or else larger planes."""
    if spec["kind"] != "array":
        (folder / "tree.json").write_text(json.dumps(spec["attributes"]))
        return folder / "tree.json"
    if spec["attributes"]:
        # They describe this very size, and only some formats carry them.
        stamp = {"version": 1, **{key: spec[key] for key in ("shape", "axes", "attributes")}}
        path = Path(tempfile.mkdtemp(dir=folder), "described.tif")
        array = np.ones(spec["shape"], spec["dtype"])
        tifffile.imwrite(path, array, photometric="minisblack", metadata={"plenor": stamp})
        return path
    packed = spec["dtype"] == "bit"
    axes = list(zip(spec["axes"], spec["shape"], strict=True))
    growing = "T" if packed else [axis for axis in spec["axes"] if axis in "YXyx"]
    scale = factor ** (1 / max(len(growing), 1))
    shape = [round(extent * scale) if axis in growing else extent for axis, extent in axes]
    path = folder / f"{spec['dtype']}-{'x'.join(map(str, shape))}.npy"
    if not path.exists():
        noise = np.random.default_rng(0).integers(0, 2 if packed else 256, 100_003, np.uint8)
        np.save(path, np.resize(noise.astype("u1" if packed else spec["dtype"]), shape))
    return path


def endless_call(operation: Any, folder: Path) -> list[object]:
    """The words of a call, with its inputs made in `folder` and its output in the working one."""
    specs = operation["example"]["inputs"]
    factor = ELEMENTS / max((math.prod(spec["shape"]) for spec in specs), default=1)
    words: list[object] = [operation["name"], "--repeat", 10**9]
    for number, spec in enumerate(specs):
        taken = operation["inputs"][min(number, len(operation["inputs"]) - 1)]
        words += ["--" + taken["name"].replace("_", "-")] if taken["use"] == "named" else []
        words.append(large_input(spec, factor, folder))
    given = {**(operation["example"]["parameters"] or {}), **DEAREST.get(operation["name"], {})}
    for name, value in given.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        words.append(f"--{name.replace('_', '-')}={text}")
    return [*words, "-o", "out.npy" if operation["outputs"][0]["kind"] == "array" else "out.json"]


def is_at_work(process: int, seconds: float) -> bool:
    """Whether it catches Ctrl-C yet, and has used that much processor time."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    used = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return used >= seconds and int(fields[31]) >> (signal.SIGINT - 1) & 1 == 1


def interrupt(words: Sequence[object], folder: Path, after: float, **variables: str) -> Ending:
    """Sends Ctrl-C once the command has used `after` seconds of processor time."""
    environment = {**os.environ, **variables}
    process = subprocess.Popen(command(*words), cwd=folder, env=environment, stderr=subprocess.PIPE)
    try:
        while process.poll() is None and not is_at_work(process.pid, after):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        start = time.perf_counter()
        message = process.communicate(timeout=120)[1].decode()
        return Ending(process.returncode, message, time.perf_counter() - start)
    finally:
        process.kill()


def rows(stage: Stage) -> Iterator[list[str]]:
    slowest = [each for each in operations() if each["name"] in DEAREST]
    for operation in slowest[:: stage.choose(1, 4)]:
        call = endless_call(operation, stage.folder)
        row = [f"`{operation['name']}`"]
        for device in (["--device", "host"], stage.on_device):
            ending = interrupt([*call, *device], stage.folder, 0.4)
            if ending.status != 130:
                raise SystemExit(ending.message)
            row.append(f"{ending.seconds:.2f} s")
        yield row


def measure(stage: Stage) -> None:
    study.say("""This is the time from Ctrl-C to the command's exit, for the operations whose steps
        are longest. Each runs its example, enlarged to 16 million elements and with its slowest
        parameters. The signal comes after 0.4 s of processor time.""")
    print_table(["Operation", "On the host", "On the device"], rows(stage))


if __name__ == "__main__":
    study.start(measure)
