"""Training examples for the two networks, straight from the renderer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Bytes, Floats, stacked
from ...core.camera import project
from ...core.draws import Draws
from ...core.imaging.crop import HAND_CUBE, SEARCH_CUBE, crop
from ...core.transforms import rotate
from ...handmodel.kinematics import reference_joints
from ...handmodel.skeleton import hand_size
from ...recognize.finders.network.networks import Networks
from ...recognize.finders.seeds import find_seeds, without_pinholes
from ...render.recipe import CameraSettings, Recipe
from ...render.samples import Sampler, Samples
from ...render.visibility import visible_joints
from ..features.framing import TIGHT_SHARE, Framing, Window, draw_windows

CROPS_A_TASK = 768
FRAMES = {0: 28, 1: 68, 2: 30, 3: 2}
"""Whole frames a task, by the number of hands in them."""
LEAST_VISIBLE = 5
"""With fewer joints in sight, nobody could tell that a hand is there."""
_BATCH = 256
_FRAME_CAMERA = CameraSettings(frames="whole", width=320, height=240, focal=(200, 380))
_NEAR_MM, _FAR_MM = 130.0, 175.0  # A crop this near a hand shows it; one this far does not.
_BORDER_SHARE, _TIGHT_FRAMES = 0.1, 0.25
# A hand's first crop is taken before its size is known, and from a rougher centre.
_FIRST_LOOKS, _FIRST_LOOKS_AT_CHILDREN, _FIRST_SLIP = 0.13, 0.45, 2.5
_MISJUDGED_SHARE, _MISJUDGED = 0.15, 3.5  # The next may still be scaled wrongly.
_NEGATIVES_A_FRAME, _NEGATIVE_ZOOMS = 2, (0.8, 1.7)
_LEAST_HELD_MM2 = 600.0

# A hand example's targets. Vectors are in the crop's own view, and `local` in the hand's frame.
# HOLDING is a half where the thing is hidden, and SIZE is the log of the size in the crop.
PRESENT, LEFT, JOINTS, AXES = 0, 1, slice(2, 65), slice(65, 71)
LOCAL, ANGLES, VISIBLE = slice(71, 134), slice(134, 160), slice(160, 181)
HOLDING, SIZE, TARGETS = 181, 182, 183


class Examples(NamedTuple):
    hand_crops: Bytes = np.empty((0, HAND_CUBE.pixels, HAND_CUBE.pixels), np.uint8)
    hand_targets: Floats = np.empty((0, TARGETS), np.float32)
    search_crops: Bytes = np.empty((0, SEARCH_CUBE.pixels, SEARCH_CUBE.pixels), np.uint8)
    # 1 if a hand is near, and the way to its centre in mm
    search_targets: Floats = np.empty((0, 4), np.float32)


def _visible(samples: Samples, hand: int, windows: list[Window]) -> Bools:
    pixels = project(samples.lenses[:, None], samples.hands[hand].joints)
    return np.asarray(visible_joints(samples, hand) & list(map(Window.holds, windows, pixels)))


def _hand_examples(draws: Draws, samples: Samples, hand: int, windows: list[Window]) -> Examples:
    """A crop of this hand in each image that shows enough of it."""
    hands, visible = samples.hands[hand], _visible(samples, hand, windows)
    small = hand_size(hands.joints) < 0.87
    first = draws.chance(np.where(small, _FIRST_LOOKS_AT_CHILDREN, _FIRST_LOOKS))
    misjudged = np.where(draws.chance(_MISJUDGED_SHARE), _MISJUDGED, 1)
    framing = Framing.draw(
        draws, windows, hands.joints, ~first, np.where(first, _FIRST_SLIP, 1), misjudged
    )
    rows = np.flatnonzero(visible.sum(axis=1) >= LEAST_VISIBLE)
    if not len(rows):
        return Examples()
    hands, centres, zooms = hands[rows], framing.centres[rows], framing.zooms[rows]
    framing = Framing([windows[i] for i in rows], centres, zooms)
    crops, turns = framing.crops(samples.depth[rows], samples.lenses[rows])
    columns = [
        np.ones(len(rows)),
        hands.left,
        (hands.joints - centres[:, None]) @ turns * zooms[:, None],
        hands.rotation.mT[:, 1:] @ turns,
        # Posed on the reference skeleton, so that the shape vector does not describe the person.
        reference_joints(hands.angles),
        hands.angles,
        visible[rows],
        hands.holding * np.where(samples.held_mm2[rows] < _LEAST_HELD_MM2, 0.5, 1),
        np.log(hand_size(hands.joints) * zooms[:, :2].mean(axis=1)),
    ]
    targets = np.hstack([column.reshape(len(rows), -1) for column in columns])
    return Examples(crops, targets.astype(np.float32))


def _searches(draws: Draws, frames: Samples, windows: list[Window]) -> Iterator[Examples]:
    """What the search would look at in whole frames, labelled by the hands that are there.

    The places that most mislead the shipped finder are the descriptor's negatives.
    """
    in_sight = np.ones(len(draws), bool)
    for hand in range(len(frames.hands)):
        in_sight &= _visible(frames, hand, windows).sum(axis=1) >= LEAST_VISIBLE
    slips = draws.normal(32, 3) * draws.uniform(0, 30, 32, 1)
    zooms = np.where(draws.chance(0.6), 1, draws.log_uniform(*_NEGATIVE_ZOOMS))
    # A tracked hand may leave mere air behind.
    nearer = np.where(draws.chance(0.05), 0.85, 1)
    for i in np.flatnonzero(in_sight):
        depth, lens = windows[i].cut(frames.depth[i].astype(np.float32), frames.lenses[i])
        solid = without_pinholes(np.ascontiguousarray(depth))
        centres = np.array([hands.centre[i] for hands in frames.hands] + [[0, 0, -1e4]])
        points = np.concatenate([centres[:-1], centres[:-1], find_seeds(solid, lens)])
        if not len(points):
            continue
        points += slips[i, : len(points)] * (np.arange(len(points))[:, None] % 3 < 2)
        crops, turns = crop(solid, lens, points, SEARCH_CUBE)
        odds, guesses = _shipped().search(crops, points, turns)
        apart = np.linalg.norm(centres - guesses[:, None], axis=-1).min(axis=1)
        wrong = np.flatnonzero((apart > _FAR_MM) & (guesses[:, 2] > 100))
        guesses = guesses[wrong[np.argsort(-odds[wrong])[:_NEGATIVES_A_FRAME]]]
        negatives, _ = crop(depth, lens, guesses * nearer[i], HAND_CUBE, zooms[i])
        # The finder looks at its own guesses again, and those lie within things.
        again, views = crop(solid, lens, guesses, SEARCH_CUBE)
        points, crops, turns = stacked([(points, crops, turns), (guesses, again, views)])

        ways = centres - points[:, None]
        distances = np.linalg.norm(ways, axis=-1)
        ways, distances = (
            ways[np.arange(len(ways)), distances.argmin(axis=1)],
            distances.min(axis=1),
        )
        near, clear = distances < _NEAR_MM, (distances < _NEAR_MM) | (distances > _FAR_MM)
        labels = np.column_stack([near, rotate(turns.mT, ways * near[:, None])]).astype(np.float32)
        nothing = np.zeros((len(negatives), TARGETS), np.float32)
        yield Examples(negatives, nothing, crops[clear], labels[clear])


@lru_cache(maxsize=1)
def _shipped() -> Networks:
    return Networks.load()


@lru_cache(maxsize=1)
def samplers(recipe: Recipe, seed: int) -> tuple[Sampler, Sampler]:
    """Samplers of crops and of whole frames, kept between a worker's tasks."""
    scene = recipe.settings.scene
    busier = scene.model_copy(update={"clutter": min(2 * scene.clutter, 1)})
    settings = recipe.settings.model_copy(update={"camera": _FRAME_CAMERA, "scene": busier})
    return Sampler(recipe, seed), Sampler(replace(recipe, settings=settings), seed)


def make_examples(recipe: Recipe, seed: int, task: int) -> Examples:
    crops, frames = samplers(recipe, seed)
    first, examples = task * (CROPS_A_TASK + sum(FRAMES.values())), []
    batches = [(crops, 1, _BATCH)] * (CROPS_A_TASK // _BATCH)
    for sampler, hands, count in batches + [(frames, *pair) for pair in FRAMES.items()]:
        indices, first = np.arange(first, first + count), first + count
        made, draws = sampler.draw(indices, hands), Draws.of(seed, indices).fork("framing")
        windows = [Window(0, 0, sampler.shape[1], sampler.shape[0], padded=False)] * count
        if hands == 1:
            tight = TIGHT_SHARE if sampler is crops else _TIGHT_FRAMES
            windows = draw_windows(draws, made.lenses, made.hands[0].joints, tight, _BORDER_SHARE)
        examples += [_hand_examples(draws, made, hand, windows) for hand in range(hands)]
        if sampler is frames:
            examples += _searches(draws, made, windows)
    return Examples(*stacked(examples))
