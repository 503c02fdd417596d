"""Reading two hands that touch, which the finder takes for one or reads into each other.

The pixels about a hand are shared out between two skeletons, each hand is read again without the
other's pixels, and that is repeated, as in k-means.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ..core import lanes
from ..core.arrays import Bools, Floats, bare_kernel
from ..core.camera import project, unproject
from ..core.frames import Frame
from ..handmodel import skeleton as sk
from ..handmodel.pair import PARTS
from .detection import Detection
from .finders import Finder

_AROUND_MM, _BESIDE_MM, _APART_MM = 280.0, 170.0, 45.0  # from a hand's crop centre
_FINGER_MM, _FOREARM_MM = 18.0, 42.0  # How far skin may lie from the bones, errors included.
_FOREARM_STEPS_MM = np.arange(0.0, 200, 25)[:, None]
_WRIST_MM, _STRAYS_MM = 50.0, (110.0, 170.0, 60.0)  # from the palm, and from the skin
_LEAST_MM2 = 600.0  # Of skin beside a hand that is not its own, for another to be sought there.
_THIN_MM2 = 15_000.0  # With less, it may be a hand seen edge on, which takes several tries to read.
_PLAIN = 7.0  # The descriptor's log odds. Of rendered hands with crossed fingers, 99% have over 9.
# In each round, a pixel that lies this near to a hand stays with it, as where fingers cross.
_KEPT_MM = (-18.0, 0.0, -5.0, 8.0)

Readings = Iterator[tuple[Detection, Detection]]


@bare_kernel
def _fill_distances(points: Floats, targets: Floats, out: Floats) -> None:
    """From each of (3, n) points to the nearest of (m, 3) targets."""
    for i in range(0, len(out), lanes.LANES):
        x, y = lanes.load_within(points, (0, i)), lanes.load_within(points, (1, i))
        z, least = lanes.load_within(points, (2, i)), lanes.filled(np.inf)
        for k in range(len(targets)):
            a, b, c = x - targets[k, 0], y - targets[k, 1], z - targets[k, 2]
            least = lanes.minimum(a * a + b * b + c * c, least)
        lanes.store_within(out, i, lanes.sqrt(least))


class _Surroundings:
    """The readings about a hand."""

    def __init__(self, frame: Frame, centre: Floats) -> None:
        self._frame, lens = frame, frame.camera.lens
        reach = _AROUND_MM * lens[:2] / centre[2]
        corners = project(lens, centre) + np.array([-reach, reach])
        (left, top), (right, bottom) = np.maximum(corners, 0).astype(int)
        window = frame.depth[top:bottom, left:right]
        rows, columns = np.nonzero((window > 0) & (abs(window - centre[2]) < _BESIDE_MM))
        self._pixels = rows + top, columns + left
        depths = frame.depth[self._pixels]
        self.points = unproject(lens, np.column_stack(self._pixels[::-1]), depths).astype("f4")
        self._planes = np.ascontiguousarray(self.points.T)
        self.pixel_mm2 = centre[2] ** 2 / (lens[0] * lens[1])

    def _distances(self, to: Floats) -> Floats:
        _fill_distances(self._planes, to.astype("f4"), out := np.empty(len(self.points), "f4"))
        return out

    def outside(self, hand: Detection) -> Floats:
        """How far each point lies outside this hand and its forearm."""
        assert hand.articulation
        joints = hand.articulation.joints_mm
        forearm = joints[sk.WRIST] - _FOREARM_STEPS_MM * hand.rotation[:, 1]
        from_hand = self._distances(PARTS["hand"] @ joints) - _FINGER_MM
        return np.asarray(np.minimum(from_hand, self._distances(forearm) - _FOREARM_MM))

    def places_beside(self, hand: Detection, outside: Floats) -> list[Floats]:
        """Where another hand may be, if much skin that is not this hand's comes close to it."""
        # Behind the wrist it may be the hand's own arm, bent aside.
        ahead = (self.points - hand.centre_mm) @ hand.rotation[:, 1] > -_WRIST_MM
        strays = [self.points[ahead & (outside > 0) & (outside < mm)] for mm in _STRAYS_MM]
        if min(map(len, strays)) * self.pixel_mm2 < _LEAST_MM2:
            return []
        places = [points.mean(axis=0, dtype=float) for points in strays]
        return places if len(strays[0]) * self.pixel_mm2 < _THIN_MM2 else places[:1]

    def without(self, points: Bools) -> Frame:
        depth = self._frame.depth.copy()
        depth[self._pixels[0][points], self._pixels[1][points]] = 0
        return replace(self._frame, depth=depth, cleaned=True)


def separations(finder: Finder, frame: Frame, found: list[Detection]) -> Readings:
    """Ever better readings of a found hand and one that touches it, if there seems to be one."""
    # Two hands that touch may look so unlike one that the finder gives up on both.
    faint = (finder.read_at(frame, place) for place in ([] if found else finder.guesses(frame)[:3]))
    for hand in found[:2] or filter(None, faint):
        yield from _separations(finder, frame, hand)


def _first(finder: Finder, frame: Frame, places: Iterable[Floats]) -> Detection | None:
    return next(filter(None, (finder.read_at(frame, place) for place in places)), None)


def _guessed(finder: Finder, frame: Frame, hand: Detection) -> Iterator[Floats]:
    for place in finder.guesses(frame):
        if math.dist(place, hand.crop_centre_mm) < _BESIDE_MM:
            yield place


def are_plain(*hands: Detection) -> bool:
    """Whether these are surely hands, and not two halves of one, or a hand and a face."""
    return all(hand.seen.readings().presence[0] > _PLAIN for hand in hands)


def _separations(finder: Finder, frame: Frame, hand: Detection) -> Readings:
    near = _Surroundings(frame, hand.crop_centre_mm)
    outside = near.outside(hand)
    if not (places := near.places_beside(hand, outside)):
        return
    own = outside <= 0
    for kept_mm in _KEPT_MM:
        rest = near.without(own)
        if not (other := _first(finder, rest, chain(places, _guessed(finder, rest, hand)))):
            return
        places, outside_other = [other.crop_centre_mm], near.outside(other)
        if kept_mm != _KEPT_MM[0]:
            yield hand, other
        theirs = (outside_other < np.minimum(outside, _FINGER_MM)) & (outside > kept_mm)
        hand = finder.read_at(near.without(theirs), hand.crop_centre_mm) or hand
        if math.dist(hand.crop_centre_mm, other.crop_centre_mm) < _APART_MM:
            return
        yield hand, other
        outside = near.outside(hand)
        own = (outside < np.minimum(outside_other, _FINGER_MM)) & (outside_other > kept_mm)
