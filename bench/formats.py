"""Streams large files through `plenor convert`, beside libvips, NumPy and zarr-python.

Needs 4 GB of disk.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import study
import tifffile
import zarr
from harness import PROGRAM, print_table, run
from job import Stage

TILE = 256
NUMPY_ROWS = """
import sys, numpy as np
files = [np.memmap(name, "u1", "r").reshape(-1, 256, 64) for name in sys.argv[2:]]
rows = np.concatenate([frames[:, 100:104] for frames in files])
np.save(sys.argv[1], np.unpackbits(rows, axis=2, bitorder="little"))
"""
ZARR_WRITE = """
import sys, numcodecs, numpy as np, zarr
zarr.create_array(sys.argv[2], data=np.load(sys.argv[1], mmap_mode="r"), chunks=(1, 512, 512),
                  compressors=numcodecs.Blosc("zstd", 1, shuffle=1), zarr_format=2)
"""
ZARR_READ = "import sys, numpy, zarr; numpy.save(sys.argv[2], zarr.open_array(sys.argv[1])[:])"


def timed(command: Sequence[object], output: Path) -> tuple[float, float]:
    """Wall seconds and peak MiB, writing a new file."""
    output.unlink(missing_ok=True)
    return run(command)[1:]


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


def tiff_rows(folder: Path, side: int) -> Iterator[list[str]]:
    source, ours, theirs = (folder / name for name in ("source.tif", "ours.tif", "theirs.tif"))
    for compression in (None, "zlib"):
        make_tiff(source, side, compression)
        seconds, memory = timed([PROGRAM, "convert", source, "-o", ours], ours)
        sample = tifffile.memmap(ours, mode="r")[::97].copy()
        ours.unlink()
        peer_seconds, peer_memory = timed(["vips", "copy", source, theirs], theirs)
        if not np.array_equal(sample, tifffile.memmap(theirs, mode="r")[::97]):
            sys.exit("plenor and libvips disagree")
        theirs.unlink()
        name = f"{side:,}² uint16 TIFF, {'Deflate' if compression else 'plain'} tiles to strips"
        yield figures(name, "libvips", seconds, memory, peer_seconds, peer_memory)
    source.unlink()


def sensor_row(folder: Path, count: int) -> list[str]:
    (folder / "run").mkdir()
    files = [folder / f"run/filename{number}.bin" for number in range(count)]
    for number, file in enumerate(files):
        file.write_bytes(np.random.default_rng(number).bytes(512 * 16384))
    ours, theirs = folder / "ours.npy", folder / "theirs.npy"
    command = [PROGRAM, "convert", folder / "run", "--select", "y=100:104", "-o", ours]
    seconds, memory = timed(command, ours)
    peer = timed([sys.executable, "-c", NUMPY_ROWS, theirs, *files], theirs)
    if not np.array_equal(np.load(ours), np.load(theirs)):
        sys.exit("plenor and NumPy disagree")
    return figures("4 rows of 51,200 sensor frames to npy", "NumPy", seconds, memory, *peer)


def zarr_rows(folder: Path, copies: int) -> Iterator[list[str]]:
    """The peer writes only the full size, with the same chunks and codec."""
    planes = np.random.default_rng(0).poisson(400, (8, 1024, 1024)).astype("u2")
    stack = np.tile(planes, (copies, 1, 1))
    source, ours, theirs = (folder / name for name in ("stack.npy", "a.ome.zarr", "b.zarr"))
    np.save(source, stack)
    own = timed([PROGRAM, "convert", source, "-o", ours], ours)
    peer = timed([sys.executable, "-c", ZARR_WRITE, source, theirs], theirs)
    if not np.array_equal(zarr.open_array(ours / "0")[::37], stack[::37]):
        sys.exit("zarr-python reads other values than plenor wrote")
    yield figures("256 × 1024² uint16 npy to OME-Zarr", "zarr-python", *own, *peer)
    peer = timed([sys.executable, "-c", ZARR_READ, theirs, source], source)
    own = timed([PROGRAM, "convert", theirs, "-o", source], source)
    if not np.array_equal(np.load(source, mmap_mode="r"), stack):
        sys.exit("plenor reads other values than zarr-python wrote")
    yield figures("The same, back to npy", "zarr-python", *own, *peer)


def figures(
    name: str, peer: str, seconds: float, memory: float, peer_seconds: float, peer_memory: float
) -> list[str]:
    ours = f"{seconds:.2f} s, {memory:.0f} MiB"
    theirs = f"{peer}: {peer_seconds:.2f} s, {peer_memory:.0f} MiB"
    return [name, ours, theirs, f"{peer_seconds / seconds:.1f}×"]


def measure(stage: Stage) -> None:
    study.say("""These are whole `plenor convert` commands on files in the page cache, one run each.
        The TIFFs' peer is `vips copy`. The Python peers' times include starting Python, and their
        memory includes the mapped files. zarr-python writes the same chunks, but no smaller
        levels.""")
    rows = list(tiff_rows(stage.folder, stage.choose(30_000, 1000)))
    rows.append(sensor_row(stage.folder, stage.choose(100, 1)))
    rows += zarr_rows(stage.folder, stage.choose(32, 1))
    print_table(["Job", "plenor", "Peer", "Speed-up"], rows)


if __name__ == "__main__":
    study.start(measure)
