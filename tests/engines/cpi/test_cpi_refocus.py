import h5py
import numpy as np
import pytest
from cpi_oracle import assert_close, covariance, crop, random_frames, rays, refocused
from PIL import Image
from scipy import ndimage

DEPTHS = [-400, -30, 0, 1e-7, 20, 50, 77.7, 100, 160]
FOCUS = {"z_a": 0, "z_b": 100, "z": ",".join(map(str, DEPTHS))}


def random_gamma(*shape):
    return np.random.default_rng(0).standard_normal(shape, "f4")


@pytest.mark.parametrize(
    ("shape", "mag_a", "mag_b"),
    [
        ((9, 37, 15, 21), 1, 1),
        ((12, 7, 5, 70), -1.5, 0.7),
        ((3, 83, 2, 33), 2, -9),
        ((1, 1, 1, 1), -1, -1),
        ((255, 3, 21, 4), 1, 3000),
        ((3, 255, 4, 21), 1, -3000),
    ],
)
def test_planes_at_between_and_beyond_the_sensors_match(plenor, device, shape, mag_a, mag_b):
    gamma = random_gamma(*shape)
    stack = plenor.array("cpi.refocus", gamma, *device, mag_a=mag_a, mag_b=mag_b, **FOCUS)
    for found, expected in zip(
        stack, refocused(gamma, rays(DEPTHS, 0, 100, mag_a, mag_b)), strict=True
    ):
        assert_close(found, expected, 1e-5)


def test_single_bright_cells_keep_their_precision_at_every_slope(plenor, device):
    random = np.random.default_rng(0)
    gamma = (random.random((5, 41, 6, 50)) < 0.002).astype("f4")
    gamma[:, :, :, 20] += random.standard_normal((5, 41, 6), "f4")
    depths = np.linspace(-300, 400, 141)
    stack = plenor.array("cpi.refocus", gamma, *device, z_a=0, z_b=100, z="-300:400:141")
    for found, expected in zip(stack, refocused(gamma, rays(depths, 0, 100)), strict=True):
        assert_close(found, expected, 1e-5)


def test_g2_is_nan_in_the_dark_right_beside_the_light(plenor, device):
    frames = random_frames(300, 6, 80, 0.3)
    frames[:, :, 10:32] = 0
    np.save(plenor.folder / "frames.npy", frames)
    plenor("cpi.reconstruct", "frames.npy", "-o", "g2=g2.npy", *device, z_a=0, z_b=97, z="-9:30:14")
    means = np.multiply.outer(frames[:, :, :40].mean(0), frames[:, :, 40:].mean(0))
    dark = refocused(means, rays(np.linspace(-9, 30, 14), 0, 97)) < 1e-12
    assert 0 < dark.mean() < 1
    assert np.array_equal(np.isnan(np.load(plenor.folder / "g2.npy")), dark)


def test_hundreds_of_planes_come_from_float64(plenor, device):
    gamma = random_gamma(6, 5, 13, 7).astype("f8")
    stack = plenor.array("cpi.refocus", gamma, *device, z_a=3, z_b=-2, z="-9:9:261")
    assert_close(stack, refocused(gamma, rays(np.linspace(-9, 9, 261), 3, -2)), 1e-5)


@pytest.mark.parametrize(
    "text",
    [
        b"1,0.5,-1.25\n2,0,3",
        b"# measured\r\nz, p, q\r\n1, 0.5, -1.25\r\n\r\n2, 0, 3\r\n",
        '"Q";"z";"p"\n-1,25;1;0,5\n3;2;0\n'.encode("utf-16"),
        b"\xef\xbb\xbf# z p q\n1.0e+00 5.0e-01 -1.25e+00\n2.0e+00 0.0e+00 3.0e+00\n",
    ],
)
def test_rays_are_read_as_people_save_them(plenor, text):
    (plenor.folder / "rays.csv").write_bytes(text)
    gamma = random_gamma(5, 6, 7, 4)
    stack = plenor.array("cpi.refocus", gamma, rays="rays.csv", device="host")
    assert_close(stack, refocused(gamma, [(0.5, -1.25), (0, 3)]), 1e-5)


@pytest.mark.parametrize("flags", [{}, {"tile": "4,5,4,512"}])
def test_reconstruct_gives_the_refocused_covariance_and_the_means(plenor, device, flags):
    frames = random_frames(1100, 14, 50, 0.1)
    regions = {"roi_a": "1,2,19,11", "roi_b": "23,0,26,14"}
    means = ["-o", "mean_a=a.npy", "-o", "mean_b=b.npy"]
    stack = plenor.array(
        "cpi.reconstruct", frames, *means, *device, mag_b=-1, **regions, **FOCUS, **flags
    )
    a, b = (crop(frames, region) for region in regions.values())
    assert_close(stack, refocused(covariance(a, b), rays(DEPTHS, 0, 100, 1, -1)), 1e-5)
    assert_close(np.load(plenor.folder / "a.npy"), a.mean(0), 1e-6)
    assert_close(np.load(plenor.folder / "b.npy"), b.mean(0), 1e-6)


def test_magnifications_count_unbinned_pixels_in_one_step_or_two(plenor):
    frames = random_frames(300, 12, 36, 0.3)
    np.save(plenor.folder / "frames.npy", frames)
    gamma = covariance(crop(frames, "0,0,18,12", 2), crop(frames, "18,0,18,12", 3))
    expected = refocused(gamma, rays(DEPTHS, 0, 100, 1 / 2, 1 / 3))
    bins = {"bin_a": 2, "bin_b": 3, "device": "host"}
    assert_close(plenor.array("cpi.reconstruct", "frames.npy", **bins, **FOCUS), expected, 1e-5)
    assert_close(plenor.array("cpi.refocus", gamma, **bins, **FOCUS), expected, 1e-5)
    plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", **bins)
    assert_close(plenor.array("cpi.refocus", "gamma.h5", device="host", **FOCUS), expected, 1e-5)


@pytest.mark.parametrize(
    "flags",
    [
        {"device": "opencl", "memory": "8M"},
        {"device": "host", "memory": "8M"},
        {"device": "opencl", "tile": "11,13,9,512", "env": {"POCL_DEVICES": "pthread pthread"}},
    ],
)
def test_a_tiny_budget_and_two_devices_give_the_same_stack(plenor, flags):
    frames = random_frames(600, 45, 90, 0.1)
    stack = plenor.array("cpi.reconstruct", frames, **FOCUS, **flags)
    gamma = covariance(frames[:, :, :45], frames[:, :, 45:])
    assert_close(stack, refocused(gamma, rays(DEPTHS, 0, 100)), 1e-5)


def test_a_stack_carries_its_depths(plenor):
    np.save(plenor.folder / "gamma.npy", random_gamma(4, 5, 3, 3))
    plenor("cpi.refocus", "gamma.npy", "-o", "stack.h5", device="host", **FOCUS)
    with h5py.File(plenor.folder / "stack.h5") as file:
        assert file["stack"].shape == (len(DEPTHS), 4, 5)
        assert list(file["z"]) == DEPTHS


def test_a_png_shows_one_bright_panel_for_each_plane(plenor):
    np.save(plenor.folder / "gamma.npy", np.ones((8, 8, 8, 8), "f4"))
    plenor("cpi.refocus", "gamma.npy", "-o", "sheet.png", device="host", z_a=0, z_b=9, z="0:1:7")
    sheet = np.array(Image.open(plenor.folder / "sheet.png"))
    panels = ndimage.binary_opening(sheet > 128, np.ones((20, 20)))
    assert ndimage.label(panels)[1] == 7
    assert (sheet[: np.argmax(panels.any(1))] == 255).any(), "a label stands above the first row"
