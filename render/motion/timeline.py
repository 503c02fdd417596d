"""A right hand's movement, as a sum of overlapping submovements.

A pose is one vector: where the middle knuckle is, how the hand is held, a further swing of the
whole hand, and the joint angles. Each submovement adds a vector times a profile in time, so strokes
that overlap blend into curves, as people's do (Flash and Henis 1991).
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats, kernel
from ...handmodel import skeleton as sk
from ...handmodel.kinematics import pose_frames

POSITION, ATTITUDE, SWING = slice(0, 3), slice(3, 7), slice(7, 10)
"""Millimetres, a quaternion, and a rotation vector, all in the camera's axes."""
ANGLES = slice(10, 10 + len(sk.ANGLES))
POSE_SIZE = ANGLES.stop

_STEP, _ARC, _SWAY = range(3)
_FADE_S = 0.35  # How long a sway takes to start and to stop.


@kernel
def _profiles(times: Floats, moves: Floats) -> Floats:
    """(moves, times): the share of each submovement's vector that applies at each time."""
    shares = np.zeros((len(moves), len(times)))
    for m in range(len(moves)):
        kind, start, seconds, skew = moves[m, 0], moves[m, 1], moves[m, 2], moves[m, 3]
        evenness, turn, phase = moves[m, 4], moves[m, 5], moves[m, 6]
        share, finished = 0.0, False
        for t in range(len(times)):
            if times[t] > start and not finished:
                u = min((times[t] - start) / seconds, 1.0)
                finished = u >= 1
                if kind == _SWAY:
                    fade = min(min(u, 1 - u) * seconds / _FADE_S, 1.0)
                    share = fade * fade * (3 - 2 * fade) * np.sin(turn * u + phase)
                else:
                    u += skew * u * (1 - u)
                    # Least jerk (Flash and Hogan 1985), mixed with a steadier speed.
                    share = u**3 * (10 - 15 * u + 6 * u * u)
                    share += evenness * (u + 0.4 * u * (1 - u) * (2 * u - 1) - share)
                    if kind == _ARC:
                        share = np.sin(turn * share + phase) - np.sin(phase)
            shares[m, t] = share
    return shares


@dataclass(frozen=True)
class Timing:
    """When a submovement happens. A positive `skew` puts its top speed early."""

    start_s: float
    seconds: float
    skew: float = 0.0
    evenness: float = 0.0  # from 0 for a bell-shaped speed, to 1 for a nearly steady one

    @property
    def end_s(self) -> float:
        return self.start_s + self.seconds


class Timeline:
    """`pose` is where the submovements so far leave the hand. The next starts at `now_s`."""

    def __init__(self, pose: Floats) -> None:
        self.now_s, self.pose, self._first = 0.0, pose.copy(), pose.copy()
        self._moves: list[tuple[float, ...]] = []
        self._vectors: list[Floats] = []

    def _add(self, kind: int, when: Timing, vector: Floats, turn: float, phase: float) -> None:
        self._moves.append(
            (kind, when.start_s, when.seconds, when.skew, when.evenness, turn, phase)
        )
        self._vectors.append(vector)

    def step(self, when: Timing, change: Floats) -> None:
        self._add(_STEP, when, change, 0, 0)
        self.pose += change

    def step_to(self, when: Timing, pose: Floats) -> None:
        change = pose - self.pose
        if pose[ATTITUDE] @ self.pose[ATTITUDE] < 0:  # Turn the shorter way round.
            change[ATTITUDE] = -pose[ATTITUDE] - self.pose[ATTITUDE]
        self.step(when, change)

    def arc(self, when: Timing, vector: Floats, turn: float = np.pi, phase: float = 0) -> None:
        """One coordinate of a circle. By default the hand bows out by `vector` and comes back."""
        self._add(_ARC, when, vector, turn, phase)
        self.pose += vector * (np.sin(turn + phase) - np.sin(phase))

    def sway(self, when: Timing, amplitude: Floats, hertz: float, phase: float) -> None:
        self._add(_SWAY, when, amplitude, 2 * np.pi * hertz * when.seconds, phase)

    def poses(self, times: Floats) -> Floats:
        """(times, POSE_SIZE), for times in order."""
        shares = _profiles(times, np.array(self._moves, float))
        poses = self._first + shares.T @ np.array(self._vectors)
        poses[:, ANGLES] = np.clip(poses[:, ANGLES], *sk.LIMITS)
        return np.asarray(poses)


def rotations(poses: Floats) -> Floats:
    """(n, 3, 3) `camera_from_hand`"""
    swings = Rotation.from_rotvec(poses[:, SWING]).as_matrix()
    return np.asarray(swings @ Rotation.from_quat(poses[:, ATTITUDE]).as_matrix())


def joints_at(poses: Floats, rest_points: Floats) -> Floats:
    """(n, 21, 3) camera mm, for a hand whose (26, 3) points at zero angles are given."""
    points = np.broadcast_to(rest_points, (len(poses), *rest_points.shape))
    frames = pose_frames(poses[:, ANGLES], points)[:, sk.POINT_FRAMES[: len(sk.JOINTS)]]
    rest = np.column_stack([rest_points, np.ones(len(rest_points))])[: len(sk.JOINTS)]
    own = np.einsum("njab,jb->nja", frames, rest) - rest_points[sk.MIDDLE_KNUCKLE]
    return np.asarray(own @ rotations(poses).mT + poses[:, None, POSITION])
