"""The way of a frame: finder, descriptor, index, rejection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.arrays import Floats
from .descriptors import DESCRIPTORS, Descriptor
from .finders import FINDERS, Finder
from .index import INDEXES, Index
from .index.exemplars import Exemplars
from .index.space import Space
from .members import Members, as_members, require
from .rejection import REJECTIONS, Rejection, Scores
from .rejection.distance import DistanceRatio
from .stages import Stages


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The fitted stages."""

    finder: Finder
    descriptor: Descriptor
    space: Space
    index: Index
    rejection: Rejection
    postures: int

    @classmethod
    def without_postures(cls, finder: Finder, descriptor: Descriptor) -> Self:
        """For a model of moving gestures alone. It finds hands, and its later stages are empty."""
        nothing = np.empty((0, 0), np.float32)
        index, rejection = Exemplars(np.empty(0, int), 0, nothing), DistanceRatio(nothing, 1)
        return cls(finder, descriptor, Space(nothing.ravel(), nothing), index, rejection, 0)

    def scores(self, vectors: Floats) -> Scores:
        """For (n, D) vectors of the descriptor."""
        return self.rejection.scores(self.index, self.space.locate(vectors), self.postures)

    def files(self) -> dict[str, bytes]:
        """The model file's members, which `load` reads."""
        arrays = self.space._asdict() | self.index.arrays() | self.rejection.arrays()
        return self.finder.files() | as_members(arrays if self.postures else {})

    @classmethod
    def load(
        cls, stages: Stages, members: Members, header: Mapping[str, Any], postures: int
    ) -> Self:
        """Raises KeyError or ValueError, naming the part, unless recognition can run on it."""
        require(stages.finder in FINDERS and stages.descriptor in DESCRIPTORS, "stages")
        require(stages.method in INDEXES and stages.rejection in REJECTIONS, "stages")
        descriptor = DESCRIPTORS[stages.descriptor](stages.size)
        require(stages.finder in descriptor.finders and stages.size in descriptor.sizes, "stages")
        finder = FINDERS[stages.finder].load(stages, members, header)
        blank = finder.blank()
        if not postures:
            return cls.without_postures(finder, descriptor)
        with_gaps = descriptor.describe(blank).shape[1] if descriptor.has_gaps else 0
        space = Space.load(members, descriptor.vectors(blank).shape[1], with_gaps)
        axes = space.basis.shape[1]
        index = INDEXES[stages.method].load(members, axes, postures)
        rejection = REJECTIONS[stages.rejection].load(members, axes, postures)
        return cls(finder, descriptor, space, index, rejection, postures)
