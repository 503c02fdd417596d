"""Generated negatives: hands that are in none of a recipe's postures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Bools, Floats, stacked
from ...core.draws import Draws
from ...core.jobs.cache import Arrays, Cache, Part
from ...core.jobs.progress import CROPS_A_SECOND
from ...core.transforms import MIRROR
from ...handmodel import skeleton as sk
from ...handmodel.free import random_posture
from ...handmodel.kinematics import reference_joints
from ...handmodel.posture import Posture
from ...render.corpus.reader import split
from ...render.hands import Hands, HandSampler
from ...render.recipe import CameraSettings, Recipe
from ...render.samples import Sampler
from ..features.extractor import Extractor, Renders
from ..generated import Group
from ..training import Training

_KNOWN_HANDS = 600
_NEGATIVES_A_SAMPLE, _LEAST, _MOST = 0.45, 300, 16_000
_TASK, _BATCH = 750, 250
# A hand is in a posture unless its fingertips (taken together) or its rotation are this far from
# every hand drawn for that posture.
_APART_MM, _APART_DEG = 23.0, 28.0
_CHANGES = ("thumb", "thumb", "spread", "direction", *sk.FINGERS)
_TURNS = [{"palm": palm, "pointing": way} for palm, way in (
    ("camera", "side"), ("camera", "down"), ("away", "up"), ("away", "side"), ("away", "down"),
    ("side", "up"), ("down", "any"), ("any", "any"),
)]  # fmt: skip


def _near_miss(random: np.random.Generator, posture: Posture) -> Posture:
    """The posture with one or two of its words changed."""
    if posture.thumb_pointing:  # It may conflict with the new words.
        posture = posture.model_copy(update={"thumb_pointing": None} | _TURNS[-1])
    for change in random.choice(_CHANGES, random.integers(1, 3), replace=False):
        if change == "direction":
            edge = {"thumb_edge": "any"}
            posture = posture.model_copy(update=_TURNS[random.integers(len(_TURNS))] | edge)
            continue
        while getattr(other := random_posture(random), change) == getattr(posture, change):
            pass
        posture = posture.model_copy(update={change: getattr(other, change)})
    return posture


def negative_recipe(recipe: Recipe, seed: int, count: int) -> Recipe:
    """Mostly near misses of the recipe's postures, and some that are made up, seen likewise."""
    random, groups = np.random.default_rng(seed), list(recipe.postures.values())
    variants = []
    for i in range(count):
        group = groups[i % len(groups)]
        posture = group[random.integers(len(group))]
        if random.random() < 0.3:
            words = random_posture(random)
            posture = posture.model_copy(
                update={k: getattr(words, k) for k in words.model_fields_set}
            )
        variants.append(_near_miss(random, posture))
    possible = HandSampler(replace(recipe, postures={"none": tuple(variants)})).possible(4, 0.75)
    kept = tuple(variant for variant, able in zip(variants, possible, strict=True) if able)
    camera = CameraSettings.model_validate(recipe.settings.camera.model_dump() | {"frames": "crop"})
    return Recipe(
        recipe.source, recipe.settings.model_copy(update={"camera": camera}), {"none": kept}
    )


def pose_places(hands: Hands) -> tuple[Floats, Floats]:
    """(n, 15) fingertips, and (n, 9) rotations as a right hand would have them."""
    turns = hands.camera_from_hand[..., :3] * np.where(hands.left[:, None], MIRROR, 1)[..., None]
    return reference_joints(hands.angles)[:, sk.FINGERTIPS].reshape(-1, 15), turns.reshape(-1, 9)


@lru_cache(maxsize=64)
def _known_hands(recipe: Recipe, seed: int) -> Arrays:
    """The `pose_places` of some hands, with the postures along the first axis."""
    # With few perturbations, these would have as few forms.
    sampler, count, places = HandSampler(_unlimited(recipe)), len(recipe.names), []
    for posture in range(count):
        indices = posture + count * np.arange(_KNOWN_HANDS)
        hands = sampler.draw(Draws.of(seed, indices), indices, np.zeros((len(indices), 3)))
        places.append(pose_places(hands))
    return dict(zip(("tips", "turns"), map(np.stack, zip(*places, strict=True)), strict=True))


class Territory:
    """Which poses belong to a recipe's postures."""

    def __init__(
        self, recipe: Recipe, seed: int, margin: float = 1.0, cache: Cache | None = None
    ) -> None:
        self._mm, self._deg = margin * _APART_MM, margin * _APART_DEG
        draw = partial(_known_hands, recipe, seed)
        known = cache.remember(("territory", recipe, seed), draw) if cache else draw()
        self._trees = list(
            zip(map(KDTree, known["tips"]), map(KDTree, known["turns"]), strict=True)
        )

    def holds(self, hands: Hands) -> Bools:
        return self.holds_places(*pose_places(hands))

    def holds_places(self, tips: Floats, turns: Floats) -> Bools:
        chord = np.sqrt(8) * np.sin(np.radians(self._deg) / 2)  # Between rotation matrices.
        inside = np.zeros(len(tips), bool)
        for shapes, rotations in self._trees:
            alike = np.isfinite(shapes.query(tips, distance_upper_bound=self._mm)[0])
            inside[alike] |= np.isfinite(
                rotations.query(turns[alike], distance_upper_bound=chord)[0]
            )
        return inside


def _unlimited(recipe: Recipe) -> Recipe:
    """The recipe with a new person for every sample."""
    hands = recipe.settings.hands.model_copy(update={"perturbations": None})
    return replace(recipe, settings=recipe.settings.model_copy(update={"hands": hands}))


@lru_cache(maxsize=64)
def near_misses(recipe: Recipe, seed: int, variants: int) -> Recipe:
    """What to draw negatives from. It is kept between tasks, being slower to send than to make."""
    return negative_recipe(_unlimited(recipe), seed, variants)


def negative_arrays(batches: Sequence[tuple[Floats, Hands]]) -> Arrays:
    """Vectors, with the `pose_places` of the hands that they describe. There may be none."""
    placed = [
        (vectors, *(own.repeat(len(vectors) // len(own), axis=0) for own in pose_places(hands)))
        for vectors, hands in batches
    ]
    return dict(zip(("vectors", "tips", "turns"), stacked(placed), strict=False))


def outside_all(
    groups: Sequence[Group], parts: Sequence[Part], margin: float, cache: Cache
) -> list[Floats]:
    """The negatives in these parts, less those that are another group's postures.

    A part holds those that lie outside their own group, so that no edit to another makes it stale.
    """
    if not (drawn := [arrays for part in parts if (arrays := part.load())]):
        return []
    vectors, tips, turns = stacked((own["vectors"], own["tips"], own["turns"]) for own in drawn)
    inside = np.zeros(len(vectors), bool)
    for group in groups if len(groups) > 1 else ():
        inside |= Territory(group.recipe, group.seed, margin, cache).holds_places(tips, turns)
    return [vectors[~inside]]


def _describe(
    extractor: Extractor, recipe: Recipe, seed: int, variants: int, rows: slice
) -> Arrays:
    """Those of these samples that lie outside the recipe's territory."""
    sampler = Sampler(near_misses(recipe, seed, variants), seed + 1)
    territory = Territory(recipe, seed, extractor.descriptor.negative_margin)
    batches = []
    for batch in split(rows, _BATCH):
        made = sampler.draw(indices := np.arange(batch.start, batch.stop))
        if len(kept := np.flatnonzero(~territory.holds(made.hands[0]))):
            renders = Renders.unlabelled(Draws.of(seed + 1, indices[kept]), made, kept)
            batches.append((extractor.describe_renders(renders).vectors, made.hands[0][kept]))
    return negative_arrays(batches)


def describe_negatives(training: Training, groups: Sequence[Group]) -> list[Floats]:
    """Batches of vectors of negatives, seen as the recipe sees its postures."""
    samples = min(group.samples for group in groups)
    usual = int(np.clip(_NEGATIVES_A_SAMPLE * samples, _LEAST / len(groups), _MOST))
    count = -(-training.negatives // len(groups)) if training.negatives else usual
    # The same recipe makes the same tasks, whichever corpus it came from.
    tasks = [
        (training.extractor, group.recipe, group.seed, min(count, group.near_misses), rows)
        for group in groups
        for rows in split(slice(0, count), _TASK)
    ]
    steps, step_s = [rows.stop - rows.start for *_, rows in tasks], 2 / CROPS_A_SECOND
    parts = training.cache.run(
        training.runner, _describe, tasks, "Drawing negatives", steps, step_s
    )
    return outside_all(groups, parts, training.extractor.descriptor.negative_margin, training.cache)
