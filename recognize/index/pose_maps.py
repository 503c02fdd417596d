"""A tree of maps whose units each join a hand's features to its pose."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...handmodel import skeleton as sk
from .search import Tree, descend

POSE = len(sk.ANGLES) + 9 + 1
"""A unit ends in so many numbers: angles, `view_from_hand`, and 1 for a left hand."""
FEATURES, ANGLES, VIEW, LEFT = slice(-POSE), slice(-POSE, -10), slice(-10, -1), -1
BEAM = 32


def pose_vectors(angles: Floats, view_from_hand: Floats, left: Array) -> Floats:
    return np.column_stack([angles, view_from_hand.reshape(-1, 9), left]).astype(np.float32)


class PoseMaps(NamedTuple):
    """A `Tree`, with what each of its components is multiplied by in a distance."""

    units: Floats
    maps: Ints
    below: Ints
    scale: Floats

    def nearest(
        self, queries: Floats, count: int, mask: Floats | None = None, beam: int = BEAM
    ) -> tuple[Ints, Floats]:
        """`descend` for queries that are features alone, or else whole and with a `mask`."""
        weights = self.scale[: queries.shape[1]]
        tree = Tree(self.units, self.maps, self.below)
        return descend(
            tree, queries, weights if mask is None else weights * np.sqrt(mask), count, beam
        )
