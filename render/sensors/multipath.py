"""Multipath in time of flight: light that has bounced between facing surfaces comes back late."""

import cv2
import numpy as np

from ...core.arrays import Array, Floats
from ...core.imaging.windows import window_around

_BOUNCING_MM, _DEEPEST_MM = 110.0, np.float32(32)  # behind the hand; the most that light is late


def deepen_hollows(
    depth: Floats, hand_mm: float, hollow_px: float, gain: float, sunk_mm: float
) -> None:
    """Change (H, W) depth in place. Hollows up to `hollow_px` wide deepen by `gain` times."""
    limit, width = np.float32(hand_mm + _BOUNCING_MM), int(hollow_px) | 1
    rows, columns = window_around(depth < limit, width)
    near, soft = np.minimum(depth[rows, columns], limit), (width // 3 | 1,) * 2
    lid: Array = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
    hollows: Array = np.minimum(near - lid, _DEEPEST_MM)
    hollows[near == limit] = 0
    late = gain * np.asarray(cv2.blur(cv2.blur(hollows, soft), soft), np.float32)
    depth[rows, columns] += late / np.sqrt(1 + np.square(late / _DEEPEST_MM))
    depth += sunk_mm
