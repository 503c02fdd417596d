"""A recipe's hands, and hands in none of its postures, as trackers would report them."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.draws import Draws
from ...core.transforms import rotation_from_euler
from ...recognize.joints.features import SIGNS, describe_joints
from ...render import views
from ...render.corpus.reader import split
from ...render.hands import Hands, HandSampler
from ...render.recipe import Recipe
from ...render.trackers import track
from ..rejection.negatives import negative_source

_TRACKERS_A_HAND, _BATCH = 3, 1000
_NEGATIVES_A_HAND = 0.65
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


def draw_examples(recipe: Recipe, seed: int, count: int) -> Examples:
    """From `count` of the recipe's hands, and somewhat fewer negatives. Nothing is rendered."""
    sampler, vectors, labels = HandSampler(recipe), [], []
    for rows in split(slice(0, count), _BATCH):
        hands = draw_hands(sampler, seed, rows)
        vectors.append(_seen(hands, seed, np.arange(rows.start, rows.stop)))
        labels.append(np.repeat(hands.posture, _TRACKERS_A_HAND))

    negatives, count = [vectors[0][:0]], round(_NEGATIVES_A_HAND * count)
    near_misses, territory = negative_source(recipe, seed, _MARGIN, count)
    sampler = HandSampler(near_misses)
    for rows in split(slice(0, count), _BATCH):
        hands = draw_hands(sampler, seed + 1, rows)
        if len(outside := np.flatnonzero(~territory.holds(hands))):
            negatives.append(_seen(hands[outside], seed + 1, rows.start + outside))
    return Examples(np.concatenate(vectors), np.concatenate(labels), np.concatenate(negatives))
