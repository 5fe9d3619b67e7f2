"""cascade.detect beside OpenCV's detectMultiScale: `speed`, `models`, `agreement`, or all three."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import harness
import numpy as np
from skimage import data

STOCK = Path("/usr/share/opencv4")
ALT2 = STOCK / "haarcascades/haarcascade_frontalface_alt2.xml"
SIZES = [(600, 408), (844, 612), (1578, 976), (2560, 1738)]
KINDS = {
    "haarcascade_frontalface_default": "stumps",
    "haarcascade_upperbody": "stumps, tilted",
    "haarcascade_eye_tree_eyeglasses": "trees, tilted",
    "lbpcascade_frontalface": "LBP",
}

Box = tuple[int, ...]
Row = Sequence[object]


def photographs() -> list[Any]:
    """In RGB: the shared ones, or else scikit-image's astronaut."""
    files = sorted((harness.SHARED / "data/faces").glob("*.jpg"))
    return [np.array(cv2.imread(str(file)))[..., ::-1].copy() for file in files] or [
        data.astronaut()
    ]


def scene(width: int, height: int) -> Any:
    """Photographs side by side at their own resolution, since an enlarged one is too easy."""
    side = 320
    tiles = [photograph[:side, :side] for photograph in photographs()]
    across, down = -(-width // side), -(-height // side)
    rows = [[tiles[(y * across + x) % len(tiles)] for x in range(across)] for y in range(down)]
    return np.vstack([np.hstack(row) for row in rows])[:height, :width].copy()


def boxes_of(found: Any) -> list[Box]:
    return sorted(tuple(map(int, box)) for box in found)


def detect(
    folder: Path, image: Any, model: Path, *flags: object, repeat: int = 1
) -> tuple[harness.Run, list[Box]]:
    np.save(folder / "image.npy", image)
    table = folder / "boxes.json"
    run = harness.plenor(
        "cascade.detect",
        folder / "image.npy",
        "--cascade",
        model,
        "-o",
        table,
        *flags,
        repeat=repeat,
    )
    rows = json.loads(table.read_text())
    return run, boxes_of([row[name] for name in ("x", "y", "width", "height")] for row in rows)


def opencv(image: Any, model: Path, repeat: int) -> tuple[float, list[Box]]:
    """The time is that of the faster of OpenCV's CPU and OpenCL paths."""
    classifier = cv2.CascadeClassifier(str(model))
    bgr = image[..., ::-1].copy()
    found = boxes_of(classifier.detectMultiScale(bgr))
    seconds = harness.median_seconds(lambda: classifier.detectMultiScale(bgr), repeat)
    if cv2.ocl.useOpenCL():
        classifier.detectMultiScale(cv2.UMat(bgr))
        on_device = harness.median_seconds(
            lambda: classifier.detectMultiScale(cv2.UMat(bgr)), repeat
        )
        seconds = min(seconds, on_device)
    return seconds, found


def compare(folder: Path, image: Any, model: Path) -> tuple[harness.Run, Row]:
    peer, expected = opencv(image, model, 3)
    run, found = detect(folder, image, model, "--device", "opencl", repeat=11)
    if found != expected:
        sys.exit(f"{model.stem}: plenor and OpenCV differ in {set(found) ^ set(expected)}")
    return run, [f"{run.compute * 1e3:.1f}", f"{peer * 1e3:.0f}", f"{peer / run.compute:.1f}×"]


def speed(folder: Path) -> Iterator[Row]:
    yield [
        "Image",
        "plenor, ms",
        "OpenCV, ms",
        "Ratio",
        "One plain thread, ms",
        "Ratio",
        "Peak MiB",
    ]
    for width, height in SIZES:
        image = scene(width, height)
        run, cells = compare(folder, image, ALT2)
        plain = detect(folder, image, ALT2, "--device", "host", "--threads", 1)[0].compute
        ratio = f"{plain / run.compute:.1f}×"
        yield [f"{width}×{height}", *cells, f"{plain * 1e3:.0f}", ratio, f"{run.memory:.0f}"]


def models(folder: Path) -> Iterator[Row]:
    yield ["Model, at 844×612", "Kind", "plenor, ms", "OpenCV, ms", "Ratio"]
    for name, kind in KINDS.items():
        yield [name, kind, *compare(folder, scene(*SIZES[1]), next(STOCK.glob(f"*/{name}.xml")))[1]]


def agreement(folder: Path) -> Iterator[Row]:
    yield ["Model", "OpenCV's boxes", "Found to the pixel", "Others"]
    for model in sorted(STOCK.glob("*cascades/*.xml")):
        classifier = cv2.CascadeClassifier(str(model))
        totals = np.zeros(3, int)
        for image in photographs():
            expected = set(boxes_of(classifier.detectMultiScale(image[..., ::-1].copy())))
            found = set(detect(folder, image, model, "--device", "opencl")[1])
            totals += len(expected), len(found & expected), len(found - expected)
        yield [model.stem, *totals]


def main() -> None:
    # OpenCV looks only for GPUs unless it is told to take any device.
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:")
    tables = {table.__name__: table for table in (speed, models, agreement)}
    harness.print_machine()
    print(f"OpenCV {cv2.__version__}; its OpenCL path starts: {cv2.ocl.useOpenCL()}\n")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            rows = tables[name](Path(folder))
            harness.print_table([str(title) for title in next(rows)], rows)


if __name__ == "__main__":
    main()
