"""Rejection by distance: a reach from the ROC curve, cross-validated (the paper's section 7.2)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.frames.reader import Frame
from ...core.jobs.cache import Arrays, Cache
from ...core.jobs.runner import Progress, Runner
from ...recognize.descriptors.vectors import describe_sighting
from ...recognize.finders.clusters.hands import cut_out_hands
from ...recognize.finders.clusters.pose import sight
from ...recognize.index.retrieval import Index, project, strangeness
from ...recognize.index.search import as_exemplars, nearest
from ...recognize.stages import Stages
from ...render.corpus.reader import split
from ...render.recipe import Recipe
from ...render.samples import Sampler

FOLDS = 5
THRESHOLD = 0.5
"""The confidence of a hand that lies just within reach."""

_FALSE_SHARE = 0.013  # Short of the paper's 2%, so that other negatives stay under it.
_NEGATIVES, _TASK, _BATCH = 3000, 250, 25
_POSITIVES_A_FOLD = 200
_NO_HAND = {
    "free": True,
    "camera": {"frames": "whole", "width": 320, "height": 240, "focal": [200, 380]},
    "views": {"distance_mm": [350, 1100]},
}


def non_hands(seed: int, rows: slice) -> Iterator[Frame]:
    """Generated scenes of bodies, desks and clutter, with no hand."""
    sampler = Sampler(Recipe.from_dict(_NO_HAND), seed)
    for batch in split(rows, _BATCH):
        yield from sampler.draw(np.arange(batch.start, batch.stop), hands=0).frames()


def describe_frames(stages: Stages, frames: Iterable[Frame]) -> list[Floats]:
    """For each frame, the vectors of all that the finder takes for a hand."""
    return [
        np.array([describe_sighting(stages, sight(h), whole=True)[0] for h in cut_out_hands(frame)])
        for frame in frames
    ]


def _generated(stages: Stages, seed: int, rows: slice) -> Arrays:
    return {str(i): v for i, v in enumerate(describe_frames(stages, non_hands(seed, rows)))}


def generated_negatives(
    stages: Stages, seed: int, work: Cache, jobs: int | None, progress: Progress
) -> list[Floats]:
    tasks = [(stages, seed, rows) for rows in split(slice(0, _NEGATIVES), _TASK)]
    parts = work.run(Runner(jobs, progress), _generated, tasks, "Drawing negatives")
    return [frame for part in parts for frame in part.load().values()]


def with_rejection(
    index: Index, folds: Ints, negatives: list[Floats]
) -> tuple[Index, dict[str, float]]:
    """The index with its strangers and reach, and the cross-validated point of its ROC curve.

    Each fold's hands and negatives are scored against the exemplars and strangers of the others.
    Maps cannot leave a fold out, so theirs is a point with no true positives.
    """
    frames = np.repeat(np.arange(len(negatives)), list(map(len, negatives)))
    points = project(np.concatenate([v for v in negatives if len(v)]), index.mean, index.basis)
    strangers, false, true = as_exemplars(points), np.full(len(negatives), np.inf), []
    to_hands = index.nearest(points, index.few)[1]
    for fold in range(FOLDS):
        out, own = frames % FOLDS == fold, np.flatnonzero(folds == fold)
        others = strangers[:, ~out]
        np.minimum.at(false, frames[out], strangeness(points[out], to_hands[out], others))
        if index.atlas is None and 0 < len(own) < len(folds):
            hands = index.exemplars[:-1, own[:: -(-len(own) // _POSITIVES_A_FOLD)]].T
            squares = nearest(hands, index.exemplars[:, folds != fold], index.few)[1]
            true += strangeness(hands, squares, others).tolist()
    # The point of the curve that accepts the most within the share of false positives.
    finite = np.sort(false[np.isfinite(false)])
    reach = max(float(finite[min(int(_FALSE_SHARE * len(false)), len(finite) - 1)]), 1e-9)
    figures = {"negatives": len(false), "false_positives": round(float(np.mean(false < reach)), 4)}
    if true:
        figures["true_positives"] = round(float(np.mean(np.array(true) < reach)), 4)
    return index._replace(strangers=strangers, reach=reach), figures
