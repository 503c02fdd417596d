"""The index: from a descriptor's vectors to a score for each posture."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..core.arrays import Floats, Ints

_QUERIES_AT_ONCE = 128
_FEW = 5


class Index(NamedTuple):
    """An eigenspace with its exemplars, and either a judge or a reach to reject by."""

    mean: Floats  # (D,)
    basis: Floats  # (D, d), scaled so that distances in the eigenspace are Mahalanobis distances
    loadings: Floats  # (P, r) principal axes of the first P numbers, as `completed` takes them
    exemplars: Floats  # from `as_exemplars`, along the leading axes only
    labels: Ints  # (N,) each exemplar's posture
    neighbours: int
    hidden: Floats = np.empty(0)  # (d + 1, H) the judge's first layer, with its bias last
    output: Floats = np.empty(0)  # (H + 1, postures + 1), where the last stands for no posture
    strangers: Floats = np.empty(0)  # Without a judge: exemplars of things that are no hand.
    reach: float = 0.0  # The `strangeness` at which the scores add up to a half.


def completed(vectors: Floats, mean: Floats, loadings: Floats) -> Floats:
    """Vectors whose NaNs hold the likeliest values, given only the numbers that were read.

    `loadings` are orthogonal, and as long as their deviations over that of the noise beside them.
    """
    vectors = vectors.copy()
    for vector in vectors[:, : len(loadings)]:
        if (lost := np.isnan(vector)).any():
            offset, gaps = np.where(lost, 0, vector - mean[: len(vector)]), loadings[lost]
            normal = np.diag(np.square(loadings).sum(axis=0, dtype=float) + 1) - gaps.T @ gaps
            vector[lost] = mean[: len(vector)][lost] + gaps @ np.linalg.solve(
                normal, offset @ loadings
            )
    return vectors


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


def votes(rows: Ints, squares: Floats, labels: Ints, classes: int) -> Floats:
    """(n, classes) shares of the `nearest` exemplars, the nearer weighing more."""
    weights = 1 / (squares + 1e-6)
    shares = np.zeros((len(rows), classes))
    np.add.at(shares, (np.arange(len(rows))[:, None], labels[rows]), weights)
    return np.asarray(shares / weights.sum(axis=1, keepdims=True))


def strangeness(points: Floats, exemplars: Floats, strangers: Floats) -> Floats:
    """How much further each of (n, d) points lies from hands than from things that are none."""
    hands, others = (nearest(points, e, _FEW)[1].mean(axis=1) for e in (exemplars, strangers))
    return np.asarray(hands / (others + 1e-12))


def judge(points: Floats, hidden: Floats, output: Floats) -> Floats:
    """(n, postures + 1) probabilities. The last is that of no posture."""
    units = np.maximum(points @ hidden[:-1] + hidden[-1], 0)
    return np.asarray(softmax((units @ output[:-1] + output[-1]).astype(float), axis=1))


def posture_scores(index: Index, vectors: Floats, postures: int) -> tuple[Floats, Floats]:
    """(n, postures) scores, and the (n,) confidence that rejection compares with its threshold.

    Both run from 0 to 1. What the scores lack of 1 stands for no posture.
    """
    vectors = completed(vectors, index.mean, index.loadings)
    points = project(vectors, index.mean, index.basis)
    leading = points[:, : len(index.exemplars) - 1]
    rows, squares = nearest(leading, index.exemplars, int(index.neighbours))
    shares = votes(rows, squares, index.labels, postures)
    if not index.hidden.size:
        total = index.reach / (index.reach + strangeness(points, index.exemplars, index.strangers))
        return shares * total[:, None], total
    odds = judge(points, index.hidden, index.output)[:, :-1]
    total = odds.sum(axis=1)
    scores = (odds + shares * total[:, None]) / 2
    return scores, total * (2 * scores.max(axis=1) >= total)  # One posture outweighs all the rest.
