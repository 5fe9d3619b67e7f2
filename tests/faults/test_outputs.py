"""Writing never costs a user something that they had."""

import contextlib
import os
import signal
import struct
import subprocess
import time

import h5py
import numpy as np
import pytest
import tifffile

PLANE = np.arange(54, dtype="f4").reshape(6, 9)
CPI = {"roi_a": "0,0,8,8", "roi_b": "256,0,8,8", "z_a": 0, "z_b": 400, "z": "100,200"}


@pytest.fixture
def lab(plenor):
    np.save(plenor.folder / "a.npy", PLANE)
    with h5py.File(plenor.folder / "lab.h5", "w") as file:
        file["raw"], file["calibration/dark"] = 2 * PLANE, 0 * PLANE
        file.attrs["who"] = "us"
    return plenor.folder / "lab.h5"


def hidden(plenor):
    return sorted(plenor.folder.glob(".plenor-*"))


def test_a_dataset_is_added_or_replaced_and_the_others_stay(plenor, lab):
    plenor("convert", "a.npy", "-o", "lab.h5:/new/one", "-o", "./lab.h5:two")
    plenor("convert", "lab.h5:/raw", "-o", "lab.h5:/two", select="y=:2", compression="deflate")
    with h5py.File(lab) as file:
        assert set(file) == {"raw", "calibration", "new", "two", "two_y", "two_x"}
        assert np.array_equal(file["new/one"], PLANE) and np.array_equal(file["raw"], 2 * PLANE)
        assert np.array_equal(file["two"], 2 * PLANE[:2]) and file.attrs["who"] == "us"
    assert hidden(plenor) == []


def test_jobs_that_add_to_one_file_take_turns(plenor, lab):
    commands = [plenor.command("convert", "a.npy", "-o", f"lab.h5:/job{n}") for n in range(6)]
    jobs = [subprocess.Popen(command, cwd=plenor.folder) for command in commands]
    assert [job.wait() for job in jobs] == [0] * 6
    with h5py.File(lab) as file:
        assert all(np.array_equal(file[f"job{n}"], PLANE) for n in range(6))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lab.h5:/raw -o lab.h5", "-o lab.h5:/data adds"),
        ("a.npy -o lab.h5", "not replaced"),
        ("a.npy -o lab.h5:/calibration", "is a group"),
        ("a.npy -o lab.h5:/raw/below", "not a group"),
        ("a.npy -o lab.h5:/b -o lab.h5:b/", "two outputs"),
        ("a.npy -o lab.h5:/b -o a.png", "PNG"),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(plenor, lab, words, cause):
    before = lab.read_bytes()
    done = plenor.attempt("convert", *words.split())
    assert done.returncode in (1, 2) and cause in done.stderr
    assert lab.read_bytes() == before and hidden(plenor) == []


def test_a_file_that_another_program_is_writing_is_not_touched(plenor, lab):
    with h5py.File(lab, "r+"):
        assert "open for writing" in plenor.fails(1, "convert", "a.npy", "-o", "lab.h5:/b")


@pytest.mark.parametrize("name", ["b.h5", "b.tif"])
def test_a_container_is_replaced_if_it_was_read_whole_or_is_plenors(plenor, lab, name):
    stack = np.stack([PLANE] * 5)
    if name == "b.tif":
        tifffile.imwrite(plenor.folder / name, stack)
    else:
        with h5py.File(plenor.folder / name, "w") as file:
            file["stack"] = stack
    assert "not replaced" in plenor.fails(1, "convert", "a.npy", "-o", name)
    assert "--select" in plenor.fails(1, "convert", name, "-o", name, select="z=0")
    plenor("convert", name, "-o", name)
    plenor("convert", "a.npy", "-o", name)
    assert np.array_equal(plenor.array("convert", name), PLANE)


def test_what_was_added_to_plenors_file_is_not_lost(plenor, lab):
    plenor("convert", "a.npy", "-o", "b.h5", "-o", "b.tif")
    with h5py.File(plenor.folder / "b.h5", "r+") as file:
        file["notes"] = "mine"
    tifffile.imwrite(plenor.folder / "b.tif", PLANE, append=True)
    assert "/notes" in plenor.fails(1, "convert", "b.h5", "-o", "b.h5")
    assert "not replaced" in plenor.fails(1, "convert", "b.tif:0", "-o", "b.tif")


def test_links_are_followed_and_two_spellings_refused(plenor, lab):
    (plenor.folder / "link.npy").symlink_to("far/../b.npy")
    (plenor.folder / "far").mkdir()
    assert "two outputs" in plenor.fails(2, "convert", "a.npy", "-o", "link.npy", "-o", "./b.npy")
    plenor("convert", "a.npy", "-o", "link.npy")
    assert (plenor.folder / "link.npy").is_symlink() and (plenor.folder / "b.npy").is_file()


def protection(path):
    status = path.stat()
    lists = {name: os.getxattr(path, name) for name in os.listxattr(path) if "acl" in name}
    return status.st_uid, status.st_gid, status.st_mode, lists


def test_a_replaced_file_or_folder_keeps_its_protection(plenor, lab):
    file, folder = plenor.folder / "b.npy", plenor.folder / "frames"
    file.touch(0o600)
    folder.mkdir(0o700)
    if os.geteuid() == 0:
        os.chown(file, 1234, 4321)
        os.chown(folder, 1234, 4321)
    entries = [(1, 6, -1), (2, 4, 99), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    with contextlib.suppress(OSError):  # Some file systems have only modes.
        os.setxattr(file, "system.posix_acl_access", access)
    before = protection(file), protection(folder)
    plenor("convert", "a.npy", "-o", "b.npy")
    plenor("convert", "b.npy", "-o", "b.npy")
    np.save(plenor.folder / "bits.npy", np.ones((2, 8), "u1"))
    plenor("convert", "bits.npy", "-o", "frames", frame_size="8x2")
    assert (protection(file), protection(folder)) == before
    assert (folder / "filename0.bin").exists()


@pytest.mark.parametrize("output", ["b.npy", "lab.h5:/b"])
def test_a_killed_jobs_draft_is_private_and_cleared_by_the_next_run(plenor, lab, output):
    np.save(plenor.folder / "large.npy", np.ones((3000, 3000), "f4"))
    (plenor.folder / "b.npy").touch(0o600)
    lab.chmod(0o600)
    before = lab.read_bytes()
    slow = plenor.command("improc.median", "large.npy", "-o", output, size=41, device="host")
    with subprocess.Popen([*slow, "--tile", "8,64"], cwd=plenor.folder) as job:
        while job.poll() is None and sum(map(size_of, hidden(plenor))) < 2000:
            time.sleep(0.002)
        time.sleep(0.1)
        job.send_signal(signal.SIGSTOP)
        drafts = hidden(plenor)
        plenor("convert", "a.npy", "-o", "c.npy")
        job.kill()
    assert drafts and hidden(plenor) == drafts and lab.read_bytes() == before
    assert all(path.stat().st_mode & 0o777 == 0o600 for path in drafts)
    plenor("convert", "a.npy", "-o", "c.npy")
    assert hidden(plenor) == []


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


@pytest.mark.parametrize(
    ("number", "ignored"), [(signal.SIGHUP, False), (signal.SIGXCPU, False), (signal.SIGHUP, True)]
)
def test_a_hang_up_keeps_the_result_so_far_unless_it_is_ignored(plenor, number, ignored):
    def prepare():
        signal.signal(number, signal.SIG_IGN if ignored else signal.SIG_DFL)

    command = plenor.command(
        "cpi.live", "-", "-o", "live.h5:/z/stack", refresh=0.01, device="host", **CPI
    )
    with subprocess.Popen(
        command, cwd=plenor.folder, stdin=subprocess.PIPE, preexec_fn=prepare
    ) as live:
        while not (plenor.folder / "live.h5").exists():
            live.stdin.write(np.random.default_rng(0).bytes(256 * 16384))
        live.send_signal(number)
        if ignored:
            live.stdin.close()
        assert live.wait(60) == (0 if ignored else 130)
    assert (plenor.folder / "live.partial.h5").exists() != ignored
