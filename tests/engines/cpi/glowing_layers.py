"""Frames of flat layers that glow independently, by Fourier optics in NumPy. Lengths are pixels."""

import numpy as np
from scipy import fft, ndimage

WAVELENGTH, NA = 0.5, 0.125


def strokes(shape, seed, layers=3):
    """Layers of winding strokes, which cover a fifth of each and cross those of the others."""
    noise = np.random.default_rng(seed).normal(size=(layers, *shape))
    smooth = ndimage.gaussian_filter(noise, (0, 4, 4), mode="wrap")
    lines = np.abs(smooth) < np.quantile(np.abs(smooth), 0.2)
    return ndimage.gaussian_filter(lines.astype(float), (0, 0.8, 0.8), mode="wrap")


def glow(layers, depths, z_a, z_b, frames, photons=0.5, seed=0):
    """The mean photons (frames, rows, columns) on A and on B. The scene repeats beyond its edges,
    so a part of the sensors has light from outside it, as in a real field."""
    fy, fx = np.meshgrid(*map(fft.fftfreq, layers.shape[1:]), indexing="ij")
    squares = fy**2 + fx**2
    pupil = squares <= (NA / WAVELENGTH) ** 2
    amplitudes = np.sqrt(layers * photons / (2 * pupil.mean() * layers.sum(0).mean())).astype("f4")
    transfers = [
        [(pupil * np.exp(-1j * np.pi * WAVELENGTH * (focus - z) * squares)) for z in depths]
        for focus in (z_a, z_b)
    ]
    transfers = np.array(transfers, "c8")
    random = np.random.default_rng(seed)
    light = np.empty((2, frames, *pupil.shape), "f4")
    for first in range(0, frames, 64):
        shape = (min(64, frames - first), *layers.shape, 2)
        spectra = fft.fft2(random.standard_normal(shape, "f4").view("c8")[..., 0] * amplitudes)
        for sensor, transfer in zip(light, transfers, strict=True):
            sensor[first : first + 64] = np.abs(fft.ifft2((spectra * transfer).sum(1))) ** 2
    return light


def clicks(light, seed=0):
    """Whether each pixel saw a photon."""
    return np.random.default_rng(seed).standard_exponential(light.shape, "f4") < light


def glow_in_microscope(layers, depths, focal, pitch, frames, photons=0.5, seed=0):
    """The same by Fresnel's integral, where A is focused on `focal` and B on the lens itself, with
    pixels of `pitch`. Depths count from the lens, and both images are inverted."""
    size = layers.shape[1]
    points = np.arange(size) - (size - 1) / 2
    reach = np.ceil(NA * focal / pitch) + 1
    lens = pitch * np.arange(-reach, reach + 1)

    def to_lens(z):
        return (
            np.exp(1j * np.pi * (lens[:, None] - points) ** 2 / WAVELENGTH / z) / z**0.5
        ).astype("c8")

    random = np.random.default_rng(seed)
    on_b = 0
    for layer, z in zip(layers, depths, strict=True):
        field = random.standard_normal((frames, size, size, 2), "f4").view("c8")[..., 0]
        on_b = on_b + to_lens(z) @ (field * np.sqrt(layer, dtype="f4")) @ to_lens(z).T
    on_b *= np.hypot(lens[:, None], lens) <= NA * focal
    on_a = to_lens(focal).T.conj() @ on_b @ to_lens(focal).conj()
    light = [np.abs(field[:, ::-1, ::-1]) ** 2 for field in (on_a, on_b)]
    return [each * (photons / each.mean()) for each in light]


def likeness(stack, truth):
    """The correlation over all voxels, so light in the wrong plane counts against it."""
    return float(np.corrcoef(stack.ravel(), truth.ravel())[0, 1])
