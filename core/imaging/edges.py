"""Depth edges: the pixels at which one surface ends in front of another."""

import numpy as np

from .. import lanes
from ..arrays import Bytes, Floats, bare_kernel, inlined
from ..lanes import LANES, Lanes

STEP_MM = 6.0
"""The least step that is an edge: about a third of a finger's thickness."""
_FAR_MM = 1e9


@inlined
def _drop(depth: Floats, at: int, step: int, own: Lanes) -> Lanes:
    """How much further the surface falls away on one side than its slope on the other explains."""
    before, after = lanes.load(depth, at - step), lanes.load(depth, at + step)
    one = lanes.where(before > 0, before, _FAR_MM) - own
    other = lanes.where(after > 0, after, _FAR_MM) - own
    slope = lanes.maximum(lanes.minimum(lanes.minimum(one, other), 0), -STEP_MM)
    return lanes.maximum(one, other) + slope


@bare_kernel
def _mark(depth: Floats, width: int, edges: Bytes) -> None:
    """The images are one long row, which needs no remainder for each line."""
    last = len(depth) - width - LANES
    for start in range(width, last + LANES, LANES):
        at = start if start < last else last
        own = lanes.load(depth, at)
        drop = lanes.maximum(_drop(depth, at, 1, own), _drop(depth, at, width, own))
        lanes.store(edges, at, lanes.ints(lanes.where((own > 0) & (drop > STEP_MM), 255, 0)))


def depth_edges(depth: Floats) -> Bytes:
    """Mark with 255 the near side of each step in (n, H, W) depth. The border is never marked."""
    flat, (height, width) = np.ascontiguousarray(depth, np.float32).reshape(-1), depth.shape[1:]
    if len(flat) < 2 * width + LANES:
        flat = np.pad(flat, (0, 2 * width + LANES))
    marked = np.empty(len(flat), np.uint8)
    _mark(flat, width, marked)
    edges = marked[: depth.size].reshape(depth.shape)
    edges[:, :: max(height - 1, 1)] = edges[:, :, :: max(width - 1, 1)] = 0
    return edges
