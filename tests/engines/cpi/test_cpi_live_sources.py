"""Where cpi.live takes its frames from, and what it does when a producer stalls or dies."""

import json
import os
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from cpi_oracle import assert_close
from live_support import (
    BITS,
    FOCUS,
    PATIENT,
    assert_stack_of,
    drifting_frames,
    ending,
    example_ring,
    frames_in,
    numbers_in,
    packed,
    ring_name,
    running,
    wait_until,
)

FRAMES = drifting_frames(1500)
LIVE = ["cpi.live", "-o", "stack.h5"]


@pytest.fixture
def ring():
    name = ring_name()
    yield name
    Path("/dev/shm", name).unlink(missing_ok=True)


@pytest.fixture
def folder(plenor):
    (plenor.folder / "run").mkdir()
    return plenor.folder / "run"


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("target", ["ring", "-", "run"])
def test_replayed_frames_arrive_whole_and_in_order(plenor, ring, target, deep):
    frames = FRAMES.astype("u2") * 300 if deep else FRAMES
    np.save(plenor.folder / "frames.npy", frames)
    (plenor.folder / "frames.bin").write_bytes(packed(FRAMES))
    target = f"shm:{ring}" if target == "ring" else target
    replay = ["replay", "frames.npy" if deep else "frames.bin", "-o", target]
    flags = {"frame_type": "uint16" if deep else "bit", "frames": "7:1400", **BITS, **FOCUS}
    with (
        running(plenor, *replay, stdout=subprocess.PIPE, slots=37, per_file=130, **BITS) as camera,
        running(plenor, *LIVE, target, stdin=camera.stdout, **flags, **PATIENT) as live,
    ):
        camera.stdout.close()
        ending(live, 0)
        ending(camera, 0)
    assert_stack_of(plenor.folder / "stack.h5", frames[7:1407].astype("f8"))
    assert not Path("/dev/shm", ring).exists()


@pytest.mark.parametrize(
    ("layout", "size", "trailer"),
    [("swissspad2", 16384, b""), ("swissspad2-512", 32768, b""), ("spad512", 32768, b"DONE")],
)
def test_a_named_pipe_carries_each_sensors_own_layout(plenor, layout, size, trailer):
    data = np.random.default_rng(0).bytes(40 * size) + trailer
    (plenor.folder / "frames.bin").write_bytes(data)
    flags = {"layout": layout, "roi_a": "123,250,9,5", "roi_b": "301,3,12,6", **FOCUS}
    os.mkfifo(plenor.folder / "pipe")
    with running(plenor, "cpi.live", "pipe", "-o", "live.npy", **flags, **PATIENT) as live:
        (plenor.folder / "pipe").write_bytes(data)
        ending(live, 0)
    offline = plenor.array("cpi.reconstruct", "frames.bin", **flags)
    assert_close(np.load(plenor.folder / "live.npy"), offline, 1e-5)


def test_a_pipe_that_ends_inside_a_frame_is_reported_and_its_stack_saved(plenor):
    with running(plenor, *LIVE, "-", stdin=subprocess.PIPE, **BITS, **FOCUS, **PATIENT) as live:
        live.stdin.write(packed(FRAMES)[:-5])
        live.stdin.close()
        assert "into frame 1499" in ending(live, 1)
    assert_stack_of(plenor.folder / "stack.partial.h5", FRAMES[:1499])
    assert not (plenor.folder / "stack.h5").exists()


@pytest.mark.parametrize("cut", [0, 21 * 200, 21 * 200 + 5, None])
def test_a_half_written_or_missing_file_is_waited_for_though_a_later_one_is_there(
    plenor, folder, cut
):
    output = plenor.folder / "stack.h5"
    middle = packed(FRAMES[500:1000])
    (folder / "f8.bin").write_bytes(packed(FRAMES[:500]))
    if cut is not None:
        (folder / "f9.bin").write_bytes(middle[:cut])
    (folder / "f10.bin").write_bytes(packed(FRAMES[1000:]))
    (folder / "notes.txt").write_text("the lamp flickers")
    with running(plenor, *LIVE, "run", refresh=0, **BITS, **FOCUS, **PATIENT) as live:
        readable = 700 if cut == 21 * 200 else 500
        wait_until(live, lambda: frames_in(output) == readable)
        time.sleep(0.4)
        assert frames_in(output) == readable
        append(folder / "f9.bin", middle[cut:])
        wait_until(live, lambda: frames_in(output) == 1500)
        (folder / "end-of-stream").touch()
        assert "warning" not in ending(live, 0)
    assert_stack_of(output, FRAMES)


def test_a_tree_of_tiff_files_is_followed_from_before_it_exists(plenor):
    output = plenor.folder / "stack.h5"
    with running(plenor, *LIVE, "run", refresh=0, **FOCUS, **PATIENT) as live:
        for number, name in enumerate(["0/9/a1.tif", "0/10/a0.tif", "1/a0.tif"]):
            tifffile.imwrite(plenor.folder / "whole.tif", FRAMES[50 * number :][:50])
            whole = (plenor.folder / "whole.tif").read_bytes()
            path = plenor.folder / "run" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            append(path, whole[:3000])
            time.sleep(0.3)
            append(path, whole[3000:])
            wait_until(live, lambda number=number: frames_in(output) == 50 * (number + 1))
        (plenor.folder / "run/end-of-stream").touch()
        ending(live, 0)
    assert_stack_of(output, FRAMES[:150])


def test_a_lost_file_does_not_put_two_cameras_out_of_step(plenor):
    for camera, numbers, columns in (("a", (0, 1, 3), np.s_[:12]), ("b", range(4), np.s_[12:])):
        (plenor.folder / camera).mkdir()
        for number in numbers:
            np.save(
                plenor.folder / camera / f"{number}.npy", FRAMES[50 * number :][:50, :, columns]
            )
        (plenor.folder / camera / "end-of-stream").touch()
    plenor(*LIVE, "a", "b", **FOCUS)
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[np.r_[:100, 150:200]])


def test_a_silent_folder_ends_the_stream_and_a_file_left_half_written_fails_it(plenor, folder):
    for name, data in (("0.bin", packed(FRAMES[:500])), ("2.bin", packed(FRAMES[500:1000]))):
        (folder / name).write_bytes(data)
        os.utime(folder / name, (1e9, 1e9))
    messages = plenor(*LIVE, "run", timeout=0.3, **BITS, **FOCUS).stderr
    assert "missing between 0.bin and 2.bin" in messages
    assert "finished or died" in messages
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[:1000])

    (folder / "3.bin").write_bytes(packed(FRAMES[1000:])[:-1])
    messages = plenor.fails(1, *LIVE, "run", timeout=0.3, **BITS, **FOCUS)
    assert "the rest of 3.bin" in messages
    assert "died" in messages
    assert_stack_of(plenor.folder / "stack.partial.h5", FRAMES[:1000])


def test_a_read_file_may_be_deleted_and_one_that_grows_too_late_is_reported(plenor, folder):
    output = plenor.folder / "stack.h5"
    with running(plenor, *LIVE, "run", refresh=0, **BITS, **FOCUS, **PATIENT) as live:
        for number in range(3):
            append(folder / f"{number}.bin", packed(FRAMES[400 * number :][:400]))
            wait_until(live, lambda number=number: frames_in(output) == 400 * (number + 1))
            if number == 0:
                (folder / "0.bin").unlink()
        append(folder / "1.bin", packed(FRAMES[:1]))
        (folder / "end-of-stream").touch()
        assert "1.bin grew" in ending(live, 0)
    assert_stack_of(output, FRAMES[:1200])


def test_a_file_of_other_frames_is_named(plenor, folder):
    np.save(folder / "0.npy", FRAMES)
    np.save(folder / "1.npy", FRAMES[:, :5])
    assert "1.npy: each of its frames" in plenor.fails(1, *LIVE, "run", **FOCUS, **PATIENT)


@pytest.mark.parametrize("source", ["nowhere", "shm:plenor-test-nowhere"])
def test_a_source_that_never_comes_is_given_up(plenor, source):
    assert f"{source}: waited 0.1 s" in plenor.fails(1, *LIVE, source, timeout=0.1, **FOCUS)


def test_a_killed_producer_is_reported_at_once_and_its_ring_can_be_used_again(plenor, ring):
    np.save(plenor.folder / "frames.npy", FRAMES)
    replay = ["replay", "frames.npy", "-o", f"shm:{ring}"]
    with (
        running(plenor, *replay, rate=2000, count="forever") as camera,
        running(plenor, *LIVE, f"shm:{ring}", refresh=0, timeout="never", **FOCUS) as live,
    ):
        wait_until(live, lambda: frames_in(plenor.folder / "stack.h5") > 50)
        assert "another process" in plenor.fails(1, *replay)
        assert "another reader" in plenor.fails(1, "cpi.live", f"shm:{ring}", "-o", "b.h5", **FOCUS)
        camera.kill()
        messages = ending(live, 1)
    count = frames_in(plenor.folder / "stack.partial.h5")
    assert f"the producer died after {count} frames" in messages
    assert_stack_of(plenor.folder / "stack.partial.h5", FRAMES[np.arange(count) % 1500])

    with running(plenor, *LIVE, f"shm:{ring}", **FOCUS, **PATIENT) as live:
        plenor(*replay)
        ending(live, 0)
    assert_stack_of(plenor.folder / "stack.h5", FRAMES)


def test_frames_that_a_cameras_own_program_drops_are_counted_and_never_paired(plenor, ring):
    camera = example_ring(ring, FRAMES[0], 2000)
    kept = np.random.default_rng(0).random(1500) > 0.03
    kept[-4:] = False
    outputs = [*LIVE, f"shm:{ring}", "-o", "report=report.json"]
    with running(plenor, *outputs, lag=2, queue=300, **FOCUS, **PATIENT) as live:
        wait_until(live, camera.has_reader)
        for frame, keep in zip(FRAMES, kept, strict=True):
            camera.put(frame) if keep else camera.drop()
        camera.end()
        assert "frames are being dropped" in ending(live, 0)
    report = json.loads((plenor.folder / "report.json").read_text())
    pairs = np.flatnonzero(kept[:-2] & kept[2:])
    assert list(numbers_in(report)) == list(pairs)
    assert (report["dropped"], report["dropped_by_source"]) == (1498 - len(pairs), sum(~kept))
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[pairs], FRAMES[pairs + 2])


def test_a_reader_joins_a_camera_that_is_already_running_at_the_present(plenor, ring):
    camera = example_ring(ring, FRAMES[0], 100)
    for frame in FRAMES[:300]:
        camera.drop() if camera.is_full() else camera.put(frame)
    with running(plenor, *LIVE, f"shm:{ring}", **FOCUS, **PATIENT) as live:
        wait_until(live, lambda: not camera.is_full())
        for frame in FRAMES[300:400]:
            camera.put(frame)
        camera.end()
        assert " 0 dropped" in ending(live, 0)
    assert_stack_of(plenor.folder / "stack.h5", FRAMES[300:400])


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (0, 1, "no ring"),
        (8, 2, "version 2"),
        (12, 99, "corrupt"),
        (16, 2**31, "its header describes"),
        (64, 500, "overwritten"),
        (264, 0, "must rise"),
    ],
)
def test_a_faulty_ring_is_refused(plenor, ring, offset, value, cause):
    camera = example_ring(ring, FRAMES[0], 100)
    for frame in FRAMES[:3]:
        camera.put(frame)
    os.pwrite(camera.file, struct.pack("=I", value), offset)
    camera.words[9] = 0
    assert cause in plenor.fails(1, *LIVE, f"shm:{ring}", **FOCUS, **PATIENT)


def test_replay_never_runs_ahead_of_its_rate_or_writes_among_other_files(plenor):
    np.save(plenor.folder / "frames.npy", FRAMES)
    start = time.monotonic()
    plenor("replay", "frames.npy", "-o", "run", rate=3000)
    assert time.monotonic() - start > 0.49
    assert "not empty" in plenor.fails(2, "replay", "frames.npy", "-o", "run")
