"""One hand's moving gestures, and what they mean for its still postures.

J begins as I, and Z as D. So a posture that may begin a gesture is held back until the hand has
stayed still, and the posture in which a gesture ends is not reported at all.
"""

import math

import numpy as np

from ..core.arrays import Floats
from ..recognize.motion.detector import GestureDetector
from ..recognize.motion.model import GestureModel
from ..recognize.recognizer import Hand

_STILL_MM, _LEVER_MM = 22.0, 70.0  # A turn counts as much as it moves a point this far out.
_STAYED_S, _PAUSED_S = 0.45, 0.2
_LANDING_S, _LINGERING_S = 0.15, 1.2  # After a report, the hand may still move, and then stay put.
_BUSY = 0.5


class GestureWatch:
    """Give `update` every frame, whether or not the hand is in it."""

    def __init__(self, model: GestureModel) -> None:
        self.model, self._detector = model, GestureDetector(model)
        self._anchor: Floats | None = None
        self._now_s = self._moved_s = 0.0
        self._reported_s = -math.inf

    def update(self, time_s: float, seen: Hand | None, steady: Hand) -> str | None:
        """The gesture to report now. `steady` is the hand after smoothing, which would blur one."""
        self._now_s = time_s
        place = np.vstack([steady.centre_mm, steady.centre_mm + _LEVER_MM * steady.rotation.T[1:]])
        if (
            seen is None
            or self._anchor is None
            or ((place - self._anchor) ** 2).sum(axis=1).max() > _STILL_MM**2
        ):
            self._anchor, self._moved_s = place, time_s
        joints = None if seen is None else seen.joints_mm
        if name := self._detector.update(time_s, joints):
            self._reported_s = time_s
        return name

    @property
    def busy(self) -> bool:
        """Whether a gesture seems to be under way."""
        return self._detector.busy > _BUSY

    @property
    def lingering(self) -> bool:
        """Whether the hand is still as a gesture left it."""
        recent = self._now_s - self._reported_s < _LINGERING_S
        return recent and self._moved_s < self._reported_s + _LANDING_S

    @property
    def paused(self) -> bool:
        """Whether the hand has been still for as long as it is for a quickly spelt letter."""
        return self._now_s - self._moved_s >= _PAUSED_S

    def allows(self, posture: str) -> bool:
        """Whether this posture may start now."""
        stayed = self._now_s - self._moved_s >= _STAYED_S
        return not self.busy and (stayed or posture not in self.model.held_back)
