"""What the tests of cpi.live share: small frames, their true stack, and commands that run on."""

import contextlib
import importlib.util
import subprocess
import time
import uuid
from pathlib import Path

import h5py
import numpy as np
from cpi_oracle import assert_close, covariance, random_frames, rays, refocused

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
DEPTHS = [-30, 40, 120]
FOCUS = {"z_a": 0, "z_b": 100, "z": "-30,40,120", "device": "host"}
BITS = {"frame_size": "24x7"}
PATIENT = {"timeout": 600}


def drifting_frames(count, seed=0):
    """7 x 24 and ever brighter, so that a merge must allow for the batches' means."""
    parts = [random_frames(count, 7, 24, lit, seed) for lit in (0.1, 0.4)]
    return np.concatenate([parts[0][: count // 2], parts[1][count // 2 :]])


def packed(frames):
    return np.packbits(frames, axis=-1, bitorder="little").tobytes()


def true_stack(frames, partners=None):
    partners = frames if partners is None else partners
    half = frames.shape[2] // 2
    return refocused(covariance(frames[:, :, :half], partners[:, :, half:]), rays(DEPTHS, 0, 100))


def assert_stack_of(path, frames, partners=None):
    with h5py.File(path) as file:
        assert_close(file["stack"][()], true_stack(frames, partners), 1e-5)
        assert file["stack"].attrs["frames"] == len(frames)


def numbers_in(report):
    ranges = np.reshape(report["ranges"], (-1, 2))
    return np.concatenate([first + np.arange(count) for first, count in ranges])


def ring_name():
    return f"plenor-test-{uuid.uuid4().hex}"


def example_ring(*arguments):
    spec = importlib.util.spec_from_file_location("ring", EXAMPLES / "live/ring_producer.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Ring(*arguments)


@contextlib.contextmanager
def running(plenor, *words, stdin=None, stdout=None, **flags):
    command = plenor.command(*words, **flags)
    with subprocess.Popen(
        command, cwd=plenor.folder, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ending(process, status):
    """Waits for that exit status, and returns the messages."""
    found = process.wait(timeout=120)
    messages = process.stderr.read().decode()
    assert found == status, messages
    return messages


def wait_until(process, holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def frames_in(path):
    """Of an output that is being refreshed. Whenever it is there, it must be whole."""
    if not path.exists():
        return 0
    with h5py.File(path) as file:
        return file["stack"].attrs["frames"]
