"""Rejection by distance: a reach from the ROC curve, cross-validated (the paper's section 7.2)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.camera import Camera
from ..core.frames import Frame
from ..core.jobs import Progress, run_jobs
from ..recognize.arms.hands import cut_out_hands
from ..recognize.arms.pose import sight
from ..recognize.descriptors import describe_sighting
from ..recognize.retrieval import Index, as_exemplars, project, strangeness
from ..recognize.stages import Stages
from ..render.corpus import split
from ..render.recipe import Recipe
from ..render.samples import Sampler

FOLDS = 5
THRESHOLD = 0.5
"""The confidence of a hand that lies just within reach."""

_FALSE_SHARE = 0.012  # Short of the paper's 2%, so that other negatives stay under it.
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
        made = sampler.draw(np.arange(batch.start, batch.stop), hands=0)
        for depth, lens in zip(made.depth, made.lenses, strict=True):
            yield Frame("", depth.astype(np.float32), Camera(*lens))


def describe_frames(stages: Stages, frames: Iterable[Frame]) -> list[list[Floats]]:
    """For each frame, the (1, D) vector of each thing that the finder takes for a hand."""
    return [
        [describe_sighting(stages, sight(hand), whole=True) for hand in cut_out_hands(frame)]
        for frame in frames
    ]


def _generated(stages: Stages, seed: int, rows: slice) -> list[list[Floats]]:
    return describe_frames(stages, non_hands(seed, rows))


def generated_negatives(
    stages: Stages, seed: int, jobs: int | None, progress: Progress
) -> list[list[Floats]]:
    tasks = [(stages, seed, rows) for rows in split(slice(0, _NEGATIVES), _TASK)]
    results = run_jobs(_generated, tasks, jobs=jobs, stage="Drawing negatives", progress=progress)
    return [frame for result in results for frame in result]


def with_rejection(
    index: Index, folds: Ints, negatives: list[list[Floats]]
) -> tuple[Index, dict[str, float]]:
    """The index with its strangers and reach, and the cross-validated point of its ROC curve.

    Each fold's hands and negatives are scored against the exemplars and strangers of the others.
    """
    vectors = np.concatenate([vector for frame in negatives for vector in frame])
    frames = np.repeat(np.arange(len(negatives)), list(map(len, negatives)))
    points = project(vectors, index.mean, index.basis)
    strangers, false, true = as_exemplars(points), np.full(len(negatives), np.inf), []
    for fold in range(FOLDS):
        out, own = frames % FOLDS == fold, np.flatnonzero(folds == fold)
        others = strangers[:, ~out]
        np.minimum.at(false, frames[out], strangeness(points[out], index.exemplars, others))
        if 0 < len(own) < len(folds):
            hands = index.exemplars[:-1, own[:: -(-len(own) // _POSITIVES_A_FOLD)]].T
            true += strangeness(hands, index.exemplars[:, folds != fold], others).tolist()
    # The point of the curve that accepts the most within the share of false positives.
    finite = np.sort(false[np.isfinite(false)])
    reach = max(float(finite[min(int(_FALSE_SHARE * len(false)), len(finite) - 1)]), 1e-9)
    figures = {"negatives": len(false), "false_positives": round(float(np.mean(false < reach)), 4)}
    if true:
        figures["true_positives"] = round(float(np.mean(np.array(true) < reach)), 4)
    return index._replace(strangers=strangers, reach=reach), figures
