import h5py
import numpy as np
import pytest
from cpi_oracle import assert_close, covariance, crop, random_frames, write_sensor_files


@pytest.fixture(params=["host", "cpu-dense", "cpu-events", "gpu-dense", "gpu-events", "gpu-tensor"])
def counter(request):
    """The flags for each piece of code that counts coincidences."""
    if request.param == "host":
        return ["--device", "host"]
    kernels, method = request.param.split("-")
    return ["--device", "opencl", "--kernels", kernels, "--method", method]


@pytest.mark.parametrize(
    ("count", "lit", "roi_a", "roi_b"),
    [(1001, 1 / 16, "3,1,37,5", "45,0,43,13"), (67, 0.6, "0,2,1,3", "89,12,1,1")],
)
def test_sensor_files_give_the_covariance(plenor, counter, count, lit, roi_a, roi_b):
    frames = random_frames(count, 13, 90, lit)
    write_sensor_files(plenor.folder / "run", frames)
    gamma = plenor.array("cpi.correlate", "run", *counter, roi_a=roi_a, roi_b=roi_b)
    assert_close(gamma, covariance(crop(frames, roi_a), crop(frames, roi_b)), 1e-6)


def test_regions_are_found_in_frames_that_are_already_in_memory(plenor, device):
    frames = random_frames(600, 9, 70, 0.2)
    write_sensor_files(plenor.folder / "run", frames)
    regions = {"roi_a": "11,2,20,7", "roi_b": "35,1,35,5"}
    expected = covariance(*(crop(frames[5:], region) for region in regions.values()))
    for source in ("run", frames):
        flags = {"frames": "5:595", "repeat": 2, "tile": "4,3,512", **regions}
        assert_close(plenor.array("cpi.correlate", source, *device, **flags), expected, 1e-6)


def test_every_device_agrees_with_the_host_to_the_last_bit(plenor, counter):
    frames = random_frames(20011, 3, 38, 0.4)
    on_host = plenor.array("cpi.correlate", frames, device="host")
    assert np.array_equal(plenor.array("cpi.correlate", frames, *counter), on_host)


def test_one_camera_splits_into_its_left_and_right_halves(plenor, device):
    frames = random_frames(130, 5, 82, 0.3)
    gamma = plenor.array("cpi.correlate", frames, *device)
    assert_close(gamma, covariance(frames[:, :, :41], frames[:, :, 41:]), 1e-6)


def test_a_second_camera_may_differ_in_size_and_length(plenor, device):
    a, b = random_frames(700, 4, 9, 0.2), random_frames(650, 11, 7, 0.4, seed=1)
    gamma = plenor.array("cpi.correlate", a, b.astype(bool), *device, frames="33:601")
    assert_close(gamma, covariance(a[33:634], b[33:634]), 1e-6)


def test_pixels_are_masked_then_cropped_then_binned(plenor, counter):
    frames = random_frames(1100, 12, 40, 0.3)
    hot = np.random.default_rng(1).random(frames.shape[1:]) < 0.1
    np.save(plenor.folder / "hot.npy", hot)
    flags = {"roi_a": "1,1,15,9", "roi_b": "20,0,19,12", "bin_a": 2, "bin_b": 3, "mask": "hot.npy"}
    gamma = plenor.array("cpi.correlate", frames, *counter, tile="3,2,512", **flags)
    a, b = crop(frames * ~hot, flags["roi_a"], 2), crop(frames * ~hot, flags["roi_b"], 3)
    assert_close(gamma, covariance(a, b), 1e-6)


def test_each_camera_has_its_own_mask(plenor):
    a, b = random_frames(99, 3, 5, 0.5), random_frames(99, 2, 6, 0.5, seed=1)
    hot_a, hot_b = np.eye(3, 5, dtype="u1"), np.eye(2, 6, 2, dtype="f4")
    np.save(plenor.folder / "a.npy", hot_a)
    np.save(plenor.folder / "b.npy", hot_b)
    gamma = plenor.array("cpi.correlate", a, b, mask="a.npy", mask_b="b.npy", device="host")
    assert_close(gamma, covariance(a * (hot_a == 0), b * (hot_b == 0)), 1e-6)


def test_counts_are_exact_over_four_million_frames(plenor, counter):
    if "tensor" in counter:
        pytest.skip("the stand-in for tensor cores would take minutes")
    # Nearly always lit, so that one miscount changes the result many times over.
    count = 7808 * 512
    frames = np.ones((count, 1, 4), "u1")
    dark = np.random.default_rng(0).integers(0, count, 9)
    frames[dark[:5], 0, 0] = frames[dark[3:], 0, 2] = frames[::2, 0, 3] = 0
    gamma = plenor.array("cpi.correlate", frames, *counter)
    sums = frames.sum(0, dtype="i8")[0]
    for j, k in np.ndindex(2, 2):
        both = np.count_nonzero(frames[:, 0, j] & frames[:, 0, 2 + k])
        exact = (count * both - sums[j] * sums[2 + k]) / count**2
        assert gamma[0, j, 0, k] == pytest.approx(exact, rel=3e-7, abs=0)


def test_the_method_may_change_from_chunk_to_chunk(plenor, device):
    frames = np.concatenate([random_frames(512, 16, 64, lit) for lit in (0.01, 0.7, 0, 0.05)])
    gamma = plenor.array("cpi.correlate", frames, *device, tile="9,16,512")
    assert_close(gamma, covariance(frames[:, :, :32], frames[:, :, 32:]), 1e-6)


def test_gamma_larger_than_the_budget_streams_to_hdf5(plenor, device):
    frames = random_frames(200, 41, 86, 0.2)
    np.save(plenor.folder / "frames.npy", frames)
    plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", *device, memory="8M")
    with h5py.File(plenor.folder / "gamma.h5") as file:
        assert_close(file["gamma"][:], covariance(frames[:, :, :43], frames[:, :, 43:]), 1e-6)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("bin_a", "bin_b"), [(1, 1), (2, 5)])
def test_regions_are_mirrored_after_binning(plenor, device, packed, bin_a, bin_b):
    frames = random_frames(300, 11, 88, 0.3)
    hot = np.random.default_rng(1).random(frames.shape[1:]) < 0.1
    np.save(plenor.folder / "hot.npy", hot)
    flags = {"roi_a": "3,0,41,11", "roi_b": "50,1,37,10", "bin_a": bin_a, "bin_b": bin_b}
    flags |= {"mirror_a": "y", "mirror_b": "xy", "mask": "hot.npy", "tile": "4,1,512"}
    source = [np.packbits(frames, axis=-1), "--layout", "cube"] if packed else [frames]
    gamma = plenor.array("cpi.correlate", *source, *device, **flags)
    a, b = crop(frames * ~hot, flags["roi_a"], bin_a), crop(frames * ~hot, flags["roi_b"], bin_b)
    assert_close(gamma, covariance(a[:, ::-1], b[:, ::-1, ::-1]), 1e-6)


@pytest.mark.parametrize(
    ("flags", "of_a"),
    [
        ({"lag": 3}, np.r_[0:697]),
        ({"lag": -40}, np.r_[40:700]),
        ({"lag": -2, "frames": "650:50,2:99,101:1,300:333"}, np.r_[2:102, 300:633, 650:700]),
    ],
)
def test_a_lag_pairs_later_frames_of_b_with_the_ranges_of_a(plenor, device, flags, of_a):
    frames = random_frames(700, 5, 30, 0.3)
    write_sensor_files(plenor.folder / "run", frames)
    regions = {"roi_a": "3,1,9,4", "roi_b": "13,0,17,3"}
    gamma = plenor.array("cpi.correlate", "run", *device, tile="2,2,128", **regions, **flags)
    a, b = (crop(frames, region) for region in regions.values())
    assert_close(gamma, covariance(a[of_a], b[of_a + flags["lag"]]), 1e-6)


def test_hot_pixels_of_a_dark_acquisition_are_left_out_not_filled(plenor):
    random = np.random.default_rng(2)
    hot = random.random((8, 24)) < 0.05
    np.save(plenor.folder / "dark.npy", random.random((4000, 8, 24)) < np.where(hot, 0.05, 0.001))
    frames = random_frames(300, 8, 24, 0.3)
    np.save(plenor.folder / "frames.npy", frames)
    done = plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", dark="dark.npy", device="host")
    assert f"sensor B: {hot[:, 12:].sum()} of 96" in done.stderr
    with h5py.File(plenor.folder / "gamma.h5") as file:
        assert np.array_equal(np.hstack([file["mask_a"], file["mask_b"]]), hot)
        assert_close(file["gamma"][:], covariance(*np.split(frames * ~hot, 2, axis=2)), 1e-6)


@pytest.mark.parametrize("side", [5, 77])  # The larger Γ streams, so its means are measured first.
def test_gamma_carries_the_mean_images_and_the_frame_count(plenor, side):
    frames = random_frames(300, side, 2 * side + 6, 0.2)
    write_sensor_files(plenor.folder / "run", frames)
    regions = {"roi_a": f"3,0,{side},{side}", "roi_b": f"{side + 5},0,{side + 1},{side}"}
    plenor("cpi.correlate", "run", "-o", "gamma.h5", mirror_b="x", device="opencl", **regions)
    a, b = (crop(frames, region) for region in regions.values())
    with h5py.File(plenor.folder / "gamma.h5") as file:
        assert file["gamma"].attrs["frames"] == 300
        assert np.allclose(file["mean_a"], a.mean(0), rtol=1e-12)
        assert np.allclose(file["mean_b"], b.mean(0)[:, ::-1], rtol=1e-12)
        assert_close(file["gamma"][-1], covariance(a[:, -1], b[:, :, ::-1]), 1e-6)
