"""The Windows and Arm builds beside the native one. scripts/cross builds them, and runs this."""

import json
import os
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from conftest import DEVICES, ROOT, Plenor
from PIL import Image

SYSTEMS = os.environ.get("PLENOR_SYSTEMS", "windows arm").split()
REGIONS = {"roi_a": "3,1,12,10", "roi_b": "260,2,9,11"}
PLANES = {"z_a": 0, "z_b": 100, "z": "-20:130:4"}
ODD_NAME = "données 数据 🔬"


def under_wine():
    tree = ROOT / "build-windows"
    settings = [f"WINEPREFIX={tree}/wine", "WINEDEBUG=-all", "LC_ALL=C.UTF-8", "DISPLAY="]
    wine = ["env", *settings, "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe="]
    (tree / "wine").mkdir(exist_ok=True)
    # Wine's services would otherwise start anew for each command, and hold its output open.
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([*wine, "wineserver", "-p600"], **quiet)
    subprocess.run([*wine, "wine", "wineboot"], check=True, **quiet)
    yield [*wine, "wine", tree / "bin/plenor.exe"]
    subprocess.run([*wine, "wineserver", "-k"])


def under_qemu():
    """Only qemu starts an Arm program, so in a copy of the tree the helper is a script."""
    root, tree = ROOT / "build-arm/sysroot", ROOT / "build-arm/emulated"
    for part in ("bin", "lib"):
        shutil.copytree(ROOT / "build-arm" / part, tree / part, dirs_exist_ok=True)
    qemu = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", root]
    helper = tree / "lib/plenor/plenor-helper"
    helper.replace(helper.with_suffix(".arm"))
    helper.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, qemu))} "$0.arm" "$@"\n')
    helper.chmod(0o755)
    settings = [f"OCL_ICD_VENDORS={root}/etc/OpenCL/vendors", f"XDG_CACHE_HOME={tree}/cache"]
    yield ["env", *settings, "PLENOR_PROBE_SECONDS=600", *qemu, tree / "bin/plenor"]


class Foreign(Plenor):
    def __init__(self, folder, start):
        super().__init__(folder)
        self.start = [str(word) for word in start]

    def command(self, *words, **flags):
        return self.start + super().command(*words, **flags)[1:]


@pytest.fixture(scope="module", params=SYSTEMS)
def start(request):
    yield from {"windows": under_wine, "arm": under_qemu}[request.param]()


@pytest.fixture
def foreign(start, tmp_path, request):
    on_device = "kernels" in request.node.name or "probe" in request.node.name
    if on_device and "qemu-aarch64" in start:
        request.applymarker(pytest.mark.xfail(reason="PoCL aborts under qemu at its first launch"))
    return Foreign(tmp_path, start)


@pytest.fixture(autouse=True)
def frames(tmp_path):
    """Two sensor files of 40 frames, in the folder `frames`."""
    (tmp_path / "frames").mkdir()
    lit = np.random.default_rng(0).random((2, 40, 256, 512)) < 0.2
    for number, file in enumerate(np.packbits(lit, -1)):
        file.tofile(tmp_path / f"frames/filename{number}.bin")


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max())


def test_every_plugin_loads_and_offers_the_native_operations(plenor, foreign):
    listed = foreign.json("list")
    assert listed["rejected"] == []
    native = [each for each in plenor.json("list")["operations"] if each["engine"] == "cpi"]
    assert listed["operations"] == native


def test_a_driver_passes_its_probe(foreign):
    devices = foreign.json("devices")
    assert [each["usable"] for each in devices[:2]] == [True, True], devices


@pytest.mark.parametrize("method", ["dense", "events"])
def test_correlation_is_the_same_to_the_bit(plenor, foreign, device, method):
    expected = plenor.array("cpi.correlate", "frames", device="host", **REGIONS)
    found = foreign.array("cpi.correlate", "frames", *device, method=method, **REGIONS)
    np.testing.assert_array_equal(found, expected)


def test_reconstruction_in_tiles_agrees(plenor, foreign, device):
    expected = plenor.array("cpi.reconstruct", "frames", device="host", **REGIONS, **PLANES)
    found = foreign.array("cpi.reconstruct", "frames", *device, tile="5,7", **REGIONS, **PLANES)
    assert_close(found, expected)


def test_a_seed_simulates_nearly_the_same_frames(plenor, foreign):
    """Each system's exp and sin round in their own way, which now and then turns a pixel."""
    scene = np.zeros((256, 256), np.uint8)
    scene[120:124, 120:124] = 255
    np.save(plenor.folder / "scene.npy", scene)
    ours, theirs = (
        each.array("cpi.simulate", scene="scene.npy", frames=4, seed=5)
        for each in (plenor, foreign)
    )
    assert ours.any()
    assert np.count_nonzero(ours != theirs) <= 0.01 * np.count_nonzero(ours)


def test_names_in_any_script_work_for_inputs_wildcards_lists_and_outputs(plenor, foreign):
    flags = {"device": "host", **REGIONS}
    expected = plenor.array("cpi.correlate", "frames", **flags)
    (plenor.folder / "frames").rename(plenor.folder / ODD_NAME)
    (plenor.folder / "liste é.txt").write_text(f"{ODD_NAME}\r\n", encoding="utf-16")
    for source in (ODD_NAME, "donn*/file*.bin", "liste é.txt"):
        foreign("cpi.correlate", source, "-o", f"{ODD_NAME}.npy", **flags)
        np.testing.assert_array_equal(np.load(plenor.folder / f"{ODD_NAME}.npy"), expected)
    assert f"{ODD_NAME}2.npy" in foreign.fails(1, "info", f"{ODD_NAME}2.npy")


def test_an_input_may_be_its_own_output_and_a_folder_is_replaced(foreign):
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    np.save(foreign.folder / "same.npy", array)
    foreign("convert", "same.npy", "-o", "same.npy")
    np.testing.assert_array_equal(np.load(foreign.folder / "same.npy"), array)
    for _ in range(2):
        foreign("convert", "frames", "-o", "copy")
    source, copy = (sorted(foreign.folder.glob(f"{name}/*.bin")) for name in ("frames", "copy"))
    assert b"".join(f.read_bytes() for f in copy) == b"".join(f.read_bytes() for f in source)
    assert not list(foreign.folder.glob(".plenor*"))


def test_pictures_are_written_and_read(foreign):
    if "png" not in [each["name"] for each in foreign.json("list")["formats"]]:
        pytest.skip("this build has no PNG")
    picture = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)
    np.save(foreign.folder / "picture.npy", picture)
    foreign("convert", "picture.npy", "-o", "picture.png")
    np.testing.assert_array_equal(Image.open(foreign.folder / "picture.png"), picture)
    np.testing.assert_array_equal(foreign.array("convert", "picture.png"), picture)
    os.truncate(foreign.folder / "picture.png", 120)
    assert "picture.png" in foreign.fails(1, "convert", "picture.png", "-o", "cut.npy")


def test_xml_parameters_are_read_and_a_mistake_is_placed(plenor, foreign):
    text = '<?xml version="1.0" encoding="UTF-16"?>\n<parameters version="1">\n<!-- é -->\n'
    text += '<z-a>0</z-a><z-b value="100"/>\n<z>-20:130:4</z>\n</parameters>\n'
    (plenor.folder / "focus.xml").write_text(text, encoding="utf-16")
    flags = {"params": "focus.xml", "device": "host", **REGIONS}
    assert_close(*(each.array("cpi.reconstruct", "frames", **flags) for each in (foreign, plenor)))
    (plenor.folder / "focus.xml").write_text(text.replace("</z>", "</y>"), encoding="utf-16")
    done = foreign.attempt("cpi.reconstruct", "frames", "-o", "stack.npy", **flags)
    assert done.returncode != 0
    assert "focus.xml:5: malformed XML" in done.stderr


def test_errors_have_the_native_status_and_leave_nothing(plenor, foreign):
    os.truncate(plenor.folder / "frames/filename1.bin", 100)
    for status, flags in ((1, {}), (2, {"roi_x": 1})):
        words = status, "cpi.correlate", "frames", "-o", "gamma.npy"
        ours, theirs = (each.fails(*words, device="host", **flags) for each in (plenor, foreign))
        assert theirs.replace("\\", "/") == ours
    assert os.listdir(plenor.folder) == ["frames"]


def test_a_job_runs_with_a_checkpoint(plenor, foreign):
    flags = {"device": "host", "tile": "5,7", **REGIONS, **PLANES}
    found = foreign.array("cpi.reconstruct", "frames", checkpoint="job.checkpoint", **flags)
    assert_close(found, plenor.array("cpi.reconstruct", "frames", **flags))


@pytest.mark.parametrize("way", ["-", f"shm:cross{os.getpid()}"], ids=["pipe", "ring"])
def test_live_frames_pass_between_two_processes(plenor, foreign, way):
    flags = {"device": "host", **REGIONS, **PLANES}
    expected = plenor.array("cpi.reconstruct", "frames", **flags)
    sending = foreign.command("replay", "frames", "-o", way, when_full="wait", timeout=200)
    with subprocess.Popen(sending, cwd=plenor.folder, stdout=subprocess.PIPE) as sender:
        taking = foreign.command("cpi.live", way, "-o", "live.npy", when_full="wait", **flags)
        subprocess.run(taking, cwd=plenor.folder, stdin=sender.stdout, check=True, timeout=300)
    assert sender.returncode == 0
    assert_close(np.load(plenor.folder / "live.npy"), expected)


def test_the_clock_and_the_device_are_reported(foreign):
    done = foreign(
        "cpi.correlate", "frames", "-o", "g.npy", *DEVICES["host"], timing=True, **REGIONS
    )
    timing = json.loads(done.stderr.splitlines()[-1])
    assert 0 < timing["compute"] <= timing["wall"]
    assert timing["cpu"] > 0
