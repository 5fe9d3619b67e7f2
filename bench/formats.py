"""Streams large files through `plenor convert`, beside libvips and NumPy. Needs 4 GB of disk."""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tifffile
from harness import PROGRAM, print_machine, print_table, run

TILE = 256
NUMPY_ROWS = """
import sys, numpy as np
files = [np.memmap(name, "u1", "r").reshape(-1, 256, 64) for name in sys.argv[2:]]
rows = np.concatenate([frames[:, 100:104] for frames in files])
np.save(sys.argv[1], np.unpackbits(rows, axis=2, bitorder="little"))
"""


def best_of(repeat: int, command: Sequence[object], output: Path) -> tuple[float, float]:
    """Wall seconds and peak MiB. Each run writes a new file."""
    runs = []
    for _ in range(repeat):
        output.unlink(missing_ok=True)
        runs.append(run(command)[1:])
    return min(runs)


def make_tiff(path: Path, side: int, compression: str | None) -> None:
    """Tiles of photon noise, which Deflate about halves."""
    pool = np.random.default_rng(0).poisson(400, (61, TILE, TILE)).astype("u2")
    count = (-(-side // TILE)) ** 2
    encode = tifffile.TIFF.COMPRESSORS[8] if compression else np.ndarray.tobytes
    encoded = [bytes(encode(tile)) for tile in pool]
    tiles = (encoded[number % len(pool)] for number in range(count))
    tifffile.imwrite(
        path, tiles, shape=(side, side), dtype="u2", tile=(TILE, TILE), compression=compression
    )


def tiff_rows(folder: Path, side: int, repeat: int) -> Iterator[list[str]]:
    source, ours, theirs = (folder / name for name in ("source.tif", "ours.tif", "theirs.tif"))
    for compression in (None, "zlib"):
        make_tiff(source, side, compression)
        seconds, memory = best_of(repeat, [PROGRAM, "convert", source, "-o", ours], ours)
        sample = tifffile.memmap(ours, mode="r")[::97].copy()
        ours.unlink()
        peer_seconds, peer_memory = best_of(repeat, ["vips", "copy", source, theirs], theirs)
        if not np.array_equal(sample, tifffile.memmap(theirs, mode="r")[::97]):
            sys.exit("plenor and libvips disagree")
        theirs.unlink()
        name = f"{side}² uint16 TIFF, {'Deflate' if compression else 'plain'} tiles to strips"
        yield figures(name, "libvips", seconds, memory, peer_seconds, peer_memory)
    source.unlink()


def sensor_row(folder: Path, repeat: int) -> list[str]:
    (folder / "run").mkdir()
    files = [folder / f"run/filename{number}.bin" for number in range(100)]
    for number, file in enumerate(files):
        file.write_bytes(np.random.default_rng(number).bytes(512 * 16384))
    ours, theirs = folder / "ours.npy", folder / "theirs.npy"
    command = [PROGRAM, "convert", folder / "run", "--select", "y=100:104", "-o", ours]
    seconds, memory = best_of(repeat, command, ours)
    peer = best_of(repeat, [sys.executable, "-c", NUMPY_ROWS, theirs, *files], theirs)
    if not np.array_equal(np.load(ours), np.load(theirs)):
        sys.exit("plenor and NumPy disagree")
    return figures("4 rows of 51,200 sensor frames to npy", "NumPy", seconds, memory, *peer)


def figures(
    name: str, peer: str, seconds: float, memory: float, peer_seconds: float, peer_memory: float
) -> list[str]:
    ours = f"{seconds:.2f} s, {memory:.0f} MiB"
    theirs = f"{peer}: {peer_seconds:.2f} s, {peer_memory:.0f} MiB"
    return [name, ours, theirs, f"{peer_seconds / seconds:.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=30_000)
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        rows = list(tiff_rows(Path(name), options.side, options.repeat))
        rows.append(sensor_row(Path(name), options.repeat))
    print_table(["Job", "plenor", "Peer", "Speed-up"], rows)


if __name__ == "__main__":
    main()
