"""A recipe's hands, and hands in none of its postures, as trackers would report them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, stacked
from ...core.draws import Draws
from ...core.jobs.cache import Arrays, Cache, Part
from ...core.jobs.runner import Runner
from ...core.transforms import rotation_from_euler
from ...recognize.joints.features import SIGNS, describe_joints
from ...render import views
from ...render.corpus.reader import split
from ...render.hands import Hands, HandSampler
from ...render.trackers import track
from ..generated import Group
from ..rejection.negatives import Territory, near_misses, negative_arrays, outside_all

_TRACKERS_A_HAND, _BATCH, _TASK = 3, 1000, 2000
_MOST_HANDS, _LEAST_HANDS_A_POSTURE, _NEGATIVES_A_HAND = 16_000, 100, 0.65
_HANDS_A_SECOND = 5000
_MARGIN = 1.4  # Trackers are coarser than the depth networks, so near misses lie further off.
_IMAGE_PX, _FOCAL_PX, _DISTANCE_MM = (640, 480), (450.0, 900.0), (300.0, 900.0)
_MOUNT_SD = np.radians(8)  # A tracker is seldom quite level, or square to the person.
# Half of all trackers name the side, and some of those name it wrongly.
_SIDE_GIVEN, _SIDE_WRONG = 0.5, 0.1


class Examples(NamedTuple):
    vectors: Floats  # (n, FEATURES)
    labels: Ints  # (n,) the posture of each
    negatives: Floats  # (m, FEATURES)


def draw_hands(sampler: HandSampler, seed: int, rows: slice) -> Hands:
    """These samples' hands, placed before a webcam."""
    indices = np.arange(rows.start, rows.stop)
    draws = Draws.of(seed, indices)
    _, centres = views.positions(draws.fork("place"), _IMAGE_PX, _FOCAL_PX, _DISTANCE_MM)
    return sampler.draw(draws, indices, centres)


def _vectors(draws: Draws, hands: Hands) -> Floats:
    centres, turns = hands.centre[:, None], rotation_from_euler(_MOUNT_SD * draws.normal(3))
    seen = track(draws, centres + (hands.joints - centres) @ turns.mT)
    left = hands.left ^ draws.chance(_SIDE_WRONG)
    signs = np.where(left, SIGNS["left"], SIGNS["right"]) * draws.chance(_SIDE_GIVEN)
    return describe_joints(seen.joints, seen.in_pixels, signs).vectors


def _seen(hands: Hands, seed: int, indices: Ints) -> Floats:
    """The vectors of each hand through a few trackers, with those of one hand together."""
    draws = Draws.of(seed, indices)
    seen = [_vectors(draws.fork(f"tracker {k}"), hands) for k in range(_TRACKERS_A_HAND)]
    return np.stack(seen, axis=1).reshape(-1, seen[0].shape[1])


def _hands(groups: Sequence[Group]) -> list[int]:
    """About as many as each has samples, up to a limit.

    Many groups get a half or a quarter, and so on, so that few edits change another's count.
    """
    counts = [min(group.samples, _MOST_HANDS) for group in groups]
    halvings = max((sum(counts) // _MOST_HANDS).bit_length() - 1, 0)
    return [
        max(count >> halvings, _LEAST_HANDS_A_POSTURE * len(group.recipe.names))
        for count, group in zip(counts, groups, strict=True)
    ]


def _positives(group: Group, task: slice) -> Arrays:
    sampler, vectors, labels = HandSampler(group.recipe), [], []
    for rows in split(task, _BATCH):
        hands = draw_hands(sampler, group.seed, rows)
        vectors.append(_seen(hands, group.seed, np.arange(rows.start, rows.stop)))
        labels.append(np.repeat(hands.posture, _TRACKERS_A_HAND))
    return {"vectors": np.concatenate(vectors), "labels": np.concatenate(labels)}


def _negatives(group: Group, task: slice) -> Arrays:
    recipe, seed = group.recipe, group.seed
    sampler = HandSampler(near_misses(recipe, seed, group.near_misses))
    territory, batches = Territory(recipe, seed, _MARGIN), []
    for rows in split(task, _BATCH):
        hands = draw_hands(sampler, seed + 1, rows)
        if len(outside := np.flatnonzero(~territory.holds(hands))):
            batches.append((_seen(hands[outside], seed + 1, rows.start + outside), hands[outside]))
    return negative_arrays(batches)


def draw_examples(groups: Sequence[Group], cache: Cache, runner: Runner) -> Examples:
    """From the groups' hands, and somewhat fewer negatives. Nothing is rendered."""

    def run(
        function: Callable[..., Arrays], groups: Sequence[Group], counts: list[int]
    ) -> list[Part]:
        tasks = [
            (group, rows)
            for group, count in zip(groups, counts, strict=True)
            for rows in split(slice(0, count), _TASK)
        ]
        steps = [rows.stop - rows.start for _, rows in tasks]
        return cache.run(runner.quiet, function, tasks, "Tracking", steps, 1 / _HANDS_A_SECOND)

    shown = run(_positives, groups, hands := _hands(groups))
    misses = [round(_NEGATIVES_A_HAND * count) for count in hands]
    fewer = [
        group._replace(near_misses=min(count, group.near_misses))
        for group, count in zip(groups, misses, strict=True)
    ]
    missed = run(_negatives, fewer, misses)
    vectors, labels = stacked((own["vectors"], own["labels"]) for own in map(Part.load, shown))
    firsts = np.cumsum([0, *(len(group.recipe.names) for group in groups)])[:-1]
    labels = labels + firsts.repeat(_TRACKERS_A_HAND * np.array(hands))
    negatives = np.concatenate([vectors[:0], *outside_all(groups, missed, _MARGIN, cache)])
    return Examples(vectors, labels, negatives)
