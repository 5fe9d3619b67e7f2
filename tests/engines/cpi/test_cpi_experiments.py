"""Photon pairs, ghost imaging and SOFI, against their definitions in NumPy."""

import csv

import h5py
import numpy as np
import pytest
from cpi_oracle import (
    assert_close,
    covariance,
    crop,
    detrended,
    differential,
    linearised,
    random_counts,
    random_frames,
    summed,
    write_sensor_files,
)
from scipy import ndimage, signal


def dim_and_bright(count, rows, columns, seed=0):
    """Most frames have few enough photons to be listed, and the others are transformed."""
    random = np.random.default_rng(seed)
    chance = random.choice([0.02, 0.1, 0.9], (count, 1, 1), p=[0.5, 0.4, 0.1])
    return (random.random((count, rows, columns)) < chance).astype("u1")


FRAMES = dim_and_bright(203, 11, 37)
OTHER = dim_and_bright(203, 6, 19)
BUCKET = 1e4 + 0.37 * FRAMES[:, 2:5, 3:9].sum((1, 2)) + np.random.default_rng(1).random(203)


def projections(gamma):
    ya, xa, yb, xb = np.indices(gamma.shape)
    both = np.zeros((2, ya.max() + yb.max() + 1, xa.max() + xb.max() + 1))
    np.add.at(both[0], (ya + yb, xa + xb), gamma)
    np.add.at(both[1], (ya - yb + yb.max(), xa - xb + xb.max()), gamma)
    return both


def apart(shape, reach):
    """The pairs that count when one sensor is paired with itself."""
    ya, xa, yb, xb = np.indices(shape * 2)
    return np.maximum(abs(ya - yb), abs(xa - xb)) > reach


def saved(plenor, **arrays):
    for name, array in arrays.items():
        np.save(plenor.folder / f"{name}.npy", array)
    return [f"{name}.npy" for name in arrays]


def assert_projects(plenor, gamma, *words, **flags):
    found = plenor.array("cpi.pairs", *words, "-o", "minus=minus.npy", **flags)
    expected = projections(gamma)
    assert_close(found, expected[0], 1e-5)
    assert_close(np.load(plenor.folder / "minus.npy"), expected[1], 1e-5)


def peaks_in(path):
    with open(path, encoding="utf-8-sig") as file:
        rows = {row.pop("projection"): row for row in csv.DictReader(file)}
    return {name: {k: float(v or "nan") for k, v in row.items()} for name, row in rows.items()}


@pytest.mark.parametrize(("exclude", "reach"), [(None, 1), ("none", -1), (0, 0), (3, 3)])
def test_one_sensor_is_paired_with_itself_without_neighbours(plenor, device, exclude, reach):
    flags = {} if exclude is None else {"exclude": exclude}
    gamma = covariance(FRAMES, FRAMES) * apart((11, 37), reach)
    assert_projects(plenor, gamma, FRAMES, *device, **flags)
    if reach >= 0:
        assert np.load(plenor.folder / "minus.npy")[10 - reach, 36 + reach] == 0


def test_two_cameras_of_other_sizes_and_depths_are_paired(plenor, device):
    deep = OTHER * np.random.default_rng(2).integers(1, 4, OTHER.shape).astype("u2")
    assert_projects(plenor, covariance(FRAMES, deep), FRAMES, deep, *device, tile=50)


@pytest.mark.parametrize("seed", range(4))
def test_neighbours_are_those_of_the_camera_whatever_the_regions(plenor, device, seed):
    random = np.random.default_rng(seed)
    frames = dim_and_bright(90, 13, 83, seed)
    write_sensor_files(plenor.folder / "frames", frames, left=5)
    mask = np.zeros((256, 512), "u1")
    mask[:13, 5:88] = random.random((13, 83)) < 0.1
    flags = {"exclude": seed % 3, "mask": saved(plenor, mask=mask)[0], "lag": seed // 3}
    sides, places = [], []
    for letter, first in (("a", 0), ("b", flags["lag"])):
        x, y, width, height = random.integers([0, 0, 66, 6], [9, 4, 75, 10])
        binning, mirror = random.integers(1, 4), random.choice(["none", "x", "y", "xy"])
        flags |= {f"roi_{letter}": f"{x + 5},{y},{width},{height}", f"bin_{letter}": binning}
        flags[f"mirror_{letter}"] = mirror
        pixels = crop(frames * (1 - mask[:13, 5:88]), f"{x},{y},{width},{height}", binning)
        steps = [-1 if axis in mirror else 1 for axis in "yx"]
        sides.append(pixels[first : 90 - flags["lag"] + first, :: steps[0], :: steps[1]])
        lines = zip((y, x), pixels.shape[1:], steps, strict=True)
        places.append([(at + np.arange(n * binning)).reshape(n, -1)[::s] for at, n, s in lines])
    rows, columns = (
        abs(np.subtract.outer(a, b)).min((1, 3)) <= flags["exclude"]
        for a, b in zip(*places, strict=True)
    )
    gamma = covariance(*sides) * ~(rows[:, None, :, None] & columns[None, :, None, :])
    assert_projects(plenor, gamma, "frames", *device, **flags)


def test_sensor_files_pair_their_halves_unless_a_region_is_given(plenor, device):
    frames = np.random.default_rng(0).random((3, 256, 512)) < 0.002
    write_sensor_files(plenor.folder / "frames", frames)
    a, b = np.split(frames - frames.mean(0), 2, axis=2)
    expected = signal.fftconvolve(a, b, axes=(1, 2)).mean(0)
    assert_close(plenor.array("cpi.pairs", "frames", *device), expected, 1e-5)
    part = crop(frames, "201,3,110,40", 5)
    gamma = covariance(part, part) * apart((8, 22), 1)
    assert_projects(plenor, gamma, "frames", *device, roi_a="201,3,110,40", bin_a=5)


def test_a_count_of_pairs_passes_the_size_of_a_byte(plenor, device):
    frames = (np.random.default_rng(0).random((3001, 2, 3)) < 0.5).astype("u1")
    assert_projects(plenor, covariance(frames, frames), frames, *device, exclude="none")


def test_pairs_are_accurate_on_a_high_pedestal(plenor, device):
    frames = 60000 + np.random.default_rng(0).poisson(200, (301, 9, 21)).astype("u2")
    assert_projects(plenor, covariance(frames, frames) * apart((9, 21), 1), frames, *device)


CHOSEN = summed(np.concatenate([FRAMES[3:80], FRAMES[100:200]]), 2)
CORRECTIONS = {
    "blocks": ({"detrend": 16}, lambda a, b: detrended(a, b, 16), FRAMES),
    "one block": ({"detrend": 999}, lambda a, b: detrended(a, b, 999), FRAMES),
    "differential": ({"differential": True}, differential, FRAMES),
    "linearised": ({"linearise": True}, lambda a, b: linearised(covariance(a, b), a, b), FRAMES),
    "ranges, sums and blocks": (
        {"frames": "3:77,100:100", "bin_t": 2, "detrend": 7},
        lambda a, b: detrended(a, b, 7),
        CHOSEN,
    ),
}
each_correction = pytest.mark.parametrize("correction", CORRECTIONS)


@each_correction
def test_pairs_take_the_corrections(plenor, device, correction):
    flags, estimator, frames = CORRECTIONS[correction]
    gamma = estimator(frames, frames) * apart((11, 37), 1)
    assert_projects(plenor, gamma, FRAMES, *device, **flags)


def test_blocks_whose_sums_pass_32_bits_are_detrended_alike(plenor):
    frames = 60000 + random_counts(700, 32, 48, 900)
    a = crop(frames, "0,0,48,32", 16)
    assert_projects(plenor, detrended(a, a, 300), frames, bin_a=16, detrend=300, exclude="none")


def test_b_is_rotated_before_it_is_paired(plenor):
    square = FRAMES[:, :, :11]
    gamma = covariance(square, np.rot90(square, -1, (1, 2)))
    assert_projects(plenor, gamma, square, rotate_b=90, exclude="none")


def test_accidentals_come_from_the_next_frame(plenor, device):
    gamma = covariance(FRAMES[:-1], FRAMES[:-1] - FRAMES[1:].astype("f8")) * apart((11, 37), 1)
    assert_projects(plenor, gamma, FRAMES, *device, accidentals="next")


@pytest.mark.parametrize("around", ["sum", "minus"])
def test_the_image_has_the_pairs_around_a_point(plenor, device, around):
    ya, xa, yb, xb = np.indices((11, 37, 11, 37))
    y, x = (ya + yb, xa + xb) if around == "sum" else (ya - yb + 10, xa - xb + 36)
    kept = (np.hypot(y - 9, x - 39) <= 2) & apart((11, 37), 1)
    words = ["cpi.pairs", *saved(plenor, frames=FRAMES), *device, "-o", "image=image.npy"]
    plenor(*words, around=around, point="39,9")
    expected = (covariance(FRAMES, FRAMES) * kept).sum((2, 3))
    assert_close(np.load(plenor.folder / "image.npy"), expected, 1e-5)


def test_a_peak_is_measured_across_the_neighbours_that_are_left_out(plenor):
    """Pairs are born together, and the camera has crosstalk."""
    random = np.random.default_rng(0)
    frames = np.zeros((20000, 48, 64), "u1")
    t = np.arange(len(frames))
    y, x = random.integers(10, [38, 54], (len(t), 2)).T
    dy, dx = np.rint(random.normal(0, [1.5, 2.5], (len(t), 2))).astype(int).clip(-9, 9).T
    frames[t, y, x] = frames[t, y + dy, x + dx] = frames[t[::5], y[::5], x[::5] + 1] = 1
    found = plenor.array("cpi.pairs", frames, "-o", "peaks.csv", "-o", "minus=minus.npy")
    peak = peaks_in(plenor.folder / "peaks.csv")["minus"]
    assert found.shape == (95, 127)
    assert [peak["x"], peak["y"]] == pytest.approx([63, 47], abs=0.01)
    assert [peak["width_x"], peak["width_y"]] == pytest.approx([2.55, 1.53], rel=0.07)
    assert peak["height"] == pytest.approx(np.load(plenor.folder / "minus.npy").max())


def test_the_signal_to_noise_tells_a_peak_from_noise(plenor):
    a, b = (np.random.default_rng(0).random((2, 4000, 40, 40)) < 0.01).astype("u1")
    done = plenor("cpi.pairs", *saved(plenor, a=a, b=b), "-o", "peaks.csv", "-o", "image=i.npy")
    assert "no peak stands out" in done.stderr
    assert all(peak["snr"] < 6 for peak in peaks_in(plenor.folder / "peaks.csv").values())
    b[::8] |= a[::8, ::-1, ::-1]
    found = plenor.array("cpi.pairs", a, b, "-o", "peaks.csv")
    peak = peaks_in(plenor.folder / "peaks.csv")["sum"]
    around = np.delete(found[26:53, 26:53], 13 * 27 + 13)
    assert peak["snr"] == pytest.approx(found[39, 39] / around.std(), rel=0.1)
    assert peak["width_x"] < 0.4


def test_pairs_never_hold_gamma(plenor):
    """That of these frames would take 64 GiB."""
    write_sensor_files(plenor.folder / "frames", random_frames(4, 256, 512, 0.02))
    words = ["cpi.pairs", "frames", "--roi-a", "0,0,512,256", "-o", "sum.npy"]
    assert plenor.peak_memory(*words, device="host", memory="128M") < 250 << 20


def ghost(frames, bucket):
    return covariance(frames, bucket)


def less_totals(bucket, frames):
    totals = frames.sum((1, 2), dtype="f8")
    return bucket - np.polyfit(totals, bucket, 1)[0] * totals


def test_a_ghost_image_is_the_covariance_with_the_bucket(plenor, device):
    assert_close(plenor.array("cpi.ghost", FRAMES, BUCKET, *device), ghost(FRAMES, BUCKET), 1e-5)
    found = plenor.array("cpi.ghost", FRAMES, BUCKET, *device, differential=True, tile=40)
    assert_close(found, ghost(FRAMES, less_totals(BUCKET, FRAMES)), 1e-5)


def test_a_bucket_is_read_from_tables_and_arrays(plenor):
    np.savetxt(plenor.folder / "bare.csv", BUCKET)
    table = np.column_stack([np.arange(203), BUCKET])
    np.savetxt(plenor.folder / "two.csv", table, delimiter=",", header="time,volts", comments="")
    with h5py.File(plenor.folder / "run.h5", "w") as file:
        file["frames"], file["diode"] = FRAMES, BUCKET[:, None]
    for words in (["bare.csv"], ["two.csv", "--column", "volts"], ["run.h5:/diode"]):
        found = plenor.array("cpi.ghost", "run.h5:/frames", *words)
        assert_close(found, ghost(FRAMES, BUCKET), 1e-5)
    assert "time, volts" in plenor.fails(2, "cpi.ghost", "run.h5:/frames", "two.csv", "-o", "x.npy")


def test_a_bucket_goes_with_packed_frames(plenor):
    cube = np.packbits(FRAMES[:, :, :32], axis=-1)
    found = plenor.array("cpi.ghost", cube, BUCKET, layout="cube")
    assert_close(found, ghost(FRAMES[:, :, :32], BUCKET), 1e-5)


def test_a_bucket_follows_the_chosen_frames_and_pixels(plenor, device):
    write_sensor_files(plenor.folder / "frames", FRAMES, left=3)
    mask = np.zeros((256, 512), "u1")
    mask[4, 7:12] = 1
    flags = {"roi_a": "4,1,35,9", "bin_a": 2, "mirror_a": "x", "mask": saved(plenor, m=mask)[0]}
    flags |= {"frames": "3:77,100:100", "lag": 2, "bin_t": 2, "detrend": 7}
    frames = crop(CHOSEN * (1 - mask[:11, 3:40]), "1,1,35,9", 2)[:, :, ::-1]
    bucket = summed(np.concatenate([BUCKET[5:82], BUCKET[102:202]]), 2)
    found = plenor.array("cpi.ghost", "frames", BUCKET, *device, **flags)
    assert_close(found, detrended(frames, bucket, 7), 1e-5)


def test_a_region_or_a_second_camera_is_a_bucket(plenor, device):
    frames = 60000 + random_counts(150, 7, 45, 900)
    mask = np.zeros((7, 45), "u1")
    mask[3, 30] = 1
    a, bucket = frames[:, :, :21], (frames * (1 - mask))[:, 1:6, 22:].sum((1, 2), dtype="f8")
    flags = {"roi_a": "0,0,21,7", "roi_b": "22,1,23,5", "mask": saved(plenor, mask=mask)[0]}
    assert_close(plenor.array("cpi.ghost", frames, *device, **flags), ghost(a, bucket), 1e-5)
    found = plenor.array("cpi.ghost", FRAMES, *device, frames_b=saved(plenor, b=OTHER)[0])
    assert_close(found, ghost(FRAMES, OTHER.sum((1, 2))), 1e-5)


def test_linearising_a_ghost_image_restores_the_covariance_of_the_photons(plenor):
    random = np.random.default_rng(0)
    light = random.exponential([[0.1, 1.0]], (200000, 1, 2))
    frames = (random.poisson(light) > 0).astype("u1")
    found = plenor.array("cpi.ghost", frames, light @ [10, 1], linearise=True)
    assert found[0] == pytest.approx([0.1, 1], rel=0.05)


def diagonal(gamma):
    return np.einsum("yxyx->yx", gamma)


@pytest.mark.parametrize("lag", [None, 5])
def test_sofi_is_the_diagonal_at_a_lag(plenor, device, lag):
    frames = random_counts(150, 7, 35, 900)
    found = plenor.array("cpi.sofi", frames, *device, **({"lag": lag} if lag else {}))
    assert_close(found, diagonal(covariance(frames[: -(lag or 1)], frames[lag or 1 :])), 1e-5)


@each_correction
def test_sofi_takes_the_corrections(plenor, device, correction):
    flags, estimator, a = CORRECTIONS[correction]
    later = np.concatenate([FRAMES[5:82], FRAMES[102:202]])
    a, b = (a, summed(later, 2)) if a is CHOSEN else (a[:-1], a[1:])
    found = plenor.array("cpi.sofi", FRAMES, *device, **flags)
    assert_close(found, diagonal(estimator(a, b)), 1e-5)


def test_sofi_is_exact_on_a_pedestal_in_any_tiles(plenor, device):
    frames = 60000 + random_counts(150, 7, 35, 9)
    mask = np.eye(7, 35, dtype="u1")
    flags = {"detrend": 11, "tile": "3,13", "mirror_a": "y", "mask": saved(plenor, mask=mask)[0]}
    a = (frames * (1 - mask))[:, ::-1]
    found = plenor.array("cpi.sofi", frames, *device, **flags)
    assert_close(found, diagonal(detrended(a[:-1], a[1:], 11)), 1e-6)


def test_sofi_pairs_two_regions_or_bins_one(plenor, device):
    a, b = crop(FRAMES, "0,1,17,9"), crop(FRAMES, "19,2,17,9")[:, :, ::-1]
    flags = {"roi_a": "0,1,17,9", "roi_b": "19,2,17,9", "mirror_b": "x", "lag": 0}
    assert_close(
        plenor.array("cpi.sofi", FRAMES, *device, **flags), diagonal(covariance(a, b)), 1e-5
    )
    a = crop(FRAMES, "0,0,37,11", 2)
    found = plenor.array("cpi.sofi", FRAMES, *device, bin_a=2)
    assert_close(found, diagonal(covariance(a[:-1], a[1:])), 1e-5)


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        ("cpi.ghost a.npy short.npy", 1, "short.npy has 202 values, but a.npy has 203 frames"),
        ("cpi.ghost a.npy short.npy --frames 0:202", 1, "also with --frames"),
        ("cpi.ghost a.npy gap.npy", 1, "gap.npy: the value for frame 7 is nan"),
        ("cpi.ghost a.npy b.npy", 1, "b.npy: the input 'bucket' must be a table or one column"),
        ("cpi.ghost a.npy", 2, "needs one bucket"),
        ("cpi.ghost a.npy gap.npy --roi-b 0,0,1,1", 2, "needs one bucket"),
        ("cpi.ghost a.npy --roi-b 0,0,37,11 --differential", 2, "can only give zero"),
        ("cpi.ghost a.npy --roi-b 0,0,1,1 --linearise", 2, "needs a bucket from a file"),
        ("cpi.pairs a.npy b.npy --exclude 1", 2, "--exclude is for one camera"),
        ("cpi.pairs a.npy --rotate-b 3", 2, "--exclude none"),
        ("cpi.pairs a.npy --accidentals next --detrend 8", 2, "does not go with --detrend"),
        ("cpi.pairs a.npy --point 73,0", 2, "73 wide and 21 high"),
        ("cpi.pairs wide.npy", 2, "crop or bin"),
        ("cpi.pairs short.npy", 1, "frames have the axes"),
        ("cpi.sofi a.npy b.npy", 2, "A is 11 x 37 and B is 6 x 19"),
        ("cpi.sofi a.npy --lag 203", 2, "leaves no pair"),
        ("cpi.simulate --pairs 3", 2, "needs --experiment pairs"),
        ("cpi.simulate --experiment sofi --mag-b 2", 2, "--mag-b is for plenoptic imaging"),
        ("cpi.simulate -o bucket.csv", 2, "needs --experiment ghost"),
    ],
)
def test_a_call_without_a_meaning_is_refused(plenor, call, status, message):
    gap = np.where(np.arange(203) == 7, np.nan, BUCKET)
    saved(plenor, a=FRAMES, b=OTHER, short=BUCKET[1:], gap=gap, wide=np.ones((2, 1, 9000), "u1"))
    assert message in plenor.fails(status, *call.split(), "-o", "out.npy")
    assert not (plenor.folder / "out.npy").exists()


SCENE = np.zeros((16, 24), "u1")
SCENE[2:14, 2:6] = SCENE[2:6, 2:20] = 1
ON_A = "116,120,24,16"


def simulate(plenor, experiment, *words, scene=SCENE, **flags):
    scene = saved(plenor, scene=scene)[0]
    plenor("cpi.simulate", "-o", "frames", *words, experiment=experiment, scene=scene, **flags)


def likeness(image, truth):
    return np.corrcoef(image.ravel(), truth.ravel())[0, 1]


def test_simulated_pairs_show_their_peak_and_the_scene(plenor):
    simulate(plenor, "pairs", frames=2048, pairs=8)
    flags = {"roi_a": ON_A, "roi_b": "372,120,24,16"}
    plenor("cpi.pairs", "frames", "-o", "peaks.csv", "-o", "image=image.npy", **flags)
    peak = peaks_in(plenor.folder / "peaks.csv")["sum"]
    assert [peak["x"], peak["y"]] == pytest.approx([23, 15], abs=0.15)
    assert [peak["width_x"], peak["width_y"]] == pytest.approx([1.04, 1.04], abs=0.12)
    assert likeness(np.load(plenor.folder / "image.npy"), SCENE) > 0.9


def test_a_simulated_bucket_shows_the_scene_in_spite_of_flicker(plenor):
    simulate(plenor, "ghost", "-o", "bucket.csv", frames=1024, flicker=0.3)
    words = ["cpi.ghost", "frames", "bucket.csv", "--roi-a", "96,96,64,64"]
    plain, better = (plenor.array(*words, *more) for more in ([], ["--differential"]))
    assert likeness(better[24:40, 20:44], SCENE) > max(0.8, likeness(plain[24:40, 20:44], SCENE))


def test_sofi_narrows_a_simulated_emitter_by_the_root_of_two(plenor):
    simulate(plenor, "sofi", scene=np.ones((1, 1)), frames=4096, emitters=1, flux=0.5)
    image = plenor.array("cpi.sofi", "frames", roi_a="121,121,13,13")
    squares = np.hypot(*(np.indices(image.shape) - 6)) ** 2
    assert ndimage.center_of_mass(image) == pytest.approx((6, 6), abs=0.3)
    assert np.sqrt((image * squares).sum() / image.sum() / 2) == pytest.approx(
        2.5 / 2**0.5, rel=0.15
    )
