"""The eigenspace in which an index compares vectors."""

from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Floats
from ..members import FLOATS, Members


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


class Space(NamedTuple):
    mean: Floats  # (D,)
    basis: Floats  # (D, d), scaled so that distances in the eigenspace are Mahalanobis distances
    # (P, r) principal axes of the first P numbers, which may have gaps
    loadings: Floats = np.empty((0, 0), np.float32)

    def leading(self, axes: int | None) -> "Space":
        return Space(self.mean, self.basis[:, :axes], self.loadings)

    def project(self, vectors: Floats) -> Floats:
        """(n, D) vectors with no gaps give (n, d) points."""
        return np.asarray((vectors - self.mean) @ self.basis)

    def locate(self, vectors: Floats) -> Floats:
        """The same for any vectors, going by the numbers that were read."""
        whole = completed(vectors, self.mean, self.loadings) if len(self.loadings) else vectors
        return self.project(whole)

    @classmethod
    def load(cls, members: Members, length: int, with_gaps: int = 0) -> Self:
        """For vectors of this length, of which the first `with_gaps` numbers may be NaN."""
        return cls(
            members.array("mean", FLOATS, length),
            members.array("basis", FLOATS, length, None),
            members.array("loadings", FLOATS, with_gaps, None if with_gaps else 0),
        )
