"""Steadying a tracked hand: still when it rests, and without lag when it moves.

The filter is the 1€ filter of Casiez, Roussel and Vogel (2012): a low pass whose cut-off rises
with speed.
"""

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.transforms import rotation_from_yz
from ..recognize.recognizer import Hand

_RESTING_HZ, _HZ_PER_MM_S, _SPEED_HZ = 1.0, 0.03, 3.0
_AXIS_MM, _MM_PER_DEGREE = 90.0, 1.0  # About how far a turn moves a knuckle or a fingertip.


def _share(cutoff_hz: Floats | float, step_s: float) -> Floats | float:
    """How much of a new value a low pass takes in."""
    turn = 2 * math.pi * cutoff_hz * step_s
    return turn / (1 + turn)


def _as_points(hand: Hand) -> Floats:
    """(n, 3) mm: the centre, two axes, the joints and then one row for each angle."""
    rows = [hand.centre_mm[None], _AXIS_MM * hand.rotation.T[1:]]
    if hand.joints_mm is not None and hand.angles_deg is not None:
        rows += [hand.joints_mm, np.outer([*hand.angles_deg.values()], [_MM_PER_DEGREE, 0, 0])]
    return np.vstack(rows)


class Steadier:
    """Filters one hand's centre, rotation, joints and angles."""

    def __init__(self) -> None:
        self._points: Floats = np.empty((0, 3))
        self._velocity: Floats = np.empty((0, 3))

    def __call__(self, hand: Hand, step_s: float) -> Hand:
        """The hand as steadied, `step_s` seconds after the last."""
        points = _as_points(hand)
        if points.shape != self._points.shape:  # The first, or one from another kind of model.
            self._points, self._velocity = points, np.zeros_like(points)
            return hand
        step_s, change = max(step_s, 1e-4), points - self._points
        self._velocity += _share(_SPEED_HZ, step_s) * (change / step_s - self._velocity)
        speed = np.linalg.norm(self._velocity, axis=1, keepdims=True)
        points = self._points + _share(_RESTING_HZ + _HZ_PER_MM_S * speed, step_s) * change
        self._points = points
        hand = replace(hand, centre_mm=points[0], rotation=rotation_from_yz(points[1], points[2]))
        if hand.joints_mm is None or hand.angles_deg is None:
            return hand
        joints, angles = np.split(points[3:], [len(hand.joints_mm)])
        degrees = dict(zip(hand.angles_deg, (angles[:, 0] / _MM_PER_DEGREE).tolist(), strict=True))
        return replace(hand, joints_mm=joints, angles_deg=degrees)
