"""Candidate places for a hand: hand-sized things that stand out from what surrounds them."""

import numpy as np

from ...core.arrays import Floats, Ints, bare_kernel
from ...core.distances import REACH_MM

_SPACING_MM, _APART_MM = 23.0, 85.0
_SOLID_MM = 10.0
# Each ring's radius in mm, what a free way counts, and the least count so far: of 24, then of 36.
_RINGS = (125.0, 2, 6), (70.0, 1, 12)
_WAYS = np.array(
    [[s * np.cos(a), s * np.sin(a)] for a in np.arange(6) * np.pi / 6 for s in (1, -1)]
)
_OPEN_MM = 1e4


@bare_kernel
def _space_evenly(depth: Floats, focal: float, stride: int, points: Floats) -> int:
    height, width, count = depth.shape[0], depth.shape[1], 0
    top, left = min(stride, height) // 2, min(stride, width) // 2
    for row in range((height - top + stride - 1) // stride):
        for column in range((width - left + stride - 1) // stride):
            x, y = left + column * stride, top + row * stride
            z = depth[y, x]
            if REACH_MM[0] <= z <= REACH_MM[1]:
                skip = int(_SPACING_MM * focal / (z * stride) + 0.4)
                if skip <= 1 or (row % skip == 0 and column % skip == 0):
                    points[0, count], points[1, count], points[2, count] = x, y, z
                    count += 1
    return count


def _grid(depth: Floats, focal: float) -> Floats:
    """(3, n) columns, rows and depths of readings within reach, evenly spaced on the surface."""
    stride = max(int(_SPACING_MM * focal / REACH_MM[1]), 1)
    points = np.empty((3, depth[::stride, ::stride].size))
    return points[:, : _space_evenly(depth, focal, stride, points)].copy()


@bare_kernel
def _look_around(
    flat: Floats, height: int, width: int, points: Floats, scales: Floats, radius_mm: float,
    places: Ints, rises: Floats,
) -> None:  # fmt: skip
    for way in range(len(rises)):
        across, down = _WAYS[way, 0], _WAYS[way, 1]
        for i in range(len(places)):
            x = points[0, i] + across * scales[i] * radius_mm + 0.5
            y = points[1, i] + down * scales[i] * radius_mm + 0.5
            inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            places[i] = np.int32(y) * width + np.int32(x) if inside else -1
        for i in range(len(places)):
            rises[way, i] = flat[np.uint32(max(places[i], 0))]
        for i in range(len(places)):
            there = rises[way, i]
            rises[way, i] = there - points[2, i] if (there > 0) & (places[i] >= 0) else _OPEN_MM


def _rises(depth: Floats, points: Floats, focal: float, radius_mm: float) -> Floats:
    """(12, n): how far behind each point the image lies in a ring about it, opposite ways in turn.

    That is a long way where it has no reading.
    """
    places, rises = np.empty(count := points.shape[1], np.int32), np.empty((12, count), np.float32)
    (height, width), scales = depth.shape, focal / points[2]
    _look_around(depth.ravel(), height, width, points, scales, radius_mm, places, rises)
    return rises


def _freedom(rises: Floats) -> Ints:
    """In how many of a ring's 12 ways each point stands free."""
    one, other = rises[::2], rises[1::2]
    # On a slanted desk one side is nearer, but the two still average out behind.
    raised = (np.maximum(abs(one), abs(other)) < 250) & (one + other > 30)
    free = np.add(raised | (one > 25), raised | (other > 25), dtype=np.int8)
    return np.asarray(free.sum(axis=0, dtype=np.int8))


@bare_kernel
def _keep_distinct(points: Floats, scores: Floats, kept: Floats) -> int:
    """Of (3, n) points, best first, those with a score above 0 that lie apart from better ones."""
    count = 0
    for i in range(len(scores)):
        if count == len(kept):
            break
        x, y, z, apart = points[0, i], points[1, i], points[2, i], scores[i] > 0
        for k in range(count):
            square = (x - kept[k, 0]) ** 2 + (y - kept[k, 1]) ** 2 + (z - kept[k, 2]) ** 2
            apart &= square > _APART_MM**2
        if apart:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            count += 1
    return count


@bare_kernel
def _fill_pinholes(depth: Floats, down: Floats, out: Floats) -> None:
    """`down` holds a 0, and then each row as it is filled from above alone."""
    height, width = depth.shape
    for y in range(height):
        row, filled = depth[y], out[y]
        for x in range(width):
            filled[x] = row[x]
        if not 0 < y < height - 2:
            continue
        above, below, further, down[1] = out[y - 1], depth[y + 1], depth[y + 2], row[0]
        for x in range(width - 3):  # These loops have no branches, so they vectorise.
            own, over, ends = row[x + 1], above[x + 1], max(below[x + 1], further[x + 1]) > 0
            down[x + 2] = over if (own == 0) & ends else own
        for x in range(width - 3):
            second, first, own, after = down[x], down[x + 1], down[x + 2], row[x + 2]
            left = second if (row[x] == 0) & (second > 0) & (after > 0) else first
            gap = (row[x + 1] == 0) & (left > 0) & (max(after, row[x + 3]) > 0)
            filled[x + 1] = left if gap else own


def without_pinholes(depth: Floats) -> Floats:
    """A copy in which gaps of a pixel or two within a row or column take a neighbour's depth."""
    _fill_pinholes(depth, np.zeros(depth.shape[1] + 1, depth.dtype), out := np.empty_like(depth))
    return out


def find_seeds(depth: Floats, lens: Floats, most: int = 16) -> Floats:
    """Up to `most` (k, 3) points on the surface, the most prominent first."""
    depth, (fx, fy, cx, cy) = np.ascontiguousarray(depth, np.float32), np.asarray(lens, float)
    points = _grid(depth, fx)
    free = np.zeros(points.shape[1], np.int8)
    for radius_mm, weight, least in _RINGS:
        free += weight * _freedom(_rises(depth, points, fx, radius_mm))
        points, free = points.compress(kept := free >= least, axis=1), free[kept]
    solid, z = (abs(_rises(depth, points, fx, _SOLID_MM)) < 30).sum(axis=0), points[2]
    # This is about 1 for a solid patch that stands free of everything near it.
    prominence = (free / 36 + 0.4 * solid / 12 - z / 4000) * (solid >= 5)
    points[0], points[1] = (points[0] - cx) * z / fx, (points[1] - cy) * z / fy
    order, seeds = np.argsort(-prominence, kind="stable"), np.empty((most, 3))
    return seeds[: _keep_distinct(points.take(order, axis=1), prominence[order], seeds)]
