"""OpenCV's OpenCL path and pyclesperanto, on the device that plenor uses.

On a CPU plenor copies nothing, so these keep their data on the device too. Elsewhere plenor's times
include the transfers, and so do theirs.
"""

import os
from collections.abc import Callable, Iterator
from typing import Any

import cv2
from job import Array, Peer, Stage

Agrees = Callable[[Any, Any], object]
upload: Callable[..., Any] = cv2.UMat


def start(device: dict[str, Any]) -> None:
    """Before any other use of OpenCV's OpenCL path, which passes over a CPU unless it is named."""
    os.environ["OPENCV_OPENCL_DEVICE"] = f":ALL:{device['name'].split(':')[0]}"
    if not cv2.ocl.useOpenCL():
        print(f"OpenCV's OpenCL path does not start on {device['name']}, and is left out")


def opencv(
    stage: Stage, work: Callable[..., Any], images: list[Array], agrees: Agrees
) -> Iterator[Peer]:
    """`work` takes the images as UMats. Where OpenCV has no kernel, it runs its CPU code."""
    if not cv2.ocl.useOpenCL():
        return
    resident = [upload(image) for image in images]

    def fetch(answer: Any) -> Any:
        return answer.get() if isinstance(answer, cv2.UMat) else answer

    def run() -> Any:
        if stage.device["kind"] != "cpu":
            return fetch(work(*map(upload, images)))
        answer = work(*resident)
        cv2.ocl.finish()
        return answer

    yield Peer(
        "OpenCV, OpenCL",
        run,
        lambda found, answer: agrees(found, fetch(answer)),
        builds_kernels=True,
    )


def clesperanto(
    stage: Stage,
    function: str,
    images: list[Array],
    dtype: object,
    agrees: Agrees,
    **options: object,
) -> Peer:
    """Calls one of its functions on the images, into an image of `dtype` that exists already."""
    import pyclesperanto as cle  # which starts every driver

    device = cle.select_device(stage.device["name"])
    cle.wait_for_kernel_to_finish(True, device)
    resident = [cle.push(image) for image in images]
    result = cle.create(images[0].shape, dtype=dtype)

    def run() -> Any:
        if stage.device["kind"] != "cpu":
            return cle.pull(getattr(cle, function)(*map(cle.push, images), result, **options))
        return getattr(cle, function)(*resident, result, **options)

    return Peer(
        "pyclesperanto",
        run,
        lambda found, answer: agrees(found, cle.pull(answer)),
        builds_kernels=True,
    )
