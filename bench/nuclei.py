"""The job of examples/pipelines/nuclei.xml beside SciPy with scikit-image, and pyclesperanto."""

import csv
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
import numpy as np
import study
import tifffile
from job import Stage
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

PIPELINE = harness.ROOT / "examples/pipelines/nuclei.xml"
SPACING = np.array([1.0, 0.5, 0.5])
SIGMA = (0.7, 1.5, 1.5)
SMALLEST = 50
Peer = Callable[[np.ndarray], np.ndarray]


def make_stack(path: Path, shape: tuple[int, int, int], seed: int = 0) -> np.ndarray:
    """Noisy balls that fill an eighth of the stack, most of them touching. Gives their centres."""
    random = np.random.default_rng(seed)
    size = np.multiply(shape, SPACING)
    centres, radii = np.empty((0, 3)), np.empty(0)
    while len(radii) < size.prod() / 7000:
        radius = random.uniform(5, 7)
        centre = random.uniform(0, size)
        if len(radii) and random.random() < 0.7:
            other = random.integers(len(radii))
            way = random.normal(size=3)
            gap = (radius + radii[other]) * random.uniform(0.8, 0.95)
            centre = centres[other] + way / np.linalg.norm(way) * gap
        gaps = np.linalg.norm(centres - centre, axis=1) / (radii + radius)
        inside = (centre > radius + 1).all() and (centre < size - radius - 2).all()
        if inside and (gaps >= 0.8).all() and (gaps < 1.2).sum() < 2:
            centres, radii = np.vstack([centres, centre]), np.append(radii, radius)
    stack = np.full(shape, 200, "f4")
    for centre, radius in zip(centres, radii, strict=True):
        first, end = ((centre - radius) / SPACING).astype(int), (centre + radius) / SPACING + 1
        z, y, x = box = np.ix_(*map(np.arange, first, end.astype(int)))
        squares = sum((p * s - c) ** 2 for p, s, c in zip(box, SPACING, centre, strict=True))
        stack[z, y, x] = np.where(squares <= radius**2, random.uniform(900, 1200), stack[z, y, x])
    stack += 80 * random.standard_normal(shape, "f4")
    metadata = {"axes": "ZYX", "spacing": SPACING[0], "unit": "um"}
    pixels = stack.clip(0).astype("u2")
    tifffile.imwrite(path, pixels, imagej=True, resolution=1 / SPACING[1:], metadata=metadata)
    return np.rint(centres / SPACING).astype(int)


def with_scikit_image(raw: np.ndarray) -> np.ndarray:
    smooth = ndimage.gaussian_filter(raw, SIGMA)
    mask = smooth > filters.threshold_otsu(smooth)
    mask = np.array([ndimage.binary_fill_holes(plane) for plane in mask])
    distance = ndimage.distance_transform_edt(mask, SPACING)
    peaks = feature.peak_local_max(distance, min_distance=4, exclude_border=False)
    seeds = np.zeros(raw.shape, "i4")
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, seeds, mask=mask)
    labels[(np.bincount(labels.ravel()) < SMALLEST)[labels]] = 0
    columns = ["area", "centroid", "bbox", "intensity_mean", "intensity_std", "axis_major_length"]
    measure.regionprops_table(labels, raw, columns, spacing=SPACING)
    return labels


def with_clesperanto(device: str, raw: np.ndarray) -> np.ndarray:
    """It has no exact distance and no watershed. Voronoi-Otsu labelling is its way to this end."""
    import pyclesperanto as cle  # which starts every driver

    cle.select_device(device)
    image = cle.push(raw)
    labels = cle.voronoi_otsu_labeling(image, spot_sigma=4, outline_sigma=1)
    cle.labels_statistics(label=labels, intensity=image)
    return np.asarray(cle.pull(labels))


def score(labels: np.ndarray, centres: np.ndarray) -> tuple[int, str]:
    """How many objects there are, and how many nuclei have one to themselves."""
    found = labels[tuple(centres.T)]
    alone = (np.bincount(found)[found] == 1) & (found > 0)
    objects = int(np.count_nonzero(np.bincount(labels.ravel())[1:]))
    return objects, f"{alone.sum()} of {len(centres)}"


def plenor_row(name: str, stack: Path, centres: np.ndarray, flags: list[object]) -> list[object]:
    run = harness.plenor("run", PIPELINE, stack, "-o", ".", *flags)
    objects, found = score(tifffile.imread(f"{stack.stem}_labels.tif"), centres)
    with open("nuclei.csv") as table:
        assert len(list(csv.DictReader(table))) == objects
    return [name, f"{run.wall:.1f} s", f"{run.memory:.0f} MiB", objects, found]


def peer_row(name: str, stack: Path, centres: np.ndarray, peer: Peer) -> list[object]:
    start = time.perf_counter()
    labels = peer(tifffile.imread(stack))
    tifffile.imwrite("peer.tif", labels)
    return [name, f"{time.perf_counter() - start:.1f} s", "", *score(labels, centres)]


def compare(stage: Stage) -> None:
    header = ["Tool", "Time", "Peak memory", "Objects", "Nuclei found"]
    stack, side = Path("stack.tif"), stage.choose(512, 64)
    centres = make_stack(stack, (stage.choose(128, 32), side, side))
    study.say("""Each tool goes from a TIFF of 512 × 512 × 128 voxels, with simulated nuclei that
        mostly touch, to labels and a table. plenor runs [this pipeline](objects.md), and its time
        is the whole command's. The peers' times leave out starting Python. A nucleus is found if
        its centre has a label to itself.""")
    ways: dict[str, list[object]] = {
        "plenor": stage.on_device,
        "plenor, `--device host`": ["--device", "host"],
        "plenor, `--memory 16M`": [*stage.on_device, "--memory", "16M"],
    }
    plenor_row("", stack, centres, stage.on_device)  # builds the kernels
    with_scikit_image(tifffile.imread(stack)[:16, :64, :64])  # loads its modules
    rows = [plenor_row(name, stack, centres, flags) for name, flags in ways.items()]
    rows.append(peer_row("SciPy and scikit-image", stack, centres, with_scikit_image))
    harness.print_table(header, rows)

    study.say("""pyclesperanto is slow on a CPU driver, so it gets a stack of 192 × 192 × 32. It has
        no exact distance transform, and uses its Voronoi-Otsu labelling.""")
    centres = make_stack(stack, (32, 192, 192))
    peer = partial(with_clesperanto, stage.device["name"])
    peer(tifffile.imread(stack))  # it builds its kernels for each size of image
    ours = plenor_row("plenor", stack, centres, stage.on_device)
    harness.print_table(header, [ours, peer_row("pyclesperanto", stack, centres, peer)])


if __name__ == "__main__":
    study.start(compare)
