"""PCA-A: new views of captured hands, by rigid motions from the paper's grids."""

import itertools
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import rotation_from_euler
from ...recognize.detection import HandCrops
from ...recognize.finders.clusters.finder import moved_crops
from ...recognize.finders.clusters.pose import Sighting

_TENS, _STILL = range(-40, 41, 10), [(0, 0)]
_SHIFTS_MM = [(0, 0), (10, 0), (-10, 0), (0, 10), (0, -10)]


def _grid(about_x: range, about_y: range, shifts: Sequence[tuple[int, int]]) -> Floats:
    """Rows of three angles in degrees and a shift in mm, in no order that prototypes share."""
    rows = itertools.product(about_x, about_y, _TENS, shifts)
    return np.random.default_rng(0).permutation(np.array([(*r[:3], *r[3], 0.0) for r in rows]))


GRIDS = {
    81: _grid(range(-15, 16, 15), range(-15, 16, 15), _STILL),
    405: _grid(range(-30, 31, 15), _TENS, _STILL),
    2025: _grid(range(-30, 31, 15), _TENS, _SHIFTS_MM),
}


def enriched(hand: Sighting, motions: Floats) -> HandCrops:
    """A view of the hand for each row of a grid."""
    return moved_crops(hand, rotation_from_euler(np.radians(motions[:, :3])), motions[:, None, 3:])
