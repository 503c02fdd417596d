"""The default index: training samples, searched exactly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints
from ..members import FLOATS, Members, require
from .base import HeldOut, Index, load_voters
from .search import Boxes, nearest


@dataclass(frozen=True, eq=False)
class Exemplars(Index):
    exemplars: Floats  # from `as_exemplars`, along the eigenspace's leading axes only

    @cached_property
    def _boxes(self) -> Boxes:
        return Boxes.of(self.exemplars)

    def nearest(self, points: Floats, count: int) -> tuple[Ints, Floats]:
        points = points[:, : len(self.exemplars) - 1]
        if len(points) == 1:
            return self._boxes.nearest(points[0], min(count, len(self.labels)))
        return nearest(points, self.exemplars, count)  # One product serves many points at once.

    def held_out(self, fold: Bools, most: int, count: int) -> HeldOut | None:
        if not 0 < len(rows := np.flatnonzero(fold)) < len(fold):
            return None
        points = self.exemplars[:-1, rows[:: -(-len(rows) // most)]].T
        _, squares = nearest(points, self.exemplars[:, ~fold], count)
        return HeldOut(points, squares)

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"exemplars": self.exemplars}

    @classmethod
    def load(cls, members: Members, axes: int, postures: int) -> Self:
        exemplars = members.array("exemplars", FLOATS, None, None)
        require(1 < len(exemplars) <= axes + 1, "exemplars")
        return cls(*load_voters(members, exemplars.shape[1], postures), exemplars)
