"""Batches of vectors, which wait in the cache until there is an eigenspace to project them on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jobs.cache import Arrays, Part
from ...core.jobs.runner import Runner
from ...recognize.index.pose_maps import POSE
from ..moments import Moments

FOLDS = 5
_PARTS_A_SUM = 64


class Batch(NamedTuple):
    vectors: Floats  # (n, D)
    labels: Ints
    poses: Floats  # (n, POSE). Only a render has one: the rest are NaN.
    folds: Ints  # for cross-validation. Neighbours in time, and one hand's views, share a fold.

    @classmethod
    def of(cls, vectors: Floats, label: int, fold: int = 0, pose: Floats | None = None) -> "Batch":
        """For vectors that are alike in all the rest."""
        count = len(vectors)
        poses = np.full((count, POSE), np.nan if pose is None else pose, np.float32)
        return cls(vectors, np.full(count, label), poses, np.full(count, fold))

    def arrays(self) -> Arrays:
        return self._asdict() | {"vectors": self.vectors.astype(np.float16)}

    @classmethod
    def read(cls, part: Part) -> "Batch":
        arrays = part.load()
        return cls(arrays.pop("vectors").astype(np.float32), **arrays)


def _sum(parts: list[Part], postures: int) -> Moments:
    return reduce(add, (Moments.of(b.vectors, b.labels, postures) for b in map(Batch.read, parts)))


@dataclass(frozen=True)
class Features:
    """The vectors of all training samples, which are never in memory together."""

    parts: list[Part]  # a `Batch` in each
    moments: Moments

    @classmethod
    def of(cls, parts: list[Part], postures: int, runner: Runner) -> "Features":
        starts = range(0, len(parts), _PARTS_A_SUM)
        groups = [(parts[i : i + _PARTS_A_SUM], postures) for i in starts]
        return cls(parts, reduce(add, runner.quiet.map(_sum, groups, "Summing")))

    def batches(self) -> Iterator[Batch]:
        return map(Batch.read, self.parts)
