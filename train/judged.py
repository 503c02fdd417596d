"""The index of a model whose hands the networks find: an eigenspace with a judge."""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import chain
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats, Ints
from ..core.jobs import Progress
from ..recognize.retrieval import Index, as_exemplars
from ..render.corpus import Corpus
from .eigenspace import Eigenspace, Moments
from .judge import MOST_EXAMPLES, fit_judge
from .negatives import describe_negatives
from .real import NONE, describe_real
from .spool import Batch, spooled
from .vectors import Describer

_EIGENSPACES: dict[str, dict[str, Any]] = {
    "learned": {"n_neighbors": 25, "shrinkage": 0.1, "n_axes": 24},
    "pixels": {"n_neighbors": 15, "shrinkage": 1.0, "n_axes": 64},
}
_NEGATIVES_A_SAMPLE, _NEGATIVES = 0.45, (300, 16_000)


def _gather(space: Eigenspace, batches: Iterable[Batch], total: int) -> tuple[Floats, Ints, Floats]:
    """All exemplars and labels, and the whole points of the first few, for the judge."""
    axes = len(space.basis_[0, : space.n_axes])
    exemplars, labels = np.empty((axes + 1, total), np.float32), np.empty(total, np.int16)
    first = np.empty((min(total, MOST_EXAMPLES), space.basis_.shape[1]), np.float32)
    start = 0
    for vectors, postures in batches:
        points, rows = space.transform(vectors), slice(start, start + len(vectors))
        exemplars[:, rows], labels[rows] = as_exemplars(points[:, :axes]), postures
        first[rows] = points[: len(first[rows])]
        start = rows.stop
    return exemplars, labels, first


def judged_index(
    describer: Describer,
    components: int,
    corpus: Corpus,
    dataset: Path,
    frames: list[tuple[Path, int]],
    jobs: int | None,
    progress: Progress,
) -> tuple[Index, float]:
    """The index of a corpus and any labelled `frames` of a dataset, and its threshold."""
    postures, descriptor = len(corpus.names), describer.stages.descriptor
    mixed = {}
    if frames:
        mixed = describe_real(describer, dataset, frames, len(corpus) // postures, jobs, progress)
    own = [(vectors, np.full(len(vectors), k)) for k, vectors in mixed.items() if k != NONE]
    work = [partial(describer.shard, corpus, rows) for rows in corpus.shards()]
    with spooled(work, postures, jobs, progress) as (rendered, batches), threadpool_limits(1):
        moments = reduce(add, (Moments.of(*batch, postures) for batch in own), rendered)
        space = Eigenspace(components, **_EIGENSPACES[descriptor]).fit_basis(moments)
        exemplars, labels, points = _gather(space, chain(own, batches), int(moments.counts.sum()))

    count = int(np.clip(_NEGATIVES_A_SAMPLE * len(corpus), *_NEGATIVES))
    negatives = describe_negatives(describer, corpus.recipe, corpus.seed, count, jobs, progress)
    negatives += [vectors for label, vectors in mixed.items() if label == NONE]
    progress("Fitting", 0, 1)
    with threadpool_limits(1):
        misses = np.concatenate([points[:0], *map(space.transform, negatives)])
        hidden, last, threshold = fit_judge(
            points, labels[: len(points)], misses, postures, corpus.seed
        )
    loadings = space.loadings_ if descriptor == "pixels" else space.loadings_[:0, :0]
    arrays = space.mean_, space.basis_, loadings, exemplars, labels
    return Index(*arrays, space.n_neighbors, hidden, last), threshold
