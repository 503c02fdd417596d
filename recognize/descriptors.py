"""Descriptors: the vectors by which hands are compared."""

import numpy as np

from ..core.arrays import Bytes, Floats
from ..core.crop import CENTRE, HAND_CUBE
from .networks import Readings

DESCRIPTORS = ("learned", "pixels")
_PIXELS = 32
_BEHIND_MM = 70.0  # The pixel descriptor takes anything further behind the centre as background.


def learned_vectors(readings: Readings) -> Floats:
    """The shape vector, then the three axes of the hand, mirrored into a right one.

    The axes keep apart postures that differ only by direction.
    """
    sign = 1 - 2 * readings.left[:, None, None]
    thumb = np.cross(readings.axes[:, 0], readings.axes[:, 1])[:, None] * sign
    axes = np.concatenate([thumb, readings.axes], axis=1)
    axes[..., :1] *= sign
    doubt = readings.doubt[:, 4::4]
    return np.hstack([readings.shape, 2 * axes.reshape(-1, 9), doubt], dtype=np.float32)


def pixel_vectors(crops: Bytes) -> Floats:
    """Depth pixels at 32 x 32, fading out towards the border, where the forearm lies."""
    step = HAND_CUBE.pixels // _PIXELS
    height = (crops.astype(np.float32) - CENTRE) * (HAND_CUBE.side_mm / 254 / _BEHIND_MM) + 1
    small = height.clip(0, 2).reshape(-1, _PIXELS, step, _PIXELS, step).mean(axis=(2, 4))
    line = np.linspace(-1, 1, _PIXELS, dtype=np.float32)
    fade = np.clip(2.2 - 2 * np.hypot(line, line[:, None]), 0, 1)
    return np.asarray(small * fade).reshape(len(crops), -1)


def describe(descriptor: str, readings: Readings) -> Floats:
    return learned_vectors(readings) if descriptor == "learned" else pixel_vectors(readings.crops)
