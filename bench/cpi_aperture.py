"""What --aperture does for contrast to noise, on wave-optics frames from ../shared.

It also draws the manual's picture of the first scene, as build/cpi-aperture.png.
"""

import runpy
from pathlib import Path

import numpy as np
import study
from harness import ROOT, SHARED, ask, plenor, print_table
from job import Stage
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Floats = NDArray[np.float32]
SIZE, FRAMES, DEPTH, Z_B = 64, 2048, 25, 60
RADII = (3, 4, 5, 6, 7, 7.5, 9, 12)
MIDDLE = np.s_[16:48, 16:48]
BARS = np.zeros((SIZE, SIZE), bool)
BARS[MIDDLE] = np.arange(32) % 8 < 4
SCENES = [
    ("dark on bright", ~BARS, 0.4),
    ("dark on bright", ~BARS, 0.07),
    ("bright on dark", BARS, 0.4),
]


def refocus(aperture: object) -> Floats:
    focus = ["--z-a", 0, "--z-b", Z_B, "--z", DEPTH, "--aperture", aperture]
    plenor("cpi.reconstruct", "a.npy", "b.npy", *focus, "-o", "plane.tif")
    return np.array(Image.open("plane.tif"))


def contrast_to_noise(plane: Floats) -> float:
    on, off = plane[MIDDLE][BARS[MIDDLE]], plane[MIDDLE][~BARS[MIDDLE]]
    return float(abs(on.mean() - off.mean()) / np.sqrt((on.var() + off.var()) / 2))


def draw(planes: dict[str, Floats], path: Path) -> None:
    side, label = 4 * SIZE, 24
    picture = Image.new("L", (len(planes) * (side + 4) + 4, side + label + 4), 48)
    for number, (name, plane) in enumerate(planes.items()):
        grey = 255 * np.interp(plane, np.quantile(plane, [0.001, 0.999]), [0, 1])
        left = 4 + number * (side + 4)
        picture.paste(Image.fromarray(grey.astype("u1").repeat(4, 0).repeat(4, 1)), (left, label))
        ImageDraw.Draw(picture).text((left, 2), f"--aperture {name}", 255, font_size=16)
    picture.save(path, optimize=True)


def measure(stage: Stage) -> None:
    study.say(f"""The scene is bars at {SIZE}², in {FRAMES:,} frames from an outside wave-optics
        model whose geometric aperture has a radius of 7.5. Noise falls with the square root of
        the number of frames, so twice the contrast to noise is worth four times the frames.""")
    if not (SHARED / "cpi/optics.py").exists():
        return study.say("Not measured: the model in `../shared` is absent.")
    acquire = runpy.run_path(str(SHARED / "cpi/optics.py"))["acquire"]
    rows = []
    for seed, (name, mask, flux) in enumerate(SCENES[: stage.choose(3, 1)]):
        batches = acquire([(DEPTH, mask)], 0, Z_B, FRAMES, flux, seed)
        a, b = (np.concatenate(sensor) for sensor in zip(*batches, strict=True))
        np.save("a.npy", a)
        np.save("b.npy", b)
        planes = {word: refocus(word) for word in ("all", "auto")}
        found = ask("info", "plane.tif")["attributes"]["aperture"]
        radii = RADII[:: stage.choose(1, 4)]
        best, radius = max((contrast_to_noise(refocus(one)), one) for one in radii)
        every, auto = map(contrast_to_noise, planes.values())
        figures = [f"{every:.2f}", f"{auto:.2f} at {found:g}", f"{best:.2f} at {radius}"]
        rows.append([name, f"{a.mean():.0%}", *figures])
        if seed == 0:
            draw(planes, ROOT / "build/cpi-aperture.png")
    return print_table(["Scene", "Pixels lit", "`all`", "`auto`", "The best radius"], rows)


if __name__ == "__main__":
    study.start(measure)
