"""A sideways swipe that is flung from the wrist.

The hand begins upright and ends across the body with its thumb up, or the reverse. On the way it
points at the camera, so the fingertips dip, and may travel further down and up than sideways.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from .actor import HAND_MM, Actor, attitude, finger_axis
from .timeline import ATTITUDE, POSE_SIZE, POSITION, Timeline, Timing

# Degrees of elevation, inward turn, lean and supination, as `attitude` takes them.
_OUTER = (35, -55, -15, 10), (90, -5, 10, 80)
_MIDDLE = (-15, 0, -5, 45), (45, 35, 5, 95)
_INNER = (0, 50, -10, 65), (45, 105, 5, 105)


@dataclass(frozen=True, eq=False)
class Flick:
    """Three poses, placed about the middle of the wrist's own short path."""

    first: Floats
    middle: Floats
    last: Floats

    @classmethod
    def draw(cls, actor: Actor, by_mm: Floats) -> "Flick":
        travel, poses = by_mm * actor.uniform(0.05, 0.7), np.zeros((3, POSE_SIZE))
        ranges = (_OUTER, _MIDDLE, _INNER)[:: 1 if by_mm[0] > 0 else -1]
        for pose, degrees, share in zip(poses, ranges, (-0.5, 0, 0.5), strict=True):
            pose[ATTITUDE] = attitude(*map(actor.uniform, *degrees))
            pose[POSITION] = share * travel + HAND_MM * finger_axis(pose)
        poses[1, POSITION] += actor.scatter(15) + [0, actor.uniform(-20, 50), 0]
        return cls(*poses)

    def perform(self, line: Timeline, when: Timing) -> None:
        signs = np.ones(POSE_SIZE)  # A quaternion and its negative are one attitude.
        signs[ATTITUDE] = math.copysign(1, line.pose[ATTITUDE] @ self.first[ATTITUDE])
        line.step(when, signs * (self.last - self.first))
        line.arc(when, signs * (self.middle - (self.first + self.last) / 2))
