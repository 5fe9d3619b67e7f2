"""The suite's CPI jobs. Their data and peers are those of cpi.py."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cpi
import numpy as np
from job import Array, Job, Peer, Stage, Trial, within

PLANES = 100


def acquisition(stage: Stage, one_in: int) -> tuple[Path, Path, Array]:
    """A folder of sensor files, one with ten times as many, and the first one's packed frames."""
    folder, longer = stage.folder / f"lit{one_in}", stage.folder / f"lit{one_in}x10"
    if not folder.exists():
        files = stage.choose(cpi.FILES, 2)
        cpi.write_acquisition(folder, one_in, files)
        cpi.link_acquisition(folder, longer, 10 * files)
    frames = np.concatenate([np.fromfile(file, np.uint8) for file in folder.iterdir()])
    return folder, longer, frames.reshape(-1, 256, 64)


def agrees(found: Array, answer: Array) -> bool:
    return within(1e-4 * max(answer.max(), -answer.min()))(found, answer)


def counting_work(frames: int, side: int, one_in: int) -> float:
    """A full adder, which is two operations at best, for each event of A and word of B."""
    return 2 * (frames * side**2 / one_in) * (side**2 / 32)


def shares() -> Array:
    depths = np.linspace(cpi.NEAREST, cpi.FARTHEST, PLANES)
    return ((cpi.Z_B - depths) / (cpi.Z_B - cpi.Z_A)).astype(np.float32)


def refocusing_work(side: int) -> float:
    """The multiply-adds of the two sparse products."""
    weights = sum(cpi.line_matrix(side, float(p), 1 - float(p)).nnz for p in shares())
    return weights * (side**2 + side)


def correlation(side: int, one_in: int, stage: Stage) -> Trial:
    """NumPy is timed for its product alone, on pixels that are cropped, converted and centred."""
    is_largest, side = side > 64, stage.choose(side, side // 4)
    folder, longer, packed = acquisition(stage, one_in)
    a, b = (cpi.centred_pixels(packed, left, side) for left in (0, 256))
    a /= len(a)
    part = 1 / 8 if is_largest else 1
    rows = int(part * side**2)
    first = a[:, :rows].copy()
    product = partial(np.matmul, first.T, b, out=np.ones((rows, side**2), np.float32))

    def first_rows_agree(found: Array, answer: Array) -> bool:
        return agrees(found.reshape(side**2, -1)[:rows], answer)

    # Ten times the frames of the largest dense job would take a minute.
    shrinks = is_largest and one_in == 2
    tenth = ["--frames", f"0:{len(a) // 10}"]
    return Trial(
        ["cpi.correlate", folder, *cpi.regions(side)],
        [Peer("NumPy, SciPy", product, first_rows_agree, part=part)],
        work={"integer": counting_work(len(a), side, one_in)},
        resized=["cpi.correlate", *([folder, *tenth] if shrinks else [longer]), *cpi.regions(side)],
        factor=0.1 if shrinks else 10,
    )


def refocusing(stage: Stage) -> Trial:
    side = stage.choose(64, 16)
    gamma = np.random.default_rng(0).random((side,) * 4, np.float32)
    path = stage.folder / "gamma.npy"
    np.save(path, gamma)
    products = Peer("NumPy, SciPy", partial(cpi.refocus_by_products, gamma, shares()), agrees)
    interpolation = Peer(
        "SciPy, 4D interpolation",
        partial(cpi.refocus_by_interpolation, gamma, float(shares()[30])),
        lambda found, answer: agrees(found[30], answer),
        is_rival=False,
        part=1 / PLANES,
    )
    return Trial(
        ["cpi.refocus", path, *cpi.focus(PLANES)],
        [products, interpolation],
        work={"memory": gamma.nbytes, "float": refocusing_work(side)},
        resized=["cpi.refocus", path, *cpi.focus(10 * PLANES)],
    )


def reconstruction(stage: Stage) -> Trial:
    side = stage.choose(64, 16)
    folder, longer, packed = acquisition(stage, 16)

    def by_products() -> Array:
        a, b = (cpi.centred_pixels(packed, left, side) for left in (0, 256))
        a /= len(a)
        return cpi.refocus_by_products((a.T @ b).reshape((side,) * 4), shares())

    flags = [*cpi.regions(side), *cpi.focus(PLANES)]
    return Trial(
        ["cpi.reconstruct", folder, *flags],
        [Peer("NumPy, SciPy", by_products, agrees)],
        work={"integer": counting_work(len(packed), side, 16), "float": refocusing_work(side)},
        resized=["cpi.reconstruct", longer, *flags],
    )


def jobs() -> Iterator[Job]:
    for one_in, target in ((16, 60), (2, 8)):
        yield Job("CPI", f"correlate 32², 1 in {one_in} lit", partial(correlation, 32, one_in))
        for side in (64, 128):
            name = f"correlate {side}², 1 in {one_in} lit"
            yield Job("CPI", name, partial(correlation, side, one_in), target)
    yield Job("CPI", f"refocus 64² to {PLANES} planes", refocusing, 20)
    yield Job("CPI", f"reconstruct 64² to {PLANES} planes", reconstruction)
