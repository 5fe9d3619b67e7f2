"""Drivers are tried apart, and only good ones are loaded."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM
from faulty_machine import Machine


@pytest.mark.parametrize(
    ("faults", "reason"),
    [
        ("start=crash", 'it crashes: Segmentation fault, after printing "faulty driver: internal'),
        ("start=exit", "it ended its process"),
        ("build=crash", "a trial kernel fails: it crashes"),
        ("build=fail", "unknown target CPU"),
        ("wrong_in=probe", "it computes wrongly"),
        ("drop_at=1", "a kernel crashed"),
        ("language=1.1", "only OpenCL C 1.1"),
    ],
)
def test_a_bad_driver_is_listed_with_its_reason_and_the_others_work(plenor, faults, reason):
    machine = Machine(plenor, faults + " kind=gpu", pocl=True)
    bad, good = machine.devices()
    assert (bad["usable"], good["usable"]) == (False, True)
    assert reason in bad["reason"]
    assert machine.computes() == ("", [good["name"]])
    assert reason in machine.refuses(device=1)
    assert not machine.events("load")


def test_a_device_that_cuts_long_loops_short_is_used_only_on_request(plenor):
    machine = Machine(plenor, "kind=gpu wrong_in=probe wrong_at=0", pocl=True)
    doubtful, good = machine.devices()
    assert (doubtful["usable"], doubtful["fault"]) == (True, "long loops end early")
    for wish in ("auto", "all", "opencl"):
        assert machine.computes(device=wish) == ("", [good["name"]])
    messages, devices = machine.computes(device=1)
    assert "may give wrong results" in messages
    assert devices == ["faulty device"]
    (machine.vendors / "pocl.icd").unlink()
    messages, devices = machine.computes()
    assert "long loops end early" in messages
    assert devices == ["host"]


def test_a_driver_that_hangs_at_start_is_waited_for_once(plenor):
    machine = Machine(plenor, "start=hang")
    machine.env["PLENOR_PROBE_SECONDS"] = "1"
    assert "it hangs: no answer within 1 s" in machine.devices()[0]["reason"]
    messages, devices = machine.computes()
    assert "running on host" in messages
    assert "it hangs" in messages
    assert (devices, machine.probes()) == (["host"], 1)
    machine.env["PLENOR_PROBE_SECONDS"] = "1.5"
    assert "within 1.5 s" in machine.devices()[0]["reason"]


def test_a_compiler_that_hangs_is_timed_out(plenor):
    machine = Machine(plenor, "build=hang")
    machine.env["PLENOR_PROBE_SECONDS"] = "2"
    assert "it hangs" in machine.devices()[0]["reason"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_ctrl_c_during_a_probe_leaves_no_process_and_no_verdict(plenor):
    machine = Machine(plenor, "start=hang")
    env = {**os.environ, **machine.env, "PLENOR_PROBE_SECONDS": "1000"}
    command = plenor.command("improc.sobel", "image.npy", "-o", "edges.npy", repeat=2)
    with subprocess.Popen(command, cwd=plenor.folder, env=env, start_new_session=True) as job:
        wait_until(machine.probes)
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(timeout=120) == 130
    wait_until(lambda: not is_running(machine.events("load", "plenor-helper")[0][0]))
    assert not list(machine.cache.glob("drivers/*"))


def test_a_platform_without_devices_is_skipped(plenor):
    machine = Machine(plenor, "devices=0", pocl=True)
    (only,) = machine.devices()
    assert machine.computes() == ("", [only["name"]])
    (machine.vendors / "pocl.icd").unlink()
    messages, devices = machine.computes()
    assert devices == ["host"]
    assert "liba.so. Install your GPU's driver" in messages


def test_vendor_files_may_be_stale_empty_or_saved_by_any_editor(plenor):
    machine = Machine(plenor)
    (machine.vendors / "a.icd").write_bytes(f"\ufeff {machine.library}\r\n".encode())
    (machine.vendors / "b.icd").write_text("libuninstalled.so.1\n")
    (machine.vendors / "c.icd").write_text("libm.so.6\n")
    (machine.vendors / "d.icd").write_text("")
    (machine.vendors / "e.icd").mkdir()
    (machine.vendors / "twice.icd").write_text(str(machine.library))
    good, gone, wrong = machine.devices()
    assert good["usable"]
    assert "it cannot be loaded: libuninstalled.so.1" in gone["reason"]
    assert "it is not an OpenCL driver" in wrong["reason"]
    for one in (machine.vendors / "a.icd", machine.library):
        machine.env["OCL_ICD_VENDORS"] = str(one)
        assert [device["name"] for device in machine.devices()] == ["faulty device"]


def test_a_verdict_lasts_until_the_driver_or_its_settings_change(plenor):
    machine = Machine(plenor)

    def is_probed(*words):
        before = machine.probes()
        assert machine.devices(*words)[0]["usable"]
        return machine.probes() > before

    assert is_probed()
    machine.env["EDITOR"] = "ed"
    assert not is_probed()
    os.utime(machine.library, (1, 1))
    assert is_probed()
    machine.env["FAULTY_ICD"] = "version=.1"
    assert is_probed()
    assert machine.devices()[0]["driver"] == "1.0.1"
    assert is_probed("--probe")
    for entry in machine.cache.glob("drivers/*"):
        entry.write_bytes(entry.read_bytes().replace(b"faulty", b"fawlty"))
    assert is_probed()
    assert not is_probed()


def test_a_verdict_ends_when_a_library_that_the_driver_loads_changes(plenor):
    machine = Machine(plenor)
    backend = shutil.copy(next(Path("/usr/lib").glob("*/libpocl.so.2")), machine.vendors)
    machine.env["LD_LIBRARY_PATH"] = str(machine.vendors)
    # PoCL finds its other parts relative to itself, so a copy need not work.
    machine.env["FAULTY_ICD"] = "devices=0"
    machine.devices()
    machine.devices()
    assert machine.probes() == 1
    os.utime(backend, (1, 1))
    machine.devices()
    assert machine.probes() == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [("version=.1", "has changed since it was probed"), ("devices=0", "changed")],
)
def test_a_stale_verdict_costs_one_run_its_device(plenor, change, words):
    machine = Machine(plenor)
    before = machine.devices()
    machine.env["FAULTY_UNSEEN"] = change
    messages, devices = machine.computes()
    assert words in messages
    assert "host" in devices
    assert machine.devices() != before


def test_a_driver_that_hangs_only_in_the_host_program_is_given_up(plenor):
    """As does one that another library started before a fork."""
    machine = Machine(plenor)
    assert machine.devices()[0]["usable"]
    machine.env.update(FAULTY_UNSEEN="context=hang", PLENOR_PROBE_SECONDS="1")
    assert "it hangs: no answer within 1 s" in machine.computes()[0]


def test_no_driver_is_loaded_until_a_device_is_used(plenor):
    machine = Machine(plenor, pocl=True)
    machine.devices()
    machine.computes(device="host")
    assert not machine.events("load")
    assert machine.computes(device=1) == ("", ["faulty device"])
    assert len(machine.events("load")) == 1


def test_the_loader_is_shown_the_good_drivers_in_a_folder_that_then_goes(plenor):
    machine = Machine(plenor, pocl=True)
    (machine.vendors / "gone.icd").write_text("libuninstalled.so.1\n")
    spare = plenor.folder / "temporary"
    spare.mkdir()
    machine.env["TMPDIR"] = str(spare)
    for device in machine.devices():
        if device["usable"]:
            assert machine.computes(device=device["index"]) == ("", [device["name"]])
    assert not list(spare.iterdir())


def test_without_the_loader_the_host_runs(plenor):
    machine = Machine(plenor)
    (machine.vendors / "libOpenCL.so.1").write_text("no library")
    machine.env["LD_LIBRARY_PATH"] = str(machine.vendors)
    messages, devices = machine.computes()
    assert devices == ["host"]
    assert "needs the OpenCL loader" in messages


def test_drivers_that_cannot_share_a_process_work_one_at_a_time(plenor):
    machine = Machine(plenor, "clash=1")
    machine.install("b")
    for index in (1, 2):
        assert machine.computes(device=index) == ("", ["faulty device"])
    messages, _ = machine.computes(device="all", tile=16)
    assert "cannot share a process with" in messages


def moved_tree(plenor):
    build, tree = PROGRAM.parents[1], plenor.folder / "moved tree"
    for pattern in ("bin/plenor", "lib/libplenor_*", "lib/plenor/[inop]*"):
        for path in build.glob(pattern):
            (tree / path.relative_to(build)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, tree / path.relative_to(build), follow_symlinks=False)
    plenor.program = tree / "bin/plenor"
    return tree / "lib/plenor/plenor-helper"


def test_a_moved_tree_uses_its_own_helper_and_works_without_one(plenor):
    helper = moved_tree(plenor)
    machine = Machine(plenor)
    assert machine.devices()[0]["usable"]
    assert (machine.probes(), machine.events("load")) == (2, [])
    helper.unlink()
    assert machine.devices("--probe")[0]["usable"]
    assert machine.probes() == 2


def test_a_host_may_ignore_its_children_and_close_its_streams(plenor):
    machine = Machine(plenor, "start=crash", pocl=True)

    def as_a_daemon():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.closerange(0, 3)

    command = plenor.command("improc.sobel", "image.npy", "-o", "edges.npy", device="opencl")
    env = {**os.environ, **machine.env}
    subprocess.run(command, cwd=plenor.folder, env=env, preexec_fn=as_a_daemon, check=True)
    assert [device["usable"] for device in machine.devices()] == [False, True]
    assert machine.probes() == 1


def test_a_missing_or_read_only_home_is_no_error(plenor):
    machine = Machine(plenor)
    spare = plenor.folder / "temporary"
    spare.mkdir()
    unset = dict.fromkeys(("PLENOR_CACHE_DIR", "XDG_CACHE_HOME"), "")
    machine.env.update(unset, TMPDIR=str(spare))
    # Not even root can write in /proc.
    for home in (plenor.folder / "absent", "/proc", ""):
        machine.env["HOME"] = str(home)
        assert machine.computes(device="opencl") == ("", ["faulty device"])
    assert not (plenor.folder / "absent").exists()
    assert machine.probes() == 2
    assert [folder.stat().st_mode & 0o777 for folder in spare.iterdir()] == [0o700]


def test_without_any_cache_every_run_probes(plenor):
    machine = Machine(plenor)
    machine.env["PLENOR_CACHE_DIR"] = "/proc/cache"
    for runs in (1, 2):
        assert machine.computes(device="opencl") == ("", ["faulty device"])
        assert machine.probes() == 2 * runs


def test_a_malformed_time_limit_is_named(plenor):
    machine = Machine(plenor)
    machine.env["PLENOR_PROBE_SECONDS"] = "soon"
    assert "PLENOR_PROBE_SECONDS is 'soon'" in machine.refuses(device="opencl")
