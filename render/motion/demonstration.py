"""A gesture performed plainly, as a person would to show it to a camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import MIRROR
from ...handmodel import skeleton as sk
from ...handmodel.gesture import Gesture
from ...handmodel.population import Shapes
from ..recipe import Recipe
from .actor import Actor, attitude
from .clips import for_right_hand, repertoire_of
from .performing import Performance
from .timeline import ANGLES, ATTITUDE, POSITION, joints_at, rotations

POSES_A_SECOND = 60
_WRIST_RAD = np.radians([-20.0, 0.0])  # Extended a little, as a raised hand's is.


class _PlainActor(Actor):
    """Keeps to the middle half of every range, and takes the likelier of two ways."""

    room_mm = 330.0

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * (0.25 + 0.5 * self.random.random())

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.uniform(0, 1))

    def chance(self, probability: float) -> bool:
        return probability >= 0.5

    def scatter(self, sd: float) -> Floats:
        return super().scatter(sd / 2)


@dataclass(frozen=True, eq=False)
class Demonstration:
    """A hand's poses, POSES_A_SECOND of them a second."""

    approach_s: float  # How long to take to reach the first.
    angles: Floats  # (n, angles)
    centres: Floats  # (n, 3) crop centres
    turns: Floats  # (n, 3, 3) `camera_from_hand` of a right hand, to be mirrored for a left


def needs_room(variants: Sequence[Gesture]) -> bool:
    """Whether this gesture is one of the arm's, rather than a letter that the fingers draw."""
    return any(not (words.size_mm or words.mirror) for words in variants)


def demonstrate(
    recipe: Recipe,
    name: str,
    random: np.random.Generator,
    home: Floats,
    shape: Shapes,
    *,
    left: bool,
) -> Demonstration:
    """A letter starts at once. Any other gesture starts from a relaxed hand, and returns to it."""
    repertoire, mirror = repertoire_of(recipe), MIRROR if left else np.ones(3)
    actor, variants = (
        _PlainActor(random, repertoire),
        repertoire.gestures[repertoire.names.index(name)],
    )
    actor.home = home * mirror + [0, 30, 0]
    performance = Performance(
        actor, for_right_hand(variants[actor.index(len(variants))], left=left)
    )
    rest = actor.resting_pose()
    rest[ATTITUDE] = attitude(55, 10, 0, 20)
    if large := needs_room(recipe.gestures[name]):
        actor.jump(rest)
        actor.wait(0.5, 0.7)
        performance.wind_up()
    else:
        performance.opening[POSITION] = actor.home - [0, 60, 0]
        actor.jump(performance.opening)
        actor.wait(0.05, 0.25)
    performance.perform()
    actor.wait(0.3, 0.9 if large else 0.4)
    if large:
        actor.go(rest, actor.uniform(0.6, 1.0))
    poses = actor.line.poses(np.arange(0, actor.line.now_s, 1 / POSES_A_SECOND))
    centres, angles = sk.crop_centre(joints_at(poses, shape.points[0])), poses[:, ANGLES].copy()
    angles[:, :2] = _WRIST_RAD
    return Demonstration(0.5 if large else 0.3, angles, centres * mirror, rotations(poses))
