"""Ray-cast scenes that are hard to match: thin, smooth, glossy leaves before a patterned wall."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

LIGHT = np.array([-0.4, -0.6, -0.69])
WALL_DISTANCE = 3.0
NEAREST = 0.85


def photograph(width: int, height: int, offset: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The RGB picture and the depth from a camera at `offset` along x, of focal `width`."""
    random = np.random.default_rng(seed)
    cells = random.normal(size=(64, 64, 64)).astype(np.float32)
    y, x = np.indices((height, width), np.float32)
    rays = np.dstack([x - (width - 1) / 2, y - (height - 1) / 2, np.full_like(x, width)]) / width
    origin = np.array([offset, 0, 0], np.float32)

    wall = np.array([random.uniform(-0.3, 0.3), random.uniform(-0.5, -0.1), -1], np.float32)
    depth = (-WALL_DISTANCE - origin @ wall) / (rays @ wall)
    normals = np.broadcast_to(wall / np.linalg.norm(wall), rays.shape).copy()
    tints = np.broadcast_to(random.uniform(0.6, 0.9, 3), rays.shape).copy()
    roughness = np.ones_like(depth)
    for _ in range(16):
        distance = random.uniform(1.15, 2.2)
        centre = distance * np.array([*random.uniform(-0.4, 0.4, 2) * (1, height / width), 1])
        radii = random.uniform((0.2, 0.025, 0.015), (0.5, 0.09, 0.04))
        angles = random.uniform((0, -0.5, -0.6), (np.pi, 0.5, 0.6))
        to_ball = (Rotation.from_euler("zyx", angles).as_matrix() / radii[:, None]).astype("f4")
        tint, rough = random.uniform(0.25, 0.8, 3), random.choice([0.08, 0.15, 0.3])
        start, along = to_ball @ (origin - centre), rays @ to_ball.T
        length, towards = np.einsum("ijk,ijk->ij", along, along), -along @ start
        with np.errstate(invalid="ignore"):
            hit = (towards - np.sqrt(towards**2 - length * (start @ start - 1))) / length
        nearer = (hit > NEAREST) & (hit < depth)
        facing = (start + along[nearer] * hit[nearer, None]) @ to_ball
        normals[nearer] = facing / np.linalg.norm(facing, axis=1, keepdims=True)
        depth[nearer], tints[nearer], roughness[nearer] = hit[nearer], tint, rough

    places = np.moveaxis(origin + rays * depth[..., None], -1, 0)
    coarse, middle, fine = (
        ndimage.map_coordinates(cells, places * scale, order=1, mode="grid-wrap")
        for scale in (11, 43, 131)
    )
    pattern = 0.1 * coarse + 0.15 * np.tanh(3 * middle) + 0.08 * fine
    shade = (1 + roughness * pattern) * (0.4 + 0.55 * np.maximum(normals @ LIGHT, 0))
    halfway = LIGHT - rays / np.linalg.norm(rays, axis=2, keepdims=True)
    gloss = np.einsum("ijk,ijk->ij", normals, halfway) / np.linalg.norm(halfway, axis=2)
    picture = tints * shade[..., None] + 0.08 * np.maximum(gloss, 0)[..., None] ** 20
    picture *= 255 * (1 - 0.3 * (rays[..., :2] ** 2).sum(2, keepdims=True))
    picture = ndimage.gaussian_filter(picture, (0.8, 0.8, 0))
    picture += np.random.default_rng([seed, offset > 0]).normal(0, 1.5, picture.shape)
    return np.clip(picture, 0, 255).round().astype(np.uint8), depth


def render(
    width: int, height: int, disparities: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The left and right pictures, and the left one's disparity, which is under `disparities`."""
    baseline = (disparities - 2) * NEAREST / width
    left, depth = photograph(width, height, 0, seed)
    right, _ = photograph(width, height, baseline, seed)
    return left, right, (width * baseline / depth).astype(np.float32)
