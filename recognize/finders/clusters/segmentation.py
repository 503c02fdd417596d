"""Arm segmentation (section 3): of the clusters in a depth image, the near, long ones are arms."""

from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Floats, Ints, kernel
from ....core.distances import REACH_MM
from .clouds import moments

STEP_MM = 25.0
"""Neighbouring pixels that differ by less lie on one surface."""

_LEVEL_MM = 32.0  # Of the histogram that Otsu's threshold divides.
_FOREGROUND_MM = 350.0  # The background starts no sooner behind the nearest things.
_REGION_MM, _LEAST_REGION = 45.0, 3  # A region's reach from its first pixel, and its fewest pixels.
_CLUSTER_MM2, _STRAY_MM = 2000.0, 80.0  # Smaller clusters join another, unless none is this near.
_ARM_SCATTER_MM4 = 7e8  # About that of a hand with its forearm.
_NEAREST, _LEAST_ARM_MM2 = 5, 2500.0
_JOINED_SHARE = 0.6  # Of its outline: a cluster that goes on along more is part of a wall or trunk.
_ELONGATION = (0.004, 0.45)  # The second eigenvalue of an arm's scatter over the first.
_HAND_SD_MM = 70.0  # A cluster that spreads less may be a hand with no arm in sight.

# A cluster's row: its area, its centre and the trace of its scatter matrix.
_AREA, _X, _Y, _Z, _SCATTER = range(5)


class Clusters(NamedTuple):
    labels: Ints  # (H, W), -1 for the background
    arms: list[int]  # the labels of those that may be arms, nearest first


def background_mm(depth: Floats) -> float:
    """The depth at which the background starts, by Otsu's threshold."""
    readings = depth[depth >= REACH_MM[0]]
    if not len(readings):
        return 0.0
    levels = np.minimum(readings / _LEVEL_MM, 255).astype(np.uint8)
    otsu = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] + 1
    near = np.searchsorted(np.bincount(levels).cumsum(), 0.02 * len(levels))
    return float(min(max(otsu * _LEVEL_MM, near * _LEVEL_MM + _FOREGROUND_MM), REACH_MM[1]))


@kernel
def _apart(a: Floats, b: Floats) -> float:
    return float((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@kernel
def _between(table: Floats, i: int, j: int) -> float:
    """The variance between two clusters: equation 4, which reduces to this."""
    a, b = table[i, _AREA], table[j, _AREA]
    squares = (table[i, _X] - table[j, _X]) ** 2 + (table[i, _Y] - table[j, _Y]) ** 2
    return float(a * b / (a + b) * (squares + (table[i, _Z] - table[j, _Z]) ** 2))


@kernel
def _merge(table: Floats, into: int, other: int) -> None:
    table[into, _SCATTER] += table[other, _SCATTER] + _between(table, into, other)
    table[into, _AREA] += table[other, _AREA]
    for axis in range(_X, _Z + 1):
        shift = table[other, axis] - table[into, axis]
        table[into, axis] += shift * table[other, _AREA] / table[into, _AREA]
    table[other, _AREA] = 0


@kernel
def _regions(points: Floats, far: float, focal: float) -> tuple[Ints, Floats]:
    """Step 1: each pixel joins the earlier neighbour nearest in depth, or starts a region."""
    height, width = points.shape[:2]
    labels, count = np.full((height, width), -1), 0
    firsts, table = np.empty((height * width, 3)), np.zeros((height * width + 1, 5))
    sizes, pixel = np.zeros(height * width, np.int64), height * width
    for y in range(height):
        for x in range(width):
            z, least = points[y, x, 2], STEP_MM
            if not REACH_MM[0] <= z <= far:
                continue
            for v, u in (y, x - 1), (y - 1, x - 1), (y - 1, x), (y - 1, x + 1):
                if v >= 0 and 0 <= u < width and labels[v, u] >= 0:
                    step = abs(points[v, u, 2] - z)
                    if step < least and _apart(firsts[labels[v, u]], points[y, x]) < _REGION_MM**2:
                        labels[y, x], least = labels[v, u], step
            if labels[y, x] < 0:
                labels[y, x], count = count, count + 1
                for axis in range(3):
                    firsts[count - 1, axis] = points[y, x, axis]
            table[pixel, _AREA], table[pixel, _Z] = (z / focal) ** 2, z
            table[pixel, _X], table[pixel, _Y] = points[y, x, 0], points[y, x, 1]
            _merge(table, labels[y, x], pixel)
            sizes[labels[y, x]] += 1
    kept = np.flatnonzero(sizes[:count] >= _LEAST_REGION)
    renamed = np.full(count + 1, -1)
    for i in range(len(kept)):
        renamed[kept[i]] = i
    return renamed[labels.ravel()].reshape(height, width), table[kept]


@kernel
def _rename(owners: Ints, old: int, new: int) -> None:
    for i in range(len(owners)):
        owners[i] = new if owners[i] == old else owners[i]


@kernel
def _absorb_small(table: Floats, owners: Ints) -> None:
    """Step 2: the smallest cluster joins the one it varies least from, until none is small."""
    while True:
        small, area = -1, _CLUSTER_MM2
        for i in range(len(table)):
            if 0 < table[i, _AREA] < area:
                small, area = i, table[i, _AREA]
        if small < 0:
            return
        best, least = -1, area * _STRAY_MM**2
        for j in range(len(table)):
            if j != small and table[j, _AREA] > 0 and _between(table, small, j) < least:
                best, least = j, _between(table, small, j)
        if best >= 0:
            _merge(table, best, small)
        table[small, _AREA] = 0
        _rename(owners, small, best)


@kernel
def _join_adjacent(table: Floats, owners: Ints, pairs: Ints) -> None:
    """Step 3: the adjacent pair of least total scatter merges, until any would outgrow an arm."""
    while True:
        first, second, least = -1, -1, _ARM_SCATTER_MM4
        for pair in range(len(pairs)):
            i, j = owners[pairs[pair, 0]], owners[pairs[pair, 1]]
            if i != j:
                total = table[i, _SCATTER] + table[j, _SCATTER] + _between(table, i, j)
                if total < least:
                    first, second, least = i, j, total
        if first < 0:
            return
        _merge(table, first, second)
        _rename(owners, second, first)


@kernel
def _borders(labels: Ints, depth: Floats, count: int) -> tuple[Ints, Ints]:
    """In sides of pixels: what each pair of clusters shares on one surface, and each outline."""
    shared, outline = np.zeros((count + 1, count + 1), np.int32), np.zeros(count + 1, np.int32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            for v, u in (max(y - 1, 0), x), (y, max(x - 1, 0)):
                a, b = labels[y, x], labels[v, u]
                if a != b:
                    outline[a] += 1
                    outline[b] += 1
                    if abs(depth[y, x] - depth[v, u]) < STEP_MM:
                        shared[a, b] += 1
                        shared[b, a] += 1
    return shared[:-1, :-1], outline[:-1]


def _is_arm(points: Floats) -> bool:
    _, second, first = np.linalg.eigvalsh(moments(points)[1])
    least, most = _ELONGATION
    return bool(second > least * first and (second < most * first or first < _HAND_SD_MM**2))


def find_clusters(points: Floats, focal: float, far: float) -> Clusters:
    """Cluster an (H, W, 3) image of points in mm up to the depth `far`. Unread points are 0."""
    depth = points[..., 2]
    regions, table = _regions(points, far, focal)
    owners = np.append(np.arange(len(table)), -1)  # The last is the background's.
    _absorb_small(table, owners)
    _join_adjacent(
        table, owners, np.argwhere(np.triu(_borders(owners[regions], depth, len(table))[0]))
    )
    labels = owners[regions]
    shared, outline = _borders(labels, depth, len(table))
    nearest = np.full(len(owners), np.inf)
    np.minimum.at(nearest, labels.ravel(), depth.ravel())
    free = shared.sum(axis=1) < _JOINED_SHARE * outline
    large = np.flatnonzero((table[:, _AREA] >= _LEAST_ARM_MM2) & free)
    near = large[np.argsort(nearest[large], kind="stable")[:_NEAREST]]
    return Clusters(labels, [int(label) for label in near if _is_arm(points[labels == label])])
