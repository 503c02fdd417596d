"""The index: from a descriptor's vectors to a score for each posture."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ...core.arrays import Floats, Ints
from .maps import POSE, Atlas
from .search import nearest

_FEW = 5


class Index(NamedTuple):
    """An eigenspace with its exemplars or their atlas, and a judge or a reach to reject by."""

    mean: Floats  # (D,)
    basis: Floats  # (D, d), scaled so that distances in the eigenspace are Mahalanobis distances
    loadings: Floats  # (P, r) principal axes of the first P numbers, as `completed` takes them
    neighbours: int
    exemplars: Floats = np.empty(0)  # from `as_exemplars`, along the leading axes only
    labels: Ints = np.empty(0, np.int16)  # (N,) the posture of each exemplar, or of each unit
    hidden: Floats = np.empty(0)  # (d + 1, H) the judge's first layer, with its bias last
    output: Floats = np.empty(0)  # (H + 1, postures + 1), where the last stands for no posture
    strangers: Floats = np.empty(0)  # Without a judge: exemplars of things that are no hand.
    reach: float = 0.0  # The `strangeness` at which the scores add up to a half.
    atlas: Atlas | None = None  # in place of the exemplars

    @property
    def few(self) -> int:
        """How many neighbours strangeness takes: no more than a posture has frames."""
        return int(np.clip(len(self.labels) // (2 * int(self.labels.max()) + 2), 1, _FEW))

    def arrays(self) -> dict[str, Any]:
        own = self._asdict()
        atlas = own.pop("atlas")
        return own | (atlas._asdict() if atlas else {})

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "Index":
        """The index whose `arrays` are among these."""
        atlas = Atlas(*(arrays[name] for name in Atlas._fields)) if "units" in arrays else None
        return cls(**{name: arrays[name] for name in cls._fields[:-1]}, atlas=atlas)

    def nearest(self, points: Floats, count: int) -> tuple[Ints, Floats]:
        """The nearest exemplars or units to (n, d) points, and their squared distances."""
        if self.atlas is None:
            return nearest(points[:, : len(self.exemplars) - 1], self.exemplars, count)
        rows, squares = self.atlas.nearest(points[:, : len(self.atlas.scale) - POSE], count)
        return rows, squares / self.atlas.scale[0] ** 2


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


def locate(index: Index, vectors: Floats) -> Floats:
    """Where in the eigenspace (n, D) vectors lie, judging by the numbers that were read."""
    return project(completed(vectors, index.mean, index.loadings), index.mean, index.basis)


def votes(rows: Ints, squares: Floats, labels: Ints, classes: int) -> Floats:
    """(n, classes) shares of the `nearest` exemplars, the nearer weighing more."""
    weights = 1 / (squares + 1e-6)
    shares = np.zeros((len(rows), classes))
    np.add.at(shares, (np.arange(len(rows))[:, None], labels[rows]), weights)
    return np.asarray(shares / weights.sum(axis=1, keepdims=True))


def strangeness(points: Floats, to_hands: Floats, strangers: Floats) -> Floats:
    """How much further each of (n, d) points lies from hands than from things that are none.

    `to_hands` are the squared distances to the few nearest hands.
    """
    others = nearest(points, strangers, to_hands.shape[1])[1].mean(axis=1)
    return np.asarray(to_hands.mean(axis=1) / (others + 1e-12))


def judge(points: Floats, hidden: Floats, output: Floats) -> Floats:
    """(n, postures + 1) probabilities. The last is that of no posture."""
    units = np.maximum(points @ hidden[:-1] + hidden[-1], 0)
    return np.asarray(softmax((units @ output[:-1] + output[-1]).astype(float), axis=1))


def posture_scores(index: Index, vectors: Floats, postures: int) -> tuple[Floats, Floats]:
    """(n, postures) scores, and the (n,) confidence that rejection compares with its threshold.

    Both run from 0 to 1. What the scores lack of 1 stands for no posture.
    """
    points, voters = locate(index, vectors), int(index.neighbours)
    few = 0 if index.hidden.size else index.few
    rows, squares = index.nearest(points, max(voters, few))
    shares = votes(rows[:, :voters], squares[:, :voters], index.labels, postures)
    if not index.hidden.size:
        total = index.reach / (index.reach + strangeness(points, squares[:, :few], index.strangers))
        return shares * total[:, None], total
    odds = judge(points, index.hidden, index.output)[:, :-1]
    total = odds.sum(axis=1)
    scores = (odds + shares * total[:, None]) / 2
    return scores, total * (2 * scores.max(axis=1) >= total)  # One posture outweighs all the rest.
