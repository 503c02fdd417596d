"""Fitting the default index: the samples themselves or, of very many, their local means."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Array, Floats, Ints, stacked
from ..recognize.index.exemplars import Exemplars
from ..recognize.index.search import as_exemplars, nearest
from ..recognize.index.space import Space
from .features.batches import Features
from .features.extractor import Metric
from .training import Training

_ROWS_AT_ONCE = 65_536


class Means:
    """One step of k-means. The first `most` points are seeds, and the rest join their nearest."""

    def __init__(self, most: int, axes: int) -> None:
        self._seeds = np.empty((0, axes), np.float32)
        self._sums, self._counts = np.zeros((most, axes)), np.ones(most)

    def add(self, points: Floats) -> None:
        room = len(self._counts) - len(self._seeds)
        self._seeds, rest = np.concatenate([self._seeds, points[:room]]), points[room:]
        if len(rest):
            best = nearest(rest, as_exemplars(self._seeds), 1)[0][:, 0]
            self._counts += np.bincount(best, minlength=len(self._counts))
            for sums, values in zip(self._sums.T, rest.T, strict=True):
                sums += np.bincount(best, values, len(sums))

    def points(self) -> Floats:
        used = slice(len(self._seeds))
        return np.asarray((self._seeds + self._sums[used]) / self._counts[used, None], np.float32)


def _chunks(features: Features, space: Space) -> Iterator[tuple[Array, ...]]:
    """Points, their postures, and which are renders."""
    each = (
        (space.project(b.vectors), b.labels, ~np.isnan(b.poses[:, 0])) for b in features.batches()
    )
    while chunk := stacked(each, _ROWS_AT_ONCE):
        yield chunk


def _kept(features: Features, space: Space, most: int | None) -> Iterator[tuple[Floats, Ints]]:
    """A user's own frames all stay as they are."""
    crowded = np.flatnonzero(features.moments.counts > (most or np.inf))
    means = {label: Means(most, space.basis.shape[1]) for label in crowded if most}
    for points, labels, rendered in _chunks(features, space):
        merged = rendered & np.isin(labels, crowded)
        for label, own in means.items():
            own.add(points[merged & (labels == label)])
        yield points[~merged], labels[~merged]
    for label, own in means.items():
        yield (points := own.points()), np.full(len(points), label)


def fit_exemplars(training: Training, metric: Metric, features: Features) -> Exemplars:
    space, most = metric.space.leading(metric.axes), training.extractor.descriptor.most_exemplars
    total, stop = int(features.moments.counts.sum()), 0
    # Pages that are never written take no memory.
    exemplars = np.empty((space.basis.shape[1] + 1, total), np.float32)
    labels = np.empty(total, np.int16)
    with threadpool_limits(1):
        for points, own in _kept(features, space, most):
            rows = slice(stop, stop := stop + len(own))
            exemplars[:, rows], labels[rows] = as_exemplars(points), own
    return Exemplars(
        labels[:stop].copy(), metric.neighbours, np.ascontiguousarray(exemplars[:, :stop])
    )
