"""Built kernels on disk. The faulty driver's diary tells a build from source from a binary's."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from faulty_machine import Machine


@pytest.fixture
def machine(plenor):
    machine = Machine(plenor)
    machine.env["PLENOR_KERNEL_CACHE"] = "1"
    return machine


def compiles(machine, **flags):
    """Whether a run, which must be right and quiet, builds from source."""
    before = len(machine.events("source"))
    assert machine.computes(device="opencl", **flags) == ("", ["faulty device"])
    return len(machine.events("source")) > before


def test_a_binary_serves_until_its_source_options_or_driver_change(machine):
    assert compiles(machine)
    assert not compiles(machine)
    assert compiles(machine, kernels="gpu")
    machine.env["FAULTY_ICD"] = "version=.1"
    assert compiles(machine)
    os.utime(machine.library, (1, 1))
    assert compiles(machine)
    assert not compiles(machine)


def test_a_driver_that_gains_nothing_gets_no_cache(machine):
    del machine.env["PLENOR_KERNEL_CACHE"]
    assert compiles(machine)
    assert not (machine.cache / "kernels").exists()
    machine.env["PLENOR_KERNEL_CACHE"] = "maybe"
    assert "PLENOR_KERNEL_CACHE is 'maybe'" in machine.attempt(device="opencl").stderr


def test_a_damaged_entry_is_rebuilt_quietly(machine):
    compiles(machine)
    (entry,) = (machine.cache / "kernels").iterdir()
    whole = entry.read_bytes()
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    for damaged in (b"", whole[: len(whole) // 2], flipped, bytes(len(whole))):
        entry.write_bytes(damaged)
        assert compiles(machine)
        assert entry.read_bytes() == whole


def test_another_kernels_entry_is_not_taken(machine):
    compiles(machine)
    compiles(machine, kernels="gpu")
    one, other = (machine.cache / "kernels").iterdir()
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])
    assert compiles(machine)


def test_a_binary_that_the_driver_refuses_is_rebuilt(machine):
    compiles(machine)
    machine.env["FAULTY_UNSEEN"] = "binaries=refuse"
    assert compiles(machine)


def test_eight_processes_share_one_cold_cache(machine):
    def run(number):
        return machine.computes(device="opencl", output=f"{number}.npy")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(8))) == 8 * [("", ["faulty device"])]
    assert [len(list(section.iterdir())) for section in machine.cache.iterdir()] == [1, 1, 1]
    probes = machine.probes()
    assert not compiles(machine)
    assert machine.probes() == probes


def test_the_oldest_entries_make_room(machine):
    (machine.cache / "kernels").mkdir(parents=True)
    for age in range(2000):
        (machine.cache / f"kernels/{age}").touch()
        os.utime(machine.cache / f"kernels/{age}", (5000 - age, 5000 - age))
    assert compiles(machine)
    assert not compiles(machine)
    assert not (machine.cache / "kernels/1999").exists()
    assert (machine.cache / "kernels/1998").exists()
