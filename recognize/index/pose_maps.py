"""A tree of maps whose units each join a hand's features to its pose."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...handmodel import skeleton as sk
from .search import Rounded, Tree, descend

POSE = len(sk.ANGLES) + 9 + 1
"""A unit ends in so many numbers: angles, `view_from_hand`, and 1 for a left hand."""
FEATURES, ANGLES, VIEW, LEFT = slice(-POSE), slice(-POSE, -10), slice(-10, -1), -1
BEAM = 32


def pose_vectors(angles: Floats, view_from_hand: Floats, left: Array) -> Floats:
    return np.column_stack([angles, view_from_hand.reshape(-1, 9), left]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class PoseMaps:
    """A `Tree`, with what each of its components is multiplied by in a distance."""

    units: Floats
    maps: Ints
    below: Ints
    scale: Floats

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.units, self.maps, self.below)

    @cached_property
    def _features(self) -> Rounded:
        return Rounded.of(self.units[:, FEATURES])

    def nearest(
        self, queries: Floats, count: int, mask: Floats | None = None, beam: int = BEAM
    ) -> tuple[Ints, Floats]:
        """`descend` for queries that are features alone, or else whole and with a `mask`."""
        if mask is None:
            return descend(self._tree, queries, self.scale[FEATURES], count, beam, self._features)
        return descend(self._tree, queries, self.scale * np.sqrt(mask), count, beam)
