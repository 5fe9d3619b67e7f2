import numpy as np
import pytest
from cpi_oracle import assert_close, covariance

FOCUS = "--z-a 0 --z-b 9 --z 0:9:3"
FILES = {
    "frames.npy": np.zeros((20, 6, 16), "u1"),
    "short.npy": np.zeros((19, 6, 16), "u1"),
    "odd.npy": np.zeros((20, 6, 15), "u1"),
    "deep.npy": np.full((20, 6, 16), 0.5, "f4"),
    "camera.npy": np.zeros((300, 128, 256), "u2"),
    "image.npy": np.zeros((6, 15), "u1"),
    "gamma.npy": np.zeros((2, 2, 2, 2), "f4"),
    "cut.bin": bytes(16384 + 100),
    "empty.bin": b"",
    "words.csv": b"z,p,q\n1,2,3\n4,five,6\n",
    "two.csv": b"1,2\n",
    "zero.csv": b"1,0,0\n",
    "none.csv": b"z,p,q\n",
}


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("correlate cut.bin", 1, "cut.bin"),
        ("correlate empty.bin", 1, "empty.bin"),
        ("correlate deep.npy", 1, "deep.npy: frames must hold whole numbers"),
        ("correlate camera.npy --bin-a 128 --bin-b 128", 2, "cpi.merge"),
        ("correlate frames.npy --frames 0:5,4:5", 2, "frame 4 in two ranges"),
        ("correlate frames.npy --lag 20", 2, "--lag 20"),
        ("correlate frames.npy --lag -9223372036854775807", 2, "--lag"),
        ("correlate frames.npy --lag -2 --frames 1:5", 2, "are 2:18"),
        ("correlate frames.npy --dark odd.npy", 1, "odd.npy"),
        ("correlate frames.npy --dark-b frames.npy", 2, "second camera"),
        ("correlate frames.npy --batches 11 -o error=error.npy", 2, "--batches 11"),
        (f"reconstruct frames.npy {FOCUS} --axis-b 3", 2, "--axis-b"),
        (f"reconstruct frames.npy {FOCUS} --focal 3", 2, "--focal"),
        (f"refocus gamma.npy {FOCUS} -o g2=g2.npy", 1, "mean images"),
        ("merge gamma.npy gamma.npy", 1, "gamma.npy: it does not record"),
        ("merge frames.npy", 1, "uint8"),
        ("correlate image.npy", 1, "(time, rows, columns)"),
        ("correlate odd.npy", 2, "--roi-a"),
        ("correlate frames.npy --roi-b 9,0,8,6", 2, "--roi-b 9,0,8,6"),
        ("correlate frames.npy --roi-a 0,0,0,6", 2, "--roi-a"),
        ("correlate frames.npy --roi-a 9223372036854775807,0,2,2", 2, "--roi-a"),
        ("correlate frames.npy --frames 10:11", 2, "the 20 frames"),
        ("correlate frames.npy --frames 3:0", 2, "--frames"),
        ("correlate frames.npy short.npy", 1, "short.npy has 19"),
        ("correlate frames.npy --bin-b 7", 2, "--bin-b 7"),
        ("correlate frames.npy --mask image.npy", 1, "image.npy"),
        ("correlate frames.npy --mask-b image.npy", 2, "second camera"),
        ("correlate frames.npy --roi-c 0,0,1,1", 2, "--roi-a"),
        ("reconstruct frames.npy --z-a 5 --z-b 5 --z 0:9:3", 2, "--z-a and --z-b"),
        ("reconstruct frames.npy --z-a 5 --z 0:9:3", 2, "--z-b is missing"),
        (f"refocus gamma.npy {FOCUS} --mag-b 0", 2, "--mag-b"),
        ("refocus gamma.npy --z-a 0 --z-b 1 --z 1e30", 2, "--z"),
        (f"refocus frames.npy {FOCUS}", 1, "cpi.reconstruct"),
        (f"refocus gamma.npy {FOCUS} --rays two.csv", 2, "--rays"),
        ("refocus gamma.npy --rays words.csv", 1, "words.csv: row 2: p is 'five'"),
        ("refocus gamma.npy --rays two.csv", 1, "two.csv: expected the three columns"),
        ("refocus gamma.npy --rays zero.csv", 1, "p = 0 and q = 0"),
        ("refocus gamma.npy --rays none.csv", 1, "no rows"),
        ("refocus gamma.npy --rays absent.csv", 1, "absent.csv"),
        ("simulate --depths 1,2", 2, "3 layers"),
        ("simulate --z-a 3 --z-b 3", 2, "--z-a and --z-b"),
        ("simulate --scene image.npy", 1, "image.npy"),
    ],
)
def test_bad_input_names_its_cause_and_spares_the_output(plenor, command, status, cause):
    words = f"cpi.{command}".split()
    for name in FILES.keys() & set(words):
        if name.endswith(".npy"):
            np.save(plenor.folder / name, FILES[name])
        else:
            (plenor.folder / name).write_bytes(FILES[name])
    output = plenor.folder / "out.npy"
    output.write_text("earlier")
    assert cause in plenor.fails(status, *words, "-o", output, device="host")
    assert output.read_text() == "earlier"


def test_a_gamma_too_large_for_the_disk_is_refused_at_once(plenor):
    np.save(plenor.folder / "wide.npy", np.zeros((1, 2048, 4096), "u1"))
    message = plenor.fails(1, "cpi.correlate", "wide.npy", "-o", "gamma.npy", device="host")
    assert "64 TiB" in message
    assert [file.name for file in plenor.folder.iterdir()] == ["wide.npy"]


def test_two_cameras_are_refused_from_the_gap_that_would_pair_them_wrongly(plenor):
    frames = np.random.default_rng(0).integers(0, 9, (2, 5, 6, 3, 5), "u1")
    for folder, files, lost in (("a", frames[0], 1), ("b", frames[1], 3), ("c", frames[1], 1)):
        (plenor.folder / folder).mkdir()
        for number in set(range(5)) - {lost}:
            np.save(plenor.folder / folder / f"part{number}.npy", files[number])
    message = plenor.fails(1, "cpi.correlate", "a", "b", "-o", "gamma.npy")
    assert "part1.npy" in message and "from frame 6" in message
    for other, ranges, kept in (("b", "0:6,18:6", [0, 4]), ("c", "0:24", [0, 2, 3, 4])):
        a, b = frames[:, kept].reshape(2, -1, 3, 5)
        gamma = plenor.array("cpi.correlate", "a", other, frames=ranges, device="host")
        assert_close(gamma, covariance(a, b), 1e-6)
