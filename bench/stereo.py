"""Stereo matching beside OpenCV: accuracy, speed, and the table of threads and devices."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import harness
import numpy as np
import skimage.data
import stereo_scene

DISPARITIES = 64
REPEAT = 15
Scene = tuple[np.ndarray, np.ndarray, np.ndarray]


def sgbm(mode: int, block: int, channels: int) -> cv2.StereoMatcher:
    weight = channels * block * block
    return cv2.StereoSGBM.create(
        0, DISPARITIES, block, 8 * weight, 32 * weight, 1, 0, 10, 100, 2, mode
    )


def in_pixels(fixed_point: np.ndarray) -> np.ndarray:
    return np.where(fixed_point < 0, np.nan, fixed_point / 16).astype(np.float32)


def grey(scene: Scene) -> Scene:
    left, right = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in scene[:2])
    return left, right, scene[2]


def scenes(room: Scene) -> Iterator[tuple[str, Scene]]:
    for name in ("cones", "teddy"):
        folder = harness.SHARED / "data/stereo" / name
        if folder.exists():
            left, right, truth = (
                np.asarray(cv2.imread(str(folder / f"{part}.png")))
                for part in ("im2", "im6", "disp2")
            )
            yield (
                name,
                (
                    left[..., ::-1].copy(),
                    right[..., ::-1].copy(),
                    np.where(truth[..., 0] > 0, truth[..., 0] / 4, np.nan),
                ),
            )
    yield "motorcycle", skimage.data.stereo_motorcycle()
    yield "room", room


class Bench:
    """Holds one scene as files."""

    def __init__(self, folder: Path, scene: Scene) -> None:
        self.folder = folder
        self.scene = scene
        for name, array in zip(("left", "right", "truth"), scene, strict=True):
            np.save(folder / f"{name}.npy", array)

    def match(self, *flags: object, repeat: int = 1) -> harness.Run:
        views = self.folder / "left.npy", self.folder / "right.npy"
        return harness.plenor(
            "stereo.match", *views, "-o", self.folder / "map.npy", *flags, repeat=repeat
        )

    def found(self) -> np.ndarray:
        return np.load(self.folder / "map.npy")

    def bad_percent(self, disparity: np.ndarray) -> float:
        paths = [self.folder / name for name in ("scored.npy", "truth.npy", "score.json")]
        np.save(paths[0], disparity)
        rule = "--fill", "--thresholds", 2, "--first-column", DISPARITIES, "--device", "host"
        harness.plenor("stereo.score", *paths[:2], "-o", paths[2], *rule)
        return json.loads(paths[2].read_text())[0]["bad_percent"]


def accuracy(folder: Path, room: Scene) -> Iterator[list[str]]:
    for name, scene in scenes(room):
        bench = Bench(folder, scene)
        modes = cv2.STEREO_SGBM_MODE_SGBM, cv2.STEREO_SGBM_MODE_SGBM_3WAY, cv2.STEREO_SGBM_MODE_HH4
        peers = {
            "sgm": [sgbm(mode, 3, 3).compute(*scene[:2]) for mode in modes],
            "sad": [cv2.StereoBM.create(DISPARITIES, 15).compute(*grey(scene)[:2])],
        }
        scores = []
        for method, maps in peers.items():
            bench.match("--method", method, "--device", "opencl")
            scores.append(bench.bad_percent(bench.found()))
            scores.append(min(bench.bad_percent(in_pixels(each)) for each in maps))
        yield [name, *(f"{score:.2f}" for score in scores)]


def peer_seconds(matcher: cv2.StereoMatcher, scene: Scene) -> float:
    """The faster of OpenCV's plain path and, where it starts, its OpenCL path."""
    seconds = harness.median_seconds(partial(matcher.compute, *scene[:2]), REPEAT)
    if not cv2.ocl.useOpenCL():
        return seconds
    left, right = (cv2.UMat(view) for view in scene[:2])  # type: ignore[call-overload]
    return min(seconds, harness.median_seconds(lambda: matcher.compute(left, right).get(), 3))


def speed(bench: Bench) -> Iterator[list[str]]:
    three_way = sgbm(cv2.STEREO_SGBM_MODE_SGBM_3WAY, 5, 1)
    jobs: list[tuple[str, str, cv2.StereoMatcher]] = [("sgm", "SGBM 3-way", three_way)]
    for block, flags in [(15, ""), (51, ""), (15, " --raw"), (51, " --raw")]:
        jobs.append(
            (
                f"sad --block {block}{flags}",
                f"StereoBM {block}",
                cv2.StereoBM.create(DISPARITIES, block),
            )
        )
    for flags, name, matcher in jobs:
        run = bench.match("--method", *flags.split(), "--device", "opencl", repeat=REPEAT)
        gaps = abs(bench.found() - in_pixels(matcher.compute(*bench.scene[:2])))
        if np.mean(gaps[np.isfinite(gaps)] <= 1) < 0.9:
            sys.exit(f"{flags} disagrees with {name}")
        peer = peer_seconds(matcher, bench.scene)
        times = f"{run.compute * 1e3:.1f}", name, f"{peer * 1e3:.1f}"
        yield [f"`--method {flags}`", *times, f"{peer / run.compute:.1f}×"]


def ways_to_run(bench: Bench) -> Iterator[list[str]]:
    """The CPU time of one match is what more repeats add to the command's."""
    listed = subprocess.run([harness.PROGRAM, "devices", "--json"], capture_output=True, check=True)
    ways = {"host, one thread": "host --threads 1", "host, all threads": "host"}
    for device in json.loads(listed.stdout):
        if device["kind"] != "host" and device["usable"]:
            ways[f"OpenCL, {device['name']}"] = str(device["index"])
    for name, device in ways.items():
        flags = f"--method sad --raw --block 15 --disparities 50 --device {device}".split()
        more = REPEAT if "host" in device else 10 * REPEAT
        once, many = bench.match(*flags), bench.match(*flags, repeat=1 + more)
        seconds = many.compute, (many.cpu - once.cpu) / more, once.wall
        yield [name, *(f"{each * 1e3:.1f}" for each in seconds), f"{once.memory:.0f}"]


def main() -> None:
    harness.print_machine()
    print(
        f"OpenCV {cv2.__version__}, {cv2.getNumThreads()} threads, OpenCL {cv2.ocl.useOpenCL()}\n"
    )
    room = stereo_scene.render()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "--speed-only" not in sys.argv:
            harness.print_table(
                ["Bad pixels, %", "sgm", "SGBM", "sad", "StereoBM"], accuracy(folder, room)
            )
        bench = Bench(folder, grey(room))
        harness.print_table(
            ["900×750, 64 disparities", "ms", "OpenCV", "ms", "Speed-up"], speed(bench)
        )
        header = [
            "Raw sad, block 15, 50 disparities",
            "Wall ms",
            "CPU ms",
            "Whole command, ms",
            "MiB",
        ]
        harness.print_table(header, ways_to_run(bench))


if __name__ == "__main__":
    main()
