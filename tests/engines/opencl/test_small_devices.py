"""Every operation on devices with small limits."""

import os

import numpy as np
import pytest
from faulty_machine import Machine, require_passed
from skimage import data


@pytest.mark.parametrize("limit", ["group", "kernel_group"])
def test_every_operation_works_with_groups_of_one_item_and_64_mib(plenor, limit):
    """The limit is the device's, or only each kernel's own."""
    machine = Machine(plenor, f"kind=gpu {limit}=1 memory={64 << 20}")
    require_passed(machine.selftest("--quick", kernels="gpu")[1])


def test_every_operation_works_on_inputs_beyond_the_devices_largest_buffer(plenor):
    """scripts/drivers sets the size to 64 MiB, which takes minutes."""
    mebibytes = int(os.environ.get("PLENOR_TEST_DEVICE_MEBIBYTES", "2"))
    # A cascade's largest window is the whole image, and triangles' tiles need more than 2 MiB.
    engines = ["improc", "stereo", "cpi", *(["triangles"] if mebibytes >= 64 else [])]
    names = [one["name"] for one in plenor.json("list")["operations"]]
    # The table of a plane's maxima must fit, and in noise every ninth pixel is one.
    names = [name for name in names if name.split(".")[0] in engines and name != "improc.maxima"]
    machine = Machine(plenor, f"kind=gpu memory={mebibytes << 20}")
    large = (mebibytes << 20) * 5 // 16
    report = machine.selftest(*names, kernels="gpu", large=large, patience=900)[1]
    # An example whose attributes describe its shape cannot grow.
    require_passed(report, may_skip=("cpi.merge", "cpi.depth", "cpi.views"))


def test_faces_in_an_image_beyond_the_device_are_found_on_the_host(plenor):
    machine = Machine(plenor, f"kind=gpu memory={2 << 20}")
    image = np.kron(data.astronaut()[:256, 100:356], np.ones((3, 3, 1), "u1"))
    np.save(plenor.folder / "large.npy", image)
    words = ["cascade.detect", "large.npy", "--min-size", "200"]
    expected = plenor(*words, device="host").stdout
    assert len(expected.splitlines()) > 1
    done = plenor(*words, device="all", env=machine.env)
    assert "so it runs on host" in done.stderr
    assert done.stdout == expected
    assert "too large for the memory of" in plenor.fails(1, *words, device="1", env=machine.env)


def test_a_pass_of_which_no_tile_fits_the_device_runs_on_the_host_where_that_is_allowed(plenor):
    machine = Machine(plenor, f"kind=gpu memory={2 << 20}")
    image = np.random.default_rng(0).integers(0, 256, (8, 8)).astype("f4")
    np.save(plenor.folder / "wide.npy", np.random.default_rng(1).random((801, 801), "f4"))
    words = ["improc.convolve", image, "--kernel", "wide.npy"]
    expected = plenor.array(*words, device="host")
    np.testing.assert_array_equal(plenor.array(*words, device="all", env=machine.env), expected)

    words[1:2] = ["input0.npy", "-o", "out.npy"]
    assert "too large for the memory of" in plenor.fails(1, *words, device="1", env=machine.env)
