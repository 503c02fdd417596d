"""Multipath in time of flight: light that has bounced between facing surfaces comes back late."""

from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array, Floats, kernel
from ...core.imaging.windows import window_around

_BOUNCING_MM, _DEEPEST_MM = 110.0, np.float32(32)  # behind the hand; the most that light is late


@kernel
def _hollows(near: Floats, lid: Floats, limit: Any) -> None:
    """Turn `lid` into the depth of the hollows under it."""
    for y in range(len(near)):
        for x in range(near.shape[1]):
            lid[y, x] = min(near[y, x] - lid[y, x], _DEEPEST_MM) * np.float32(near[y, x] < limit)


@kernel
def _delay(depth: Floats, hollows: Floats, top: int, left: int, gain: Any, sunk_mm: Any) -> None:
    """`hollows` covers the part of the image from (top, left)."""
    extra = np.empty(depth.shape[1], np.float32)
    for y in range(len(depth)):
        extra[:] = sunk_mm
        if top <= y < top + len(hollows):
            row, part = hollows[y - top], extra[left:]
            for x in range(len(row)):
                late = gain * row[x]
                share = late / _DEEPEST_MM
                part[x] += late / np.sqrt(np.float32(1) + share * share)
        for x in range(len(extra)):
            depth[y, x] += extra[x]


def deepen_hollows(
    depth: Floats, hand_mm: float, hollow_px: float, gain: float, sunk_mm: float
) -> None:
    """Change (H, W) depth in place. Hollows up to `hollow_px` wide deepen by `gain` times."""
    limit, width = np.float32(hand_mm + _BOUNCING_MM), int(hollow_px) | 1
    rows, columns = window_around(depth < limit, width)
    near, soft = np.minimum(depth[rows, columns], limit), (width // 3 | 1,) * 2
    lid: Array = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
    _hollows(near, lid, limit)
    hollows: Array = cv2.blur(cv2.blur(lid, soft), soft)
    _delay(depth, hollows, rows.start, columns.start, np.float32(gain), np.float32(sunk_mm))
