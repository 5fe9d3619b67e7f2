"""Every operation on devices with small limits."""

import os

import pytest
from faulty_machine import Machine, require_passed


@pytest.mark.parametrize("limit", ["group", "kernel_group"])
def test_every_operation_works_with_groups_of_one_item(plenor, limit):
    """The limit is the device's, or only each kernel's own."""
    machine = Machine(plenor, f"kind=gpu basic=1 {limit}=1")
    require_passed(machine.selftest(kernels="gpu")[1])


def test_every_operation_works_on_inputs_beyond_the_devices_largest_buffer(plenor):
    """scripts/drivers sets the size to 64 MiB, which takes minutes."""
    memory = int(os.environ.get("PLENOR_TEST_DEVICE_MEBIBYTES", "2")) << 20
    machine = Machine(plenor, f"kind=gpu memory={memory}")
    require_passed(machine.selftest(kernels="gpu", large=memory * 5 // 16, patience=900)[1])
