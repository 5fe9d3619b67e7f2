"""Frames whose alignment and depths are known, from a ray model that needs no outside file."""

import runpy

import numpy as np
from scipy import ndimage


def three_masks(size, depths):
    """[(z, transmission)]: bars, rungs and a square, each in an opaque third of a clear plate."""
    masks = np.ones((3, size, size))
    for number, mask in enumerate(masks):
        mask[:, number * size // 3 : (number + 1) * size // 3] = 0
    left, middle, right = (size * sixth // 6 for sixth in (1, 3, 5))
    rows = np.s_[size // 4 : 3 * size // 4]
    masks[0, rows, left - 5 : left - 1] = masks[0, rows, left + 3 : left + 7] = 1
    for top in range(size // 4, 3 * size // 4, 10):
        masks[1, top : top + 5, middle - 5 : middle + 5] = 1
    masks[2, size // 2 - 5 : size // 2 + 5, right - 6 : right + 4] = 1
    return list(zip(depths, masks, strict=True))


def wave_frames(shared, layers, **settings):
    """uint8 frames of A and B from the outside wave-optics model."""
    acquire = runpy.run_path(str(shared("cpi/optics.py")))["acquire"]
    batches = list(acquire(layers, **settings))
    return [np.concatenate(sensor).astype("u1") for sensor in zip(*batches, strict=True)]


def ray_frames(count, size_a, size_b, axis=(0, 0), magnification=1.0, seed=0, pairs=40, degrees=0):
    """Counts of photon pairs that travel along one ray each, through a textured plate at 0.4 of
    the way from A's plane to B's, and a round aperture of radius 7. Sizes are (rows, columns),
    and B is turned clockwise by `degrees`."""
    random = np.random.default_rng(seed)
    plate = ndimage.gaussian_filter(random.normal(size=(96, 96)), 2.5) > -0.02
    points = np.argwhere(plate)[random.integers(plate.sum(), size=(count, 4 * pairs))] - 47.5
    points = points + random.uniform(-0.5, 0.5, points.shape)
    slant = 7 * np.sqrt(random.random(points.shape[:2]))
    angle = random.uniform(0, 2 * np.pi, slant.shape)
    u = slant[..., None] * np.stack([np.sin(angle), np.cos(angle)], -1)
    sent = random.random(slant.shape) < 0.5  # so that the number of pairs varies
    places = (points - 0.4 * u, (points + 0.6 * u) * magnification + np.array(axis)[::-1])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    places = (places[0], places[1] @ np.array([[cos, -sin], [sin, cos]]))
    sensors = []
    for place, size in zip(places, (size_a, size_b), strict=True):
        pixel = np.floor(place + np.array(size) / 2).astype(int)
        seen = sent & ((pixel >= 0) & (pixel < size)).all(-1)
        frames = np.zeros((count, *size), "u1")
        np.add.at(frames, (np.nonzero(seen)[0], *pixel[seen].T), 1)
        sensors.append(frames)
    return sensors


def centroid(image):
    """(x, y) of what is brighter than a third of the peak."""
    return np.array(ndimage.center_of_mass(np.clip(image - image.max() / 3, 0, None)))[::-1]
