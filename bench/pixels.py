"""improc's operations on pixels and on whole images, beside OpenCV and scikit-image.

Usage: pixels.py [--size N] [--repeat N] [NAME...]. A name picks the rows that start with it.
"""

import argparse
import csv
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from harness import median_seconds, plenor, print_machine, print_table
from numpy.typing import NDArray
from skimage import measure, metrics

Array = NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    inputs: Sequence[Array]
    peer_name: str
    peer: Callable[[], Any]
    column: str = ""  # of a table; an array otherwise
    tolerance: float = 0


def cases(size: int) -> Iterator[Case]:
    random = np.random.default_rng(0)
    field = cv2.GaussianBlur(random.standard_normal((size, size), np.float32), (0, 0), 6)
    noisy = 128 + field * 700 + random.standard_normal((size, size), np.float32) * 5
    grey = noisy.clip(0, 255).astype(np.uint8)
    other = cv2.blur(grey, (3, 3))
    raw = grey.astype(np.uint16) * 200 + 2000
    dark, flat = other.astype(np.uint16), other.astype(np.uint16) + 30000
    colour = np.dstack([grey, other, 255 - grey])
    stack = raw.reshape(16, size // 4, size // 4)
    mask = (field > 0.03).astype(np.uint8)
    labels = measure.label(mask).astype(np.int32)
    # The peers write into arrays that exist already, where they can.
    byte, word, real = np.empty_like(grey), np.empty_like(raw), np.empty_like(field)
    sums = np.empty((size + 1, size + 1))

    def flat_field() -> Any:
        signal = cv2.subtract(raw, dark, real, dtype=cv2.CV_32F)
        return cv2.divide(signal, cv2.subtract(flat, dark, word), real, dtype=cv2.CV_32F)

    def opencv(
        name: str,
        command: str,
        inputs: list[Array],
        peer: Callable[[], Any],
        column: str = "",
        tolerance: float = 0,
    ) -> Case:
        return Case(name, command, inputs, "OpenCV", peer, column, tolerance)

    yield opencv(
        "threshold, uint8",
        "threshold --level 128",
        [grey],
        lambda: cv2.threshold(grey, 128, 255, 0, byte)[1],
    )
    yield opencv(
        "threshold, Otsu",
        "threshold",
        [grey],
        lambda: cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU, byte)[1],
    )
    yield opencv("subtract, uint16", "subtract", [raw, dark], lambda: cv2.subtract(raw, dark, word))
    yield Case(
        "multiply, float32",
        "multiply --value 3",
        [field],
        "NumPy",
        lambda: np.multiply(field, 3, real),
    )
    yield opencv(
        "expression, flat field",
        "expression --formula (a-b)/(c-b)",
        [raw, dark, flat],
        flat_field,
        "",
        1e-6,
    )
    yield opencv("gray", "gray", [colour], lambda: cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY, byte))
    yield opencv(
        "bin 2 x 2, uint16",
        "bin",
        [raw],
        lambda: cv2.resize(raw, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        "",
        1,
    )
    yield opencv("integral", "integral", [grey], lambda: cv2.integral(grey, sums, cv2.CV_64F))
    yield opencv(
        "histogram",
        "histogram",
        [grey],
        lambda: cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel(),
        "count",
    )
    yield opencv(
        "statistics, uint16",
        "statistics",
        [raw],
        lambda: (cv2.minMaxLoc(raw), cv2.meanStdDev(raw))[1][1][0],
        "std",
        1e-6,
    )
    yield opencv("psnr", "psnr", [grey, other], lambda: cv2.PSNR(grey, other), "psnr", 1e-6)
    yield Case("project, max of 16", "project", [stack], "NumPy", lambda: stack.max(0))
    yield Case("label", "label", [mask], "scikit-image", lambda: measure.label(mask))
    yield Case(
        "measure",
        "measure",
        [labels, raw],
        "scikit-image",
        lambda: measure.regionprops_table(labels, raw, ["area", "centroid", "intensity_mean"])[
            "intensity_mean"
        ],
        "intensity_mean",
        1e-6,
    )
    yield Case(
        "ssim",
        "ssim",
        [grey, other],
        "scikit-image",
        lambda: metrics.structural_similarity(grey, other),
        "ssim",
        1e-6,
    )


def copy_bandwidth() -> float:
    """Bytes read and written in a second, as two threads copy more than the cache holds."""
    sources, targets = np.ones((2, 2, 128 << 20), np.uint8)
    with ThreadPoolExecutor(2) as pool:
        seconds = median_seconds(lambda: list(pool.map(np.copyto, targets, sources)), 7)
    return 2 * int(sources.nbytes) / seconds


def row(case: Case, folder: Path, repeat: int, bandwidth: float) -> list[str]:
    paths = [folder / f"input{number}.npy" for number in range(len(case.inputs))]
    for path, array in zip(paths, case.inputs, strict=True):
        np.save(path, array)
    output = folder / ("result.csv" if case.column else "result.npy")
    operation, *flags = case.command.split()
    ours = plenor(
        f"improc.{operation}", *paths, *flags, "-o", output, "--device", "opencl", repeat=repeat
    ).compute
    if case.column:
        with open(output, encoding="utf-8-sig") as file:
            found = np.array([float(line[case.column]) for line in csv.DictReader(file)])
    else:
        found = np.load(output)
    answers: list[Any] = [None]
    theirs = median_seconds(
        lambda: answers.__setitem__(0, case.peer()),
        1 if case.peer_name == "scikit-image" else repeat,
    )
    if not np.abs(found - np.float64(answers[0])).max() <= case.tolerance:
        raise SystemExit(f"{case.name}: plenor and {case.peer_name} disagree")
    traffic = sum(array.nbytes for array in case.inputs) + found.nbytes
    return [
        case.name,
        f"{ours * 1e3:.2f}",
        f"{traffic / ours / bandwidth:.0%}",
        case.peer_name,
        f"{theirs * 1e3:.2f}",
        f"{theirs / ours:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--repeat", type=int, default=15)
    parser.add_argument("names", nargs="*", default=[""])
    options = parser.parse_args()
    print_machine()
    bandwidth = copy_bandwidth()
    print(f"{options.size} x {options.size} pixels. A copy moves {bandwidth / 1e9:.1f} GB/s.\n")
    chosen = (case for case in cases(options.size) if case.name.startswith(tuple(options.names)))
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            [
                "Operation",
                "plenor, ms",
                "Share of a copy's bandwidth",
                "Peer",
                "Peer, ms",
                "Speed-up",
            ],
            (row(case, Path(folder), options.repeat, bandwidth) for case in chosen),
        )


if __name__ == "__main__":
    main()
