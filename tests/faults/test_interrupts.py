"""Ctrl-C ends jobs that would otherwise never end, and leaves their folder as it was."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from interrupt import endless_call, interrupt, operations  # noqa: E402

OPERATIONS = {operation["name"]: operation for operation in operations()}
ONE_PER_ENGINE = [
    "cascade.detect",
    "cpi.correlate",
    "improc.median",
    "stereo.match",
    "triangles.fit",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    yield folder
    shutil.rmtree(folder)


def assert_interrupted(words, folder, after, **variables):
    output = folder / words[words.index("-o") + 1]
    output.write_text("old")
    ending = interrupt(words, folder, after, **variables)
    assert ending.status == 130 and "interrupted" in ending.message, ending
    assert output.read_text() == "old"
    assert [path for path in folder.iterdir() if ".partial." not in path.name] == [output]


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_ends_on_the_host(inputs, tmp_path, name):
    assert_interrupted([*endless_call(OPERATIONS[name], inputs), "--device", "host"], tmp_path, 0.1)


@pytest.mark.parametrize("name", ONE_PER_ENGINE)
def test_an_operation_ends_while_its_kernels_are_built(inputs, tmp_path, name):
    call = [*endless_call(OPERATIONS[name], inputs), "--device", "opencl"]
    assert_interrupted(call, tmp_path, 0.4, POCL_CACHE_DIR=str(inputs / "cache"))


@pytest.mark.parametrize("name", ["out.npy", "out.png", "out.h5", "out.tif"])
def test_a_file_that_is_half_written_is_removed(inputs, tmp_path, name):
    np.lib.format.open_memmap(inputs / "dark.npy", "w+", "u1", (20_000, 20_000))
    call = ["improc.gaussian", inputs / "dark.npy", "--sigma", 50, "--device", "host", "-o", name]
    assert_interrupted(call, tmp_path, 0.2)


def test_a_parser_that_never_looks_up_is_not_waited_for(inputs, tmp_path):
    (inputs / "long.csv").write_text("1.5,2.5\n" * 10**7)
    assert_interrupted(["convert", inputs / "long.csv", "-o", "out.json"], tmp_path, 0.1)


def is_writing(folder):
    # The trial of whether the folder can be written comes first, and makes a small file.
    try:
        return any(path.stat().st_size > 1000 for path in folder.iterdir())
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_job_that_is_stuck_for_ever_ends_and_takes_its_hidden_file_along(plenor, inputs, number):
    # A reader opens its file for each read, so a pipe in the file's place stops it for good.
    stuck = inputs / f"stuck{number}.npy"
    np.lib.format.open_memmap(stuck, "w+", "u1", (20_000, 20_000))
    command = plenor.command("improc.gaussian", stuck, "-o", "out.npy", sigma=50, device="host")
    with subprocess.Popen(command, cwd=plenor.folder) as process:
        try:
            while not is_writing(plenor.folder):
                assert process.poll() is None
                time.sleep(0.01)
            os.mkfifo(inputs / "pipe")
            os.replace(inputs / "pipe", stuck)
            time.sleep(0.5)
            process.send_signal(number)
            assert process.wait(120) == 130
        finally:
            process.kill()
    assert os.listdir(plenor.folder) == []
