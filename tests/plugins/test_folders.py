"""Folders as cameras and laboratories fill them."""

import h5py
import numpy as np
import pytest
import tifffile
from formats_support import assert_same, failure, noise, read

FRAMES = noise((28, 6, 8), "u2") // 64


def fill(plenor, files, folder="run"):
    for name, array in files.items():
        path = plenor.folder / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".h5":
            with h5py.File(path, "w") as file:
                file["frames"] = array
        elif path.suffix == ".npy":
            np.save(path, array)
        elif path.suffix == ".bin":
            path.write_bytes(array)
        else:
            tifffile.imwrite(path, array, photometric="minisblack")
    return folder


def planes(names):
    return {name: FRAMES[number] for number, name in enumerate(names)}


def sensor_files(*names):
    return {name: bytes([number]) * 2 * 16384 for number, name in enumerate(names)}


@pytest.mark.parametrize("extension", ["tif", "h5", "npy"])
@pytest.mark.parametrize("cuts", [[7, 14, 21], [10, 20], [9, 27]], ids=str)
def test_files_of_any_lengths_are_one_run_of_frames(plenor, extension, cuts):
    cameras = FRAMES, FRAMES[::-1, ::-1]
    for folder, frames in zip("ab", cameras, strict=True):
        parts = enumerate(np.split(frames, cuts), 8)
        fill(plenor, {f"cam_{n}.{extension}": part.squeeze() for n, part in parts}, folder)
    a, b = (frames - frames.mean(0) for frames in cameras)
    found = plenor.array("cpi.correlate", "a", "b", device="host")
    np.testing.assert_allclose(found, np.einsum("tij,tkl->ijkl", a, b) / 28, atol=0.02)
    assert_same(read(plenor, "a", select="x=2:7").reshape(28, 6, 5), FRAMES[..., 2:7])


@pytest.mark.parametrize(
    "names",
    [
        ["z_-2", "z_-1", "z_0", "z_1"],
        ["z_-3", "z_-2", "z_-1"],
        ["z-1.5", "z-0.5", "z+0.5", "z+1.5"],
        ["a-1", "a-2", "a-3"],
        ["z_0.25", "z_0.5", "z_0.75", "z_1", "z_1.25"],
        [f"run1.{n}" for n in range(1, 12)],
        ["f_1700000000.125", "f_1700000000.37", "f_1700000003.0001"],
        ["f_1700000001", "f_1700000002", "f_1700000004"],
        ["f_123058", "f_123059", "f_123100"],
        ["t_0", "t_33", "t_67", "t_100"],
        [
            "2024-01-05_12-30-00",
            "2024-01-05_12-30-30",
            "2024-01-05_12-31-00",
            "2024-01-06_00-00-30",
        ],
        ["20240105_235959_900", "20240106_000000_003", "20240106_000000_101"],
        ["f_1_at_0.5s", "f_2_at_1.7s", "f_3_at_2.1s"],
    ],
    ids=lambda names: names[0],
)
def test_numbers_sort_by_value_and_a_clock_has_no_gaps(plenor, names):
    fill(plenor, planes(f"{name}.npy" for name in names))
    assert plenor("convert", "run", "-o", "a.npy").stderr == ""
    assert_same(np.load(plenor.folder / "a.npy"), FRAMES[: len(names)])


def test_three_frames_that_were_saved_as_colours_stay_frames(plenor):
    fill(plenor, {"a1.tif": FRAMES[:25]})
    options = {"photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite(plenor.folder / "run/a2.tif", FRAMES[25:], **options)
    assert_same(read(plenor, "run"), FRAMES)


def test_two_numbers_give_two_axes_or_a_list(plenor):
    fill(plenor, planes(f"s1_z{z:02}_ch{c:02}.tif" for z, c in np.ndindex(3, 2)))
    assert plenor.json("info", "run")["axes"] == "ZCYX"
    assert_same(read(plenor, "run"), FRAMES[:6].reshape(3, 2, 6, 8))
    (plenor.folder / "run/s1_z02_ch01.tif").unlink()
    assert "'run/s1_z*_ch00.tif'  (3 files)" in failure(plenor, "run")
    assert_same(read(plenor, "run/s1_z*_ch00.tif"), FRAMES[:6:2])


@pytest.mark.parametrize("other", ["a_1 - Copy.tif", "a.tif", "a_1.h5"])
def test_a_copy_or_a_first_file_without_a_number_is_listed(plenor, other):
    fill(plenor, planes(["a_1.tif", "a_2.tif", other]))
    message = failure(plenor, "run")
    assert other in message and "'run/a_*.tif'" in message
    assert_same(read(plenor, "run/a_*.tif"), FRAMES[:2])


def test_a_missing_plane_does_not_shift_the_others(plenor):
    fill(plenor, {f"p{n:03}.tif": FRAMES[n] for n in (0, 1, 3, 4)})
    assert "p002.tif" in failure(plenor, "run")
    assert "--gaps" in plenor.fails(1, "improc.measure", "run", "--3d")
    assert_same(read(plenor, "run", select="z=2:"), FRAMES[3:5])
    assert_same(read(plenor, "run", gaps="close"), FRAMES[[0, 1, 3, 4]])
    assert_same(read(plenor, "run", gaps="fill"), FRAMES[:5] * (np.arange(5) != 2)[:, None, None])


def test_gaps_in_a_run_are_recorded_and_follow_a_selection(plenor):
    fill(plenor, sensor_files("filename0.bin", "filename1.bin", "filename4.bin"))
    assert "filename2.bin to filename3.bin" in plenor("info", "run").stderr
    gap = {"at": 4, "count": 4, "missing": "filename2.bin to filename3.bin"}
    assert plenor.json("info", "run")["attributes"]["gaps"] == [gap]
    assert plenor.json("info", "run", select="t=1:")["attributes"]["gaps"] == [gap | {"at": 3}]
    assert "gaps" not in plenor.json("info", "run", select="t=:4")["attributes"]


def test_files_named_after_their_first_frames_have_no_gaps(plenor):
    fill(plenor, {f"f{a}.npy": FRAMES[a:b] for a, b in [(0, 5), (5, 15), (15, 20), (20, 28)]})
    assert plenor("info", "run").stderr == ""


@pytest.mark.parametrize(
    "stranger", ["flatfield.bin", "dark/filename0.bin", "filename1 (1).bin", "0/filename2.bin"]
)
def test_a_stranger_among_sensor_files_is_listed(plenor, stranger):
    fill(plenor, sensor_files("filename0.bin", "filename1.bin", stranger))
    message = failure(plenor, "run")
    assert stranger in message and "'run/filename*.bin'" in message
    assert plenor.json("info", "run/filename*.bin")["shape"][0] == 4


@pytest.mark.parametrize("names", ["cam{}_{}.bin", "run{}/filename{}.bin"])
def test_two_cameras_or_runs_in_one_folder_are_listed(plenor, names):
    fill(plenor, sensor_files(*(names.format(*numbers) for numbers in np.ndindex(2, 3))))
    assert names.format(1, "*") in failure(plenor, "run")


def test_numbered_folders_continue_a_run(plenor):
    fill(plenor, sensor_files(*(f"{a}/filename{b}.bin" for a in (9, 10) for b in (0, 1))))
    assert plenor("info", "run").stderr == ""
    assert read(plenor, "run", select="t=::2,y=0,x=:2").tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]


def test_a_stray_sensor_file_does_not_hide_the_images(plenor):
    fill(
        plenor, {"a1.tif": noise((9, 40, 40)), "a2.tif": noise((9, 40, 40))} | sensor_files("x.bin")
    )
    assert "'run/a*.tif'" in failure(plenor, "run")


def test_a_spad512_is_known_by_its_names_or_its_trailer(plenor):
    frame = bytes(32768)
    fill(plenor, {"RAW00000.bin": frame, "dump.bin": frame + b"DONE", "raw_1.bin": frame})
    for name in ("RAW00000.bin", "dump.bin"):
        assert plenor.json("info", f"run/{name}")["attributes"]["layout"] == "spad512"
    assert "--layout" in plenor.fails(2, "info", "run/raw_1.bin")
    assert plenor.json("info", "run/RAW00000.bin", layout="swissspad2")["shape"][0] == 2
