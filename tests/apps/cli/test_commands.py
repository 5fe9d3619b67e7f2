"""The command line's own behaviour, whatever the operation."""

import json
import os
import pty
import signal
import subprocess

import h5py
import numpy as np
import pytest
import tifffile

IMAGE = np.arange(35, dtype="u1").reshape(5, 7)
CORRELATE = ["cpi.correlate", "frames.bin", "--roi-a", "0,0,96,96", "--roi-b", "256,0,96,96"]


@pytest.fixture
def image(tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    return "image.npy"


@pytest.fixture
def no_opencl(tmp_path):
    (tmp_path / ".vendors").mkdir()
    return {"OCL_ICD_VENDORS": str(tmp_path / ".vendors")}


@pytest.fixture
def frames(tmp_path):
    """Enough that correlating them on one host thread takes many seconds."""
    np.random.default_rng(0).integers(0, 256, 4096 * 16384, "u1").tofile(tmp_path / "frames.bin")


def test_list_describes_every_operation_and_help_shows_every_parameter(plenor):
    listed = plenor.json("list")
    assert listed["rejected"] == []
    assert {"spad", "npy", "hdf5", "tiff", "png"} <= {f["name"] for f in listed["formats"]}
    assert {"cpi.simulate", "cpi.reconstruct"} <= {op["name"] for op in listed["operations"]}
    for operation in listed["operations"]:
        assert operation["name"].startswith(operation["engine"] + ".")
        text = plenor("help", operation["name"]).stdout
        assert f"Example\n  plenor {operation['name']} " in text
        for parameter in operation["parameters"]:
            assert "--" + parameter["name"].replace("_", "-") in text


def test_no_parameter_hides_a_common_option(plenor):
    common = plenor("help", "options").stdout.split("Options of the format")[0]
    for operation in plenor.json("list")["operations"]:
        for parameter in operation["parameters"]:
            assert f"\n  --{parameter['name']} " not in common, operation["name"]


def test_a_broken_plugin_is_listed_with_its_reason(plenor, tmp_path, image):
    (tmp_path / "broken.so").write_text("not a library")
    assert plenor.json("list")["rejected"] == []
    env = {"PLENOR_PATH": str(tmp_path)}
    (rejected,) = plenor.json("list", env=env)["rejected"]
    assert rejected["path"].endswith("broken.so") and "cannot be loaded" in rejected["reason"]
    plenor("convert", image, "-o", "copy.tif", env=env)


def test_devices_lists_the_host_and_opencl(plenor):
    host, *others = plenor.json("devices")
    assert (host["index"], host["kind"], host["usable"]) == (0, "host", True)
    assert any(d["usable"] and d["memory"] > 0 and d["platform"] for d in others)


def test_without_opencl_auto_runs_on_the_host_and_says_so(plenor, tmp_path, image, no_opencl):
    assert len(plenor.json("devices", env=no_opencl)) == 1
    done = plenor("improc.add", image, "-o", "a.npy", value=1, env=no_opencl)
    assert "running on host" in done.stderr and "pocl-opencl-icd" in done.stderr
    assert np.array_equal(np.load(tmp_path / "a.npy"), IMAGE + 1)
    message = plenor.fails(
        1, "improc.add", image, "-o", "b.npy", value=1, device="opencl", env=no_opencl
    )
    assert "no OpenCL device" in message


def test_all_spreads_tiles_over_two_devices(plenor, tmp_path):
    big = np.random.default_rng(0).integers(0, 200, (2001, 999), "u1")
    np.save(tmp_path / "big.npy", big)
    env = {"POCL_DEVICES": "pthread pthread"}
    done = plenor(
        "improc.add",
        "big.npy",
        "-o",
        "a.npy",
        value=7,
        device="all",
        tile="4,999",
        timing=True,
        env=env,
    )
    assert len(json.loads(done.stderr.splitlines()[-1])["devices"]) >= 2
    assert np.array_equal(np.load(tmp_path / "a.npy"), big + 7)


@pytest.mark.parametrize("repeat", [1, 3])
def test_timing_is_the_last_line(plenor, image, device, repeat):
    done = plenor("improc.add", image, "-o", "a.npy", *device, value=1, timing=True, repeat=repeat)
    timing = json.loads(done.stderr.splitlines()[-1])
    assert len(timing.pop("device_use", [])) == (0 if "host" in device else 1)
    assert list(timing) == ["wall", "cpu", "read", "build", "compute", "write", "devices"]
    assert 0 < timing["compute"] < timing["wall"]
    assert (timing["devices"] == ["host"]) == ("host" in device)


@pytest.mark.parametrize(
    "words, expected",
    [
        ("cpi.reconstrut", "did you mean cpi.reconstruct?"),
        ("conver", "did you mean convert?"),
        ("improc.add image.npy -o a.npy --valeu 1", "did you mean --value?"),
        ("improc.add image.npy -o a.npy --value", "--value needs a value"),
        ("improc.add image.npy -o a.npy --value 0,5", "decimal point"),
        ("improc.add image.npy --value 1", "-o FILE"),
        ("improc.add -o a.npy --value 1", "needs the input"),
        ("improc.gray image.npy image.npy -o a.npy", "one too many"),
        ("improc.gray image.npy -o a.tfi", "did you mean .tif?"),
        ("improc.gray image.npy -o a.npy -o a.npy", "share one file"),
        ("improc.gray image.npy -o a.npy --memory lots", "--memory"),
        ("improc.gray image.npy -o a.npy --device 99", "no device '99'"),
        ("improc.gray image.npy -o a.npy --threads 0", "--threads"),
        ("cpi.refocus image.npy --z-a 0 --z-b 1 --z 0 -o stak=a.h5", "did you mean stack?"),
        ("help nonsense", "plenor list"),
    ],
)
def test_a_wrong_call_exits_with_2_and_says_why(plenor, tmp_path, image, words, expected):
    assert expected in plenor.fails(2, *words.split())
    assert os.listdir(tmp_path) == [image]


def test_a_missing_input_or_output_folder_exits_with_1(plenor, image):
    assert "absent.tif: no such file" in plenor.fails(1, "info", "absent.tif")
    assert "does not exist" in plenor.fails(1, "convert", image, "-o", "absent/a.npy")


def test_values_and_file_names_may_start_with_a_minus(plenor, tmp_path):
    np.save(tmp_path / "-x=1.npy", IMAGE.astype("i2"))
    plenor("improc.add", "--value", "-3", "-o", "z=5.npy", "--", "-x=1.npy")
    assert np.array_equal(np.load(tmp_path / "z=5.npy"), IMAGE.astype("i2") - 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_parameters_come_from_a_file_and_flags_win(plenor, tmp_path, encoding):
    text = "<parameters>\r\n <value>2</value>\r\n <dtype>int16</dtype>\r\n</parameters>\r\n"
    (tmp_path / "p.xml").write_bytes(text.encode(encoding))
    assert np.array_equal(plenor.array("improc.add", IMAGE, params="p.xml"), IMAGE + 2)
    result = plenor.array("improc.add", IMAGE, params="p.xml", value=9)
    assert result.dtype == "i2" and np.array_equal(result, IMAGE + 9)


@pytest.mark.parametrize(
    "line, expected",
    [("<valeu>2</valeu>", "did you mean --value?"), ("<value>2,5</value>", "decimal point")],
)
def test_a_mistake_in_a_parameter_file_is_named_by_line(plenor, tmp_path, image, line, expected):
    (tmp_path / "p.xml").write_text(f"<parameters>\n{line}\n</parameters>")
    message = plenor.fails(2, "improc.add", image, "-o", "a.npy", params="p.xml")
    assert "p.xml:2" in message and expected in message


def test_a_result_carries_the_calls_that_made_it(plenor, tmp_path, image):
    plenor("improc.add", image, "-o", "a.tif", value=1)
    plenor("improc.multiply", "a.tif", "-o", "a.tif", "-o", "b.h5", value=2)
    made_by = plenor.json("info", "b.h5")["attributes"]["made_by"]
    assert (made_by["operation"], made_by["parameters"]["value"]) == ("improc.multiply", 2)
    assert [step["operation"] for step in made_by["earlier"]] == ["improc.add"]
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), (IMAGE + 1) * 2)
    with h5py.File(tmp_path / "b.h5") as file:
        assert np.array_equal(file[made_by["output"]], (IMAGE + 1) * 2)


def test_a_write_that_fails_leaves_the_old_output(plenor, tmp_path):
    np.save(tmp_path / "big.npy", np.ones((1000, 1000), "u1"))
    (tmp_path / "out.npy").write_text("old")
    limited = [
        "sh",
        "-c",
        'ulimit -f 100; exec "$@"',
        "sh",
        *plenor.command("convert", "big.npy", "-o", "out.npy"),
    ]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "out.npy" in done.stderr
    assert (tmp_path / "out.npy").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["big.npy", "out.npy"]


def test_a_terminal_shows_the_time_left_and_ctrl_c_leaves_the_old_output(plenor, tmp_path, frames):
    (tmp_path / "gamma.npy").write_text("old")
    screen, terminal = pty.openpty()
    command = plenor.command(*CORRELATE, "-o", "gamma.npy", device="host", threads=1, memory="16M")
    process = subprocess.Popen(command, cwd=tmp_path, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"s left" not in shown:
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert (tmp_path / "gamma.npy").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["frames.bin", "gamma.npy"]


def test_off_a_terminal_a_successful_run_prints_nothing(plenor, image):
    done = plenor("improc.add", image, "-o", "a.npy", value=1)
    assert done.stdout == done.stderr == ""


def test_the_viewer_says_that_it_needs_a_display(plenor):
    blank = dict.fromkeys(["DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"], "")
    built = plenor.program.with_name("plenor-view").exists()
    assert ("needs a display" if built else "Qt 6") in plenor.fails(1, "view", env=blank)


def test_a_call_for_the_viewer_is_checked_before_a_window_opens(plenor):
    assert "--window" in plenor.fails(2, "view", "cpi.live", "run", window=0)
    assert "--tile" in plenor.fails(2, "view", "cpi.live", "run", tile=3)


def test_the_viewer_refuses_labels_that_it_would_drop(plenor):
    call = ["view", "improc.expression", "b=first.npy", "a=second.npy", "--formula", "a-b"]
    assert "'b='" in plenor.fails(2, *call)
