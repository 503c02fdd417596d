"""Fitting rejection by distance: a cross-validated point of the ROC curve (section 7.2)."""

from collections.abc import Iterable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Ints
from ...core.errors import HandfarmError
from ...core.frames import Frame
from ...core.jobs.cache import Arrays
from ...recognize.index import Index
from ...recognize.index.search import as_exemplars
from ...recognize.index.space import Space
from ...recognize.rejection.distance import DistanceRatio, compared_neighbours, distance_ratio
from ...render.corpus.reader import split
from ...render.recipe import Recipe
from ...render.samples import Sampler
from ..features import Extractor
from ..features.batches import FOLDS, Features
from ..training import Training
from .fitted import Fitted

THRESHOLD = 0.5
"""The confidence of a hand that lies just within the limit."""

NEGATIVE_SCENES = 3000
"""How many scenes with no hand set the threshold, unless `negatives` says."""

_FALSE_SHARE = 0.013  # Short of the paper's 2%, so that other negatives stay under it.
_TASK, _BATCH = 250, 25
_POSITIVES_A_FOLD = 200
_NO_HAND = {
    "free": True,
    "camera": {"frames": "whole", "width": 320, "height": 240, "focal": [200, 380]},
    "views": {"distance_mm": [350, 1100]},
}


def empty_scenes(seed: int, rows: slice) -> Iterator[Frame]:
    """Generated scenes of bodies, desks and clutter, with no hand."""
    sampler = Sampler(Recipe.from_dict(_NO_HAND), seed)
    for batch in split(rows, _BATCH):
        yield from sampler.draw(np.arange(batch.start, batch.stop), hands=0).frames()


def describe_detections(extractor: Extractor, frames: Iterable[Frame]) -> list[Floats]:
    """For each frame, the vectors of all that the finder takes for a hand."""
    find, vectors = extractor.finder.find, extractor.descriptor.vectors
    return [np.array([vectors(d.seen, filled=True)[0] for d in find(frame)]) for frame in frames]


def _generated(extractor: Extractor, seed: int, rows: slice) -> Arrays:
    found = describe_detections(extractor, empty_scenes(seed, rows))
    return {str(i): vectors for i, vectors in enumerate(found)}


def cross_validate(space: Space, index: Index, folds: Ints, negatives: list[Floats]) -> Fitted:
    """`folds` are those of the index's samples, and `negatives` the detections of each scene.

    Each fold's hands and negatives are scored against those of the other folds. An index that
    cannot leave a fold out gives no figure for true positives.
    """
    scenes = np.repeat(np.arange(len(negatives)), list(map(len, negatives)))
    if len(np.unique(scenes % FOLDS)) < 2:
        raise HandfarmError("too few scenes had anything to reject. Give more `negatives=`.")
    points = space.project(np.concatenate([vectors for vectors in negatives if len(vectors)]))
    exemplars, false, true = as_exemplars(points), np.full(len(negatives), np.inf), []
    _, to_hands = index.nearest(points, compared := compared_neighbours(index))
    for fold in range(FOLDS):
        out = scenes % FOLDS == fold
        others = exemplars[:, ~out]
        np.minimum.at(false, scenes[out], distance_ratio(points[out], to_hands[out], others))
        if hands := index.held_out(folds == fold, _POSITIVES_A_FOLD, compared):
            true += distance_ratio(hands.points, hands.squares, others).tolist()
    # The point of the curve that accepts the most within the share of false positives.
    finite = np.sort(false[np.isfinite(false)])
    limit = max(float(finite[min(int(_FALSE_SHARE * len(false)), len(finite) - 1)]), 1e-9)
    figures = {"negatives": len(false), "false_positives": round(float(np.mean(false < limit)), 4)}
    if true:
        figures["true_positives"] = round(float(np.mean(np.array(true) < limit)), 4)
    return Fitted(DistanceRatio(exemplars, limit), THRESHOLD, {"roc": figures})


def fit_distance_ratio(
    training: Training, space: Space, index: Index, features: Features
) -> Fitted:
    extractor, scenes = training.extractor, slice(0, training.negatives or NEGATIVE_SCENES)
    tasks = [(extractor, training.seed, rows) for rows in split(scenes, _TASK)]
    parts = training.cache.run(training.runner, _generated, tasks, "Drawing negatives")
    negatives = [vectors for part in parts for vectors in part.load().values()]
    with threadpool_limits(1):
        if dataset := training.dataset:
            paths = (frame.path for frame in dataset.negatives.frames)
            negatives += describe_detections(extractor, map(dataset.reader().read, paths))
        folds = np.concatenate([batch.folds for batch in features.batches()])
        return cross_validate(space, index, folds, negatives)
