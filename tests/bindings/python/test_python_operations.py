"""Operations as functions: their signatures, parameters, outputs, errors and callbacks."""

import inspect
import logging
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import plenor as pl
import pytest
from conftest import ROOT
from scipy import ndimage

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (23, 31), "u1")
FRAMES = RANDOM.integers(0, 2, (200, 6, 16), "u1")


def function_of(name):
    engine, operation = name.split(".")
    return getattr(getattr(pl, engine), operation)


def test_python_and_the_command_list_the_same(plenor):
    listed = plenor.json("list")
    assert list(pl.operations().values()) == listed["operations"]
    assert list(pl.formats()) == [format["name"] for format in listed["formats"]]
    assert [device.name for device in pl.devices()] == [d["name"] for d in plenor.json("devices")]
    assert f'version = "{pl.__version__}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("name", pl.operations())
def test_each_operation_is_a_documented_function_that_runs_its_example(name):
    about, function = pl.operations()[name], function_of(name)
    assert pickle.loads(pickle.dumps(function)) is function
    words = {word.strip("_"): word for word in reversed(inspect.signature(function).parameters)}
    for parameter in about["parameters"]:
        assert f"\n{words[parameter['name']]} : " in function.__doc__

    def input_of(spec):
        if spec["kind"] != "array":
            return spec["attributes"]
        floats = spec["dtype"].startswith("float")
        noise = RANDOM.random(spec["shape"]) * (1 if floats else 2)
        pixels = noise.astype(spec["dtype"].replace("bit", "u1"))
        return pl.Array(pixels, spec["axes"], spec["attributes"])

    inputs = [input_of(spec) for spec in about["example"]["inputs"]]
    given = {words[key]: value for key, value in (about["example"]["parameters"] or {}).items()}
    ports = about["inputs"][: len(inputs)]
    given |= {words[p["name"]]: inputs.pop() for p in reversed(ports) if p["use"] == "named"}
    inspect.signature(function).bind(*inputs, **given)
    result = function(*inputs, **given, device="host")
    assert result.attributes["made_by"]["operation"] == name


def test_a_reconstruction_from_a_folder_equals_the_commands(plenor, tmp_path):
    folder = tmp_path / "frames"
    pl.cpi.simulate(frames=64, out=folder, device="host")
    planes = np.linspace(0, 320, 3)
    stack = pl.cpi.reconstruct(
        folder, z_a=0, z_b=320, z=planes, roi_a=(120, 120, 8, 6), roi_b=(376, 120, 8, 6)
    )
    regions = {"roi_a": "120,120,8,6", "roi_b": "376,120,8,6"}
    expected = plenor.array("cpi.reconstruct", folder, z_a=0, z_b=320, z="0:320:3", **regions)
    assert np.array_equal(stack, expected)
    assert np.array_equal(stack.coordinates["z"], planes)


@pytest.mark.parametrize(
    "frames", [(10, 90), range(10, 100), [range(10, 100)], np.array([[10, 90]]), "10:90"]
)
def test_spans_have_several_spellings(frames):
    a, b = FRAMES[10:100, :, :8], FRAMES[10:100, :, 8:]
    expected = np.einsum("tij,tkl->ijkl", a - a.mean(0), b - b.mean(0)) / 90
    assert np.allclose(pl.cpi.correlate(FRAMES, frames=frames), expected, atol=1e-6)


def test_parameters_may_be_numpys_and_none_is_the_default():
    smooth = pl.improc.gaussian(IMAGE, sigma=np.float32(2), dtype=np.float64, border=None)
    assert np.allclose(smooth, ndimage.gaussian_filter(IMAGE / 1, 2, mode="mirror"), atol=1e-3)
    assert smooth.dtype == "f8"
    weights, how = RANDOM.random((3, 5)), {"device": pl.devices()[0], "memory": 2e8}
    blurred = pl.improc.convolve(IMAGE / 1, weights=weights, **how)
    assert np.allclose(blurred, ndimage.convolve(IMAGE / 1, weights, mode="mirror"))
    assert pl.improc.label(np.ones((2, 5, 5), "u1"), _3d=True).max() == 1


def test_a_parameter_file_gives_way_to_keywords(tmp_path):
    file = tmp_path / "a.xml"
    file.write_text("<parameters><sigma>3</sigma><border>zero</border></parameters>", "utf-16")
    smooth = pl.improc.gaussian(IMAGE, params=file, sigma=1)
    assert np.array_equal(smooth, pl.improc.gaussian(IMAGE, sigma=1, border="zero"))
    with pytest.raises(ValueError, match=r"a\.xml: improc\.gray has no parameter 'sigma'"):
        pl.improc.gray(IMAGE, params=file)


def test_params_takes_a_dict_and_refuses_other_things():
    smooth = pl.improc.gaussian(IMAGE, params={"sigma": 3, "border": "zero"}, sigma=1)
    assert np.array_equal(smooth, pl.improc.gaussian(IMAGE, sigma=1, border="zero"))
    with pytest.raises(ValueError, match="`params`: improc.gaussian has no parameter 'sigm'"):
        pl.improc.gaussian(IMAGE, params={"sigm": 3})
    for wrong in (IMAGE, (1, 2), {1: 2}):
        with pytest.raises(TypeError, match="`params` must be"):
            pl.improc.gaussian(IMAGE, params=wrong)


@pytest.mark.filterwarnings("ignore:the parameters hold no mirror")
def test_params_takes_what_inspecting_returns_as_the_command_takes_its_file(plenor, monkeypatch):
    monkeypatch.chdir(plenor.folder)
    frames = np.random.default_rng(1).poisson(3, (400, 1, 1)) + RANDOM.poisson(2, (400, 8, 16))
    frames[:, :, 8:] = np.roll(frames[:, :, 8:], 2, axis=0)
    np.save("frames.npy", frames.astype("u1"))
    np.save("mask.npy", np.eye(8, 16, dtype="u1"))
    setup = {"roi_a": (0, 0, 8, 8), "roi_b": (8, 0, 8, 8), "z_a": 0, "z_b": 9, "mask": "mask.npy"}
    host = {"device": "host"}

    def inspected(**how):
        return pl.cpi.inspect("frames.npy", **setup, **host, **how)

    inspected(out={"parameters": "setup.xml", "report": "report.json"})
    expected = plenor.array("cpi.reconstruct", "frames.npy", params="setup.xml", z=4, **host)
    assert inspected()["parameters"]["lag"] == 2
    for params in [
        "setup.xml",
        pl.read("report.json"),
        inspected(),
        inspected(output="parameters"),
        inspected(output=["mean_a", "report"]),
    ]:
        stack = pl.cpi.reconstruct("frames.npy", params=params, z=[4], **host)
        assert np.array_equal(stack, expected, equal_nan=True)


def test_an_input_that_shares_a_parameters_name_can_be_passed_by_it(tmp_path):
    how = {"roi_a": (0, 0, 8, 6), "roi_b": (8, 0, 8, 6), "device": "host"}
    np.save(tmp_path / "frames.npy", FRAMES)
    whole, part = pl.cpi.correlate(FRAMES, **how), pl.cpi.correlate(FRAMES[:50], **how)
    for given in (FRAMES, tmp_path / "frames.npy", pl.wrap(FRAMES)):
        assert np.array_equal(pl.cpi.correlate(frames=given, **how), whole)
    assert np.array_equal(pl.cpi.correlate(FRAMES, frames=np.array([0, 50]), **how), part)
    assert np.array_equal(pl.cpi.correlate(frames="0:50", frames_=FRAMES, **how), part)
    assert np.array_equal(pl.cpi.correlate(frames=FRAMES, params={"frames": (0, 50)}, **how), part)
    with pytest.raises(pl.UsageError, match="input"):
        pl.cpi.correlate(frames=(0, 50), **how)


def test_a_repeated_input_takes_many_a_list_or_labels(tmp_path):
    np.save(tmp_path / "dark.npy", IMAGE[::-1])
    expected = IMAGE / 1 - IMAGE[::-1]
    for result in (
        pl.improc.expression(IMAGE, IMAGE[::-1], formula="a - b"),
        pl.improc.expression([IMAGE, tmp_path / "dark.npy"], formula="a - b"),
        pl.improc.expression(raw=IMAGE, dark=tmp_path / "dark.npy", formula="raw - dark"),
    ):
        assert np.array_equal(result, expected)


def test_several_outputs_are_a_named_tuple_and_a_table_is_a_dict_of_arrays():
    both = pl.improc.threshold(IMAGE, output=["mask", "levels"])
    level, mask = cv2.threshold(IMAGE, 0, 255, cv2.THRESH_OTSU)
    for outputs in (both, pickle.loads(pickle.dumps(both))):
        assert np.array_equal(outputs.mask, mask)
        assert outputs.levels["level"].tolist() == [level]
        assert outputs.levels.attributes["made_by"]["output"] == "levels"
    assert list(pl.improc.threshold(IMAGE, output="levels").rows()) == [{"level": level}]


@pytest.mark.parametrize(
    "keywords, error, message",
    [
        ({"sigam": 1}, TypeError, "unexpected keyword argument 'sigam'; did you mean 'sigma'"),
        ({"sigma": -1}, ValueError, "`sigma`: must be"),
        ({"sigma": float("nan")}, ValueError, "`sigma`: 'nan' is not a number"),
        ({"sigma": object()}, TypeError, "`sigma`: expected a number"),
        ({"sigma": 1, "border": "relfect"}, ValueError, "did you mean reflect"),
        ({"sigma": 1, "image": IMAGE}, TypeError, "multiple values"),
        ({"sigma": 1, "output": "x"}, ValueError, "has no output 'x'"),
        ({"sigma": 1, "result": "gpu"}, ValueError, "none of numpy, device, lazy"),
        ({"sigma": 1, "device": "abacus"}, ValueError, "no usable device matches 'abacus'"),
        ({"sigma": 1, "threads": 0}, ValueError, "`threads`: must be at least 1"),
        ({"sigma": 1, "memory": "lots"}, ValueError, "`memory`: 'lots' is not a size"),
        ({"sigma": 9, "memory": 64, "device": "host"}, MemoryError, "raise `memory`"),
        ({"sigma": 1, "select": "y=1"}, ValueError, "inputs that are files"),
    ],
)
def test_a_wrong_call_is_pythons_kind_of_error_in_pythons_terms(keywords, error, message):
    with pytest.raises(error, match=message):
        pl.improc.gaussian(IMAGE, **keywords)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(AttributeError, match="did you mean 'sobel'"):
        pl.improc.sobol(IMAGE)
    with pytest.raises(AttributeError, match="did you mean 'improc'"):
        pl.imporc.sobel(IMAGE)
    with pytest.raises(TypeError, match="parameters are keywords"):
        pl.improc.gaussian(IMAGE, 2)


def test_a_warning_points_at_the_users_line_and_a_note_is_logged(caplog):
    with pytest.warns(pl.PlenorWarning, match="leaves out most") as caught:
        pl.cpi.correlate(FRAMES, mask=np.ones((6, 16), bool))
    assert caught[0].filename == __file__
    with caplog.at_level(logging.INFO, "plenor"):
        pl.improc.threshold(IMAGE)
    assert "Otsu's level is" in caplog.text


def test_settings_hold_for_a_block_and_a_calls_own_win():
    with pl.using(memory=64, device="host"):
        with pytest.raises(MemoryError):
            pl.improc.gaussian(IMAGE, sigma=9)
        pl.improc.gaussian(IMAGE, sigma=9, memory="1G")
        with ThreadPoolExecutor() as pool:
            pool.submit(pl.improc.gaussian, IMAGE, sigma=9, device="host").result()
    with pytest.raises(ValueError, match="abacus"):
        pl.configure(device="abacus")
    pl.improc.gaussian(IMAGE, sigma=1)


def test_progress_and_previews_come_on_the_calling_thread():
    heard, previews, threads = [], [], set()

    def note(notes):
        return lambda *news: (notes.append(news), threads.add(threading.current_thread()))

    picture = pl.triangles.fit(
        IMAGE,
        count=4,
        output="picture",
        device="host",
        progress=note(heard),
        preview=note(previews),
    )
    assert threads == {threading.current_thread()}
    assert all(0 <= fraction <= 1 for _, fraction in heard) and heard
    assert dict(previews)["picture"].shape == picture.shape


def test_a_stream_is_followed_until_its_preview_says_enough(tmp_path):
    frames = RANDOM.integers(0, 2, (64, 6, 16), "u1")
    np.save(tmp_path / "0.npy", frames)
    setup = {"z_a": 0, "z_b": 9, "z": [2, 7], "device": "host"}
    expected = pl.cpi.reconstruct(frames, **setup)

    def look(output, early):
        if output == "stack" and np.allclose(early, expected, atol=1e-6):
            raise StopIteration

    with pytest.raises(StopIteration):
        pl.cpi.live(tmp_path, **setup, timeout=60, preview=look)


def test_what_a_callback_raises_ends_the_work():
    def give_up(stage, fraction):
        raise TimeoutError(stage)

    with pytest.raises(TimeoutError):
        pl.triangles.fit(RANDOM.random((99, 99)), count=9999, device="host", progress=give_up)


@pytest.mark.parametrize("device", ["host", "opencl"])
def test_many_threads_call_at_once(device):
    def check(seed):
        image = np.random.default_rng(seed).integers(0, 999, (40 + seed, 50), "u2")
        edges = pl.improc.sobel(image, axis="x", device=device)
        return np.array_equal(edges, ndimage.sobel(image / 1, mode="mirror"))

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(check, range(200)))


def test_the_stubs_accept_right_calls_and_catch_wrong_ones(tmp_path):
    (tmp_path / "use.py").write_text(
        "import numpy as np, plenor\n"
        "image = np.zeros((3, 3))\n"
        "edges: plenor.Array = plenor.improc.sobel(image, axis='x', device='host')\n"
        "held: plenor.Value = plenor.improc.gaussian('a.tif', sigma=2, result='device')\n"
        "table: plenor.Table = plenor.improc.statistics(held)\n"
        "mask, levels = plenor.improc.threshold(edges, output=('mask', 'levels'))\n"
        "plenor.cpi.reconstruct('frames', z_a=0, z_b=320, z=np.arange(3), frames=range(9))\n"
        "plenor.cpi.correlate(frames=image, params=plenor.cpi.inspect(frames='frames')).axes\n"
        "plenor.improc.sobel(image, axis='w')  # wrong\n"
        "plenor.improc.crop(image)  # wrong\n"
        "plenor.improc.sobol(image)  # wrong\n"
        "plenor.improc.statistics(image).axes  # wrong\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "use.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    faults = {line.split(": error")[0] for line in done.stdout.splitlines() if ": error" in line}
    assert faults == {f"use.py:{line}" for line in range(9, 13)}, done.stdout


def test_an_interrupted_call_resumes_from_its_checkpoint(tmp_path):
    class Frames:
        """A dataset that fails once, when most of it has been read."""

        shape, dtype, broken = (64, 23, 31), IMAGE.dtype, True

        def __getitem__(self, region):
            if self.broken and written.exists() and written.stat().st_size > 20 * IMAGE.size:
                self.broken = False
                raise OSError("the network is down")
            return stack[region]

    stack, written = RANDOM.integers(0, 2, Frames.shape, "u1"), tmp_path / "job.checkpoint"
    frames, how = Frames(), {"checkpoint": written, "device": "host", "tile": [1, 99, 99]}
    with pytest.raises(pl.Error, match="network"):
        pl.improc.add(frames, value=1, **how)
    with pytest.raises(pl.Error, match="job.checkpoint"):
        pl.improc.add(frames, value=2, **how)
    assert np.array_equal(pl.improc.add(frames, value=1, **how), stack + 1)
    assert not written.exists()
