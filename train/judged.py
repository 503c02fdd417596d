"""The index of a model whose hands the networks find: an eigenspace with a judge."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats, Ints, stacked
from ..core.jobs.cache import Cache
from ..core.jobs.runner import Progress
from ..recognize.index.maps import POSE
from ..recognize.index.retrieval import Index
from ..render.corpus.reader import Corpus
from .eigenspace import Eigenspace
from .features.batches import Batch, spool
from .features.vectors import Describer
from .indexing import indexed
from .labelled import NONE, describe_real
from .options import Plan
from .rejection.classifier import MOST_EXAMPLES, fit_judge
from .rejection.negatives import describe_negatives

_EIGENSPACES: dict[str, dict[str, Any]] = {
    "learned": {"n_neighbors": 25, "shrinkage": 0.1, "n_axes": 24},
    "pixels": {"n_neighbors": 15, "shrinkage": 1.0, "n_axes": 64},
    "shape-context": {"n_neighbors": 15, "shrinkage": 2.0, "n_axes": 64},
}
_MAP_AXES = 64  # Those beyond the postures' own hold the view.
_NEGATIVES_A_SAMPLE, _NEGATIVES = 0.45, (300, 16_000)


def _first_points(space: Eigenspace, batches: Iterable[Batch]) -> tuple[Floats, Ints]:
    """The points and labels of as many samples as the judge learns from."""
    points, labels = stacked(((space.transform(v), k) for v, k, *_ in batches), MOST_EXAMPLES)
    return points[:MOST_EXAMPLES], labels[:MOST_EXAMPLES]


def judged_index(
    plan: Plan,
    describer: Describer,
    corpus: Corpus,
    dataset: Path,
    frames: list[tuple[Path, int]],
    work: Cache,
    jobs: int | None,
    progress: Progress,
) -> tuple[Index, float]:
    """The index of a corpus and any labelled `frames` of a dataset, and its threshold."""
    postures, descriptor = len(corpus.names), describer.stages.descriptor
    mixed = {}
    if frames:
        mixed = describe_real(describer, dataset, frames, len(corpus) // postures, jobs, progress)
    own = [
        (vectors, np.full(len(vectors), k), np.full((len(vectors), POSE), np.nan, np.float32))
        for k, vectors in mixed.items()
        if k != NONE
    ]
    pieces = [partial(describer.shard, corpus, rows) for rows in corpus.shards()]
    described = spool(work, pieces, postures, jobs, progress, made=own, rows=corpus.shards())
    with threadpool_limits(1):
        space = Eigenspace(plan.components, **_EIGENSPACES[descriptor]).fit_basis(described.moments)
        loadings = space.loadings_ if descriptor == "pixels" else space.loadings_[:0, :0]
        index = Index(space.mean_, space.basis_, loadings, space.n_neighbors)
        points, labels = _first_points(space, described.batches())
    axes = _MAP_AXES if plan.stages.method == "isosom" else space.n_axes
    index = indexed(plan, index, axes, described, corpus.seed, work, jobs, progress)

    count = int(np.clip(_NEGATIVES_A_SAMPLE * len(corpus), *_NEGATIVES))
    negatives = describe_negatives(
        describer, corpus.recipe, corpus.seed, count, work, jobs, progress
    )
    negatives += [vectors for label, vectors in mixed.items() if label == NONE]
    progress("Fitting", 0, 1)
    with threadpool_limits(1):
        misses = np.concatenate([points[:0], *map(space.transform, negatives)])
        hidden, last, threshold = fit_judge(points, labels, misses, postures, corpus.seed)
    return index._replace(hidden=hidden, output=last), threshold
