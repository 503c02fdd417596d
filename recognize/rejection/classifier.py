"""Rejection by a small classifier that has also seen hands in no posture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, Floats
from ..index import Index
from ..index.search import votes
from ..members import FLOATS, Members
from .base import Rejection, Scores


def with_confidence(scores: Floats, total: Floats) -> Scores:
    """The confidence is the scores' total, but only where one posture outweighs all the rest."""
    return Scores(scores, total * (2 * scores.max(axis=1) >= total))


@dataclass(frozen=True, eq=False)
class Classifier(Rejection):
    """One hidden layer. A posture's score is the mean of its probability and the index's vote."""

    hidden: Floats  # (d + 1, H), with its bias last
    output: Floats  # (H + 1, postures + 1)

    def probabilities(self, points: Floats) -> Floats:
        """(n, postures + 1). The last is that of no posture."""
        units = np.maximum(points @ self.hidden[:-1] + self.hidden[-1], 0)
        logits = units @ self.output[:-1] + self.output[-1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=float)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def scores(self, index: Index, points: Floats, postures: int) -> Scores:
        shares = votes(*index.nearest(points, index.neighbours), index.labels, postures)
        odds = self.probabilities(points)[:, :-1]
        total = odds.sum(axis=1)
        return with_confidence((odds + shares * total[:, None]) / 2, total)

    def arrays(self) -> dict[str, Array]:
        return {"hidden": self.hidden, "output": self.output}

    @classmethod
    def load(cls, members: Members, axes: int, postures: int) -> Self:
        hidden = members.array("hidden", FLOATS, axes + 1, None)
        return cls(hidden, members.array("output", FLOATS, hidden.shape[1] + 1, postures + 1))
