"""Fixtures for the tests that drive the `plenor` command and judge it by outside oracles."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("PLENOR_PROGRAM", ROOT / "build/bin/plenor"))
SHARED = ROOT.parent / "shared"
SANITISED = "PLENOR_SANITISED" in os.environ
DEVICES = {
    "host": ["--device", "host"],
    "cpu-kernels": ["--device", "opencl", "--kernels", "cpu"],
    "gpu-kernels": ["--device", "opencl", "--kernels", "gpu"],
}

# The Python package that was built with the program, for this process and those that it starts.
sys.path.insert(0, str(PROGRAM.parents[1] / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")]))


class Plenor:
    """Runs the command in a test's own folder. Keywords become flags: z_a=0 is --z-a 0."""

    program = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def command(self, *words, **flags):
        line = [self.program, *words]
        for name, value in flags.items():
            flag = "--" + name.replace("_", "-")
            line += [flag] if value is True else [flag, value]
        return [str(word) for word in line]

    def attempt(self, *words, env=None, **flags):
        return subprocess.run(
            self.command(*words, **flags),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=300,
        )

    def __call__(self, *words, **flags):
        """Must succeed. Returns the finished process."""
        done = self.attempt(*words, **flags)
        assert done.returncode == 0, done.stderr
        return done

    def fails(self, status, *words, **flags):
        """Must exit with `status`. Returns the message."""
        done = self.attempt(*words, **flags)
        assert done.returncode == status, (done.returncode, done.stderr)
        return done.stderr

    def json(self, *words, **flags):
        return json.loads(self(*words, "--json", **flags).stdout)

    def array(self, operation, *words, **flags):
        """Runs an operation to an array. Words that are arrays are passed as npy files."""
        words = list(words)
        for number, word in enumerate(words):
            if isinstance(word, np.ndarray):
                words[number] = self.folder / f"input{number}.npy"
                np.save(words[number], word)
        self(operation, *words, "-o", "result.npy", **flags)
        return np.load(self.folder / "result.npy")

    def peak_memory(self, *words, **flags):
        """Must succeed. Returns the largest resident size, in bytes."""
        report = self.folder / "peak.txt"
        timed = ["/usr/bin/time", "-f", "%M", "-o", report, *self.command(*words, **flags)]
        subprocess.run(timed, cwd=self.folder, check=True, timeout=300)
        if SANITISED:
            pytest.skip("a sanitiser's own memory would be counted")
        return int(report.read_text()) * 1024

    @staticmethod
    def capped(command, seconds=60):
        """The command, with a gigabyte of memory and so many seconds of processor time."""
        if SANITISED:
            return ["prlimit", f"--cpu={20 * seconds}", *command]
        return ["prlimit", f"--data={1 << 30}", f"--cpu={seconds}", *command]


@pytest.fixture
def plenor(tmp_path):
    return Plenor(tmp_path)


@pytest.fixture(params=DEVICES)
def device(request):
    """The flags for each way of running an operation. A missing OpenCL device fails the test."""
    return DEVICES[request.param]


@pytest.fixture
def shared():
    """Finds outside data by its path below ../shared, or skips the test by that name."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"../shared/{name} is absent")
        return SHARED / name

    return find
