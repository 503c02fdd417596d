"""Depth as files hold it."""

import numpy as np

from ..arrays import Array, Floats

_FURTHEST_MM = 32000  # Frames keep larger numbers for "no reading".


def stored_depth(depth_mm: Floats) -> Array:
    """Whole millimetres in 16 bits. What lies too far for them becomes no reading."""
    return np.rint(np.where(depth_mm <= _FURTHEST_MM, depth_mm, 0)).astype(np.uint16)
