"""The bundle's jobs as the owner of an NVIDIA GPU would write them, in PyTorch and CuPy.

    python3 peers.py FOLDER_OF_FRAMES IMAGE_SIDE

Prints rows of a Markdown table. A library that is missing is left out.
"""

import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

SIDE = 256
PIXELS = SIDE * SIDE
# The rows of one matrix product, and the frames that are unpacked at once.
ROWS = 8192
CHUNK = 10240


def milliseconds(work: Callable[[], object], wait: Callable[[], object], runs: int) -> float:
    """The median, after one run that warms up."""
    taken = []
    for _ in range(1 + runs):
        wait()
        start = time.perf_counter()
        work()
        wait()
        taken.append(time.perf_counter() - start)
    return 1e3 * statistics.median(taken[1:])


def covariances(torch: Any, frames: Any) -> Any:
    """Of frames of packed bits in host memory, by exact products of 8-bit integers."""
    masks = 2 ** torch.arange(8, device="cuda").to(torch.uint8).view(8, 1)
    counts = torch.zeros((PIXELS, PIXELS), dtype=torch.int32, device="cuda")
    product = torch.empty((ROWS, PIXELS), dtype=torch.int32, device="cuda")
    totals = torch.zeros((2, PIXELS), dtype=torch.int64, device="cuda")
    for first in range(0, len(frames), CHUNK):
        halves = frames[first : first + CHUNK].cuda().view(-1, SIDE, 2, SIDE // 8)
        histories = halves.permute(2, 1, 3, 0).contiguous().view(2, PIXELS // 8, 1, -1)
        lit = (histories & masks).bool().view(torch.int8).view(2, PIXELS, -1)
        totals += lit.sum(2, dtype=torch.int32)
        for row in range(0, PIXELS, ROWS):
            torch._int_mm(lit[0, row : row + ROWS], lit[1].t(), out=product)
            counts[row : row + ROWS] += product
    means = totals.double() / len(frames)
    gamma = counts.view(torch.float32)
    for row in range(0, PIXELS, ROWS // 2):
        rows = slice(row, row + ROWS // 2)
        gamma[rows] = (
            counts[rows].double().addr_(means[0, rows], means[1], beta=1 / len(frames), alpha=-1)
        )
    return gamma


def stack(torch: Any, gamma: Any, planes: int) -> Any:
    """Each plane is a matrix of weights on either side of Γ, arranged as (ya yb, xa xb)."""
    by_axis = gamma.view(SIDE, SIDE, SIDE, SIDE).transpose(1, 2).reshape(PIXELS, PIXELS)
    pixel = torch.arange(SIDE, device="cuda", dtype=torch.float32)
    images = torch.empty((planes, SIDE, SIDE), device="cuda")
    for image, p in zip(images, np.linspace(-0.1, 1.1, planes).tolist(), strict=True):
        reach = max(abs(p), abs(1 - p))
        rays = (p * pixel.view(-1, 1) + (1 - p) * pixel).view(1, PIXELS)
        weights = torch.relu(reach - (pixel.view(-1, 1) - rays).abs()) / reach**2
        torch.mm(weights.mm(by_axis), weights.t(), out=image)
    return images.cpu()


def time_cpi(folder: Path) -> None:
    torch: Any = importlib.import_module("torch")
    wait = torch.cuda.synchronize
    files = [np.fromfile(path, np.uint8) for path in sorted(folder.iterdir())]
    frames = torch.from_numpy(np.concatenate(files)).view(-1, PIXELS // 4)
    many = frames.repeat(10, 1)
    ms = milliseconds(lambda: covariances(torch, many), wait, 2)
    rate = 1e3 * len(many) / ms
    print(f"| PyTorch, correlate {len(many)} frames: {rate:.0f} a second | | {ms:.0f} |")
    for name, rounds in (("float32", False), ("TF32, which keeps 3 digits", True)):
        torch.backends.cuda.matmul.allow_tf32 = rounds
        ms = milliseconds(lambda: stack(torch, covariances(torch, frames), 100), wait, 1)
        print(f"| PyTorch, {len(frames)} frames to 100 planes in {name} | | {ms:.0f} |")
    torch.cuda.empty_cache()


def time_filters(side: int) -> None:
    cupy: Any = importlib.import_module("cupy")
    ndimage: Any = importlib.import_module("cupyx.scipy.ndimage")
    wait = cupy.cuda.Device().synchronize
    noise = np.random.default_rng(1).integers(256, size=(side, side))

    def round_trip(work: Callable[[Any], Any], image: Any) -> Any:
        return cupy.asnumpy(work(cupy.asarray(image)))

    jobs = [
        ("sobel x", "uint8", partial(ndimage.sobel, axis=1, output="int16")),
        ("gaussian 2", "uint8", partial(ndimage.gaussian_filter, sigma=2)),
        ("gaussian 2", "float32", partial(ndimage.gaussian_filter, sigma=2)),
        ("box 15", "uint8", partial(ndimage.uniform_filter, size=15)),
        ("median 5", "uint8", partial(ndimage.median_filter, size=5)),
        ("dilate 15", "uint8", partial(ndimage.grey_dilation, size=15)),
    ]
    for name, dtype, work in jobs:
        image = noise.astype(dtype)
        kernels = milliseconds(partial(work, cupy.asarray(image)), wait, 9)
        whole = milliseconds(partial(round_trip, work, image), wait, 9)
        print(f"| CuPy, {name}, {dtype} | {kernels:.3g} | {whole:.3g} |")


if __name__ == "__main__":
    if importlib.util.find_spec("cupy"):
        time_filters(int(sys.argv[2]))
    if importlib.util.find_spec("torch"):
        time_cpi(Path(sys.argv[1]))
