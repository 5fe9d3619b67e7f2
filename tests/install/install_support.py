"""Running compilers and other tools as a stranger would."""

import subprocess
from pathlib import Path

import numpy as np
from conftest import PROGRAM, ROOT

HERE = Path(__file__).parent
BUILD = PROGRAM.parents[1]
HEADERS = [f"-I{ROOT}/sdk/{part}/include" for part in ("abi", "plugin", "math")]
IMAGE = np.random.default_rng(0).integers(0, 256, (23, 31), "u1")
# PoCL 3.1 may abort if two of its threads prepare one kernel at once. The OpenCL engine prevents
# that, but the relay does not.
ONE_POCL_THREAD = {"POCL_MAX_PTHREAD_COUNT": "1"}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def library(path, *command):
    path.parent.mkdir(exist_ok=True)
    run(*command, "-shared", "-fPIC", "-o", path)
    return path
