"""Candidate places for a hand: hand-sized things that stand out from what surrounds them."""

import numpy as np

from ...core.arrays import Floats, kernel
from ...core.distances import REACH_MM

_SPACING_MM, _APART_MM = 23.0, 85.0
_SOLID_MM, _RINGS_MM = 10.0, (125.0, 70.0)
_LEAST_FREE = (6, 12)  # After each ring, out of 24 and 36.
_WAYS = np.array([[np.cos(a), np.sin(a)] for a in np.arange(6) * np.pi / 6])
_OPEN_MM = 1e4


@kernel
def _rise(depth: Floats, x: float, y: float, z: float) -> float:
    """How far behind `z` the image lies at (x, y): a long way where it has no reading."""
    if not (0 <= x + 0.5 < depth.shape[1] and 0 <= y + 0.5 < depth.shape[0]):
        return _OPEN_MM
    there = depth[np.uint32(y + 0.5), np.uint32(x + 0.5)]
    return there - z if there > 0 else _OPEN_MM


@kernel
def _prominence(depth: Floats, x: int, y: int, focal: float) -> float:
    """Above 0 for a solid patch, and about 1 for one that stands free of everything near it."""
    z: float = depth[y, x]
    solid, free, scale = 0, 0, focal / z
    for ring in range(2):
        for way in range(6):
            dx, dy = (
                _WAYS[way, 0] * scale * _RINGS_MM[ring],
                _WAYS[way, 1] * scale * _RINGS_MM[ring],
            )
            one, other = _rise(depth, x + dx, y + dy, z), _rise(depth, x - dx, y - dy, z)
            # On a slanted desk one side is nearer, but the two still average out behind.
            raised = (max(abs(one), abs(other)) < 250) & (one + other > 30)
            free += (2 - ring) * (2 if raised else (one > 25) + (other > 25))
        if free < _LEAST_FREE[ring]:
            return 0.0
    for way in range(6):
        dx, dy = _WAYS[way, 0] * scale * _SOLID_MM, _WAYS[way, 1] * scale * _SOLID_MM
        solid += abs(_rise(depth, x + dx, y + dy, z)) < 30
        solid += abs(_rise(depth, x - dx, y - dy, z)) < 30
    return free / 36 + 0.4 * solid / 12 - z / 4000 if solid >= 5 else 0.0


@kernel
def _seeds(depth: Floats, lens: Floats, most: int) -> Floats:
    height, width = depth.shape
    stride = max(int(_SPACING_MM * lens[0] / REACH_MM[1]), 1)
    found = np.empty(((height // stride + 1) * (width // stride + 1), 4))
    count = 0
    for row, y in enumerate(range(min(stride, height) // 2, height, stride)):
        for column, x in enumerate(range(min(stride, width) // 2, width, stride)):
            z = depth[y, x]
            if not REACH_MM[0] <= z <= REACH_MM[1]:
                continue
            skip = max(int(_SPACING_MM * lens[0] / (z * stride) + 0.4), 1)
            if row % skip == 0 and column % skip == 0:
                found[count, 0] = (x - lens[2]) * z / lens[0]
                found[count, 1] = (y - lens[3]) * z / lens[1]
                found[count, 2], found[count, 3] = z, _prominence(depth, x, y, lens[0])
                count += found[count, 3] > 0
    seeds = np.empty((most, 3))
    for kept in range(most):
        best = 0
        for i in range(count):
            best = i if found[i, 3] > found[best, 3] else best
        if count == 0 or found[best, 3] <= 0:
            return seeds[:kept]
        x, y, z = found[best, 0], found[best, 1], found[best, 2]
        seeds[kept, 0], seeds[kept, 1], seeds[kept, 2] = x, y, z
        for i in range(count):
            distance = (found[i, 0] - x) ** 2 + (found[i, 1] - y) ** 2 + (found[i, 2] - z) ** 2
            found[i, 3] *= distance > _APART_MM**2
    return seeds


@kernel
def without_pinholes(depth: Floats) -> Floats:
    """A copy in which gaps of a pixel or two within a row or column take a neighbour's depth."""
    out = depth.copy()
    for y in range(1, len(depth) - 2):
        for x in range(1, depth.shape[1] - 2):
            if depth[y, x] == 0:
                if out[y, x - 1] > 0 and max(depth[y, x + 1], depth[y, x + 2]) > 0:
                    out[y, x] = out[y, x - 1]
                elif out[y - 1, x] > 0 and max(depth[y + 1, x], depth[y + 2, x]) > 0:
                    out[y, x] = out[y - 1, x]
    return out


def find_seeds(depth: Floats, lens: Floats, most: int = 16) -> Floats:
    """Up to `most` (k, 3) points on the surface, the most prominent first."""
    return _seeds(np.ascontiguousarray(depth, np.float32), np.ascontiguousarray(lens, float), most)
