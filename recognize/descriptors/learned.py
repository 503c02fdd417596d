"""The default descriptor: what the network reads of a hand."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import cross
from ...handmodel.skeleton import FINGERTIPS
from ..detection import HandCrops
from .base import Descriptor


@dataclass(frozen=True)
class Learned(Descriptor):
    """The shape vector, the hand's axes as a right hand's, and each fingertip's uncertainty.

    The axes keep apart postures that differ only by direction.
    """

    finders = ("network",)
    reads_view = True
    neighbours, axes, shrinkage = 25, 24, 0.1
    most_exemplars = 500
    negative_margin = 1.0

    def describe(self, hands: HandCrops) -> Floats:
        readings = hands.readings()
        sign = 1 - 2 * readings.left[:, None, None]
        thumb = cross(readings.axes[:, 0], readings.axes[:, 1])[:, None] * sign
        axes = np.concatenate([thumb, readings.axes], axis=1)
        axes[..., :1] *= sign
        parts = readings.shape, 2 * axes.reshape(-1, 9), readings.uncertainty[:, FINGERTIPS]
        return np.concatenate(parts, axis=1, dtype=np.float32)
