"""A first plugin's stencils are right, and `plenor check` says how to mend its mistakes."""

import os
import re
import subprocess

import numpy as np
import pytest
from conftest import PROGRAM
from install_support import HEADERS, HERE, library
from scipy import ndimage

KERNELS = r"on device \d \(.+\) with [cg]pu kernels"
ADVICE = {
    "no_inputs": r"descriptor ... FAILED\n.*'image'.*`example.inputs`",
    "no_value": r"descriptor ... FAILED\n.*'gain'.*`example.parameters`",
    "no_host": r"example, on host ... FAILED\n.*`has_host_map`",
    "unannounced": rf"example, {KERNELS} ... not tried: .*`has_device_map`",
    "unlike": rf"example, {KERNELS} ... FAILED\n.*`agreement`",
    "small_halo": rf"example, {KERNELS} ... FAILED\n.*halo",
    "slow_host": r"cancelling ... FAILED\n  on host: .*tile.report.*map_host",
    "slow_kernel": rf"cancelling ... FAILED\n  {KERNELS}: .*preferred_tile",
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "own.so"
    return library(path, "c++", "-std=c++17", *HEADERS, HERE / "beginner_plugin.cpp")


@pytest.fixture(scope="module")
def report(own):
    env = {**os.environ, "MISTAKES": " ".join([*ADVICE, "reporting"])}
    done = subprocess.run([PROGRAM, "check", own], env=env, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stdout


@pytest.mark.parametrize("mistake", ADVICE)
def test_the_check_names_the_field_and_the_device(report, mistake):
    assert re.search(f"own.{mistake}: {ADVICE[mistake]}", report), report


def test_a_map_that_reports_can_be_cancelled(report):
    assert "own.reporting: cancelling ... ok" in report


@pytest.mark.parametrize("name", ["kernel", "body"])
@pytest.mark.parametrize("depth", [1, 3])
def test_a_stencil_agrees_with_scipy_inside_and_at_every_border(plenor, own, name, depth):
    stacks = np.random.default_rng(depth).integers(0, 256, (2, 5, 11, 37, 3), "u1")
    weights = np.arange(1, 12 * depth + 1).reshape(1, depth, 4, 3, 1)
    flags = {"depth": depth, "axes": "TZYXC", "env": {"PLENOR_PATH": str(own.parent)}}
    inside = np.s_[:, depth // 2 : 5 - depth // 2, 2:-1, 1:-1]
    for border, mode, part in [
        ("reflect", "mirror", ...),
        ("replicate", "nearest", ...),
        ("zero", "constant", ...),
        ("valid", "constant", inside),
    ]:
        expected = ndimage.correlate(stacks.astype("f4"), weights, mode=mode)[part]
        for more in (["--kernels", "cpu"], ["--kernels", "gpu", "--tile", "2,2,5,9,2"]):
            result = plenor.array(f"own.{name}", stacks, *more, border=border, **flags)
            assert np.array_equal(result, expected), (border, more)
