"""The index: from a descriptor's vectors to a score for each posture."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..core.arrays import Bools, Floats, Ints

_QUERIES_AT_ONCE = 128


class Index(NamedTuple):
    """An eigenspace with its exemplars, and a judge that has also seen hands in no posture."""

    mean: Floats  # (D,)
    basis: Floats  # (D, d), scaled so that distances in the eigenspace are Mahalanobis distances
    exemplars: Floats  # from `as_exemplars`, along the leading axes only
    labels: Ints  # (N,) each exemplar's posture
    neighbours: int
    hidden: Floats  # (d + 1, H) the judge's first layer, with its bias last
    output: Floats  # (H + 1, postures + 1), where the last column stands for no posture


def project(vectors: Floats, mean: Floats, basis: Floats) -> Floats:
    return np.asarray((vectors - mean) @ basis)


def as_exemplars(points: Floats) -> Floats:
    """(N, d) points in a form that one matrix product ranks by their distance to a query."""
    exemplars = np.empty((points.shape[1] + 1, len(points)), points.dtype)
    exemplars[:-1], exemplars[-1] = points.T, np.einsum("ij,ij->i", points, points) / 2
    return exemplars


def nearest(points: Floats, exemplars: Floats, count: int) -> tuple[Ints, Floats]:
    """For (n, d) points, the (n, count) nearest exemplars, unordered, and squared distances."""
    count = min(count, exemplars.shape[1])
    rows, squares = np.empty((len(points), count), np.intp), np.empty((len(points), count))
    for start in range(0, len(points), _QUERIES_AT_ONCE):
        batch = slice(start, start + _QUERIES_AT_ONCE)
        halves = np.column_stack([-points[batch], np.ones_like(points[batch, 0])]) @ exemplars
        rows[batch] = np.argpartition(halves, count - 1, axis=1)[:, :count]
        squares[batch] = 2 * np.take_along_axis(halves, rows[batch], axis=1)
    return rows, np.maximum(squares + np.square(points).sum(axis=1, keepdims=True), 0)


def votes(points: Floats, exemplars: Floats, labels: Ints, classes: int, count: int) -> Floats:
    """(n, classes) shares of the `count` nearest exemplars, the nearer weighing more."""
    rows, squares = nearest(points, exemplars, count)
    weights = 1 / (squares + 1e-6)
    shares = np.zeros((len(points), classes))
    np.add.at(shares, (np.arange(len(points))[:, None], labels[rows]), weights)
    return np.asarray(shares / weights.sum(axis=1, keepdims=True))


def judge(points: Floats, hidden: Floats, output: Floats) -> Floats:
    """(n, postures + 1) probabilities. The last is that of no posture."""
    units = np.maximum(points @ hidden[:-1] + hidden[-1], 0)
    return np.asarray(softmax((units @ output[:-1] + output[-1]).astype(float), axis=1))


def posture_scores(index: Index, vectors: Floats) -> Floats:
    """(n, postures) scores from 0 to 1. What they lack of 1 is the chance of no posture."""
    points = project(vectors, index.mean, index.basis)
    odds = judge(points, index.hidden, index.output)[:, :-1]
    leading = points[:, : len(index.exemplars) - 1]
    shares = votes(leading, index.exemplars, index.labels, odds.shape[1], int(index.neighbours))
    return np.asarray((odds + shares * odds.sum(axis=1, keepdims=True)) / 2)


def accepts(scores: Floats, threshold: float) -> Bools:
    """Whether (..., postures) scores show some posture, and one of them more than all the rest."""
    total = scores.sum(axis=-1)
    return np.asarray((total >= threshold) & (2 * scores.max(axis=-1) >= total))
