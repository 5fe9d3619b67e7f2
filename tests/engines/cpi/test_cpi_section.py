"""cpi.section gives back the layers that an independent simulator made its frames from."""

import h5py
import numpy as np
import pytest
from conftest import SANITISED
from glowing_layers import NA, WAVELENGTH, clicks, glow, glow_in_microscope, likeness, strokes

DEPTHS = (4, 40, 76)
FOCUS = {"z_a": 0, "z_b": 80, "z": "4:76:3"}
LENS = {**FOCUS, "wavelength": WAVELENGTH, "na": NA}
VIEW = np.s_[..., 8:39, 6:43]
LAYERS = strokes((48, 48), seed=7)
TRUTH = LAYERS[VIEW]


@pytest.fixture(scope="module")
def light():
    return glow(LAYERS, DEPTHS, 0, 80, frames=8192, seed=7)[VIEW]


@pytest.fixture(scope="module")
def frames(light):
    return clicks(light).astype("u1")


@pytest.fixture(scope="module")
def counts(light):
    """Of a camera that has little shot noise, so that fewer frames will do."""
    return (100 * light[:, :4096]).round().astype("u2")


def section(plenor, a, b, *words, **flags):
    """The sections, their attributes and the messages."""
    np.save(plenor.folder / "a.npy", a)
    np.save(plenor.folder / "b.npy", b)
    place = [] if "--device" in words else ["--device", "opencl"]
    done = plenor("cpi.section", "a.npy", "b.npy", "-o", "out.h5", *place, *words, **flags)
    with h5py.File(plenor.folder / "out.h5") as file:
        return file["sections"][:], dict(file["sections"].attrs), done.stderr


def test_sections_show_three_layers_that_refocusing_mixes(plenor, frames):
    sections, record, messages = section(plenor, *frames, "-o", "convergence=rounds.csv", **LENS)
    refocused = plenor.array(
        "cpi.reconstruct", *frames, aperture=10, area=True, linearise=True, device="host", **FOCUS
    )
    assert likeness(refocused, TRUTH) < 0.6
    assert likeness(sections, TRUTH) >= 0.85
    assert sections.min() >= 0
    photons = 0.5 * TRUTH.sum(0).mean() / LAYERS.sum(0).mean()
    assert sections.sum(0).mean() == pytest.approx(photons, rel=0.1)
    assert record["explained"] > 0.97
    assert "warning" not in messages
    rounds = np.loadtxt(plenor.folder / "rounds.csv", delimiter=",", skiprows=1)
    assert rounds[-1, 0] == record["steps"] < 300
    assert rounds[-1, 1] == pytest.approx(1, abs=0.05)  # The residuals are the noise.


def test_a_wrong_lens_is_told_from_noise(plenor, counts):
    _, record, messages = section(plenor, *counts, **{**LENS, "na": 0.7 * NA, "wavelength": 0.9})
    assert record["explained"] + record["uncertainty"] < 0.95
    assert "does not suit" in messages
    _, record, messages = section(plenor, counts[0, :2048], counts[1, 2048:], steps=5, **LENS)
    assert "too noisy" in messages
    assert "does not suit" not in messages


def test_patches_join_without_seams(plenor, counts):
    whole, *_ = section(plenor, *counts, steps=30, **LENS)
    joined, *_ = section(plenor, *counts, steps=30, patch=36, **LENS)
    assert not np.array_equal(whole, joined)
    assert likeness(whole, joined) > 0.99


def test_units_mirrors_bins_and_axes_describe_the_same_scene(plenor, counts):
    a, b = counts
    # In units of 4 pixels. B has lost its first five rows and its last column, and is inverted.
    optics = {"z_a": 100, "z_b": 120, "z": "101:119:3", "wavelength": WAVELENGTH / 4, "na": NA}
    placed = {"mag_a": -4, "mag_b": -4, "axis_b": "-0.5,2.5", "bin_b": 2}
    a, b = a[:, ::-1, ::-1], b[:, :4:-1, -2::-1]
    sections, *_ = section(plenor, a, b, steps=30, **optics, **placed)
    assert likeness(sections, TRUTH) > 0.85


def test_masked_pixels_and_flicker_are_allowed_for(plenor, light):
    random = np.random.default_rng(0)
    flicker = random.uniform(0.6, 1.4, (4096, 1, 1))
    a, b = (100 * flicker * light[:, :4096]).round().astype("u2")
    mask = random.random(TRUTH.shape[1:]) < 0.15
    np.save(plenor.folder / "mask.npy", mask.astype("u1"))
    flags = {"mask": "mask.npy", "mask_b": "mask.npy", "differential": True, "steps": 30}
    sections, record, _ = section(plenor, a, b, **LENS, **flags)
    assert likeness(sections, TRUTH) > 0.85
    assert record["explained"] > 0.95


def test_a_microscope_gives_its_layers_at_their_true_size(plenor):
    layers = strokes((35, 35), seed=8)
    a, b = glow_in_microscope(layers, (260, 300, 350), 300, pitch=3, frames=4096, photons=50)
    optics = {"focal": 300, "mag_b": 1 / 3, "z": "260,300,350", "wavelength": WAVELENGTH, "na": NA}
    a, b = a.astype("u2"), b.astype("u2")
    sections, record, _ = section(plenor, a, b, steps=30, **optics)
    assert likeness(sections, layers) > 0.85
    assert record["explained"] > 0.95
    # This lens has so many views that they are taken in groups.
    host, kernels = (
        section(plenor, a, b, "--device", place, steps=1, frames="0:256", **optics)[0]
        for place in ("host", "opencl")
    )
    np.testing.assert_allclose(kernels, host, atol=1e-3 * np.ptp(host))


def test_kernels_take_the_steps_of_the_host(plenor, frames, device):
    a, b = frames[:, :2048, :14, :21]
    flags = {**LENS, "z_b": 40, "z": "10,30", "bin_a": 2, "differential": True, "steps": 3}
    expected, *_ = section(plenor, a, b, "--device", "host", **flags)
    found, *_ = section(plenor, a, b, *device, memory="32M", threads=1, **flags)
    assert expected.std() > 0.05 * expected.mean()
    np.testing.assert_allclose(found, expected, atol=2e-3 * expected.max())


def test_a_field_whose_correlations_exceed_the_budget_gives_the_same_sections(plenor):
    a, b = np.random.default_rng(0).integers(0, 2, (2, 32, 201, 173), "u1")
    flags = {**LENS, "z_b": 16, "z": 8, "patch": 32, "steps": 1}
    roomy, *_ = section(plenor, a, b, **flags)
    tight, *_ = section(plenor, a, b, memory="12M", **flags)
    np.testing.assert_allclose(tight, roomy, atol=1e-5 * roomy.max())


@pytest.mark.skipif(SANITISED, reason="such a build has no Python package")
def test_each_round_but_the_last_publishes_a_preview(counts):
    import plenor as package

    previews = []
    a, b = counts[:, :1024, :16, :16]
    sections = package.cpi.section(
        a, b, steps=31, smoothing=0, preview=lambda _, early: previews.append(early), **LENS
    )
    assert [early.shape for early in previews] == [sections.shape] * 2
    assert likeness(previews[0], sections) < likeness(previews[1], sections) < 1


def test_dark_frames_give_dark_sections(plenor):
    dark = np.zeros((16, 9, 9), "u1")
    sections, _, messages = section(plenor, dark, dark, "--device", "host", **LENS)
    assert not sections.any()
    assert "too noisy" in messages


@pytest.mark.parametrize(
    "flags, cause",
    [
        ({"wavelength": 532}, "unit of length"),
        ({"wavelength": 5e-7}, "unit of length"),
        ({"z_b": 0.08}, "tells no depths apart"),
        ({"wavelength": 0.002}, "too many"),
        ({"patch": 8}, "--patch 8 is too small"),
        ({"frames": "0:3"}, "4 frames or more"),
    ],
)
def test_optics_that_can_give_no_sections_are_refused(plenor, flags, cause):
    np.save(plenor.folder / "frames.npy", np.ones((8, 40, 80), "u1"))
    assert cause in plenor.fails(2, "cpi.section", "frames.npy", "-o", "out.npy", **LENS | flags)
    assert not (plenor.folder / "out.npy").exists()
