import resource
import subprocess

import numpy as np
import pytest
from formats_support import assert_same, failure, noise, read, refusal, write

FRAMES = noise((7, 256, 512), bool).astype("u1")
FILES = {
    "0/2/filename9.bin": FRAMES[:2],
    "0/2/filename10.BIN": FRAMES[2:3],
    "0/10/filename70.bin": FRAMES[3:],
}


def packed(frames):
    return np.packbits(frames, bitorder="little").tobytes()


@pytest.fixture
def run(plenor):
    """An acquisition, with all that lies around one."""
    folder = plenor.folder / "run"
    clutter = ["notes.txt", "0/daq.log", "0/2/._filename9.bin", ".trash/filename1.bin", "scene.tif"]
    contents = {name: packed(frames) for name, frames in FILES.items()}
    for name, content in (contents | dict.fromkeys(clutter, b"no frames")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_folder_tree_reads_in_the_order_of_its_numbers(plenor, run):
    (run / "0/back").symlink_to(run)
    assert_same(read(plenor, "run"), FRAMES)
    info = plenor.json("info", "run")
    assert (info["format"], info["dtype"], info["axes"]) == ("spad", "bit", "TYX")
    assert info["attributes"]["layout"] == "swissspad2"


@pytest.mark.parametrize("columns", [(0, 512), (256, 512), (8, 21), (3, 50)])
def test_a_region_may_span_files(plenor, run, columns):
    found = read(plenor, "run", select="t=1:6,y=100:103,x={}:{}".format(*columns))
    assert_same(found, FRAMES[1:6, 100:103, slice(*columns)])


def test_wildcards_and_commas_name_several_files(plenor, run):
    assert_same(read(plenor, "run/0/2/*"), FRAMES[:3])
    assert_same(read(plenor, "run/0/10,run/0/2/filename9.bin"), FRAMES[[3, 4, 5, 6, 0, 1]])
    assert "absent.bin" in failure(plenor, "run/0/10,absent.bin")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_reads_in_its_own_order_however_it_was_saved(plenor, run, encoding):
    lines = ["# last first", '"0\\10\\filename70.bin"', "", f"{run}/0/2/filename9.bin "]
    (run / "list.txt").write_bytes("\r\n".join(lines).encode(encoding))
    assert_same(read(plenor, "run/list.txt"), FRAMES[[3, 4, 5, 6, 0, 1]])


def test_a_list_names_the_line_of_a_missing_file(plenor, run):
    (run / "list.txt").write_text("0/2/filename9.bin\n0/2/filename8.bin\n")
    assert "line 2" in failure(plenor, "run/list.txt")


@pytest.mark.parametrize(("size", "cause"), [(0, "empty"), (20000, "cut off")])
def test_one_bad_file_is_named_at_the_start(plenor, run, size, cause):
    (run / "0/10/filename71.bin").write_bytes(bytes(size))
    message = plenor.fails(1, "info", "run")
    assert "filename71.bin" in message and cause in message


def test_more_files_than_descriptors_are_read(plenor):
    (plenor.folder / "run").mkdir()
    for number in range(200):
        (plenor.folder / f"run/f{number}.bin").write_bytes(packed(FRAMES[number % 7]))
    subprocess.run(
        plenor.command("convert", "run", "-o", "rows.npy", select="y=5"),
        cwd=plenor.folder,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
    )
    assert_same(np.load(plenor.folder / "rows.npy"), FRAMES[np.arange(200) % 7, 5])


def test_zeros_and_ones_are_written_as_the_sensor_would(plenor):
    assert write(plenor, FRAMES, "one.bin").read_bytes() == packed(FRAMES)
    content = noise(515 * 16384).tobytes()
    (plenor.folder / "long.bin").write_bytes(content)
    plenor("convert", "long.bin", "-o", "out")
    assert (plenor.folder / "out/filename0.bin").read_bytes() == content[: 512 * 16384]
    assert (plenor.folder / "out/filename1.bin").read_bytes() == content[512 * 16384 :]


def stored_as(layout, frames):
    """Places each bit by the sensors' own descriptions: o is a byte's offset, k a bit."""
    o, k = np.indices((32768, 8))
    if layout == "spad512":
        row, column = 511 - (8 * (o % 64) + 7 - k), o // 64
    else:
        r, c = o // 128, o % 128
        row, column = np.where(c // 16 % 2, 511 - r, r), 128 * (c // 32) + 8 * (c % 16) + k
    return packed(frames[:, row, column])


@pytest.mark.parametrize(("layout", "trailer"), [("swissspad2-512", b""), ("spad512", b"DONE")])
def test_square_sensors_are_read_by_region_and_written(plenor, layout, trailer):
    frames = noise((11, 512, 512), bool).astype("u1")
    (plenor.folder / "in.bin").write_bytes(stored_as(layout, frames) + trailer)
    for y, x in [
        ((0, 512), (0, 512)),
        ((3, 21), (130, 151)),
        ((250, 300), (8, 9)),
        ((401, 509), (499, 512)),
    ]:
        found = read(
            plenor, "in.bin", layout=layout, select="t=1:11,y={}:{},x={}:{}".format(*y, *x)
        )
        assert_same(found, frames[1:, slice(*y), slice(*x)])
    plenor("convert", "in.bin", "-o", "out.bin", layout=layout)
    assert (plenor.folder / "out.bin").read_bytes() == stored_as(layout, frames)
    (plenor.folder / "in.bin").write_bytes(stored_as(layout, frames) + b"DOZE")
    assert "cut off" in plenor.fails(1, "info", "in.bin", layout=layout)


@pytest.mark.parametrize(("flag", "order"), [("lowest", "little"), ("highest", "big")])
def test_bare_bits_have_a_stated_size_and_order(plenor, flag, order):
    frames = FRAMES[:, :5, :21]
    stored = np.packbits(frames, axis=-1, bitorder=order).tobytes()
    flags = {"frame_size": "21x5", "bit_order": flag}
    assert write(plenor, frames, "bare.bin", **flags).read_bytes() == stored
    assert_same(read(plenor, "bare.bin", select="x=9:19", **flags), frames[:, :, 9:19])
    assert "--frame-size" in plenor.fails(2, "info", "bare.bin", layout="bits")
    assert "--layout bits" in plenor.fails(2, "info", "bare.bin", layout="spad512", **flags)


def test_a_cube_is_what_numpy_packs(plenor):
    np.save(plenor.folder / "cube.npy", np.packbits(FRAMES[:, :9, :40], axis=-1))
    assert_same(read(plenor, "cube.npy", layout="cube", select="x=11:29"), FRAMES[:, :9, 11:29])


def test_other_values_and_sizes_are_refused(plenor):
    assert "zeros and ones" in refusal(plenor, FRAMES * 2, "a.bin")
    assert "256 x 512" in refusal(plenor, FRAMES[:, :100], "a.bin")


@pytest.mark.parametrize("name", ["a.tif", "a.h5"])
def test_bits_become_zeros_and_ones_in_other_formats(plenor, run, name):
    plenor("convert", "run", "-o", name, compression="deflate")
    assert_same(read(plenor, name), FRAMES)
