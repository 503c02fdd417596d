"""Which of a frame's hands is which of those seen before."""

import math
from collections.abc import Sequence

import numpy as np

from ..recognize.hand import Hand

LOST_S = 1.0
"""A hand that is hidden for longer than this comes back as a new one."""
_VELOCITY_S, _COASTING_S = 0.08, 0.4  # Velocity is averaged over one, and trusted for the other.
_NEAR_MM, _STRAYING_MM_S = 180.0, 250.0  # How far from its expected place a hand may turn up.
_STOPPED_MM, _OTHER_SIDE_MM = 30.0, 60.0  # A sudden stop and a change of side count as this far.
_LEAP_S = 0.25  # A lone hand that was seen so lately may be anywhere.
_NEVER = 1e12


class Trail:
    """Where one hand has been, and where it is heading."""

    def __init__(self, hand: Hand, time_s: float) -> None:
        self._centre, self._side, self._seen_s = hand.centre_mm.tolist(), hand.side, time_s
        self._velocity = [0.0, 0.0, 0.0]

    def _expected(self, time_s: float) -> list[float]:
        ahead_s = min(time_s - self._seen_s, _COASTING_S)
        return [x + ahead_s * v for x, v in zip(self._centre, self._velocity, strict=True)]

    def extend(self, hand: Hand, side: str | None, time_s: float) -> None:
        """Add a sighting. `side` is the one that the hand has mostly been taken for."""
        centre, step_s = hand.centre_mm.tolist(), time_s - self._seen_s
        if math.dist(centre, self._expected(time_s)) > _NEAR_MM:
            self._velocity = [0.0, 0.0, 0.0]
        elif step_s > 0:
            share = -math.expm1(-step_s / _VELOCITY_S)
            self._velocity = [
                v + share * ((new - old) / step_s - v)
                for v, new, old in zip(self._velocity, centre, self._centre, strict=True)
            ]
        self._centre, self._side, self._seen_s = centre, side, time_s

    def cost(self, hand: Hand, time_s: float, *, alone: bool) -> float:
        """How unlikely it is that this is the same hand, in square millimetres."""
        centre, hidden_s = hand.centre_mm.tolist(), time_s - self._seen_s
        off_mm = min(
            math.dist(centre, self._expected(time_s)),
            math.dist(centre, self._centre) + _STOPPED_MM,
        )
        if hand.side and self._side and hand.side != self._side:
            return (off_mm + _OTHER_SIDE_MM) ** 2 if off_mm < _NEAR_MM else _NEVER
        near = off_mm < _NEAR_MM + _STRAYING_MM_S * hidden_s
        return off_mm**2 if near or (alone and hidden_s < _LEAP_S) else _NEVER


def match(trails: Sequence[Trail], hands: Sequence[Hand], time_s: float) -> dict[int, int]:
    """For each hand that continues a trail, by its place in `hands`, the place of that trail."""
    if not (trails and hands):
        return {}
    if len(trails) == len(hands) == 1:
        return {0: 0} if trails[0].cost(hands[0], time_s, alone=True) < _NEVER else {}
    from scipy.optimize import linear_sum_assignment  # It is slow to load, and one hand is usual.

    costs = np.array([[t.cost(hand, time_s, alone=False) for t in trails] for hand in hands])
    # A ceiling keeps two good matches from being broken up to make room for a far-fetched third.
    rows, columns = linear_sum_assignment(np.minimum(costs, (2 * _NEAR_MM) ** 2))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if costs[row, column] < _NEVER}
