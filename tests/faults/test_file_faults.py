"""Whatever happens to the disk, an output is whole and right, or the old one is left alone."""

import os
import shlex
import shutil
import subprocess

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.integers(0, 256, (256, 512), "u1")
WRITERS = {
    **{f"out.{end}": ["a.npy"] for end in ("npy", "tif", "h5", "png", "gif", "pgm", "pfm")},
    "out.jpg": ["a.npy", "--lossy"],
    "deflate.tif": ["a.npy", "--compression", "deflate"],
    "lzw.tif": ["a.npy", "--compression", "lzw", "--tiff-tile", 64],
    "deflate.h5": ["a.npy", "--compression", "deflate"],
    "out.bin": ["bits.npy"],
    "out.ply": ["cloud.npy"],
    "out.pcd": ["cloud.npy", "--ascii"],
    "out.csv": ["table.csv"],
    "out.json": ["table.csv"],
}


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    np.save(tmp_path / "a.npy", PICTURE)
    np.save(tmp_path / "bits.npy", np.stack([PICTURE % 2] * 4))
    np.save(tmp_path / "cloud.npy", RANDOM.random((4000, 3), "f4"))
    np.savetxt(tmp_path / "table.csv", RANDOM.random((2000, 2)), delimiter=",")
    (tmp_path / "disk").mkdir()


def run(plenor, command):
    return subprocess.run(
        list(map(str, command)), cwd=plenor.folder, capture_output=True, text=True
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def on_a_small_disk(plenor, size, script):
    """Runs a script that alone sees a disk of that size in disk/."""
    alone = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"]), "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} none disk"
    if run(plenor, [*alone, mount]).returncode != 0:
        pytest.skip("this user may not mount a disk")
    return run(plenor, [*alone, f"{mount} && {script}"])


def without_privileges(command):
    root = ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"]
    return [*root, *command] if os.geteuid() == 0 else command


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_may_fail_at_any_byte(plenor, name):
    command = plenor.command("convert", *WRITERS[name], "-o", f"disk/{name}")
    plenor(*command[1:])
    size = (plenor.folder / "disk" / name).stat().st_size
    (plenor.folder / "disk" / name).write_text("old")
    for room in (0, 100, size // 2, size - 1):
        done = run(plenor, ["prlimit", f"--fsize={room}", *command])
        assert done.returncode == 1 and name in done.stderr, (room, done.stderr)
        assert "too large" in done.stderr and len(done.stderr.splitlines()) == 1, done.stderr
        assert contents(plenor.folder / "disk") == {name: b"old"}


@pytest.mark.parametrize("name", [*WRITERS, "folder"])
def test_a_full_disk_is_named_and_left_as_it_was(plenor, name):
    command = plenor.command("convert", *WRITERS.get(name, ["bits.npy"]), "-o", f"disk/{name}")
    done = on_a_small_disk(plenor, "16k", f"{shlex.join(command)}; echo $?; ls -A disk")
    assert done.stdout == "1\n" and name in done.stderr and "space" in done.stderr, done.stderr


def test_a_full_temporary_folder_is_named(plenor):
    np.save(plenor.folder / "big.npy", np.tile(PICTURE, (8, 4)))
    flags = {"memory": "8M", "device": "host", "threads": 1}
    command = plenor.command("improc.label", "big.npy", "-o", "out.png", "--lossy", **flags)
    done = on_a_small_disk(plenor, "16k", f"TMPDIR=disk {shlex.join(command)}")
    assert done.returncode == 1 and "TMPDIR" in done.stderr and "space" in done.stderr, done.stderr
    assert not list(plenor.folder.glob("*.png"))


@pytest.mark.parametrize("words", [["list"], ["info", "a.npy"], ["improc.histogram", "a.npy"]])
def test_a_full_standard_output_is_a_failure(plenor, words):
    done = run(plenor, ["sh", "-c", shlex.join(plenor.command(*words, "--json")) + " >/dev/full"])
    assert done.returncode == 1 and done.stderr.startswith("plenor: "), done.stderr


@pytest.mark.parametrize("name", ["new.tif", "old.npy", "folder"])
def test_an_unwritable_folder_is_refused_before_the_work(plenor, name):
    (plenor.folder / "disk/old.npy").write_text("old")
    (plenor.folder / "disk").chmod(0o555)
    command = plenor.command("cpi.simulate", "-o", f"disk/{name}", frames=10**9)
    done = run(plenor, plenor.capped(without_privileges(command), seconds=10))
    assert done.returncode == 1 and f"{name}: Permission denied" in done.stderr, done.stderr
    assert contents(plenor.folder / "disk") == {"old.npy": b"old"}


def test_a_read_only_output_is_not_replaced(plenor):
    (plenor.folder / "disk/old.npy").write_text("old")
    (plenor.folder / "disk/old.npy").chmod(0o444)
    done = run(plenor, without_privileges(plenor.command("convert", "a.npy", "-o", "disk/old.npy")))
    assert done.returncode == 1 and "read-only" in done.stderr
    assert contents(plenor.folder / "disk") == {"old.npy": b"old"}


@pytest.mark.parametrize("extension", ["npy", "tif", "h5", "png"])
@pytest.mark.parametrize("alias", [None, os.symlink, os.link])
def test_the_output_may_be_the_input(plenor, extension, alias):
    name = output = f"b.{extension}"
    plenor("convert", "a.npy", "-o", name)
    if alias:
        output = "alias." + extension
        alias(plenor.folder / name, plenor.folder / output)
    flags = {"device": "host", "size": 3}
    plenor("improc.median", name, "-o", output, tile="7,33", **flags)
    expected = plenor.array("improc.median", "a.npy", **flags)
    np.testing.assert_array_equal(plenor.array("convert", output), expected)
    np.testing.assert_array_equal(
        plenor.array("convert", name), PICTURE if alias is os.link else expected
    )


def test_a_folder_may_be_rewritten_from_itself_unless_a_sensor_wrote_it(plenor):
    plenor("convert", "bits.npy", "-o", "frames")
    plenor("convert", "frames", "-o", "frames", select="t=1:")
    np.testing.assert_array_equal(plenor.array("convert", "frames"), [PICTURE % 2] * 3)
    shutil.copy(plenor.folder / "frames/filename0.bin", plenor.folder / "disk")
    before = contents(plenor.folder / "disk")
    assert "not replaced" in plenor.fails(1, "convert", "disk", "-o", "disk", select="t=1:")
    assert contents(plenor.folder / "disk") == before
