"""Which of a frame's hands is which of those seen before."""

import math
from collections.abc import Sequence

import numpy as np

from ..recognize.hand import Hand

LOST_S = 1.0
"""A hand that is hidden for longer than this comes back as a new one."""
_VELOCITY_S, _COASTING_S = 0.06, 0.4  # Velocity is averaged over one, and trusted for the other.
# How far a hand usually is from its expected place: at once, for each second that it was hidden,
# and for each millimetre that it was expected to go meanwhile. No hand is `_FURTHEST` times as far.
_OFF_MM, _STRAYING_MM_S, _OFF_COURSE = 10.0, 80.0, 0.25
_NEAR_MM, _FURTHEST = 150.0, 3.0
_LEAP_MM, _LEAP_S = 500.0, 0.25  # A lone hand that was seen so lately may have gone further.
_TAIL = 3.0  # The exponent of a Student's t distribution, since hands do jerk.
# Like every cost, each is minus a log likelihood.
_STOPPED, _OTHER_SIDE, _RETURNED, _NEW = 2.0, 3.0, 5.0, 50.0


class Trail:
    """Where one hand has been, and where it is heading."""

    def __init__(self, hand: Hand, time_s: float) -> None:
        self._centre, self._side, self.seen_s = hand.centre_mm.tolist(), hand.side, time_s
        self._velocity = [0.0, 0.0, 0.0]

    def _expected(self, time_s: float) -> list[float]:
        ahead_s = min(time_s - self.seen_s, _COASTING_S)
        return [x + ahead_s * v for x, v in zip(self._centre, self._velocity, strict=True)]

    def extend(self, hand: Hand, side: str | None, time_s: float) -> None:
        """Add a sighting. `side` is the one that the hand has lately been taken for."""
        centre, step_s = hand.centre_mm.tolist(), time_s - self.seen_s
        if math.dist(centre, self._expected(time_s)) > _NEAR_MM:
            self._velocity = [0.0, 0.0, 0.0]
        elif step_s > 0:
            share = -math.expm1(-step_s / _VELOCITY_S)
            self._velocity = [
                v + share * ((new - old) / step_s - v)
                for v, new, old in zip(self._velocity, centre, self._centre, strict=True)
            ]
        self._centre, self._side, self.seen_s = centre, side, time_s

    def cost(self, hand: Hand, time_s: float, *, alone: bool) -> float:
        """How unlikely it is that this is the same hand. It is `_NEW` if it cannot be."""
        centre, expected = hand.centre_mm.tolist(), self._expected(time_s)
        hidden_s = max(time_s - self.seen_s, 0)
        usual_mm = _OFF_MM + _STRAYING_MM_S * hidden_s
        usual_mm += _OFF_COURSE * math.dist(expected, self._centre)
        if_going, if_stopped = math.dist(centre, expected), math.dist(centre, self._centre)
        furthest_mm = _NEAR_MM + _FURTHEST * usual_mm
        # A side is often misread for a moment, as when the hand is half hidden.
        if other_side := bool(hand.side and self._side and hand.side != self._side):
            furthest_mm *= hidden_s <= _COASTING_S
        elif alone and hidden_s < _LEAP_S:
            furthest_mm = max(furthest_mm, _LEAP_MM)
        if not min(if_going, if_stopped) < furthest_mm:
            return _NEW
        going, stopped = (_TAIL * math.log1p((mm / usual_mm) ** 2) for mm in (if_going, if_stopped))
        spread = 3 * math.log(usual_mm / _OFF_MM)
        return min(going, stopped + _STOPPED) + spread + _OTHER_SIDE * other_side


def match(trails: Sequence[Trail], hands: Sequence[Hand], time_s: float) -> dict[int, int]:
    """For each hand that continues a trail, by its place in `hands`, the place of that trail."""
    if not (trails and hands):
        return {}
    if len(trails) == len(hands) == 1:
        return {0: 0} if trails[0].cost(hands[0], time_s, alone=True) < _NEW else {}
    from scipy.optimize import linear_sum_assignment  # It is slow to load, and one hand is usual.

    costs = np.array([[t.cost(hand, time_s, alone=False) for t in trails] for hand in hands])
    # It is rare for one hand to come out of hiding just as another goes in.
    seen_s = np.array([trail.seen_s for trail in trails])
    costs += _RETURNED * (seen_s < seen_s.max())
    # A ceiling keeps a good match from being broken up to make room for two far-fetched ones.
    rows, columns = linear_sum_assignment(np.minimum(costs, _NEW / 2))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if costs[row, column] < _NEW}
