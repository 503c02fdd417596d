"""The H-ISOSOM index: the units of a tree of maps stand for the training samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ..members import FLOATS, INTEGERS, Members, require
from .base import Index, load_voters
from .pose_maps import POSE, PoseMaps
from .search import LEAF, UNUSED


def _load_tree(members: Members, axes: int) -> PoseMaps:
    """The maps, if every descent ends among their units."""
    units = members.array("units", ("f4",), None, None)
    count, width = units.shape
    require(0 < width - POSE <= axes, "units")
    scale = members.array("scale", FLOATS, width)
    require(scale.min() > 0, "scale")
    maps = members.array("maps", INTEGERS, None, 3)
    require(maps[0, 0] == 0 and maps[:, 1:].min() > 0 and maps.max() <= count, "maps")
    sizes = maps[:, 1:].prod(axis=1, dtype=np.int64)
    require(np.array_equal(np.cumsum(sizes), [*maps[1:, 0], count]), "maps")
    below = members.array("below", INTEGERS, count)
    # Each map but the top one hangs from one unit of an earlier map.
    parents = below >= 0
    require(np.array_equal(np.sort(below[parents]), np.arange(1, len(maps))), "below")
    require((below > np.repeat(np.arange(len(maps)), sizes))[parents].all(), "below")
    require(below.min() >= UNUSED and LEAF in below, "below")
    return PoseMaps(units, maps, below, scale)


@dataclass(frozen=True, eq=False)
class MapIndex(Index):
    tree: PoseMaps

    needs_poses = True

    @property
    def pose_maps(self) -> PoseMaps:
        return self.tree

    def nearest(self, points: Floats, count: int) -> tuple[Ints, Floats]:
        rows, squares = self.tree.nearest(points[:, : len(self.tree.scale) - POSE], count)
        return rows, squares / self.tree.scale[0] ** 2

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | self.tree.arrays()

    @classmethod
    def load(cls, members: Members, axes: int, postures: int) -> Self:
        tree = _load_tree(members, axes)
        return cls(*load_voters(members, len(tree.units), postures), tree)
