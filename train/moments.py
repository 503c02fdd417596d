"""Sums of vectors, from which an eigenspace is fitted."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints


@dataclass(frozen=True)
class Moments:
    """All that a basis needs of some vectors. Those of separate shards add up."""

    counts: Floats  # (classes,)
    sums: Floats  # (classes, D)
    scatter: Floats  # (D, D), about the origin

    @classmethod
    def of(cls, vectors: Floats, labels: Ints, classes: int) -> "Moments":
        vectors, members = vectors.astype(float), np.arange(classes)[:, None] == labels
        return cls(members.sum(axis=1, dtype=float), members @ vectors, vectors.T @ vectors)

    def first(self, size: int) -> "Moments":
        """Those of each vector's first `size` numbers."""
        return Moments(self.counts, self.sums[:, :size], self.scatter[:size, :size])

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )
