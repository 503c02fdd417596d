"""Depth edges: the pixels at which one surface ends in front of another."""

import numpy as np

from .arrays import Bytes, Floats, kernel

STEP_MM = 6.0
"""The least step that is an edge: about a third of a finger's thickness."""


@kernel
def _steps_away(before: float, here: float, after: float) -> bool:
    """Whether the surface drops from `here` to `after` by more than its own slope explains."""
    slope = max(here - before, np.float32(0)) if before > 0 else np.float32(0)
    return (after == 0) | (after - here > np.float32(STEP_MM) + min(slope, np.float32(STEP_MM)))


@kernel
def depth_edges(depth: Floats) -> Bytes:
    """Mark with 255 the near side of each step in (n, H, W) depth. The border is never marked."""
    edges = np.zeros(depth.shape, np.uint8)
    for n in range(len(depth)):
        for y in range(1, depth.shape[1] - 1):
            above, row, below, out = depth[n, y - 1], depth[n, y], depth[n, y + 1], edges[n, y]
            for x in range(len(row) - 2):
                left, here, right = row[x], row[x + 1], row[x + 2]
                up, down = above[x + 1], below[x + 1]
                across = _steps_away(left, here, right) | _steps_away(right, here, left)
                along = _steps_away(up, here, down) | _steps_away(down, here, up)
                out[x + 1] = 255 * ((here > 0) & (across | along))
    return edges
