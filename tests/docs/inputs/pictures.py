"""Small synthetic images for the pages' inputs."""

import numpy as np
from scipy import ndimage


def blobs(*shape):
    """Smooth uint8 patches."""
    field = ndimage.gaussian_filter(np.random.default_rng(0).random(shape), 2)
    return np.uint8(255 * (field - field.min()) / np.ptp(field))
