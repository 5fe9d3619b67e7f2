"""Reconstructs one CPI acquisition on Dask's workers.

Each worker turns a range of the frames into a stack, and cpi.merge joins the stacks into that of
all the frames. Only stacks travel, so every worker must see the frames at the same path.

    python dask_reconstruct.py frames --params setup.xml --parts 16 -o stack.h5
"""

import argparse
import os
from itertools import pairwise
from typing import Any

import dask
import plenor

# No worker holds more stacks than this at once.
FAN_IN = 8


def reconstruct(frames: str, parts: int, lag: int = 0, **parameters: Any) -> Any:
    """The graph of tasks. `parameters` are those of plenor.cpi.reconstruct."""
    # Frame t of A is paired with frame t + lag of B, so a few at one end have no partner.
    first, count = max(0, -lag), len(plenor.open(frames)) - abs(lag)
    parts = min(parts, count)
    ends = [first + count * part // parts for part in range(parts + 1)]
    task = dask.delayed(plenor.cpi.reconstruct)
    stacks = [task(frames, frames=range(*span), lag=lag, **parameters) for span in pairwise(ends)]
    merge = dask.delayed(plenor.cpi.merge)
    while len(stacks) > 1:
        groups = [stacks[i : i + FAN_IN] for i in range(0, len(stacks), FAN_IN)]
        stacks = [merge(*group) if len(group) > 1 else group[0] for group in groups]
    return stacks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("frames", type=os.path.abspath)
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--params", type=os.path.abspath, required=True, help="an XML file")
    parser.add_argument("--lag", type=int, default=0, help="in place of the file's")
    parser.add_argument("--parts", type=int, default=8, help="at least one for each worker")
    parser.add_argument("--device", default="auto", help="on each worker")
    parser.add_argument(
        "--scheduler", default="processes", help="threads, processes, or a cluster's address"
    )
    given = parser.parse_args()
    if given.parts < 1:
        parser.error("--parts must be at least 1")

    scheduler = given.scheduler
    if scheduler not in ("threads", "processes"):
        from distributed import Client

        scheduler = Client(scheduler)
    graph = reconstruct(
        given.frames, given.parts, given.lag, params=given.params, device=given.device
    )
    plenor.write(given.output, graph.compute(scheduler=scheduler))


if __name__ == "__main__":
    main()
