"""The suite's stereo jobs. Run by itself, it gives accuracy and compares threads and devices."""

import json
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import cv2
import harness
import numpy as np
import opencl_peers
import skimage.data
import stereo_clutter
import stereo_scene
import study
from job import Job, Peer, Stage, Trial

DISPARITIES = 64
REPEAT = 15
Scene = tuple[np.ndarray, np.ndarray, np.ndarray]


def sgbm(mode: int, block: int, channels: int, disparities: int = DISPARITIES) -> cv2.StereoMatcher:
    weight = channels * block * block
    return cv2.StereoSGBM.create(
        0, disparities, block, 8 * weight, 32 * weight, 1, 0, 10, 100, 2, mode
    )


def in_pixels(fixed_point: np.ndarray) -> np.ndarray:
    return np.where(fixed_point < 0, np.nan, fixed_point / 16).astype(np.float32)


def grey(scene: Scene) -> Scene:
    left, right = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in scene[:2])
    return left, right, scene[2]


def middlebury(name: str) -> Scene | None:
    folder = harness.SHARED / "data/stereo" / name
    if not folder.exists():
        return None
    left, right, truth = (
        np.asarray(cv2.imread(str(folder / f"{part}.png"))) for part in ("im2", "im6", "disp2")
    )
    disparity = np.where(truth[..., 0] > 0, truth[..., 0] / 4, np.nan)
    return left[..., ::-1].copy(), right[..., ::-1].copy(), disparity


def spoilt(scene: Scene, noise: float = 0, quality: int = 0, zoom: float = 1) -> Scene:
    """Enlarged, then with noise, and then through JPEG."""
    random = np.random.default_rng(7)

    def spoil(view: np.ndarray) -> np.ndarray:
        view = cv2.resize(view, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        view = np.clip(view + random.normal(0, noise, view.shape), 0, 255).round().astype(np.uint8)
        if not quality:
            return view
        packed = cv2.imencode(".jpg", view[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))[..., ::-1].copy()

    truth = cv2.resize(scene[2], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
    return spoil(scene[0]), spoil(scene[1]), zoom * truth


def scenes(room: Scene) -> Iterator[tuple[str, Scene, int]]:
    """Each with its disparities. The defaults were chosen on the first two, and not on the rest."""
    if teddy := middlebury("teddy"):
        yield "teddy", teddy, DISPARITIES
    yield "motorcycle", skimage.data.stereo_motorcycle(), DISPARITIES
    if cones := middlebury("cones"):
        left, right, truth = cones
        yield "cones", cones, DISPARITIES
        yield "cones, JPEG 70", spoilt(cones, quality=70), DISPARITIES
        yield "cones, noise of 8 levels", spoilt(cones, noise=8), DISPARITIES
        yield "cones, a quarter of the light", spoilt((left / 4, right / 4, truth), 1), DISPARITIES
        darker = 255 * 0.7 * (right / 255) ** 0.8
        yield "cones, unequal exposure", spoilt((left, darker, truth)), DISPARITIES
        yield "cones, rows 2 apart", (left, np.roll(right, 2, 0), truth), DISPARITIES
        yield "cones, 1300 wide, JPEG 85", spoilt(cones, 1.5, 85, 1300 / 450), 192
    yield "room", room, DISPARITIES
    yield "leaves, 800×600", stereo_clutter.render(800, 600, 128, 11), 128
    leaves = spoilt(stereo_clutter.render(1300, 1100, 256, 12), quality=90)
    yield "leaves, 1300×1100, JPEG 90", leaves, 256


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

    def bad_percent(self, disparity: np.ndarray, first_column: int) -> float:
        paths = [self.folder / name for name in ("scored.npy", "truth.npy", "score.json")]
        np.save(paths[0], disparity)
        rule = "--fill", "--thresholds", 2, "--first-column", first_column, "--device", "host"
        harness.plenor("stereo.score", *paths[:2], "-o", paths[2], *rule)
        return json.loads(paths[2].read_text())[0]["bad_percent"]


def accuracy(stage: Stage, room: Scene) -> Iterator[list[str]]:
    for name, scene, count in islice(scenes(room), 1 if stage.quick else None):
        bench = Bench(stage.folder, scene)
        modes = cv2.STEREO_SGBM_MODE_SGBM, cv2.STEREO_SGBM_MODE_SGBM_3WAY, cv2.STEREO_SGBM_MODE_HH4
        peers = {
            "sgm": [sgbm(mode, 3, 3, count).compute(*scene[:2]) for mode in modes],
            "sad": [cv2.StereoBM.create(count, 15).compute(*grey(scene)[:2])],
        }
        scores = []
        for method, maps in peers.items():
            bench.match("--method", method, "--disparities", count, *stage.on_device)
            scores.append(bench.bad_percent(bench.found(), count))
            scores.append(min(bench.bad_percent(in_pixels(each), count) for each in maps))
        yield [name, *(f"{score:.2f}" for score in scores)]


@cache
def grey_room(width: int, height: int) -> Scene:
    return grey(stereo_scene.render(width, height))


def maps_agree(found: np.ndarray, fixed_point: np.ndarray) -> bool:
    """The methods differ in detail, so nine in ten of the pixels that both know must be close."""
    gaps = abs(found - in_pixels(fixed_point))
    return bool(np.mean(gaps[np.isfinite(gaps)] <= 1) >= 0.9)


def trial(flags: str, matcher: cv2.StereoMatcher, stage: Stage) -> Trial:
    left, right, _ = grey_room(stage.choose(900, 360), stage.choose(750, 300))
    peers = [Peer("OpenCV", partial(matcher.compute, left, right), maps_agree)]
    if flags == "sad --block 15":  # OpenCV has no kernel for SGBM, or for a block of 51.
        peers += opencl_peers.opencv(stage, matcher.compute, [left, right], maps_agree)
    # For each pixel and candidate, sad needs 8 operations on 16 bits, and sgm 32 on bytes.
    operations = (8 if flags == "sgm" else 4) * left.size * DISPARITIES
    words = ["stereo.match", left, right, "--method", *flags.split()]
    return Trial(words, peers, work={"integer": operations})


def jobs() -> Iterator[Job]:
    three_way = sgbm(cv2.STEREO_SGBM_MODE_SGBM_3WAY, 5, 1)
    yield Job("Stereo", "sgm", partial(trial, "sgm", three_way), target=2)
    for block, more in [(15, ""), (51, ""), (15, " --raw")]:
        flags, matcher = f"sad --block {block}{more}", cv2.StereoBM.create(DISPARITIES, block)
        yield Job("Stereo", flags.replace(" --", ", "), partial(trial, flags, matcher), target=2)


def ways_to_run(bench: Bench) -> Iterator[list[str]]:
    """The CPU time of one match is what more repeats add to the command's."""
    ways = {"host, one thread": "host --threads 1", "host, all threads": "host"}
    for each in harness.usable_devices():
        ways[f"OpenCL, {each['name']}"] = str(each["index"])
    for name, device in ways.items():
        flags = f"--method sad --raw --block 15 --disparities 50 --device {device}".split()
        more = REPEAT if "host" in device else 10 * REPEAT
        once, many = bench.match(*flags), bench.match(*flags, repeat=1 + more)
        seconds = many.compute, (many.cpu - once.cpu) / more, once.wall
        yield [name, *(f"{each * 1e3:.1f}" for each in seconds), f"{once.memory:.0f}"]


def measure(stage: Stage) -> None:
    study.say("""The table gives the percentage of bad pixels: those that are off by more than 2
        after `--fill`. It counts pixels that have ground truth, from the column that equals the
        number of disparities. That number is 192 for the enlarged cones, 128 and 256 for the
        leaves, and otherwise 64. All other parameters have their defaults. OpenCV's SGBM is the
        best of three modes on each scene, in colour with block 3, and its StereoBM has block
        15.""")
    study.say("""Teddy, motorcycle and cones are Middlebury pairs (Scharstein, Szeliski and others).
        The room and the leaves are ray-cast. The defaults of `sgm` were chosen on teddy and
        motorcycle, on degraded copies of them and on other leaves. All other rows are held out.""")
    room = stereo_scene.render(stage.choose(900, 180), stage.choose(750, 150))
    harness.print_table(["Scene", "`sgm`", "SGBM", "`sad`", "StereoBM"], accuracy(stage, room))
    study.say("""This is one match of the room in grey, on threads and on each device, with
        `--method sad --raw --block 15 --disparities 50`.""")
    header = ["Runs on", "Wall ms", "CPU ms", "Whole command, ms", "MiB"]
    harness.print_table(header, ways_to_run(Bench(stage.folder, grey(room))))


if __name__ == "__main__":
    study.start(measure)
