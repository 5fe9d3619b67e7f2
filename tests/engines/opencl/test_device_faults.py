"""A device that passed its probe, and then fails in the middle of a job."""

import numpy as np
import pytest
from faulty_machine import IMAGE, Machine


@pytest.mark.parametrize(
    "faults",
    [
        *(
            f"kind={kind} {fault}_at=3"
            for kind in ("cpu", "gpu")
            for fault in ("fail", "lose", "drop")
        ),
        "kind=gpu watchdog=100",
    ],
)
def test_a_failure_gives_a_warning_and_the_same_result(plenor, faults):
    messages, _ = Machine(plenor, faults).computes(tile="100,700")
    assert "faulty device" in messages
    assert "OpenCL" in messages


def test_the_tiles_of_a_lost_device_go_to_another(plenor):
    machine = Machine(plenor, "kind=gpu lose_at=2", pocl=True)
    messages, devices = machine.computes(device="opencl", tile="100,700")
    assert "the device was lost" in messages
    assert machine.devices()[1]["name"] in devices
    assert "host" not in devices


def test_a_device_that_was_asked_for_never_falls_back_to_the_host(plenor):
    machine = Machine(plenor, "kind=gpu lose_at=2")
    assert "the device was lost" in machine.refuses(device="opencl", tile="100,700")


def test_a_sum_counts_no_tile_twice_after_a_failure(plenor):
    machine = Machine(plenor, "drop_at=3")
    stack = np.stack([IMAGE.astype("u2")] * 9)
    flags = {"axis": "z", "method": "sum", "tile": "2,200,700", "device": "all", "env": machine.env}
    assert np.array_equal(plenor.array("improc.project", stack, **flags), stack.sum(axis=0))
    assert len(machine.events("launch")) >= 3


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_tiles_are_split_when_memory_runs_out_at_the_launch(plenor, kind):
    machine = Machine(plenor, f"kind={kind} real_memory=500000")
    messages, devices = machine.computes(device="opencl")
    assert "out of memory" in messages
    assert devices == ["faulty device"]
    assert machine.events("short")


def test_a_device_with_no_memory_to_spare_leaves_the_work_to_the_host(plenor):
    machine = Machine(plenor, "kind=gpu real_memory=600")
    assert "host" in machine.computes()[1]


def test_launches_do_not_grow_with_the_image(plenor):
    """A display's watchdog stops any kernel that runs for a few seconds."""
    machine = Machine(plenor, "kind=gpu idle_in=median")
    largest = []
    for side in (4500, 9000):
        np.lib.format.open_memmap(plenor.folder / "large.npy", "w+", "u1", (side, side))
        plenor(
            "improc.median", "large.npy", "-o", "out.npy", size=13, device="opencl", env=machine.env
        )
        largest.append(max(int(launch[-1]) for launch in machine.events("launch")))
    (plenor.folder / "out.npy").unlink()
    assert largest[1] < 2 * largest[0]
