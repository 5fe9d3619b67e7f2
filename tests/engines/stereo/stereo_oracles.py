"""Scenes with known answers, and slow statements of what the stereo engine computes."""

import cv2
import numpy as np
from scipy import ndimage


def texture(shape, seed=0, blur=1.0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return np.clip(128 + 40 * noise / noise.std(), 0, 255)


def as_bytes(picture):
    return np.clip(picture, 0, 255).round().astype(np.uint8)


def shifted_pair(shape, disparity, seed=0):
    """A plane that faces the cameras."""
    left = texture(shape, seed)
    return as_bytes(left), as_bytes(ndimage.shift(left, (0, -disparity), mode="grid-wrap"))


def box_pair(shape=(150, 203), far=4, near=14, seed=0):
    """A noisy box before a wall. Returns left, right and the true disparity."""
    rows, columns = shape
    wall, box = texture(shape, seed), texture(shape, seed + 1)
    inside = np.zeros(shape, bool)
    inside[rows // 4 : 3 * rows // 4, columns // 3 : 2 * columns // 3] = True
    left = np.where(inside, box, wall)
    right = np.where(np.roll(inside, -near, 1), np.roll(box, -near, 1), np.roll(wall, -far, 1))
    right += np.random.default_rng(seed).normal(0, 4, shape)
    return as_bytes(left), as_bytes(right), np.where(inside, near, far).astype(np.float32)


def brute_force_sad(left, right, block, first, count):
    """The winner of each pixel, and the vertex of the parabola through it."""
    left, right = left.astype(np.int64), right.astype(np.int64)
    rows, columns = left.shape
    radius = block // 2
    winners, refined = np.full((2, rows, columns), np.nan)
    for y, x in np.ndindex(rows, columns):
        ys = slice(max(y - radius, 0), y + radius + 1)
        x0, x1 = max(x - radius, 0), min(x + radius + 1, columns)
        costs = {
            d: np.abs(left[ys, x0:x1] - right[ys, x0 - d : x1 - d]).sum()
            for d in range(first, first + count)
            if x0 - d >= 0 and x1 - d <= columns
        }
        if costs:
            d = winners[y, x] = refined[y, x] = min(costs, key=costs.get)
            if d - 1 in costs and d + 1 in costs:
                before, at, after = costs[d - 1], costs[d], costs[d + 1]
                refined[y, x] += (before - after) / (2 * (before - 2 * at + after))
    return winners, refined


def levels(picture):
    """Brightness with a mean of 128 and a deviation of 56, for a picture of up to 128 x 32."""
    mean, deviation = picture.mean(), picture.std()
    for _ in range(2):
        held = np.clip(picture, int(mean - 4 * deviation), int(mean + 4 * deviation + 1))
        mean, deviation = held.mean(), held.std()
    apart = 16 * picture.astype(int) - round(16 * mean)
    return np.clip(128 + apart * round(65536 * 56 / deviation) // 2**20, 0, 255)


def textbook_sgm(left, right, count, p1=12, p2=100):
    """Winners and costs of four-path semi-global matching, for a pair too low to be halved."""
    rows, columns = left.shape
    margin = count + 2

    def features(picture, shift):
        padded = np.pad(
            [picture.astype(int), levels(picture)], [(0,), (margin,), (margin,)], "edge"
        )

        def at(dy, dx, plane=1):
            return padded[plane, margin + dy :, margin + dx - shift :][:rows, :columns]

        def line(*places):
            a, b, c = (at(*place) for place in places)
            return ((a + c + 1) // 2 + b + 1) // 2

        star = [(dy * r, dx * r) for r in (1, 2) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
        across = line((-1, 2), (0, 2), (1, 2)) - line((-1, -2), (0, -2), (1, -2))
        down = line((2, -1), (2, 0), (2, 1)) - line((-2, -1), (-2, 0), (-2, 1))
        census = np.array([at(*offset, 0) < at(0, 0, 0) for offset in star])
        return census, at(0, 0), across.clip(-128, 127), down.clip(-128, 127)

    census, level, across, down = features(left, 0)
    costs = np.zeros((rows, columns, count), int)
    for d in range(count):
        other = features(right, d)
        costs[..., d] = (census != other[0]).sum(0) + np.minimum(abs(level - other[1]) // 4, 4)
        costs[..., d] += np.minimum(abs(across - other[2]), 4) + np.minimum(abs(down - other[3]), 3)
        costs[:, :d, d] = np.minimum(costs[:, :d, d], 10)

    sums = costs.copy()
    for turn in (lambda a: a, lambda a: a.swapaxes(0, 1)):
        for step in (1, -1):
            cost, total, shades = turn(costs)[::step], turn(sums)[::step], turn(level)[::step]
            path = cost[0]
            for i in range(1, len(cost)):
                last = np.pad(path - path.min(1, keepdims=True), ((0, 0), (1, 1)), "edge")
                edge = abs(shades[i] - shades[i - 1])
                share = np.maximum(128 - 12 * edge, 64 - 2 * edge)
                jump = np.maximum(p2 * share // 128, p1)[:, None]
                stepped = np.minimum(last[:, :-2], last[:, 2:]) + p1
                added = np.minimum(np.minimum(last[:, 1:-1], stepped), jump)
                total[i] += added
                path = cost[i] + added
    return np.minimum(sums, 255).argmin(2), costs


def refined_winner(winners, costs, y, x):
    """The mean of the winners around a pixel, and the vertex of a V through their costs."""
    last = costs.shape[2] - 1
    median = np.median(winners[y - 1 : y + 2, x - 1 : x + 2])
    if median <= 0 or median == last:
        return np.nan if median < 0 else median
    around = [(v, u, winners[v, u]) for v in range(y - 2, y + 3) for u in range(x - 2, x + 3)]
    voters = [(v, u, d) for v, u, d in around if abs(d - median) <= 1]
    before, at, after = sum(costs[v, u, d - 1 : d + 2] for v, u, d in voters if 0 < d < last)
    vertex = (before - after) / (2 * max(before - at, after - at, 1))
    return np.mean([d for _, _, d in voters]) + np.clip(vertex, -0.5, 0.5)


def weighted_medians(disparity, picture):
    """The median of a map's filled rows, down and then along, where it is over 1 from the pixel."""
    values, colours = filled(disparity), np.atleast_3d(picture).astype(int)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
    full = int(48 * grey.std() / 56)
    for axis in (0, 1):
        places = np.arange(values.shape[axis])
        taps = [np.clip(places + tap, 0, places[-1]) for tap in (0, -11, -7, -4, -2, 2, 4, 7, 11)]
        others = np.array([values.take(tap, axis) for tap in taps])
        gaps = np.array([abs(colours.take(tap, axis) - colours).max(2) for tap in taps])
        order = others.argsort(0)
        weights = np.take_along_axis(np.maximum(full - gaps, 0), order, 0).cumsum(0)
        others = np.take_along_axis(others, order, 0)
        low = np.take_along_axis(others, (2 * weights >= weights[-1]).argmax(0)[None], 0)[0]
        high = np.take_along_axis(others, (2 * weights > weights[-1]).argmax(0)[None], 0)[0]
        values = np.where((low > values + 1) | (high < values - 1), low, values)
    return values


def filled(disparity):
    """Each hole takes the smaller of its row's nearest values."""

    def from_the_left(values):
        places = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
        return np.take_along_axis(values, np.maximum.accumulate(places, 1), 1)

    return np.fmin(from_the_left(disparity), from_the_left(disparity[:, ::-1])[:, ::-1])


def bad_percent(disparity, truth, first_column):
    scored = np.isfinite(truth)
    scored[:, :first_column] = False
    return 100 * (~(abs(filled(disparity) - truth) <= 2))[scored].mean()
