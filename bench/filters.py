"""The filters beside OpenCV and a scalar loop, and as a share of the memory bandwidth."""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from harness import ROOT, median_seconds, plenor, print_machine, print_table
from numpy.typing import NDArray

Image = NDArray[Any]
SIDE = 4096


@dataclass(frozen=True)
class Case:
    name: str
    words: str
    peer: Callable[..., Any]  # takes an image and `dst`
    levels: int = 0  # by which the two may differ


SOBEL = Case("sobel x", "improc.sobel --axis x", partial(cv2.Sobel, ddepth=cv2.CV_16S, dx=1, dy=0))


def filter_cases(dtype: str, folder: Path) -> Iterator[Case]:
    for sigma in (1, 2, 5):
        blur = partial(cv2.GaussianBlur, ksize=(8 * sigma + 1,) * 2, sigmaX=sigma)
        # OpenCV rounds its weights for integers to 8 or 16 bits.
        yield Case(f"gaussian {sigma}", f"improc.gaussian --sigma {sigma}", blur, 2)
    for size in (3, 15, 51):
        mean = partial(cv2.blur, ksize=(size, size))
        yield Case(f"box {size}", f"improc.box --size {size}", mean, 1)
    for size in (3, 7, 15):
        kernel = np.random.default_rng(size).random((size, size), np.float32)
        kernel /= kernel.sum()
        path = folder / f"kernel{size}.npy"
        np.save(path, kernel)
        correlate = partial(cv2.filter2D, ddepth=-1, kernel=kernel)
        yield Case(f"convolve {size}", f"improc.convolve --correlate --kernel {path}", correlate, 1)
    # OpenCV has larger medians only for bytes.
    for size in (3, 5, 9, 31) if dtype == "uint8" else (3, 5):
        median = partial(cv2.medianBlur, ksize=size)
        yield Case(f"median {size}", f"improc.median --size {size}", median)
    for name, size in (("erode", 3), ("dilate", 15), ("erode", 51)):
        extreme = partial(getattr(cv2, name), kernel=np.ones((size, size), np.uint8))
        yield Case(f"{name} {size}", f"improc.{name} --size {size}", extreme)


def noise(shape: tuple[int, ...], dtype: str = "uint8") -> Image:
    highest = 65535 if dtype == "uint16" else 255
    return (np.random.default_rng(0).random(shape, np.float32) * highest).astype(dtype)


def copy_bandwidth() -> float:
    """Bytes read plus bytes written per second, by all cores, far beyond the caches."""
    cores = len(os.sched_getaffinity(0))
    source, target = np.ones((2, cores, (512 << 20) // cores), np.uint8)
    with ThreadPoolExecutor(cores) as pool:
        seconds = median_seconds(lambda: list(pool.map(np.copyto, target, source)), 7)
    return float(2 * source.nbytes / seconds)


def time_peer(work: Callable[[], object]) -> float:
    """As often as fits in a fifth of a second."""
    once = median_seconds(work, 1)
    return median_seconds(work, min(max(int(0.2 / once), 1), 1000))


@dataclass(frozen=True)
class Bench:
    folder: Path
    device: str
    umat: bool
    bandwidth: float

    def ours(self, words: str, image: Image, repeat: int) -> tuple[float, Image]:
        source, result = self.folder / "image.npy", self.folder / "result.npy"
        np.save(source, image)
        run = plenor(*words.split(), source, "-o", result, "--device", self.device, repeat=repeat)
        return run.compute, np.load(result)

    def compare(self, case: Case, image: Image, ratios: list[float]) -> list[str]:
        """A row of a table. Both sides write into memory that they have used before."""
        expected = case.peer(image)
        theirs = time_peer(lambda: case.peer(image, dst=expected))
        if self.umat:
            upload: Callable[..., Any] = cv2.UMat
            theirs = min(theirs, time_peer(lambda: case.peer(upload(image)).get()))
        ours, result = self.ours(case.words, image, min(max(int(0.3 / theirs), 7), 1001))
        tolerance = 0.01 if image.dtype.kind == "f" and case.levels else case.levels
        if cv2.norm(result, expected, cv2.NORM_INF) > tolerance:
            sys.exit(f"{case.name} on {image.dtype} differs from OpenCV")
        ratios.append(theirs / ours)
        share = (image.nbytes + result.nbytes) / ours / self.bandwidth
        times = [f"{ours * 1e3:.3g}", f"{theirs * 1e3:.3g}"]
        return [case.name, *times, f"{theirs / ours:.1f}×", f"{share:.0%}"]

    def scalar_rows(self) -> Iterator[list[str]]:
        """Sobel of the inner pixels of 512², 1000 times: as 1000 calls, and as one on a stack."""
        library = self.folder / "scalar_sobel.so"
        flags = ["-O3", "-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, ROOT / "bench/scalar_sobel.c", "-o", library], check=True)
        loop = ctypes.CDLL(str(library)).scalar_sobel
        image, expected = noise((512, 512)), np.empty((510, 510), np.int16)
        scalar = median_seconds(lambda: loop(image.ctypes, 512, 512, expected.ctypes, 1000), 3)
        yield ["scalar loop", f"{scalar * 1e3:.3g}", "1×"]
        for name, planes, repeat in (("1000 calls", 1, 1001), ("one call on a stack", 1000, 5)):
            stack = np.broadcast_to(image, (planes, 512, 512))
            seconds, result = self.ours(SOBEL.words + " --border valid", stack, repeat)
            if not np.array_equal(result[-1], expected):
                sys.exit("sobel differs from the scalar loop")
            seconds *= 1000 / planes
            yield [f"plenor, {name}", f"{seconds * 1e3:.3g}", f"{scalar / seconds:.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sobel", "uint8", "uint16", "float32"])
    parser.add_argument("--only", default="", help="the filters whose names hold this text")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--umat", action="store_true", help="also try OpenCV's OpenCL path")
    options = parser.parse_args()
    # OpenCV passes over a CPU device unless it is named.
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:0" if options.umat else "disabled")
    print_machine()
    columns = ["plenor, ms", f"OpenCV {cv2.__version__}, ms", "Speed-up", "Of bandwidth"]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.device, options.umat, copy_bandwidth())
        print(f"Memory bandwidth: {bench.bandwidth / 1e9:.0f} GB/s\n")
        for part in options.parts:
            ratios: list[float] = []
            if part == "sobel":
                rows = (
                    [f"{n}²", *bench.compare(SOBEL, noise((n, n)), [])[1:]] for n in (SIDE, 512)
                )
                print_table(["Sobel x, uint8 to int16", *columns], rows)
                print_table(["512², 1000 times", "ms", "Speed-up"], bench.scalar_rows())
                continue
            image = noise((SIDE, SIDE), part)
            cases = [case for case in filter_cases(part, bench.folder) if options.only in case.name]
            rows = (bench.compare(case, image, ratios) for case in cases)
            print_table([f"{part}, {SIDE}²", *columns], rows)
            mean = statistics.geometric_mean(ratios)
            print(f"Geometric mean {mean:.1f}×, least {min(ratios):.1f}×\n")


if __name__ == "__main__":
    main()
