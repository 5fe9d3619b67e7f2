"""Devices with their own memory, judged by the calls that their driver sees."""

import json

import numpy as np
import pytest
from faulty_machine import Machine, require_passed
from scipy import ndimage

# Its copies and kernels are done late, and its new buffers hold rubbish.
DISCRETE = "kind=gpu copy_rate=1000000000 kernel_time=300"
CPI = {"z_a": 0, "z_b": 400, "z": "50:350:24"}
RANDOM = np.random.default_rng(0)


class Calls:
    """Runs a command, and counts what the driver saw of it."""

    def __init__(self, machine, *words, output=True, **flags):
        (machine.diary / "diary.txt").unlink(missing_ok=True)
        flags = {"device": "opencl", "kernels": "gpu", "threads": 2, **flags}
        words += ("-o", "out.npy") if output else ()
        done = machine.plenor(*words, "--timing", env=machine.env, **flags)
        *self.messages, timing = done.stderr.splitlines()
        self.timing = json.loads(timing)
        self.result = np.load(machine.plenor.folder / "out.npy")
        self.buffers, self.blocks, self.launches = (
            len(machine.events(kind)) for kind in ("buffer", "block", "launch")
        )
        self.uploaded, self.downloaded = (
            sum(int(event[1]) for event in machine.events(kind)) for kind in ("upload", "download")
        )


def saved(plenor, name, array):
    np.save(plenor.folder / name, array)
    return array


def save_chain(plenor, first, second):
    (plenor.folder / "chain.xml").write_text(
        f"""<pipeline version="1">
        <read name="raw" file="in.npy"/>
        <step name="first" from="raw" {first}/>
        <step name="second" from="first" {second}/>
        <write from="second" file="out.npy"/></pipeline>"""
    )


def save_frames(plenor, count, side=32):
    for name in ("a.npy", "b.npy"):
        saved(plenor, name, (RANDOM.random((count, side, side)) < 0.3).astype("u1"))


@pytest.mark.parametrize("faults", ["", DISCRETE], ids=["cpu", "discrete"])
def test_ten_times_the_tiles_add_no_buffers_and_no_blocking_calls(plenor, faults):
    machine = Machine(plenor, faults)
    runs = []
    for planes in (8, 80):
        stack = saved(plenor, "in.npy", RANDOM.random((planes, 200, 300), "f4"))
        runs.append(Calls(machine, "improc.gaussian", "in.npy", sigma=2, tile="1,200,300"))
        expected = ndimage.gaussian_filter(stack, (0, 2, 2), mode="mirror")
        np.testing.assert_allclose(runs[-1].result, expected, atol=1e-3)
    short, long = runs
    assert long.launches == 10 * short.launches
    # Timing decides how many of the lanes are at work at once; each needs at most four.
    assert max(short.buffers, long.buffers) <= (6 if faults else 4) * 4 + 2
    assert long.blocks == short.blocks <= 2


def test_ten_times_the_frames_add_no_buffers_and_no_blocking_calls(plenor):
    machine = Machine(plenor, DISCRETE)
    runs = []
    for frames in (1024, 10240):
        save_frames(plenor, frames, side=24)
        words = ["cpi.correlate", "a.npy", "b.npy"]
        runs.append(Calls(machine, *words, tile="24,24,256"))
        np.testing.assert_allclose(runs[-1].result, plenor.array(*words, device="host"), atol=1e-6)
    short, long = runs
    assert long.uploaded > 9 * short.uploaded
    assert (long.buffers, long.blocks) == (short.buffers, short.blocks)


def test_a_chain_uploads_its_input_once_and_downloads_its_output_once(plenor):
    """Otsu's level takes passes of its own over the blurred image, before the mask is made."""
    machine = Machine(plenor, DISCRETE)
    image = saved(plenor, "in.npy", RANDOM.random((900, 700), "f4"))
    save_chain(
        plenor, 'operation="improc.gaussian" sigma="2"', 'operation="improc.threshold" level="otsu"'
    )
    plenor("run", "chain.xml", device="host")
    expected = np.load(plenor.folder / "out.npy")
    calls = Calls(machine, "run", "chain.xml", output=False, tile="100,700")
    assert np.mean(calls.result != expected) < 1e-4
    assert image.nbytes <= calls.uploaded < 1.1 * image.nbytes
    assert expected.nbytes <= calls.downloaded < 1.5 * expected.nbytes


@pytest.mark.parametrize("devices", [1, 2])
def test_a_reconstruction_downloads_one_stack_for_each_device(plenor, devices):
    machine = Machine(plenor, f"{DISCRETE} devices={devices}")
    save_frames(plenor, 512)
    words = ["cpi.reconstruct", "a.npy", "b.npy"]
    first, second = (Calls(machine, *words, device="all", tile="8,8,512", **CPI) for _ in range(2))
    expected = plenor.array(*words, device="host", **CPI)
    np.testing.assert_allclose(first.result, expected, atol=1e-4 * np.abs(expected).max())
    assert np.array_equal(first.result, second.result)
    assert len(first.timing["device_use"]) == devices
    stacks = [event for event in machine.events("download") if int(event[1]) >= expected.nbytes]
    assert len(stacks) == devices


def test_what_was_kept_on_a_lost_device_is_made_again(plenor):
    machine = Machine(plenor, "kind=gpu")
    saved(plenor, "in.npy", RANDOM.integers(0, 256, (900, 700), "u1"))
    save_chain(plenor, 'operation="improc.integral"', 'operation="improc.gaussian" sigma="1"')
    flags = {"output": False, "device": "all", "tile": "100,700"}
    sound = Calls(machine, "run", "chain.xml", **flags)
    assert sound.downloaded < 1.1 * sound.result.nbytes
    for launch in (3, sound.launches - 3):
        machine.env["FAULTY_UNSEEN"] = f"lose_at={launch}"
        calls = Calls(machine, "run", "chain.xml", **flags)
        assert "the device was lost" in "".join(calls.messages)
        np.testing.assert_allclose(calls.result, sound.result, rtol=1e-5, atol=1)


def test_operations_of_several_passes_work_where_commands_are_done_late(plenor):
    machine = Machine(plenor, "kind=gpu copy_rate=2000000000")
    operations = ["cpi.reconstruct", "cpi.depth", "improc.label", "stereo.match"]
    require_passed(machine.selftest(*operations, "--quick", kernels="gpu")[1])


def test_timing_tells_each_kernels_time_and_the_bytes_moved(plenor):
    calls = Calls(Machine(plenor), "improc.sobel", "image.npy", axis="x", tile="100,700")
    (use,) = calls.timing["device_use"]
    assert (use["uploaded"], use["downloaded"]) == (calls.uploaded, calls.downloaded)
    assert sum(kernel["launches"] for kernel in use["kernels"].values()) == calls.launches
    seconds = sum(kernel["seconds"] for kernel in use["kernels"].values())
    assert 0 < use["computing"] <= seconds * 1.001
    assert use["busy"] == pytest.approx(use["computing"] / use["span"], rel=1e-3)
    assert use["span"] < calls.timing["wall"]


def test_a_discrete_gpu_comes_before_an_integrated_one_which_works_in_place(plenor):
    machine = Machine(plenor, "kind=gpu devices=2 integrated=1")
    assert machine.computes(device="opencl") == ("", ["faulty device"])
    (machine.diary / "diary.txt").unlink()
    assert machine.computes(device=1) == ("", ["faulty integrated"])
    assert machine.events("launch")
    assert not machine.events("download")


@pytest.mark.parametrize("faults", ["", "kind=gpu integrated=1"], ids=["cpu", "integrated"])
def test_buffers_over_host_memory_never_overlap(plenor, faults):
    """With --repeat the image is in memory, where each tile's halo lies in its neighbours."""
    machine = Machine(plenor, faults)
    machine.computes(device=1, tile="20,700", repeat=3)
    assert len(machine.events("launch")) == 90
    assert not machine.events("overlap")


def test_auto_counts_the_transfers_and_the_start_of_a_discrete_gpu(plenor):
    machine = Machine(plenor, "kind=gpu idle_in=*")
    saved(plenor, "in.npy", np.zeros((2000, 2000), "u1"))

    def device_for(*words, **flags):
        calls = Calls(machine, *words, "in.npy", device="auto", kernels="auto", **flags)
        return calls.timing["devices"]

    assert device_for("improc.sobel", threads=16, repeat=2) == ["host"]
    assert device_for("improc.gaussian", sigma=4, threads=1, repeat=2) == ["faulty device"]
    assert device_for("improc.gaussian", sigma=4, threads=1) == ["host"]
