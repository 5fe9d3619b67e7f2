"""A study is a script that prints one section of the benchmarks page, as Markdown.

It states its method first, and then its tables. The suite runs each in a process of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from pathlib import Path

import harness
from job import Stage

TIME_LIMIT = 300


class StudyError(Exception):
    pass


def start(measure: Callable[[Stage], None]) -> None:
    """The main program of a study. It works in a scratch folder."""
    harness.free_blas()
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    harness.add_common_options(parser)
    options = parser.parse_args()
    device = harness.choose_device(options.device)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(Stage(Path(folder), device, options.quick))


def say(paragraph: str) -> None:
    print(textwrap.fill(" ".join(paragraph.split()), 100, break_on_hyphens=False), end="\n\n")


def run(script: str, stage: Stage) -> str:
    """What the script prints. It runs under `timeout`, which also ends its children."""
    words = [sys.executable, "-B", str(Path(__file__).with_name(script))]
    words += ["--device", str(stage.device["index"]), *(["--quick"] if stage.quick else [])]
    with subprocess.Popen(
        ["timeout", "--kill-after=5", str(TIME_LIMIT), *words],
        env={**os.environ, "TMPDIR": str(stage.folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            section, messages = process.communicate()
        finally:
            process.terminate()  # Ctrl-C does not reach the group that `timeout` makes.
    if process.returncode == 124:
        raise StudyError(f"it took more than {TIME_LIMIT} s")
    if process.returncode != 0:
        raise StudyError(messages.strip() or f"it ended with status {process.returncode}")
    return section.strip()
