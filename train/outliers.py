"""Finding those of a user's frames that lie in the wrong folder, before they teach it."""

import logging
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats, Ints, stacked
from ..core.errors import HandfarmError
from ..core.jobs.cache import Cache, Part
from ..core.jobs.runner import Runner
from ..recognize.descriptors.learned import Learned
from ..recognize.index.search import as_exemplars, nearest
from .basis import fit_basis
from .features.batches import Batch
from .features.network import NetworkExtractor
from .generated import Generated
from .labelled import NONE, Dataset
from .moments import Moments

_RENDERS = (25, 400)  # a posture: with fewer nothing is sure, and more tell no more
_COMPONENTS, _AXES, _NEIGHBOURS, _KEPT_BACK = 96, 24, 5, 5
# About one render in a thousand lies so many times as far from its own posture as from another.
_SURELY_FURTHER = 1.75
# A hand is like a posture if it is as near as this share of the renders are to their own. One
# under none/ must be nearer, because near misses are what that folder is for.
_LIKE, _TYPICAL = 0.98, 0.5
# Alike postures, such as M and N, never read as each other so often, in both directions.
_SWAPPED, _SWAPPED_FRAMES = 2 / 3, 5
_MOST_NAMED = 20
_log = logging.getLogger(__name__)


def _distances(points: Floats, renders: Floats, labels: Ints) -> Floats:
    """(n, postures): how far each point lies from the nearest few renders of each."""
    each = (as_exemplars(renders[labels == k]) for k in range(labels.max() + 1))
    return np.sqrt([nearest(points, own, _NEIGHBOURS)[1].mean(axis=1) for own in each]).T


def _compared(vectors: Floats, renders: Batch, postures: int) -> tuple[Floats, Floats]:
    """Their `_distances` from most renders, and how far the others lie from their own postures."""
    out = np.arange(len(renders.labels)) // postures % _KEPT_BACK == 0
    kept, labels = renders.vectors[~out], renders.labels[~out]
    space = fit_basis(Moments.of(kept, labels, postures), _COMPONENTS).space().leading(_AXES)
    own, others = (
        _distances(space.project(these), space.project(kept), labels)
        for these in (vectors, renders.vectors[out])
    )
    return own, others[np.arange(out.sum()), renders.labels[out]]


def _outliers(distances: Floats, labels: Ints, usual: Floats) -> Ints:
    """The rows of the frames that surely show a posture other than their label."""
    like, typical = np.quantile(usual, [_LIKE, _TYPICAL])
    least, own = distances.min(axis=1), distances[np.arange(len(labels)), labels]
    elsewhere = (least < like) & (own > _SURELY_FURTHER * least)
    return np.flatnonzero(np.where(labels == NONE, least < typical, elsewhere))


def _wrong_folders(distances: Floats, labels: Ints, outliers: Ints) -> dict[int, str]:
    """For each label whose frames are mostly another posture's, how many they are of how many."""
    frames, wrong = Counter(labels.tolist()), Counter(labels[outliers].tolist())
    # How many of a posture's frames lie nearer to each other posture than to their own.
    nearer = {k: (distances < distances[:, k, None])[labels == k].sum(axis=0) for k in frames}
    for own, other in permutations(frames.keys() - {NONE}, 2):
        if all(
            nearer[a][b] >= max(_SWAPPED * frames[a], _SWAPPED_FRAMES)
            for a, b in ((own, other), (other, own))
        ):
            wrong[own] = max(wrong[own], nearer[own][other])
    return {k: f"{wrong[k]} of {count}" for k, count in frames.items() if 2 * wrong[k] > count}


def without_outliers(
    dataset: Dataset, generated: Generated, networks: Part | None, cache: Cache, runner: Runner
) -> Dataset:
    """The frames, less those that the renders surely read as another posture, which are named.

    A folder that is mostly such frames is refused. Frames are read by the best descriptor that
    there is, whichever the model will have.
    """
    names = generated.recipe.names
    fewest, enough = (count * len(names) for count in _RENDERS)
    if generated.samples < fewest:
        return dataset
    extractor, frames = NetworkExtractor(Learned(), networks), dataset.frames
    views = extractor.frame_views(dataset, [2] * len(frames), runner)
    if not (found := {row: vectors for row, vectors in enumerate(views) if vectors is not None}):
        return dataset
    parts = generated.describe(extractor, cache, runner, enough)
    with threadpool_limits(1):
        renders = Batch(*stacked(map(Batch.read, parts)))
        distances, usual = _compared(np.concatenate(list(found.values())), renders, len(names))
    paths, labels = (
        [frames[row].path for row in found],
        np.array([frames[row].label for row in found]),
    )
    distances = distances.reshape(len(found), 2, -1).mean(axis=1)
    read, outliers = distances.argmin(axis=1), _outliers(distances, labels, usual)

    if wrong := _wrong_folders(distances, labels, outliers):
        faults = []
        for label, share in wrong.items():
            rows = np.flatnonzero((labels == label) & (read != label))
            row = rows[(read[rows] == np.bincount(read[rows]).argmax()).argmax()]
            folder, *rest = paths[row].relative_to(dataset.folder).parts
            faults.append(
                f"in {folder}/, {share} hands show another posture, as {Path(*rest)} shows "
                f'"{names[read[row]]}"'
            )
        raise HandfarmError(
            f"{dataset.folder}: {'; '.join(faults)}. Move the frames to their postures' "
            "folders or, if you do form a posture that way, add it to the recipe as a variant."
        )
    for row in outliers[:_MOST_NAMED]:
        _log.warning('%s: this shows "%s", so it is left out.', paths[row], names[read[row]])
    if more := len(outliers[_MOST_NAMED:]):
        _log.warning("%s: %d more frames of other postures are left out.", dataset.folder, more)
    left_out = {paths[row] for row in outliers}
    return dataset.where(lambda frame: frame.path not in left_out)
