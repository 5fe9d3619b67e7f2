"""The suite's filters. Run by itself, it times Sobel beside a scalar C loop."""

import ctypes
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import cv2
import harness
import numpy as np
import opencl_peers
import study
from job import Array, Job, Peer, Stage, Trial, within

SIDE = 4096


@dataclass(frozen=True)
class Filter:
    name: str
    words: str
    opencv: Callable[..., Any]  # takes an image and `dst`
    size: int
    levels: int = 0  # by which the two may differ
    multiply_adds: int = 0  # for each pixel
    weights: Array | None = None
    clesperanto: str = ""  # its function, which takes the options
    options: dict[str, object] = field(default_factory=dict)


@lru_cache(1)
def noise(side: int, dtype: str) -> Array:
    highest = 65535 if dtype == "uint16" else 255
    return (np.random.default_rng(0).random((side, side), np.float32) * highest).astype(dtype)


def window(
    name: str, size: int, opencv: Callable[..., Any], clesperanto: str, levels: int = 0
) -> Filter:
    radii: dict[str, object] = {"radius_x": size // 2, "radius_y": size // 2, "radius_z": 0}
    words = f"improc.{name} --size {size}"
    return Filter(f"{name} {size}", words, opencv, size, levels, 0, None, clesperanto, radii)


def linear_filters() -> Iterator[Filter]:
    for sigma in (1, 2, 5):
        size = 8 * sigma + 1
        yield Filter(
            f"gaussian {sigma}",
            f"improc.gaussian --sigma {sigma}",
            partial(cv2.GaussianBlur, ksize=(size, size), sigmaX=sigma),
            size,
            levels=2,  # OpenCV rounds its weights for integers to 8 or 16 bits.
            multiply_adds=2 * (size // 2 + 1),  # The weights are symmetric.
            clesperanto="gaussian_blur" if sigma == 2 else "",
            options={"sigma_x": sigma, "sigma_y": sigma},
        )
    for size in (3, 15, 51):
        mean = partial(cv2.blur, ksize=(size, size))
        yield window("box", size, mean, "mean_filter" if size == 3 else "", levels=1)
    for size in (3, 7, 15):
        weights = np.random.default_rng(size).random((size, size), np.float32)
        weights /= weights.sum()
        yield Filter(
            f"convolve {size}",
            "improc.convolve --correlate",
            partial(cv2.filter2D, ddepth=-1, kernel=weights),
            size,
            levels=1,
            multiply_adds=size * size,
            weights=weights,
            clesperanto="convolve" if size == 3 else "",
        )


def rank_filters(dtype: str) -> Iterator[Filter]:
    # OpenCV has larger medians only for bytes.
    for size in (3, 5, 9, 31) if dtype == "uint8" else (3, 5):
        yield window(
            "median", size, partial(cv2.medianBlur, ksize=size), "median" if size == 3 else ""
        )
    for name, size in (("erode", 3), ("dilate", 15), ("erode", 51)):
        extreme = partial(getattr(cv2, name), kernel=np.ones((size, size), np.uint8))
        yield window(name, size, extreme, "minimum_filter" if size == 3 else "")


def peers(case: Filter, image: Array, stage: Stage) -> Iterator[Peer]:
    """Like plenor, each writes into memory that it has used before."""
    tolerance = 0.01 if image.dtype.kind == "f" and case.levels else case.levels
    result = case.opencv(image)
    yield Peer("OpenCV", partial(case.opencv, image, dst=result), within(tolerance))
    # The OpenCL peers take seconds for the larger windows.
    if image.dtype == np.uint16 or not (case.clesperanto or case.size == 3):
        return
    inside = within(tolerance, margin=case.size)
    on_device = partial(case.opencv, dst=opencl_peers.upload(result))
    yield from opencl_peers.opencv(stage, on_device, [image], inside)
    if not case.clesperanto:
        return
    images = [image] if case.weights is None else [image, case.weights]
    yield opencl_peers.clesperanto(
        stage, case.clesperanto, images, result.dtype, inside, **case.options
    )


def trial(case: Filter, side: int, dtype: str, stage: Stage) -> Trial:
    image = noise(stage.choose(side, side // 8), dtype)
    words: list[object] = [*case.words.split(), image]
    if case.weights is not None:
        np.save(stage.folder / "weights.npy", case.weights)
        words += ["--kernel", stage.folder / "weights.npy"]
    work = {"float": float(case.multiply_adds * image.size)}
    return Trial(words, peers(case, image, stage), work=work, factor=10 if dtype == "uint8" else 1)


def jobs() -> Iterator[Job]:
    derivative = partial(cv2.Sobel, ddepth=cv2.CV_16S, dx=1, dy=0)
    sobel = Filter("sobel x", "improc.sobel --axis x", derivative, 3)
    for dtype in ("uint8", "uint16", "float32"):
        group = f"Filters, {dtype}"
        if dtype == "uint8":
            yield Job(
                group, "sobel x to int16", partial(trial, sobel, SIDE, dtype), target_share=0.8
            )
        for case in (*linear_filters(), *rank_filters(dtype)):
            yield Job(group, case.name, partial(trial, case, SIDE, dtype), target=2)


def scalar_rows(stage: Stage) -> Iterator[list[str]]:
    """Sobel of the inner pixels of 512², 1000 times: as 1000 calls, and as one on a stack."""
    library, source, result = stage.folder / "loop.so", "image.npy", "result.npy"
    flags = ["-O3", "-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, harness.ROOT / "bench/scalar_sobel.c", "-o", library], check=True)
    loop = ctypes.CDLL(str(library)).scalar_sobel
    image, expected = noise(512, "uint8"), np.empty((510, 510), np.int16)
    scalar = harness.median_seconds(lambda: loop(image.ctypes, 512, 512, expected.ctypes, 1000), 3)
    yield ["scalar loop", f"{scalar * 1e3:.3g}", "1×"]
    whole = np.empty((512, 512), np.int16)
    opencv = 1000 * harness.median_seconds(lambda: cv2.Sobel(image, cv2.CV_16S, 1, 0, whole), 1001)
    yield ["OpenCV, 1000 calls", f"{opencv * 1e3:.3g}", f"{scalar / opencv:.1f}×"]
    depth = stage.choose(1000, 10)
    for name, planes, repeat, place in (
        ("1000 calls", 1, 1001, []),
        ("1000 calls on the device", 1, 1001, stage.on_device),
        ("one call on a stack", depth, 5, []),
    ):
        np.save(source, np.broadcast_to(image, (planes, 512, 512)))
        words = ["improc.sobel", source, "--axis", "x", "--border", "valid", "-o", result]
        seconds = harness.plenor(*words, *place, repeat=repeat).compute * 1000 / planes
        if not np.array_equal(np.load(result)[-1], expected):
            sys.exit("sobel differs from the scalar loop")
        yield [f"plenor, {name}", f"{seconds * 1e3:.3g}", f"{scalar / seconds:.1f}×"]


def measure(stage: Stage) -> None:
    study.say("""This is Sobel along x on 512² pixels, from uint8 to int16, 1000 times. Unless a row
        says otherwise, it runs with `--device auto`, which may keep an image this small on the
        host. The scalar loop is C, compiled without vectorising.""")
    harness.print_table(["Program", "ms", "Speed-up"], scalar_rows(stage))


if __name__ == "__main__":
    study.start(measure)
