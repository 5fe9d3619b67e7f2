"""The suite's jobs on pixels and on whole images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
import opencl_peers
from job import Array, Job, Peer, Stage, Trial, column, within
from skimage import measure, metrics

SIDE = 4096


@dataclass(frozen=True)
class Case:
    name: str
    words: str
    inputs: str  # names in `images`
    peer_name: str
    peer: Callable[..., Any]  # takes the inputs, then the images named in `scratch`
    scratch: str = ""  # so that it writes into memory that exists already, where it can
    tolerance: float = 0
    column: str = ""  # of a table; an array otherwise
    opencl: bool = False  # OpenCV's OpenCL path takes the same call
    clesperanto: str = ""


@cache
def images(side: int) -> dict[str, Array]:
    """Noisy blobs."""
    random = np.random.default_rng(0)
    field = cv2.GaussianBlur(random.standard_normal((side, side), np.float32), (0, 0), 6)
    noisy = 128 + field * 700 + random.standard_normal((side, side), np.float32) * 5
    grey = noisy.clip(0, 255).astype(np.uint8)
    other = cv2.blur(grey, (3, 3))
    raw = grey.astype(np.uint16) * 200 + 2000
    mask = (field > 0.03).astype(np.uint8)
    return {
        "field": field,
        "grey": grey,
        "other": other,
        "raw": raw,
        "dark": other.astype(np.uint16),
        "flat": other.astype(np.uint16) + 30000,
        "colour": np.dstack([grey, other, 255 - grey]),
        "stack": raw.reshape(16, side // 4, side // 4),
        "mask": mask,
        "labels": measure.label(mask).astype(np.int32),
        "bytes": np.empty_like(grey),
        "words": np.empty_like(raw),
        "reals": np.empty_like(field),
        "sums": np.empty((side + 1, side + 1)),
    }


def threshold(rule: int, grey: Any, result: Any) -> Any:
    return cv2.threshold(grey, 128, 255, rule, result)[1]


def flat_field(raw: Any, dark: Any, flat: Any, words: Any, reals: Any) -> Any:
    signal = cv2.subtract(raw, dark, reals, dtype=cv2.CV_32F)
    return cv2.divide(signal, cv2.subtract(flat, dark, words), reals, dtype=cv2.CV_32F)


def triple(field: Array, result: Array) -> Any:
    return np.multiply(field, 3, result)


def to_grey(colour: Any, result: Any) -> Any:
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY, result)


def halve(raw: Any) -> Any:
    return cv2.resize(raw, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def histogram(grey: Any) -> Any:
    return cv2.calcHist([grey], [0], None, [256], [0, 256])


def deviation(raw: Any) -> Any:
    cv2.minMaxLoc(raw)
    return cv2.meanStdDev(raw)[1]


def mean_intensities(labels: Array, raw: Array) -> Any:
    properties = ["area", "centroid", "intensity_mean"]
    return measure.regionprops_table(labels, raw, properties)["intensity_mean"]


CV, NP, SK = "OpenCV", "NumPy", "scikit-image"
CASES = [
    Case(
        "threshold",
        "threshold --level 128",
        "grey",
        CV,
        partial(threshold, 0),
        "bytes",
        opencl=True,
    ),
    Case("threshold, Otsu", "threshold", "grey", CV, partial(threshold, cv2.THRESH_OTSU), "bytes"),
    Case("integral", "integral", "grey", CV, partial(cv2.integral, sdepth=cv2.CV_64F), "sums"),
    Case("histogram", "histogram", "grey", CV, histogram, column="count"),
    Case("psnr", "psnr", "grey other", CV, cv2.PSNR, "", 1e-6, "psnr"),
    Case("ssim", "ssim", "grey other", SK, metrics.structural_similarity, "", 1e-6, "ssim"),
    Case("gray", "gray", "colour", CV, to_grey, "bytes"),
    Case("multiply, float32", "multiply --value 3", "field", NP, triple, "reals"),
    Case("project 16 × 1024², uint16", "project", "stack", NP, partial(np.max, axis=0)),
    Case(
        "subtract, uint16",
        "subtract",
        "raw dark",
        CV,
        cv2.subtract,
        "words",
        opencl=True,
        clesperanto="subtract_images",
    ),
    Case(
        "flat field, uint16",
        "expression --formula (a-b)/(c-b)",
        "raw dark flat",
        CV,
        flat_field,
        "words reals",
        1e-6,
    ),
    Case("bin 2 × 2, uint16", "bin", "raw", CV, halve, tolerance=1),
    Case("statistics, uint16", "statistics", "raw", CV, deviation, "", 1e-6, "std"),
    Case(
        "measure, uint16", "measure", "labels raw", SK, mean_intensities, "", 1e-6, "intensity_mean"
    ),
    Case("label", "label", "mask", SK, measure.label),
]


def peers(case: Case, inputs: list[Array], scratch: list[Array], stage: Stage) -> Iterator[Peer]:
    agrees = within(case.tolerance)
    yield Peer(case.peer_name, partial(case.peer, *inputs, *scratch), agrees)
    if case.opencl:
        results = [opencl_peers.upload(each) for each in scratch]
        yield from opencl_peers.opencv(
            stage, lambda *sent: case.peer(*sent, *results), inputs, agrees
        )
    if case.clesperanto:
        yield opencl_peers.clesperanto(stage, case.clesperanto, inputs, inputs[0].dtype, agrees)


def trial(case: Case, stage: Stage) -> Trial:
    known = images(stage.choose(SIDE, SIDE // 8))
    inputs, scratch = (
        [known[name] for name in names.split()] for names in (case.inputs, case.scratch)
    )
    return Trial(
        [*f"improc.{case.words}".split(), *inputs],
        peers(case, inputs, scratch, stage),
        output="result.csv" if case.column else "result.npy",
        load=column(case.column) if case.column else None,
    )


def jobs() -> Iterator[Job]:
    return (Job("Pixels", case.name, partial(trial, case)) for case in CASES)
