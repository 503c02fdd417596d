"""Finding the gestures of a recipe that would be taken for each other, without training."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations, product, starmap
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.kinematics import reference_joints
from ...render.motion.actor import Actor
from ...render.motion.performing import Performance
from ...render.motion.repertoire import Repertoire, Variant
from ...render.motion.timeline import ANGLES, POSITION, SWING, rotations
from ...render.recipe import Recipe

_CONFUSABLE = 0.15
_PERFORMANCES, _MOMENTS, _POINTS = 60, 90, 16
_SMALLEST_MM, _TIPS_MM = 110.0, 130.0  # A smaller path is not magnified.


@dataclass(frozen=True)
class GestureFindings:
    confusable: dict[tuple[str, str], float]  # The share of performances nearest to the other's.
    beginnings: list[tuple[str, str]]  # The first is how the second begins.

    def lines(self) -> list[str]:
        lines = []
        for (first, second), share in self.confusable.items():
            lines.append(f'"{first}" and "{second}" are confusable: {share:.0%} of performances.')
            lines.append("  Give them different strokes or postures, or sizes that do not overlap.")
        for first, second in self.beginnings:
            lines.append(f'"{first}" begins "{second}".')
            lines.append("  It is reported only once the hand has paused or turned another way.")
        return lines


class _Summary(NamedTuple):
    """One performance as two vectors."""

    movement: Floats  # its path, size, duration and twist
    hand: Floats  # its first and last fingertips and palms


def _summary(repertoire: Repertoire, gesture: int, person: int) -> _Summary:
    actor, variants = (
        Actor(np.random.default_rng([gesture, person]), repertoire),
        repertoire.gestures[gesture],
    )
    variant = variants[person % len(variants)]
    performance = Performance(actor, variant)
    actor.jump(performance.opening)
    seconds = performance.perform().complete_s
    poses = actor.line.poses(np.linspace(0, seconds, _MOMENTS))
    turns, tips = rotations(poses), reference_joints(poses[[0, -1], ANGLES])[:, sk.FINGERTIPS]
    path = poses[:, POSITION] + 90 * turns[:, :, 1]
    travelled = np.cumsum([0, *np.linalg.norm(np.diff(path, axis=0), axis=1)])
    places = np.linspace(0, travelled[-1], _POINTS)
    even = np.column_stack([np.interp(places, travelled, axis) for axis in path.T])
    size_mm = max(np.ptp(even, axis=0).max(), _SMALLEST_MM)
    twist = (poses[-1, SWING] - poses[0, SWING])[2] * bool(variant.words.twist)
    extras = [1.2 * np.log(size_mm), 0.5 * np.log(seconds), 2 * twist]
    hands = [
        tips[0].ravel(),
        2 * (tips[1] - tips[0]).ravel(),
        _TIPS_MM * turns[[0, -1], :, 2].ravel() / 3,
    ]
    shape = ((even - even.mean(axis=0)) * [1, 1, 0.5] / size_mm).ravel()
    return _Summary(np.concatenate([shape, extras]), np.concatenate(hands) / _TIPS_MM)


def _confusion(first: list[_Summary], second: list[_Summary]) -> float:
    """The share that are nearest to one of the other list, by whichever cue parts them best."""
    both, own = first + second, np.arange(len(first) + len(second)) < len(first)
    movements, hands = [one.movement for one in both], [one.hand for one in both]
    by_movement, by_hand = (
        cdist(rows, rows) + np.diag([np.inf] * len(rows)) for rows in (movements, hands)
    )
    cues = by_movement, by_hand, by_movement + by_hand
    return min(float((own[apart.argmin(axis=1)] != own).mean()) for apart in cues)


def _pairs(repertoire: Repertoire, first: int, second: int) -> Iterator[tuple[Variant, Variant]]:
    return product(repertoire.gestures[first], repertoire.gestures[second])


def _begins(a: Variant, b: Variant) -> bool:
    alike = not (a.steps and b.steps) or a.steps[0].includes(b.steps[0].tips).mean() > 0.5
    return bool(alike and a.words.begins(b.words))


def _is_special_case(a: Variant, b: Variant) -> bool:
    """Whether they differ only in that one names a posture, while the other takes any hand."""
    same = a.words.model_copy(update={"posture": b.words.posture}) == b.words
    return same and {len(a.steps), len(b.steps)} == {0, 1}


def check_gestures(recipe: Recipe) -> GestureFindings:
    """A pair is confusable if a performance is often nearest to one of the other gesture's."""
    repertoire, confusable = Repertoire(recipe.gestures, {}, recipe.source), {}
    names, numbers = repertoire.names, range(len(recipe.gestures))
    made = [
        [_summary(repertoire, gesture, person) for person in range(_PERFORMANCES)]
        for gesture in numbers
    ]
    for a, b in combinations(numbers, 2):
        share = _confusion(made[a], made[b])
        if share >= _CONFUSABLE or any(starmap(_is_special_case, _pairs(repertoire, a, b))):
            confusable[min(names[a], names[b]), max(names[a], names[b])] = round(share, 3)
    beginnings = [
        (names[a], names[b])
        for a, b in permutations(numbers, 2)
        if any(starmap(_begins, _pairs(repertoire, a, b)))
    ]
    return GestureFindings(confusable, beginnings)
