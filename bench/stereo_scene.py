"""A ray-cast room with exact disparities. Run it to write a pair: stereo_scene.py FOLDER"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

BASELINE = 0.1
LIGHT = np.array([-0.4, -0.7, -0.6])
# A plane is its normal, its offset and its colour; a ball its centre, its radius and its colour.
PLANES = [
    ((0, -1, 0), -0.6, (0.85, 0.7, 0.5)),
    ((0.1, 0, -1), -5.0, (0.6, 0.75, 0.9)),
    ((0.95, 0, -0.31), -2.6, (0.9, 0.85, 0.75)),
]
BALLS = [
    ((-0.42, 0.32, 2.2), 0.28, (0.95, 0.35, 0.3)),
    ((0.35, 0.1, 3.2), 0.5, (0.4, 0.8, 0.45)),
    ((0.5, 0.45, 1.9), 0.15, (1.0, 0.8, 0.25)),
    ((-0.6, -0.6, 3.6), 0.35, (0.75, 0.5, 0.9)),
    ((1.1, -0.75, 2.9), 0.22, (0.35, 0.6, 1.0)),
]


def grain(points: np.ndarray) -> np.ndarray:
    """A solid texture of several octaves, so that both cameras see the same surface."""
    cells = np.random.default_rng(0).normal(size=(64, 64, 64))
    places = np.moveaxis(points, -1, 0)
    octaves = [
        weight * ndimage.map_coordinates(cells, places * scale, order=1, mode="grid-wrap")
        for scale, weight in [(5, 0.1), (19, 0.08), (67, 0.08)]
    ]
    return 1 + np.sum(octaves, 0)


def photograph(width: int, height: int, offset: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The noisy RGB picture and the depth from a camera at `offset` along x, of focal `width`."""
    y, x = np.indices((height, width))
    rays = np.dstack([x - (width - 1) / 2, y - (height - 1) / 2, np.full(x.shape, width)]) / width
    origin = np.array([offset, 0, 0])
    depth = np.full(x.shape, np.inf)
    colour = np.zeros(rays.shape)

    def paint(distance: np.ndarray, normal: np.ndarray, tint: tuple[float, ...]) -> None:
        nearer = (distance > 0) & (distance < depth)
        light = np.broadcast_to(0.45 + 0.45 * np.maximum(normal @ LIGHT, 0), depth.shape)
        depth[nearer] = distance[nearer]
        colour[nearer] = light[nearer][:, None] * tint

    with np.errstate(invalid="ignore", divide="ignore"):
        for normal, place, tint in PLANES:
            paint((place - origin @ normal) / (rays @ normal), np.array(normal), tint)
        for centre, radius, tint in BALLS:
            towards = centre - origin
            length, along = (rays**2).sum(2), rays @ towards
            distance = (
                along - np.sqrt(along**2 - length * (towards @ towards - radius**2))
            ) / length
            paint(distance, (rays * distance[..., None] - towards) / radius, tint)
    picture = 255 * colour * grain(origin + rays * depth[..., None])[..., None]
    picture = ndimage.gaussian_filter(picture, (0.6, 0.6, 0))
    picture += np.random.default_rng(seed).normal(0, 2, picture.shape)
    return np.clip(picture, 0, 255).round().astype(np.uint8), depth


def render(width: int = 900, height: int = 750) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The left and right pictures, and the left one's disparity."""
    left, depth = photograph(width, height, 0, 1)
    right, _ = photograph(width, height, BASELINE, 2)
    return left, right, (width * BASELINE / depth).astype(np.float32)


def write(folder: Path, width: int = 640, height: int = 480) -> None:
    left, right, truth = render(width, height)
    folder.mkdir(parents=True, exist_ok=True)
    for name, picture in [
        ("left.png", left[..., ::-1]),
        ("right.png", right[..., ::-1]),
        ("truth.pfm", truth),
    ]:
        cv2.imwrite(str(folder / name), picture)
    camera = f"[{width} 0 {(width - 1) / 2}; 0 {width} {(height - 1) / 2}; 0 0 1]"
    (folder / "calib.txt").write_text(
        f"cam0={camera}\ncam1={camera}\ndoffs=0\nbaseline={1000 * BASELINE}\n"
        f"width={width}\nheight={height}\nndisp=56\n"
    )


if __name__ == "__main__":
    write(Path(sys.argv[1] if len(sys.argv) > 1 else "room"))
