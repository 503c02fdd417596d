"""The default index: every training sample, searched exactly."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints
from ..members import FLOATS, Members, require
from .base import HeldOut, Index, load_voters
from .search import nearest


@dataclass(frozen=True, eq=False)
class Exemplars(Index):
    exemplars: Floats  # from `as_exemplars`, along the eigenspace's leading axes only

    def nearest(self, points: Floats, count: int) -> tuple[Ints, Floats]:
        return nearest(points[:, : len(self.exemplars) - 1], self.exemplars, count)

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
