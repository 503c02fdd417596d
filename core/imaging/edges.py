"""Depth edges: the pixels at which one surface ends in front of another."""

from typing import Any

import numpy as np

from ..arrays import Bytes, Floats, kernel

STEP_MM = 6.0
"""The least step that is an edge: about a third of a finger's thickness."""
_FAR_MM = 1e9


@kernel
def _drop(before: Any, own: Any, after: Any) -> Any:
    """How much further the surface falls away on one side than its slope on the other explains."""
    zero, far = np.float32(0), np.float32(_FAR_MM)
    one = (before if before > zero else far) - own
    other = (after if after > zero else far) - own
    return max(one, other) + max(min(one, other, zero), np.float32(-STEP_MM))


@kernel
def depth_edges(depth: Floats) -> Bytes:
    """Mark with 255 the near side of each step in (n, H, W) depth. The border is never marked."""
    edges, width = np.zeros(depth.shape, np.uint8), depth.shape[2]
    for n in range(len(depth)):
        # The image as one long row, which vectorises without a remainder for each line.
        above, out = depth[n].ravel(), edges[n].ravel()[width:]
        left, row, right = above[width - 1 :], above[width:], above[width + 1 :]
        below = above[2 * width :]
        for i in range(len(below)):
            drop = max(_drop(left[i], row[i], right[i]), _drop(above[i], row[i], below[i]))
            out[i] = 255 * ((row[i] > np.float32(0)) & (drop > np.float32(STEP_MM)))
        for y in range(depth.shape[1]):
            edges[n, y, 0] = edges[n, y, width - 1] = 0
    return edges
