"""Filling an eigenspace with what a query is compared with: every sample, or maps of them."""

from collections.abc import Iterable

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.jobs.cache import Cache
from ..core.jobs.runner import Progress
from ..recognize.index.retrieval import Index, project
from ..recognize.index.search import as_exemplars
from .features.batches import Batch, Spool
from .isosom.atlas import with_atlas
from .options import Plan


def with_exemplars(index: Index, axes: int | None, batches: Iterable[Batch], total: int) -> Index:
    basis, start = index.basis[:, :axes], 0
    exemplars, labels = np.empty((basis.shape[1] + 1, total), np.float32), np.empty(total, np.int16)
    with threadpool_limits(1):
        for vectors, postures, *_ in batches:
            rows = slice(start, start := start + len(vectors))
            exemplars[:, rows] = as_exemplars(project(vectors, index.mean, basis))
            labels[rows] = postures
    return index._replace(exemplars=exemplars, labels=labels)


def indexed(
    plan: Plan,
    index: Index,
    axes: int | None,
    described: Spool,
    seed: int,
    work: Cache,
    jobs: int | None,
    progress: Progress,
) -> Index:
    """The index by the plan's method, over the leading `axes` of its eigenspace."""
    counts = described.moments.counts
    if plan.stages.method == "isosom":
        return with_atlas(index, axes, described.parts, counts, seed, work, jobs, progress)
    return with_exemplars(index, axes, described.batches(), int(counts.sum()))
