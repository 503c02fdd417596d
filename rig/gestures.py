"""One hand's moving gestures, and what they mean for its still postures.

J begins as I, and Z as D. So a posture that may begin a gesture is held back until the hand has
stayed still, and the posture in which a gesture ends is not reported at all.
"""

import math

from ..recognize.joints.hands import JointHand
from ..recognize.motion.detector import GestureDetector
from ..recognize.motion.model import GestureModel
from ..recognize.recognizer import Hand

_STILL_MM, _LEVER_MM = 22.0, 70.0  # A turn counts as much as it moves a point this far out.
_STAYED_S, _PAUSED_S = 0.45, 0.2
_LANDING_S = 0.15  # The hand comes to rest within this of a report, unless it has gone on.
_LINGERING_S = 1.2  # If it then stays put for longer, it means its posture.
_BUSY, _STIRRING = 0.5, 0.2  # Probabilities that a gesture is under way.


class GestureWatch:
    """Give `update` every frame, whether or not the hand is in it."""

    def __init__(self, model: GestureModel) -> None:
        self.model, self._detector = model, GestureDetector(model)
        self._anchor: list[list[float]] = []
        self._now_s = self._moved_s = 0.0
        self._reported_s = -math.inf

    def update(self, time_s: float, seen: Hand | None, steady: Hand) -> str | None:
        """The gesture to report now. `steady` is the hand after smoothing, which would blur one."""
        self._now_s = time_s
        place = (steady.centre_mm + _LEVER_MM * steady.rotation.T).tolist()
        if not (seen and self._anchor) or max(map(math.dist, place, self._anchor)) > _STILL_MM:
            self._anchor, self._moved_s = place, time_s
        joints, in_pixels = None if seen is None else seen.joints_mm, False
        if isinstance(seen, JointHand):
            joints, in_pixels = seen.tracked.joints, seen.tracked.in_pixels
        name = self._detector.update(time_s, joints, in_pixels=in_pixels)
        if name is None or self.model.side not in ("either", steady.side or self.model.side):
            return None
        self._reported_s = time_s
        return name

    @property
    def busy(self) -> bool:
        """Whether a gesture seems to be under way."""
        return self._detector.busy > _BUSY

    def is_left_over(self, posture: str) -> bool:
        """Whether the hand shows this posture only because a gesture has just left it so."""
        landed_s = self._reported_s + _LANDING_S * (1 if posture in self.model.held_back else -1)
        return self._now_s - self._reported_s < _LINGERING_S and self._moved_s < landed_s

    @property
    def paused(self) -> bool:
        """Whether the hand has been still for as long as it is for a quickly spelt letter."""
        return self._now_s - self._moved_s >= _PAUSED_S

    def allows(self, posture: str) -> bool:
        """Whether this posture may start now."""
        if posture not in self.model.held_back:
            return not self.busy
        # A slow gesture has begun well before the hand has moved far enough to count as moving.
        return self._now_s - self._moved_s >= _STAYED_S and self._detector.busy < _STIRRING
