"""Rejection by distance: how much nearer a point lies to hands than to things that are none."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, Floats
from ..index import Index
from ..index.search import nearest, votes
from ..members import FLOATS, Members, require
from .base import Rejection, Scores

_MOST_COMPARED = 5


def compared_neighbours(index: Index) -> int:
    """How many neighbours a distance is averaged over: no more than a posture has frames."""
    each = len(index.labels) // (2 * int(index.labels.max()) + 2)
    return int(np.clip(each, 1, _MOST_COMPARED))


def distance_ratio(points: Floats, to_hands: Floats, negatives: Floats) -> Floats:
    """For (n, d) points, the squared distances `to_hands` over those to the nearest negatives."""
    _, to_negatives = nearest(points, negatives, to_hands.shape[1])
    return np.asarray(to_hands.mean(axis=1) / (to_negatives.mean(axis=1) + 1e-12))


@dataclass(frozen=True, eq=False)
class DistanceRatio(Rejection):
    negatives: Floats  # exemplars of things that are no hand
    limit: float  # the ratio at which the confidence is a half

    def scores(self, index: Index, points: Floats, postures: int) -> Scores:
        voters, compared = index.neighbours, compared_neighbours(index)
        rows, squares = index.nearest(points, max(voters, compared))
        shares = votes(rows[:, :voters], squares[:, :voters], index.labels, postures)
        ratio = distance_ratio(points, squares[:, :compared], self.negatives)
        confidence = self.limit / (self.limit + ratio)
        return Scores(shares * confidence[:, None], confidence)

    def arrays(self) -> dict[str, Array]:
        return {"strangers": self.negatives, "reach": np.asarray(self.limit)}

    @classmethod
    def load(cls, members: Members, axes: int, postures: int) -> Self:
        limit = float(members.array("reach", FLOATS))
        require(limit > 0, "reach")
        return cls(members.array("strangers", FLOATS, axes + 1, None), limit)
