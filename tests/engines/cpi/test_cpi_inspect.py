"""cpi.inspect finds the faults and the alignment that were put into frames, and no others."""

import json

import numpy as np
import pytest
from cpi_oracle import covariance, random_frames, write_sensor_files
from cpi_scenes import centroid, ray_frames, wave_frames
from PIL import Image


def inspect(plenor, *cameras, words=(), **flags):
    names = [f"{name}.npy" for name in "ab"[: len(cameras)]]
    for name, frames in zip(names, cameras, strict=True):
        np.save(plenor.folder / name, frames)
    plenor("cpi.inspect", *names, "-o", "report.json", *words, **flags)
    return json.loads((plenor.folder / "report.json").read_text())


def mirrored(frames, mirror):
    return np.flip(frames, [axis for axis, name in ((1, "y"), (2, "x")) if name in mirror])


@pytest.fixture(scope="module")
def aligned():
    return [np.minimum(frames, 1) for frames in ray_frames(4000, (30, 40), (34, 36), pairs=120)]


@pytest.mark.parametrize(
    ("mirror", "axis", "magnification", "lag"),
    [("none", (3.5, -2), 1, 0), ("x", (-4, 1.25), 1.4, 5), ("y", (0, 5), 0.7, -37)],
)
def test_a_known_alignment_is_recovered_within_its_errors(plenor, mirror, axis, magnification, lag):
    a, b = ray_frames(5000, (36, 44), (46, 38), axis, magnification, seed=abs(lag))
    b = np.roll(mirrored(b, mirror), lag, 0)
    report = inspect(plenor, a, b, device="host")
    assert (report["lag"]["value"], report["mirror"]["value"]) == (lag, mirror)
    offset, scale = report["offset"], report["magnification"]
    assert max(offset["error"]) < 0.5
    assert (abs(np.subtract(offset["value"], axis)) < 3 * np.array(offset["error"])).all()
    assert scale["value"] == pytest.approx(magnification, abs=min(3 * scale["error"], 0.04))
    assert report["warnings"] == []


def test_a_mirror_and_an_axis_given_for_a_carry_over_to_b(plenor, aligned):
    report = inspect(plenor, *aligned, mirror_a="x", axis_a="2,-3", device="host")
    assert report["mirror"]["value"] == "x"
    assert report["offset"]["value"] == pytest.approx([2, -3], abs=0.4)


def test_a_small_image_on_a_large_dark_sensor_is_enough(plenor, aligned):
    a = np.pad(aligned[0], ((0, 0), (10, 60), (70, 10)))
    b = np.pad(aligned[1], ((0, 0), (40, 26), (14, 70)))
    report = inspect(plenor, a, b, device="host")
    assert report["mirror"]["value"] == "none"
    assert report["offset"]["value"] == pytest.approx([-58, 32], abs=0.5)


def test_a_cameras_pedestal_and_flicker_do_not_mislead(plenor):
    a, b = ray_frames(4000, (30, 40), (34, 36), (2, -3), pairs=120)
    random = np.random.default_rng(0)
    swing = 1 + 0.5 * np.sin(np.arange(len(a)) / 9)[:, None, None]
    a, b = ((500 + 40 * swing * x + random.normal(0, 3, x.shape)).astype("u2") for x in (a, b))
    report = inspect(plenor, a, np.roll(b[:, ::-1, ::-1], 2, 0), device="host")
    assert (report["lag"]["value"], report["mirror"]["value"]) == (2, "xy")
    assert report["offset"]["value"] == pytest.approx([2, -3], abs=0.5)
    assert report["a"]["brightness"]["slow_variation"] > 0
    assert any("--detrend" in warning for warning in report["warnings"])


def test_unrelated_sensors_give_reasons_and_no_figures(plenor, aligned):
    report = inspect(plenor, aligned[0], aligned[1][::-1], words=["-o", "setup.xml"], device="host")
    for name in ("lag", "mirror", "offset", "magnification", "dropped_frames"):
        assert set(report[name]) == {"measured", "reason"}
        assert not report[name]["measured"]
    assert "mirror" not in (plenor.folder / "setup.xml").read_text()


@pytest.mark.parametrize("shape", [(1, 1, 2), (3, 9, 18), (200, 12, 24)])
def test_frames_without_light_still_give_a_report_and_a_picture(plenor, shape):
    report = inspect(plenor, np.zeros(shape, "u1"), words=["-o", "report.png"], device="host")
    assert "sensor A saw no light" in report["warnings"]
    assert not report["a"]["repeated_frames"]["measured"]
    assert Image.open(plenor.folder / "report.png").mode == "RGB"


def test_faulty_pixels_and_frames_are_named(plenor, aligned):
    a, b = (frames.copy() for frames in aligned)
    a[:, 7, 21] = np.random.default_rng(0).random(len(a)) < 0.3
    b[:, 0, 0] = 1
    b[:, 20, 9] = 0
    a[300:304] = 0
    b[700] = b[699]
    b[1200:1210] = b[688:698]
    b = np.delete(b, [3000, 3001], 0)
    outputs = ["-o", "mask=mask.npy", "-o", "setup.xml"]
    report = inspect(plenor, a, b, words=outputs, z_a=0, z_b=10, z="4", device="host")
    assert report["a"]["hot_pixels"] == {"count": 1, "x": [21], "y": [7]}
    assert report["b"]["hot_pixels"] == {"count": 1, "x": [0], "y": [0]}
    assert report["b"]["dead_pixels"] == {"count": 1, "x": [9], "y": [20]}
    assert np.argwhere(np.load(plenor.folder / "mask.npy")).tolist() == [[7, 21]]
    assert report["a"]["blank_frames"]["runs"] == [{"first": 300, "count": 4}]
    assert report["a"]["repeated_frames"]["count"] == 0
    assert report["b"]["repeated_frames"]["runs"] == [
        {"first": 700, "count": 1, "same_as": 699},
        {"first": 1200, "count": 10, "same_as": 688},
    ]
    (drop,) = report["dropped_frames"]["events"]
    assert (drop["sensor"], drop["count"]) == ("b", 2)
    assert drop["near_frame"] == pytest.approx(3000, abs=20)
    plenor("cpi.reconstruct", "a.npy", "b.npy", "-o", "stack.h5", params="setup.xml", device="host")
    assert plenor.json("info", "stack.h5")["attributes"]["frames"] == drop["near_frame"]


@pytest.mark.parametrize("kind", ["bits", "u2"])
def test_means_and_projections_equal_numpys(plenor, device, kind):
    frames = random_frames(700, 19, 100, 0.2)
    if kind == "bits":
        write_sensor_files(plenor.folder / "run", frames)
    else:
        frames = frames * np.random.default_rng(1).integers(60000, size=frames.shape, dtype="u2")
        np.save(plenor.folder / "run.npy", frames)
    names = ["mean_a", "mean_b", "gamma_x", "gamma_y"]
    outputs = [word for name in names for word in ("-o", f"{name}={name}.npy")]
    flags = {"roi_a": "3,1,70,7", "roi_b": "77,2,21,17", "frames": "5:300,390:301", "max_lag": 0}
    plenor("cpi.inspect", "run" if kind == "bits" else "run.npy", *outputs, *device, **flags)
    chosen = frames[np.r_[5:305, 390:691]].astype("f8")
    a, b = chosen[:, 1:8, 3:73], chosen[:, 2:19, 77:98]
    means = [a.mean(0), b.mean(0)]
    if kind == "bits":
        a, b = (x / (1 - x.mean(0)) ** 2 for x in (a, b))
    projections = [covariance(a.sum(axis), b.sum(axis)) for axis in (1, 2)]
    for name, expected in zip(names, means + projections, strict=True):
        found = np.load(plenor.folder / f"{name}.npy")
        assert abs(found - expected).max() < 1e-4 * abs(expected).max(), name


def test_its_parameters_undo_what_the_simulation_did(plenor):
    scene = np.zeros((2, 40, 56), "u1")
    scene[0, 8:30, 6:10] = scene[0, 8:12, 6:22] = scene[1, 24:32, 38:46] = 255
    np.save(plenor.folder / "scene.npy", scene)
    optics = {"z_a": 0, "z_b": 120}
    faults = {"mirror_b": "y", "axis_b": "5,-3", "lag": 4, "hot_pixels": 60, "flicker": 0.05}
    plenor("cpi.simulate", "-o", "run", scene="scene.npy", frames=2048, **optics, **faults)
    plenor("cpi.simulate", "-o", "dark", frames=64, dark=True, hot_pixels=60, seed=1)
    regions = {"roi_a": "88,96,80,64", "roi_b": "340,92,88,72"}
    outputs = ["-o", "report.json", "-o", "setup.xml", "-o", "mask=mask.npy"]
    plenor("cpi.inspect", "run", *outputs, z="40:80:2", device="host", **optics, **regions)
    report = json.loads((plenor.folder / "report.json").read_text())
    assert (report["lag"]["value"], report["mirror"]["value"]) == (4, "y")
    assert report["offset"]["value"] == pytest.approx([5, -3], abs=0.5)

    dark = np.fromfile(plenor.folder / "dark/filename0.bin", "u1")
    hot = np.unpackbits(dark, bitorder="little").reshape(-1, 256, 512).any(0)
    assert hot.sum() == 60
    assert np.array_equal(
        np.load(plenor.folder / "mask.npy")[96:160, 88:168] > 0, hot[96:160, 88:168]
    )
    stack = plenor.array("cpi.reconstruct", "run", params="setup.xml", device="opencl")
    assert centroid(stack[1][:, 40:]) == pytest.approx([13.5, 39.5], abs=0.5)


def test_objects_of_wave_optics_stay_in_place_with_its_parameters(plenor, shared):
    mask = np.zeros((48, 48))
    mask[12:20, 10:18] = mask[26:38, 30:35] = 1
    a, b = wave_frames(shared, [(50, mask)], z_a=0, z_b=120, frames=4096, flux=1)
    a, b = a[:, 4:44, 1:47], b[:, 1:43, 6:48][:, :, ::-1]
    report = inspect(plenor, a, b, words=["-o", "setup.xml"], z_a=0, z_b=120, z="20:80:3")
    assert report["mirror"]["value"] == "x"
    assert report["offset"]["value"] == pytest.approx([-3, 2], abs=0.6)
    stack = plenor.array("cpi.reconstruct", "a.npy", "b.npy", params="setup.xml")
    for plane in stack:
        assert centroid(plane[:, :23]) == pytest.approx([12.5, 11.5], abs=0.7)
        assert centroid(plane[:, 23:]) == pytest.approx([8, 27.5], abs=0.7)


def test_memory_does_not_grow_with_the_number_of_files(plenor):
    write_sensor_files(plenor.folder / "one", random_frames(512, 8, 16, 0.1))
    peaks = []
    for files in (64, 512):
        folder = plenor.folder / f"run{files}"
        folder.mkdir()
        for number in range(files):
            (folder / f"filename{number}.bin").hardlink_to(plenor.folder / "one/filename0.bin")
        flags = {"roi_a": "0,0,8,4", "roi_b": "8,0,8,4", "memory": "16M", "device": "host"}
        peaks.append(plenor.peak_memory("cpi.inspect", folder, "-o", "report.json", **flags))
    assert peaks[1] < peaks[0] + 16 * 2**20


def test_only_plain_values_make_a_parameter_file(plenor):
    (plenor.folder / "flat.json").write_text('{"z_a": 1.5, "mask": "a<b&c.png"}')
    plenor("convert", "flat.json", "-o", "flat.xml")
    text = (plenor.folder / "flat.xml").read_text()
    assert "<z-a>1.5</z-a>" in text
    assert "<mask>a&lt;b&amp;c.png</mask>" in text
    (plenor.folder / "deep.json").write_text('{"a": {"b": 1}}')
    assert "plain values" in plenor.fails(2, "convert", "deep.json", "-o", "deep.xml")


def test_the_aperture_goes_into_the_parameter_file(plenor, aligned):
    report = inspect(plenor, *aligned, words=["-o", "setup.xml"], mag_a=2)
    assert 3 <= report["aperture"]["value"] <= 3.75
    assert report["drift"] == {"measured": True, "value": 0}
    assert report["coherence_time"] == {"measured": True, "value": 1}
    assert "cure" not in report["rotation"]
    call = ["cpi.reconstruct", "a.npy", "b.npy", "--params", "setup.xml", "-o", "stack.h5"]
    plenor(*call, z_a=0, z_b=9, z=4)
    assert plenor.json("info", "stack.h5")["attributes"]["aperture"] == report["aperture"]["value"]


def test_drift_saturation_and_slow_speckle_are_measured_and_their_cures_named(plenor):
    random = np.random.default_rng(0)
    ramp = np.linspace(0.8, 1.2, 4096)[:, None, None]
    light = ramp * random.exponential(0.45, (256, 24, 24)).repeat(16, axis=0)
    report = inspect(
        plenor, *(random.random(light.shape) > np.exp(-light) for _ in "ab"), device="host"
    )
    assert report["saturation"]["value"] == pytest.approx(0.45 / 1.45, rel=0.05)
    assert report["drift"]["value"] == pytest.approx(0.2 / np.sqrt(3) / 1.45, rel=0.2)
    assert report["coherence_time"]["value"] == pytest.approx(16, rel=0.15)
    for flag in ("--detrend", "--linearise", "--bin-t"):
        assert any(flag in warning for warning in report["warnings"])


@pytest.mark.parametrize(("degrees", "mirror"), [(5, "none"), (-4, "x")])
def test_a_rotation_is_measured_and_undone(plenor, degrees, mirror):
    a, b = ray_frames(4000, (56, 56), (64, 64), (2, -3), pairs=150, degrees=degrees)
    report = inspect(plenor, a, mirrored(b, mirror), words=["-o", "setup.xml"])
    cure = degrees if mirror == "x" else -degrees
    assert report["rotation"]["value"] == pytest.approx(cure, abs=0.5)
    assert report["offset"]["value"] == pytest.approx([2, -3], abs=0.6)
    assert report["rotation"]["cure"].startswith("--rotate-b")
    assert "rotate" in (plenor.folder / "setup.xml").read_text()


def test_the_resolution_limit_follows_from_the_wavelength_or_from_the_speckle(plenor, shared):
    texture = np.random.default_rng(0).random((6, 6)).repeat(8, 0).repeat(8, 1)
    frames = wave_frames(shared, [(30, texture)], z_a=0, z_b=60, frames=3072, flux=1)
    given = inspect(plenor, *frames, z_a=0, z_b=60, z="0,10", wavelength=0.5)
    assert given["resolution_limit"]["value"] == pytest.approx(np.sqrt(0.5 * 10 * 50 / 60), 0.01)
    measured = inspect(plenor, *frames)["resolution_limit"]["value"]
    assert measured == pytest.approx(np.sqrt(0.5 * 15), rel=0.25)


def test_a_microscopes_magnification_is_left_as_it_was_given(plenor, aligned):
    report = inspect(plenor, *aligned, words=["-o", "setup.xml"], focal=30, mag_b=0.375)
    assert not report["magnification"]["measured"]
    assert "0.375" in (plenor.folder / "setup.xml").read_text()
