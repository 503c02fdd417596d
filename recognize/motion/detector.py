"""Deciding when a hand has made a gesture, a frame at a time and in constant memory."""

import math

import numpy as np

from ...core.arrays import Array, Bools
from .features import ABSENT, LONGEST_GAP_S, TICK_HZ, FeatureStream
from .model import GestureModel
from .network import COMPLETED, UNDER_WAY

_UNSEEN = np.full((1, 21, 3), np.nan, np.float32)
_OVER, _OVER_TICKS = 0.15, 3  # A gesture is over once its probability has stayed this low so long.
_SOONEST_S, _SOONEST_RETURN_S = 0.6, 1.7  # From one report to the next.


class Trigger:
    """Turns each tick's probabilities into one report for each gesture."""

    def __init__(self, threshold: float, returns: Bools) -> None:
        self._threshold, self._returns = threshold, returns
        self._begun_again = True
        self._last, self._last_s, self._low_ticks = 0, -math.inf, _OVER_TICKS

    @property
    def reported(self) -> bool:
        """Whether the gesture that was last reported still counts as just completed."""
        return self._low_ticks < _OVER_TICKS

    def step(self, time_s: float, outputs: list[float], *, gone: bool = False) -> int | None:
        """The gesture to report now, given the networks' outputs for this tick."""
        completed = outputs[COMPLETED]
        if self.reported:
            self._low_ticks = self._low_ticks + 1 if completed[self._last] < _OVER else 0
        else:
            self._begun_again |= outputs[UNDER_WAY][self._last] > _OVER
        if (top := max(completed)) < self._threshold:
            return None
        best = completed.index(top)
        soonest_s = _SOONEST_RETURN_S if self._returns[self._last, best] else _SOONEST_S
        # When a hand goes, the networks recall its last gesture.
        same = best == self._last and (self.reported or (gone and not self._begun_again))
        if same or time_s - self._last_s < soonest_s:
            return None
        self._last, self._last_s, self._low_ticks = best, time_s, 0
        self._begun_again = False
        return best


class GestureDetector:
    """Watches one hand. Give it every frame in order, including those where the hand is unseen."""

    def __init__(self, model: GestureModel) -> None:
        self.model, self.busy = model, 0.0
        """`busy` is the probability that a gesture is under way, and yet to be reported."""
        self._features: FeatureStream | None = None
        self._states: list[Array] = []
        self._trigger, self._seen_s = Trigger(model.threshold, model.returns), -math.inf

    def update(self, time_s: float, joints: Array | None, *, in_pixels: bool = False) -> str | None:
        """The gesture to report at this frame, if any. `joints` is (21, 3), NaN where missing."""
        if time_s - self._seen_s > LONGEST_GAP_S:
            self._features, self.busy = None, 0.0
        if joints is not None:
            self._seen_s = time_s
            if self._features is None or self._features.in_pixels != in_pixels:
                self._features = FeatureStream(in_pixels=in_pixels)
                self._states = self.model.fresh_states()
        if self._features is None:
            return None
        rows = self._features.push(
            np.array([time_s], float), _UNSEEN if joints is None else joints[None]
        )
        if not len(rows):
            return None
        ticks, found = self.model.probabilities(rows[:, None], self._states)[:, 0], None
        for ago, outputs in enumerate(ticks.tolist(), 1 - len(ticks)):
            gone = rows[ago - 1, ABSENT] > 0
            if (best := self._trigger.step(time_s + ago / TICK_HZ, outputs, gone=gone)) is not None:
                found = self.model.names[best]
        self.busy = float(ticks[-1, UNDER_WAY].sum())
        if not self._trigger.reported:
            self.busy += float(ticks[-1, COMPLETED].sum())
        return found
