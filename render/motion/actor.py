"""One generated person's right hand, and the elementary things that it does."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from .repertoire import Handshapes, Repertoire, style
from .timeline import ANGLES, ATTITUDE, POSE_SIZE, POSITION, SWING, Timeline, Timing

Span = tuple[float, float]
Choice = TypeVar("Choice")
Activity = Callable[["Actor"], None]

FINGER_MM, HAND_MM = 90.0, 85.0  # The second is from the wrist to the knuckles.
UP, FORWARD = np.array([0.0, -1, 0]), np.array([0.0, 0, -1])
_INDEX_BENDS = [ANGLES.start + sk.MCP[0], ANGLES.start + sk.PIP[0]]
_NOD_MM = np.array([0.0, -50, -20])  # What a radian of nodding adds to the knuckles' path.
_HOME_MM = np.array([-160.0, -60, 450]), np.array([20.0, 120, 900])


def _product(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, ...]:
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] - a[0] * b[2] + a[1] * b[3] + a[2] * b[0],
        a[3] * b[2] + a[0] * b[1] - a[1] * b[0] + a[2] * b[3],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


def attitude(elevation: float, inward: float, lean: float, supination: float) -> Floats:
    """The quaternion of a right hand, from degrees.

    At zero it points to the camera, palm down. It is rolled thumb-up by `supination`, raised by
    `elevation`, turned towards the body's midline by `inward`, and leant that way by `lean`.
    """
    turned: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)
    for axis, degrees in ((2, lean), (1, -inward), (0, -90 - elevation), (1, supination)):
        turn = [0.0, 0.0, 0.0, math.cos(math.radians(degrees) / 2)]
        turn[axis] = math.sin(math.radians(degrees) / 2)
        turned = _product(turned, tuple(turn))
    return np.array(turned)


def finger_axis(pose: Floats) -> Floats:
    """The direction from the wrist to the knuckles, before any swing."""
    x, y, z, w = pose[ATTITUDE].tolist()
    axis = 2 * (x * y - z * w), w * w - x * x + y * y - z * z, 2 * (y * z + x * w)
    return np.asarray(np.divide(axis, x * x + y * y + z * z + w * w))


def cross(a: Floats, b: Floats) -> Floats:
    """As np.cross, which is slow for one pair."""
    (p, q, r), (x, y, z) = a.tolist(), b.tolist()
    return np.array([q * z - r * y, r * x - p * z, p * y - q * x])


def length(vector: Floats) -> float:
    return math.sqrt(vector @ vector)


def shift(by_mm: Floats) -> Floats:
    """The change of pose that carries the hand along unturned."""
    change = np.zeros(POSE_SIZE)
    change[POSITION] = by_mm
    return change


@dataclass(frozen=True, eq=False)
class Lever:
    """The limb that carries the fingertips: a finger, the hand, the forearm or the whole arm."""

    limb: Floats  # from the pivot towards the fingertips, of unit length
    length_mm: float
    fingers: Floats  # the hand's own axis
    flexion: float = 0.0  # radians that the index bends for each millimetre that it goes down
    nod: float = 0.0  # and that the wrist bends
    roll: float = 0.0  # radians that the thumb turns up for each millimetre towards the midline

    def carry(self, by_mm: Floats) -> Floats:
        """The change of pose that moves the fingertips so far, by swinging about the pivot."""
        change = np.zeros(POSE_SIZE)
        swing, nod = cross(self.limb, by_mm) / self.length_mm, self.nod * by_mm[1]
        change[POSITION] = by_mm - FINGER_MM * cross(swing, self.fingers) + nod * _NOD_MM
        change[SWING] = swing + self.roll * by_mm[0] * self.fingers
        change[SWING.start] += nod
        change[_INDEX_BENDS] = self.flexion * by_mm[1]
        return change


class Actor:
    """A person's habits, and the timeline of what they have done so far."""

    room_mm = math.inf  # The largest figure that there is room for.

    def __init__(self, random: np.random.Generator, repertoire: Repertoire) -> None:
        self.random, self.repertoire = random, repertoire
        self.home = random.uniform(*_HOME_MM)
        self.habits: dict[Activity, float] = {}  # The odds of each idle one, once drawn.
        self.line = Timeline(self.resting_pose(np.zeros(POSE_SIZE)))

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.random.random())

    def typical(self, low: float, high: float) -> float:
        """A value in this range, with the ends rarer than the middle."""
        return math.sqrt(self.log_uniform(low, high) * self.log_uniform(low, high))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def index(self, count: int) -> int:
        return int(count * self.random.random())

    def pick(self, odds: dict[Choice, float]) -> Choice:
        left = self.uniform(0, sum(odds.values()))
        return next(
            (key for key, share in odds.items() if (left := left - share) <= 0), next(iter(odds))
        )

    def scatter(self, sd: float) -> Floats:
        return sd * self.random.standard_normal(3)

    def angles(self, hands: Handshapes) -> Floats:
        return np.asarray(hands.angles[self.index(len(hands.angles))])

    def timing(self, seconds: float) -> Timing:
        """A submovement that starts now."""
        return Timing(self.line.now_s, seconds, self.uniform(-0.45, 0.4), self.random.random() ** 3)

    def wait(self, least_s: float, most_s: float) -> None:
        self.line.now_s += self.uniform(least_s, most_s)

    def idle_attitude(self) -> Floats:
        rolled = self.uniform(-15, 170) if self.chance(0.35) else self.uniform(-20, 70)
        raised = self.uniform(-55, 85) if self.chance(0.5) else self.uniform(-25, 45)
        return attitude(raised, self.uniform(-25, 55), self.uniform(-10, 10), rolled)

    def resting_pose(self, pose: Floats | None = None) -> Floats:
        """A relaxed hand near its home."""
        pose = (self.line.pose if pose is None else pose).copy()
        pose[POSITION], pose[SWING] = self.home + self.scatter(28), 0
        pose[ATTITUDE], pose[ANGLES] = self.idle_attitude(), self.angles(style("relaxed"))
        return pose

    def go(self, pose: Floats, seconds: float, *, fingers: Span = (0.0, 1.0)) -> None:
        """Move to a pose along a slight curve. The fingers take this part of the time."""
        when, line = self.timing(seconds), self.line
        arm, way = pose.copy(), pose[POSITION] - line.pose[POSITION]
        arm[ANGLES] = line.pose[ANGLES]
        line.step_to(when, arm)
        line.arc(when, shift(self.scatter(0.1 * length(way))))
        start, end = (when.start_s + share * seconds for share in fingers)
        line.step_to(Timing(start, end - start), pose)
        line.now_s = when.end_s

    def jump(self, pose: Floats) -> None:
        """Be at a pose at once, which is for a hand that is out of view."""
        self.line.step_to(Timing(self.line.now_s - 2e-3, 1e-3), pose)
