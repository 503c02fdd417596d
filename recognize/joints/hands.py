"""From a tracked hand to an answer: its posture, side, place and rotation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.joints import TrackedHand, joint_rows
from ...handmodel import skeleton as sk
from ..hand import Hand, Ranking
from ..reasons.rules import Rules
from ..reasons.shown import Shown
from ..rejection import Scores
from .classifier import JointClassifier
from .completion import completed
from .features import SIGNS, describe_joints

_SURE_OF_SIDE_MM = 10.0  # A flatter hand could be either.
_LEFT_AXES = np.array([-1.0, 1.0, -1.0])
# Pixels give no distance. It is estimated from the hand's size, as if by a usual 640 by 480 webcam.
_FOCAL_PX, _IMAGE_CENTRE_PX = 580.0, (320.0, 240.0)


@dataclass(frozen=True, eq=False)
class JointHand(Hand):
    """A hand from a joint stream. It has `joints_mm` only if its tracker gave millimetres."""

    tracked: TrackedHand = field(kw_only=True)  # as the tracker reported it

    def _shown(self) -> Shown:
        return Shown(self.side, self.rotation, completed(self.tracked.joints[None])[0], None)

    def to_json(self) -> dict[str, Any]:
        key = "joints_px" if self.tracked.in_pixels else "joints_mm"
        return super().to_json() | {key: joint_rows(self.tracked.joints)}


def joint_hand(
    hand: TrackedHand,
    classifier: JointClassifier | None,
    postures: list[str],
    rules: Rules,
    narrowed: Callable[[Scores, str | None, Floats], Scores],
) -> JointHand:
    """The answer of a model with these `postures`, which it reports for its `rules`' side.

    A side that the tracker gives is believed. Otherwise it is inferred, where it can be.
    """
    described = describe_joints(
        hand.joints[None], np.array([hand.in_pixels]), np.array([SIGNS[hand.side]])
    )
    (joints,), (rightness,), (rotation,) = (
        described.joints,
        described.rightness,
        described.rotations,
    )
    centre = (joints[sk.WRIST] + joints[sk.MIDDLE_KNUCKLE]) / 2
    if hand.in_pixels:
        centre = np.array([*(centre[:2] - _IMAGE_CENTRE_PX), _FOCAL_PX]) / described.sizes
    likeliest = hand.side or ("right" if rightness >= 0 else "left")
    side = likeliest if hand.side or abs(rightness) > _SURE_OF_SIDE_MM else None
    rotation = rotation * _LEFT_AXES if likeliest == "left" else rotation

    ranking = Ranking(None, [], 0.0)
    if classifier:
        scores = narrowed(classifier.scores(described.vectors), side, rotation)
        ranking = Ranking.of(postures, scores, classifier.threshold)
    if side and rules.side not in ("either", side):
        ranking = Ranking(None, ranking.candidates, 0.0)
    return JointHand(
        *ranking,
        centre_mm=centre,
        rotation=rotation,
        side=side,
        joints_mm=None if hand.in_pixels else hand.joints,
        tracked=hand,
        rules=rules,
    )
