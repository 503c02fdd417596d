"""The rest of a person: sleeve, upper arm and body, as props."""

import numpy as np

from ...core.arrays import Floats
from ...core.draws import Draws
from ...core.transforms import rotate, rotation_from_euler, unit
from ...handmodel import skeleton as sk
from ...handmodel.contact import parting
from ..hands import Hands
from ..recipe import SceneSettings
from .solids import limb, only, solid

SLEEVE = ("cone", "pebble", "pebble")
ARM = ("rod", "pebble")
BODY = ("trunk", "pebble", "pebble", "rod", "rod", "ball", "pebble")

_UPPER_ARM_MM, _LONGEST_ARM_MM, _HEAD_MM = 300.0, 480.0, 100.0


def sleeve(draws: Draws, hands: Hands, share: float) -> Floats:
    wrist, elbow, palm = hands.points[:, 0], hands.points[:, sk.ELBOW], hands.rotation[..., 2]
    bulk = hands.shapes["forearm_girth"][:, None] * [39, 34] + draws.uniform(0, 13, 2)
    cuff = wrist + (elbow - wrist) * (draws.uniform(0, 0.75, 1) ** 2 + 0.02)
    props = [limb(cuff + 3 * draws.normal(3), elbow, bulk, palm)]
    for _ in range(2):
        fold = cuff + (elbow - cuff) * draws.uniform(0.12, 0.6, 1) + 4 * draws.normal(3)
        slant = unit(unit(elbow - wrist) + 0.25 * draws.normal(3)) * draws.uniform(10, 30, 1)
        props.append(limb(fold - slant, fold + slant, bulk * draws.uniform(0.95, 1.2, 1), palm))
    return only(draws.chance(share), props)


class _Build:
    """A body's measures, and the places of its parts from the foot of its neck."""

    def __init__(self, draws: Draws, size: Floats) -> None:
        self.turn = rotation_from_euler(np.radians([10, 28, 9]) * draws.normal(3))
        self.halves = draws.uniform([140, 300, 90], [210, 450, 140], 3) * size
        self.girth = draws.uniform(40, 58, 1) * size * np.ones(2)
        self.head = rotate(self.turn, draws.uniform([-25, -165, -35], [25, -125, 0], 3))
        self.depth = np.linalg.norm(self.turn[:, 2] * self.halves * [1, 0.5, 1], axis=1)

    def shoulder(self, side: Floats) -> Floats:
        """The one at +x where `side` is 1, and at -x where it is -1."""
        across = (self.halves[:, :1] - 15) * side[:, None]
        return rotate(self.turn, across * [1, 0, 0] + [0, 70, 0])

    def props(self, draws: Draws, neck: Floats, side: Floats) -> list[Floats]:
        """BODY, of which the arm hangs from the shoulder opposite `side`."""
        turn, head, ball = self.turn, neck + self.head, 1.35 * self.girth[:, :1] * np.ones(3)
        own, other = neck + self.shoulder(side), neck + self.shoulder(-side)
        gaze = turn @ rotation_from_euler(0.25 * draws.normal(3))
        hanging = other + unit([0, 1, 0] + 0.2 * draws.normal(3)) * 750
        return [
            solid(neck + turn[..., 1] * self.halves[:, 1:2], turn, self.halves),
            solid(own, turn, ball),
            solid(other, turn, ball),
            limb(other, hanging, self.girth),
            limb(neck + 30 * turn[..., 1], head, self.girth),
            solid(head, gaze, draws.uniform([66, 98, 85], [88, 122, 105], 3)),
            solid(head + rotate(gaze, [0, 22, -92]), gaze, np.array([17.0, 30, 26])),
        ]


def person(draws: Draws, hands: Hands, scene: SceneSettings, furthest: Floats) -> Floats:
    """ARM and BODY. The body stands behind the depth `furthest`, unless the hand is at its face."""
    elbow, centre = hands.points[:, sk.ELBOW], hands.centre
    joined, at_face = draws.chance(scene.joined_arms), draws.chance(scene.face)
    size = np.where(joined, np.minimum(hands.shapes["length_mm"] / sk.LENGTH_MM, 1), 1)[:, None]
    build, side = _Build(draws, size), np.where(hands.left, 1.0, -1.0)
    nearest = furthest + build.depth + 20

    neck = centre + draws.uniform([-330, -260, 0], [330, 300, 0], 3)
    neck[:, 2] = nearest + 430 * draws.uniform() ** 1.4
    upwards = unit([0, -0.6, 0.6] - side[:, None] * [0.15, 0, 0] + 0.35 * draws.normal(3))
    own = elbow + _UPPER_ARM_MM * size * upwards - build.shoulder(side)
    own[:, 2] = np.maximum(own[:, 2], nearest)
    neck[joined] = own[joined]
    way = unit([0, -0.25, 1] + draws.normal(3) * [0.6, 0.35, 0])
    head = centre + way * parting(hands.joints, centre[:, None], way, _HEAD_MM)[:, None]
    neck[at_face] = (head - build.head)[at_face]

    side = np.where(joined, side, np.where(elbow[:, 0] > neck[:, 0], 1, -1))
    shoulder = neck + build.shoulder(side)
    # An elbow well in front of the hand is the viewer's own, as a head-mounted camera sees it.
    present = draws.chance(scene.body) & (elbow[:, 2] > centre[:, 2] - 130)
    outward = unit((elbow - centre) * [1, 1, 0.3]) + 0.35 * draws.normal(3)
    attached = present & (joined | (np.linalg.norm(shoulder - elbow, axis=1) < _LONGEST_ARM_MM))
    top = np.where(attached[:, None], shoulder, elbow + 330 * unit(outward))
    ball = 1.08 * build.girth[:, :1] * np.ones(3)
    arm = np.stack([limb(elbow, top, build.girth), solid(elbow, build.turn, ball)], axis=1)
    return np.concatenate([arm, only(present, build.props(draws, neck, side))], axis=1)


def bystander(draws: Draws, near: Floats, furthest: Floats) -> Floats:
    """The BODY of someone who stands to one side of (n, 3) `near`, behind the depth `furthest`."""
    build, side = _Build(draws, draws.uniform(0.7, 1.05, 1)), np.where(draws.chance(0.5), 1.0, -1)
    neck = near + draws.uniform([150, -420, 0], [650, 150, 0], 3) * (side[:, None] ** [1, 0, 0])
    neck[:, 2] = furthest + build.depth + draws.uniform(20, 600)
    return np.stack(build.props(draws, neck, side), axis=1)
