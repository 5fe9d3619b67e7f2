"""What cpi.live computes, and how it ends."""

import json
import signal
import subprocess

import h5py
import numpy as np
import pytest
from cpi_oracle import assert_close
from cpi_scenes import ray_frames
from live_support import (
    BITS,
    FOCUS,
    PATIENT,
    assert_stack_of,
    drifting_frames,
    ending,
    frames_in,
    numbers_in,
    packed,
    ring_name,
    running,
    true_stack,
    wait_until,
)

FRAMES = drifting_frames(3001)


def piped(plenor, data, **flags):
    """Runs on these bytes as the standard input, and returns the report and the messages."""
    (plenor.folder / "input").write_bytes(data)
    outputs = ["-o", "stack.h5", "-o", "report=report.json"]
    with (
        open(plenor.folder / "input", "rb") as stream,
        running(plenor, "cpi.live", "-", *outputs, stdin=stream, **BITS, **FOCUS, **flags) as live,
    ):
        messages = ending(live, 0)
    return json.loads((plenor.folder / "report.json").read_text()), messages


def test_the_running_stack_is_that_of_all_the_frames(plenor, device):
    focus = {name: value for name, value in FOCUS.items() if name != "device"}
    assert_close(
        plenor.array("cpi.live", FRAMES, *device, queue=700, **focus), true_stack(FRAMES), 1e-5
    )


@pytest.mark.parametrize(("window", "queue"), [(1000, 500), (1999, 62), (77, 1000), (5000, 900)])
def test_a_window_ends_on_exactly_its_last_frames(plenor, window, queue):
    report, _ = piped(plenor, packed(FRAMES), window=window, queue=queue)
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[-window:])
    assert list(numbers_in(report)) == list(range(3001))[-window:]


@pytest.mark.parametrize(
    "flags",
    [
        {"roi_a": "3,1,9,5", "roi_b": "13,0,10,6", "bin_b": 2, "mirror_b": "x", "lag": 140},
        {
            "lag": -3,
            "frames": "10:500,700:1,900:1200",
            "differential": True,
            "area": True,
            "aperture": 3,
        },
        {"dark": "dark.npy", "mask": "mask.npy", "roi_a": "0,0,14,7", "roi_b": "9,1,15,6"},
    ],
)
def test_it_takes_the_parameters_of_reconstruct(plenor, flags):
    dark = np.zeros((200, 7, 24), "u1")
    dark[:, 2, 10] = dark[:, 5, 20] = 1
    np.save(plenor.folder / "dark.npy", dark)
    np.save(plenor.folder / "mask.npy", np.eye(7, 24, dtype="u1"))
    found = {}
    for operation, more in (("cpi.reconstruct", {}), ("cpi.live", {"queue": 64})):
        stack = plenor.array(operation, FRAMES, "-o", "mean_b=b.npy", **FOCUS, **flags, **more)
        found[operation] = stack, np.load(plenor.folder / "b.npy")
    for live, offline in zip(found["cpi.live"], found["cpi.reconstruct"], strict=True):
        assert_close(live, offline, 1e-5)


def test_two_cameras_of_sixteen_bits_are_paired_by_frame_number(plenor):
    light = np.random.default_rng(1).integers(20000, 40000, (900, 5, 12)).astype("u2")
    a, b = light[:, :, :6], np.roll(light, 2, 0)[:850, :, 3:9]
    stack = plenor.array("cpi.live", a, b, lag=2, queue=100, **FOCUS)
    assert_close(stack, true_stack(np.concatenate([a[:848], b[2:]], 2).astype("f8")), 1e-5)


def test_a_full_queue_drops_frames_only_if_asked_and_counts_each(plenor):
    report, _ = piped(plenor, packed(FRAMES), queue=200)
    assert (report["received"], report["dropped"]) == (3001, 0)

    report, messages = piped(plenor, packed(FRAMES), queue=200, when_full="drop")
    assert report["dropped"] > 0
    assert report["received"] + report["dropped"] == 3001
    assert f"{report['dropped']} dropped" in messages
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[numbers_in(report)])


def test_a_stream_that_ends_short_of_the_frames_asked_for_says_so(plenor):
    _, messages = piped(plenor, packed(FRAMES), frames="3:5000")
    assert "after 2998 of the 5000" in messages


@pytest.mark.parametrize("limit", [{"frames": "0:4000"}, {"duration": 0.3}])
def test_a_count_or_a_time_ends_an_endless_stream_and_its_producer(plenor, limit):
    np.save(plenor.folder / "frames.npy", FRAMES)
    ring = f"shm:{ring_name()}"
    with running(plenor, "replay", "frames.npy", "-o", ring, count="forever", rate=20000) as camera:
        plenor("cpi.live", ring, "-o", "stack.h5", **FOCUS, **PATIENT, **limit)
        ending(camera, 0)
    count = 4000 if "frames" in limit else frames_in(plenor.folder / "stack.h5")
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[np.arange(count) % len(FRAMES)])


def test_the_output_is_refreshed_and_ctrl_c_saves_the_stack_so_far(plenor):
    output = plenor.folder / "stack.h5"
    flags = {"refresh": 0, "stdin": subprocess.PIPE, **BITS, **FOCUS, **PATIENT}
    with running(plenor, "cpi.live", "-", "-o", output, **flags) as live:
        for first, end in ((0, 1000), (1000, 2500)):
            live.stdin.write(packed(FRAMES[first:end]))
            live.stdin.flush()
            wait_until(live, lambda end=end: frames_in(output) == end)
            assert_stack_of(output, FRAMES[:end])
        live.send_signal(signal.SIGINT)
        assert "2500 frames" in ending(live, 130)
    assert_stack_of(plenor.folder / "stack.partial.h5", FRAMES[:2500])
    assert {path.name for path in plenor.folder.iterdir()} == {"stack.h5", "stack.partial.h5"}


@pytest.mark.parametrize("window", [{}, {"window": 3000}])
def test_memory_does_not_grow_with_the_frames(plenor, window):
    np.save(plenor.folder / "frames.npy", np.zeros((500, 64, 64), "u1"))
    regions = {"roi_a": "0,0,64,2", "roi_b": "0,2,64,2", "queue": 4000}
    peaks = []
    for count in (20_000, 200_000):
        ring = f"shm:{ring_name()}"
        with running(plenor, "replay", "frames.npy", "-o", ring, count=count, rate="max"):
            flags = {**regions, **FOCUS, **PATIENT, **window}
            peaks.append(plenor.peak_memory("cpi.live", ring, "-o", "stack.npy", **flags))
    assert peaks[1] < peaks[0] + (12 << 20)  # the further frames' regions are 44 MiB


@pytest.mark.parametrize(
    ("status", "flags", "cause"),
    [
        (2, {"roi_a": "20,0,9,5"}, "--roi-a"),
        (2, {"frames": "500:10,0:10"}, "must follow each other"),
        (2, {"repeat": 3}, "--repeat"),
        (2, {"frame_type": "uint8", "bit_order": "highest"}, "--frame-type"),
        (1, {"window": 10**11}, "--memory"),
    ],
)
def test_a_wrong_call_fails_before_any_frame_has_come(plenor, status, flags, cause):
    flags = {"stdin": subprocess.PIPE, **BITS, **FOCUS, **PATIENT, **flags}
    with running(plenor, "cpi.live", "-", "-o", "stack.h5", **flags) as live:
        assert cause in ending(live, status)


def test_a_format_that_cannot_hold_the_stack_fails_at_the_first_one(plenor):
    flags = {"stdin": subprocess.PIPE, **BITS, **FOCUS, **PATIENT}
    with running(plenor, "cpi.live", "-", "-o", "stack=stack.jpg", **flags) as live:
        live.stdin.write(packed(FRAMES[:100]))
        live.stdin.flush()
        assert "stack.jpg" in ending(live, 2)


@pytest.mark.parametrize("window", [{}, {"window": 1000}])
def test_blocks_and_sums_are_those_of_one_run_however_the_frames_arrive(plenor, window):
    flags = {"detrend": 20, "bin_t": 3, "aperture": 4}
    report, _ = piped(plenor, packed(FRAMES), queue=500, **flags, **window)
    expected = plenor.array("cpi.reconstruct", FRAMES[numbers_in(report)], **flags, **FOCUS)
    assert report["in_stack"] > window.get("window", 3000) - 60
    with h5py.File(plenor.folder / "stack.h5") as file:
        assert_close(file["stack"][()], expected, 1e-5)
    assert "--queue 120" in plenor.fails(
        2, "cpi.live", "input0.npy", "-o", "s.h5", queue=50, **flags, **FOCUS
    )


def test_the_aperture_is_measured_once_and_linearising_waits_for_enough_frames(plenor):
    a, b = (np.minimum(frames, 1) for frames in ray_frames(9000, (24, 24), (24, 24), pairs=200))
    flags = {"linearise": True, **FOCUS}
    np.save(plenor.folder / "a.npy", a)
    np.save(plenor.folder / "b.npy", b)
    done = plenor(
        "cpi.live", "a.npy", "b.npy", "-o", "stack.h5", aperture="auto", queue=8200, **flags
    )
    assert done.stderr.count("found the radius") == 1
    with h5py.File(plenor.folder / "stack.h5") as file:
        radius = file["stack"].attrs["aperture"]
        assert_close(
            file["stack"][()], plenor.array("cpi.reconstruct", a, b, aperture=radius, **flags), 0.02
        )
