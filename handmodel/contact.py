"""The capsules that stand for flesh when fingers touch."""

import itertools

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.transforms import rotate, unit
from . import skeleton as sk
from .population import Shapes

# Flesh gives under pressure, so a capsule is thinner than the finger that it stands for.
_FIRMNESS = 0.84
_PALM_RADIUS_MM, _PALM_PAD_MM = 10.0, 5.0
_WEB = 0.45  # Neighbours are joined up to this share of their first segment.

CAPSULE_FRAMES = sk.SEGMENT_FRAMES.ravel()


def _pairs() -> Ints:
    def can_meet(a: tuple[int, int], b: tuple[int, int]) -> bool:
        (digit, segment), (other, its_segment) = a, b
        if digit == 0:
            return other > 0 and (segment >= 2 or (segment == 1 and its_segment >= 2))
        if min(segment, its_segment) == 0:
            return other - digit <= 1 and max(segment, its_segment) == 3
        return other - digit == 1 or (other > digit and min(segment, its_segment) >= 2)

    segments = list(itertools.product(range(5), range(4)))
    return np.array(
        [
            (i, j)
            for i, j in itertools.combinations(range(20), 2)
            if can_meet(segments[i], segments[j])
        ]
    )


PAIRS = _pairs()


def _cores(shapes: Shapes) -> tuple[Floats, Floats]:
    """(n, 5, 5, 3) centre lines of the digits, and (n, 5, 5) radii."""
    return shapes.points[:, sk.CHAINS], shapes.radii[:, :, [0, 0, 1, 2, 3]]


def capsules(shapes: Shapes) -> tuple[Floats, Floats]:
    """(n, 20, 2, 3) ends at zero angles and (n, 20) radii: four segments a digit."""
    lines, girth = _cores(shapes)
    ends = np.stack([lines[:, :, :-1], lines[:, :, 1:]], axis=3)
    ends[:, 1:, 1, 0] += _WEB * (ends[:, 1:, 1, 1] - ends[:, 1:, 1, 0])
    ends[:, 1:, 0, :, 2] += _PALM_PAD_MM
    radii = _FIRMNESS * (0.35 * girth[:, :, :-1] + 0.65 * girth[:, :, 1:])
    radii[:, 1:, 0] = _PALM_RADIUS_MM * shapes["palm_depth"][:, None]
    return ends.reshape(-1, 20, 2, 3), radii.reshape(-1, 20)


def parting(fixed: Floats, moving: Floats, way: Floats, apart_mm: float) -> Floats:
    """How far (n, k, 3) `moving` points go along `way` until all have passed the `fixed` ones.

    The last pair to part is then `apart_mm` apart.
    """
    offsets = (fixed[:, :, None] - moving[:, None]).reshape(len(way), -1, 3)
    along = rotate(offsets, way)
    room = apart_mm**2 - np.square(offsets).sum(axis=-1) + along**2
    return np.asarray(np.where(room > 0, along + np.sqrt(abs(room)), 0).max(axis=1))


def meeting_points(shapes: Shapes, finger: Ints, place: Floats) -> tuple[Ints, Floats]:
    """The (n, 2) frames and (n, 2, 3) points that coincide when the thumb lies at `place`.

    `place` is (n, 5), drawn from the ranges of a `Goal`.
    """
    along, around, gap, on_thumb, beyond = place.T
    lines, girth = _cores(shapes)
    hands, digits = np.arange(len(finger))[:, None], np.column_stack([0 * finger, finger])
    stations = np.column_stack([on_thumb, along])
    segment = np.minimum(stations.astype(int), 3)
    share = stations - segment
    start, end = (hands, digits, segment), (hands, digits, segment + 1)
    points = lines[start] + share[..., None] * (lines[end] - lines[start])
    reach = sk.DEPTH_PER_BREADTH * (girth[start] + share * (girth[end] - girth[start])).sum(axis=1)
    around, beyond = np.radians(around), np.radians(beyond)
    way = unit(np.column_stack([np.sin(around), np.tan(beyond), np.cos(around)]))
    points[:, 1] += rotate(sk.DIGIT_FRAMES[finger], way) * (reach + gap + 1)[:, None]
    return np.where(finger[:, None] > 0, sk.SEGMENT_FRAMES[digits, segment], -1), points
