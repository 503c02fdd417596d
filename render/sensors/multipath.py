"""Multipath in time of flight: light that has bounced between facing surfaces comes back late."""

import cv2
import numpy as np

from ...core import lanes
from ...core.arrays import Array, Floats, bare_kernel
from ...core.imaging.windows import window_around
from ...core.lanes import LANES

_BOUNCING_MM, _DEEPEST_MM = 110.0, 32.0  # behind the hand; the most that light is late


@bare_kernel
def _measure_hollows(near: Floats, limit: float, bridged: Floats) -> None:
    """Replace the surface that bridges the hollows by their depth, where light bounces."""
    for y in range(len(near)):
        for x in range(0, near.shape[1], LANES):
            z = lanes.load(near, (y, x))
            hollow = lanes.minimum(z - lanes.load(bridged, (y, x)), _DEEPEST_MM)
            lanes.store(bridged, (y, x), lanes.where(z < limit, hollow, 0))


@bare_kernel
def _delay(depth: Floats, hollows: Floats, top: int, left: int, gain: float) -> None:
    """`hollows` covers the part of the image from (top, left). Both have whole lanes."""
    for y in range(len(hollows)):
        for x in range(0, hollows.shape[1], LANES):
            late, at = gain * lanes.load(hollows, (y, x)), (top + y, left + x)
            late /= lanes.sqrt(1 + late * late * (1 / _DEEPEST_MM**2))
            lanes.store(depth, at, lanes.load(depth, at) + late)


def deepen_hollows(
    depth: Floats, hand_mm: float, hollow_px: float, gain: float, sunk_mm: float
) -> None:
    """Change rows of whole lanes in place. Hollows up to `hollow_px` wide deepen `gain` times."""
    limit, width = float(hand_mm + _BOUNCING_MM), int(hollow_px) | 1
    rows, columns = window_around(depth < limit, width)
    columns = slice(columns.start // LANES * LANES, lanes.whole_lanes(columns.stop))
    near, soft = np.minimum(depth[rows, columns], limit), (width // 3 | 1,) * 2
    hollows: Array = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
    _measure_hollows(near, limit, hollows)
    delays: Array = cv2.blur(cv2.blur(hollows, soft), soft)
    _delay(depth, delays, rows.start, columns.start, gain)
    depth += sunk_mm
