"""Readings that are missing by the pixel's owner: a dark sleeve, or a background cleared away."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core import lanes
from ...core.arrays import Bools, Bytes, Floats, bare_kernel
from ...core.draws import Draws
from ...core.lanes import LANES
from ...core.transforms import unit
from ...handmodel import skeleton as sk
from ...handmodel.mesh import FOREARM_PART, SCENE_PART
from ..hands import Hands
from ..recipe import SensorSettings

_STUB_MM = (-12.0, 70.0)  # How much of a lost forearm is left, from the wrist.
_RANGE_MM = (12.0, 160.0)  # How far behind the hand a range limit lies.
_SQUARE = np.ones((3, 3), np.uint8)


@bare_kernel
def _clear_forearm(depth: Floats, parts: Bytes, lens: Floats, cuff: Floats) -> None:
    slope, level = cuff[0] / lens[0], cuff[3]
    for y in range(len(depth)):
        row = cuff[1] * (y - lens[3]) / lens[1] + cuff[2] - slope * lens[2]
        for x in range(0, depth.shape[1], LANES):
            arm = lanes.load_within(parts, (y, x)) == FOREARM_PART
            if lanes.bits(arm):
                z = lanes.load_within(depth, (y, x))
                along = z * (lanes.floats(lanes.counting(x)) * slope + row)
                lanes.store_within(depth, (y, x), lanes.where(arm & (along >= level), 0, z))


class Masks(NamedTuple):
    """What is lost of each of n images."""

    sleeved: Bools
    cuffs: Floats  # (n, 4): the forearm is lost beyond this plane
    limits_mm: Floats  # Nothing is read beyond these.
    margins_px: Floats  # Where not negative, only so much is kept around the hands.

    @classmethod
    def draw(
        cls, draws: Draws, hands: list[Hands], furthest: Floats, sensor: SensorSettings
    ) -> "Masks":
        # One plane cannot cut two arms, so a second hand keeps its own.
        sleeved = draws.chance(sensor.lost_forearm * (len(hands) == 1))
        wrist, elbow = hands[0].points[:, sk.WRIST], hands[0].points[:, sk.ELBOW]
        way = unit(unit(elbow - wrist) + 0.2 * draws.normal(3))
        level = (wrist * way).sum(axis=1) + _STUB_MM[0] + np.ptp(_STUB_MM) * draws.uniform() ** 1.4
        # Whoever cuts the arm off mostly clears the background as well.
        cleared = draws.chance(sensor.cleared) | (sleeved & draws.chance(2 * sensor.cleared))
        by_range = draws.chance(0.5)
        limits = np.where(cleared & by_range, furthest + draws.log_uniform(*_RANGE_MM), np.inf)
        margins = np.where(cleared & ~by_range, draws.integers(3), -1)
        return cls(sleeved, np.column_stack([way, level]), limits, margins)

    def lose_forearm(self, i: int, depth: Floats, parts: Bytes, lens: Floats) -> None:
        """In image `i`, before the sensor reads it. Both images are contiguous."""
        if self.sleeved[i]:
            _clear_forearm(depth, parts, lens, self.cuffs[i])

    def clear_background(self, i: int, depth: Floats, parts: Bytes) -> None:
        """In image `i`, as the sensor has read it."""
        if self.limits_mm[i] < np.inf:
            cv2.threshold(depth, self.limits_mm[i], 0, cv2.THRESH_TOZERO_INV, depth)
        elif self.margins_px[i] >= 0:
            own = (parts > SCENE_PART).view(np.uint8)
            depth *= cv2.dilate(own, _SQUARE, iterations=int(self.margins_px[i]))
