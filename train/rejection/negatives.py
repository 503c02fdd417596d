"""Generated negatives: hands that are in none of a recipe's postures."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Bools, Floats
from ...core.draws import Draws
from ...core.jobs.cache import Arrays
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
from ..training import Training

_VARIANTS, _KNOWN_HANDS = 900, 600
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
    for change in random.choice(_CHANGES, random.integers(1, 3), replace=False):
        if change == "direction":
            edge = {"thumb_edge": "any"}
            posture = posture.model_copy(update=_TURNS[random.integers(len(_TURNS))] | edge)
            continue
        while getattr(other := random_posture(random), change) == getattr(posture, change):
            pass
        posture = posture.model_copy(update={change: getattr(other, change)})
    return posture


def negative_recipe(recipe: Recipe, seed: int, count: int = _VARIANTS) -> Recipe:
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


class Territory:
    """Which poses belong to a recipe's postures."""

    def __init__(self, recipe: Recipe, seed: int, margin: float = 1.0) -> None:
        self._mm, self._deg = margin * _APART_MM, margin * _APART_DEG
        sampler, count = HandSampler(recipe), len(recipe.names)
        self._trees = []
        for posture in range(count):
            indices = posture + count * np.arange(_KNOWN_HANDS)
            hands = sampler.draw(Draws.of(seed, indices), indices, np.zeros((len(indices), 3)))
            self._trees.append([KDTree(places) for places in pose_places(hands)])

    def holds(self, hands: Hands) -> Bools:
        tips, turns = pose_places(hands)
        chord = np.sqrt(8) * np.sin(np.radians(self._deg) / 2)  # Between rotation matrices.
        inside = np.zeros(len(tips), bool)
        for shapes, rotations in self._trees:
            alike = np.isfinite(shapes.query(tips, distance_upper_bound=self._mm)[0])
            inside |= alike & np.isfinite(rotations.query(turns, distance_upper_bound=chord)[0])
        return inside


def negative_source(
    recipe: Recipe, seed: int, margin: float, count: int
) -> tuple[Recipe, Territory]:
    """What to draw `count` negatives from, and the territory that they must lie outside."""
    # With few perturbations the many negatives, which share one name, would have as few forms.
    hands = recipe.settings.hands.model_copy(update={"perturbations": None})
    recipe = replace(recipe, settings=recipe.settings.model_copy(update={"hands": hands}))
    return negative_recipe(recipe, seed, min(count, _VARIANTS)), Territory(recipe, seed, margin)


@lru_cache(maxsize=1)
def _drawing(recipe: Recipe, seed: int, margin: float, variants: int) -> tuple[Sampler, Territory]:
    """Kept between a worker's tasks, since these are slower to send than to make."""
    near_misses, territory = negative_source(recipe, seed, margin, variants)
    return Sampler(near_misses, seed + 1), territory


def _describe(
    extractor: Extractor, recipe: Recipe, seed: int, variants: int, rows: slice
) -> Arrays:
    """Vectors of those of these samples that lie outside the recipe's territory."""
    sampler, territory = _drawing(recipe, seed, extractor.descriptor.negative_margin, variants)
    vectors = {}
    for batch in split(rows, _BATCH):
        indices = np.arange(batch.start, batch.stop)
        made = sampler.draw(indices)
        if len(kept := np.flatnonzero(~territory.holds(made.hands[0]))):
            renders = Renders.unlabelled(Draws.of(seed + 1, indices[kept]), made, kept)
            vectors[str(batch.start)] = extractor.describe_renders(renders).vectors
    return vectors


def describe_negatives(training: Training, recipe: Recipe, count: int) -> list[Floats]:
    """Batches of vectors of up to `count` negatives, seen as the recipe sees its postures."""
    # The same recipe makes the same tasks, whichever corpus it came from.
    shared = training.extractor, replace(recipe, source="recipe"), training.seed
    tasks = [(*shared, min(count, _VARIANTS), rows) for rows in split(slice(0, count), _TASK)]
    parts = training.cache.run(training.runner, _describe, tasks, "Drawing negatives")
    return [batch for part in parts for batch in part.load().values()]
