"""Fitting the default index, which keeps every sample."""

import numpy as np
from threadpoolctl import threadpool_limits

from ..recognize.index.exemplars import Exemplars
from ..recognize.index.search import as_exemplars
from .features.batches import Features
from .features.extractor import Metric
from .training import Training


def fit_exemplars(training: Training, metric: Metric, features: Features) -> Exemplars:
    space, total, start = metric.space.leading(metric.axes), int(features.moments.counts.sum()), 0
    exemplars = np.empty((space.basis.shape[1] + 1, total), np.float32)
    labels = np.empty(total, np.int16)
    with threadpool_limits(1):
        for batch in features.batches():
            rows = slice(start, start := start + len(batch.labels))
            exemplars[:, rows] = as_exemplars(space.project(batch.vectors))
            labels[rows] = batch.labels
    return Exemplars(labels, metric.neighbours, exemplars)
