"""What a call costs when there is next to nothing to compute, and how soon the command answers.

Needs a build with the tests, which has the Python package.
"""

import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import harness
import numpy as np
import study
from job import Stage

BUILD = harness.PROGRAM.parents[1]
sys.path.insert(0, str(BUILD / "python"))

import plenor  # noqa: E402

ROUNDS = 9
CALLS = 500
IMAGE = np.random.default_rng(0).integers(0, 256, (16, 16), "u1")
# The same as in overhead.cpp.
OPERATIONS: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "improc.sobel": (plenor.improc.sobel, {"axis": "x"}),
    "improc.threshold": (plenor.improc.threshold, {"level": 100}),
    "improc.gaussian": (plenor.improc.gaussian, {"sigma": 1}),
}
PEERS: dict[str, Callable[[Any], Any]] = {
    "improc.sobel": lambda image: cv2.Sobel(image, cv2.CV_16S, 1, 0),
    "improc.threshold": lambda image: cv2.threshold(image, 100, 255, cv2.THRESH_BINARY)[1],
    "improc.gaussian": lambda image: cv2.GaussianBlur(image, (9, 9), 1),
}


def one_round() -> dict[str, float]:
    """Median microseconds of each case: from C++, from Python, and in OpenCV."""
    cases = json.loads(subprocess.check_output([BUILD / "bench/overhead", str(CALLS // 100)]))
    for name, (function, parameters) in OPERATIONS.items():
        peer = partial(PEERS[name], IMAGE)
        cases[f"{name} opencv"] = 1e6 * harness.median_seconds(peer, CALLS)
        for device in ("host", "opencl"):
            plenor.configure(device=device)
            call = partial(function, IMAGE, **parameters)
            if np.abs(call().astype(int) - peer()).max() > 1:
                sys.exit(f"{name} on {device} differs from OpenCV")
            cases[f"{name} {device} python"] = 1e6 * harness.median_seconds(call, CALLS)
    return cases


def milliseconds_to_run(*command: object) -> str:
    words = list(map(str, command))
    run = partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL, cwd=BUILD)
    return f"{1e3 * harness.median_seconds(run, 15):.0f}"


def measure(stage: Stage) -> None:
    build = ["cmake", "--build", str(BUILD), "--target", "plenor_bench_overhead"]
    subprocess.run(build, check=True, stdout=sys.stderr)
    rounds = defaultdict(list)
    for _ in range(stage.choose(ROUNDS, 1)):
        for case, microseconds in one_round().items():
            rounds[case].append(microseconds)

    def cell(case: str) -> str:
        times = rounds[case]
        return f"{statistics.median(times):.1f} ({min(times):.0f}–{max(times):.0f})"

    def beyond_bare(case: str) -> str:
        more = statistics.median(rounds[case]) - statistics.median(rounds["bare"])
        return f"{cell(case)}, +{more:.1f}"

    study.say(f"""These are microseconds for a whole call on a 16 × 16 image, from the caller's
        memory to a result in memory: the median of {ROUNDS} rounds of {CALLS} calls, with the range
        of the rounds in brackets. A bare OpenCL launch and wait takes {cell("bare")}. The number
        after a plus sign is what plenor adds to that.""")
    harness.print_table(
        ["Operation", "Host, C++", "Host, Python", "OpenCL, C++", "OpenCL, Python", "OpenCV"],
        (
            [f"`{name}`", cell(f"{name} host"), cell(f"{name} host python")]
            + [beyond_bare(f"{name} opencl"), beyond_bare(f"{name} opencl python")]
            + [cell(f"{name} opencv")]
            for name in OPERATIONS
        ),
    )
    in_python: list[object] = [sys.executable, "-c"]
    find = "import sys; sys.path.insert(0, 'python'); "
    commands: dict[str, list[object]] = {
        "`plenor list`": [harness.PROGRAM, "list"],
        "the same, as pip installs it": [
            *in_python,
            find + "import _plenor_command as c; c.main()",
            "list",
        ],
        "`python -c 'import plenor'`": [*in_python, find + "import plenor"],
        "`python -c 'import numpy'`": [*in_python, "import numpy"],
    }
    rows = ([name, milliseconds_to_run(*command)] for name, command in commands.items())
    harness.print_table(["Command", "ms"], rows)


if __name__ == "__main__":
    study.start(measure)
