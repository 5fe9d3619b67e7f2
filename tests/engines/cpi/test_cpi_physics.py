"""Objects come into focus at their own depths."""

import runpy

import numpy as np
import pytest
import tifffile
from cpi_oracle import random_frames, write_sensor_files


def likeness(image, truth):
    return np.corrcoef(image.ravel(), truth.ravel())[0, 1]


def read_frames(folder):
    packed = np.fromfile(folder / "filename0.bin", "u1")
    return np.unpackbits(packed, bitorder="little").reshape(-1, 256, 512)


def test_the_sharpest_plane_of_independent_wave_optics_is_the_masks(plenor, shared):
    acquire = runpy.run_path(str(shared("cpi/optics.py")))["acquire"]
    mask = np.zeros((32, 32))
    mask[9:23, 9:13] = mask[9:23, 19:23] = 1
    batches = list(acquire([(40, mask)], z_a=-60, z_b=100, frames=8192, flux=2))
    a, b = (np.concatenate(sensor) for sensor in zip(*batches, strict=True))
    stack = plenor.array("cpi.reconstruct", a, b, z_a=-60, z_b=100, z="-60:100:9", device="opencl")
    assert np.linspace(-60, 100, 9)[stack.var((1, 2)).argmax()] == 40


def test_simulated_objects_are_sharp_in_their_own_planes_only(plenor):
    scene = np.zeros((2, 48, 48), "u1")
    scene[0, 16:32, 8:12] = scene[0, 16:32, 16:20] = 255
    scene[1, 18:22, 28:42] = scene[1, 26:30, 28:42] = 255
    np.save(plenor.folder / "scene.npy", scene)
    focus = {"z_a": 0, "z_b": 240}
    plenor("cpi.simulate", "-o", "run", scene="scene.npy", frames=3000, flux=4, **focus)
    regions = {"roi_a": "104,104,48,48", "roi_b": "360,104,48,48"}
    stack = plenor.array(
        "cpi.reconstruct", "run", "-o", "mean_a=a.npy", z="0:240:7", **regions, **focus
    )
    truth = tifffile.imread(plenor.folder / "run/scene.tif")[:, 104:152, 104:152]
    assert np.array_equal(truth, scene / 255)
    blurred = np.load(plenor.folder / "a.npy")
    for layer, half, plane in zip(truth, (np.s_[:, :24], np.s_[:, 24:]), (2, 4), strict=True):
        scores = [likeness(image[half], layer[half]) for image in stack]
        assert np.argmax(scores) == plane
        assert scores[plane] > likeness(blurred[half], layer[half]) + 0.1


def test_simulated_pixels_fire_as_chaotic_light_makes_them(plenor):
    np.save(plenor.folder / "wall.npy", np.ones((40, 40)))
    plenor("cpi.simulate", "-o", "run", scene="wall.npy", depths=0, z_b=20, frames=200, flux=0.5)
    frames = read_frames(plenor.folder / "run")
    for left in (118, 374):
        lit = frames[:, 118:138, left : left + 20].mean()
        assert lit == pytest.approx(0.5 / (1 + 0.5), rel=0.03)


def test_simulated_frames_depend_on_the_seed_and_not_on_the_tiles(plenor):
    for name, flags in {"one": {}, "tiled": {"tile": 2}, "other": {"seed": 1}}.items():
        plenor("cpi.simulate", "-o", name, frames=5, **flags)
    one, tiled, other = (read_frames(plenor.folder / name) for name in ("one", "tiled", "other"))
    assert np.array_equal(one, tiled)
    assert not np.array_equal(one, other)


def test_memory_does_not_grow_with_the_number_of_files(plenor):
    write_sensor_files(plenor.folder / "one", random_frames(512, 32, 64, 0.1))
    flags = {"roi_a": "0,0,32,32", "roi_b": "32,0,32,32", "z_a": 0, "z_b": 9, "z": "0:9:4"}
    peaks = []
    for files in (1, 64, 640):  # The first builds the kernels.
        folder = plenor.folder / f"run{files}"
        folder.mkdir()
        for number in range(files):
            (folder / f"filename{number}.bin").hardlink_to(plenor.folder / "one/filename0.bin")
        words = ["cpi.reconstruct", folder, "-o", "stack.npy"]
        peaks.append(plenor.peak_memory(*words, device="opencl", **flags))
    assert peaks[2] < 1.2 * peaks[1]
