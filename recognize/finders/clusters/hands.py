"""From a frame to the hands at the ends of its arms, each cut out of the frame."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Bools, Floats, Ints
from ....core.camera import unproject
from ....core.distances import REACH_MM
from ....core.frames.frame import Frame
from ..seeds import without_pinholes
from .clouds import moments
from .forearm import hand_points, towards_hand
from .segmentation import STEP_MM, background_mm, find_clusters

_GRID_PIXELS = 16_000  # Larger frames are subsampled to about this many.
_FINEST_MM, _LONGEST_STEP = 6.0, 3  # So are small ones, while their pixels stay this fine.
_LEAST_POINTS, _LEAST_RELIEF_MM = 30, 2.5
# Generated hands of all sizes, open or closed, keep within these.
_AREA_MM2, _PALM_RADIUS_MM, _MOST_JOINED_MM = (3300.0, 21_000.0), (20.0, 66.0), 160.0
_JOINED_WEIGHT = 3.0  # Each mm of outline at which a hand goes on counts as this much distance.
_OTHER_END_MM = 200.0  # So does lying at the less likely end of an arm.
_SLAB_MM, _MOST_CUTOUTS = 100.0, 4
_MARGIN_MM = 12.0
_SQUARE = np.ones((3, 3), np.uint8)


class Cutout(NamedTuple):
    """A hand alone."""

    depth: Floats  # a window of the frame, 0 off the hand
    lens: Floats  # the window's
    points: Floats  # (n, 3) a sample of the hand's
    palm: Floats  # (3,) the palm's centre, on the skin
    way: Floats  # (3,) along the arm, towards the fingers


def _joins(arm: Bools, depth: Floats) -> Floats:
    """For each of the arm's pixels, on how many sides it goes on: off the image, and in it."""
    others = np.pad(np.where(arm, 0, depth), 1, constant_values=-1)
    rows, columns = np.nonzero(arm)
    beside = others[rows + np.array([[0], [2], [1], [1]]), columns + np.array([[1], [1], [0], [2]])]
    return np.asarray(np.sum([beside < 0, abs(beside - depth[arm]) < STEP_MM], axis=1), float)


def _inside(arm: Bools) -> Floats:
    """How many pixels each of the arm's lies from its outline, small holes apart."""
    solid = cv2.morphologyEx(np.pad(arm, 2).view(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
    return np.asarray(cv2.distanceTransform(solid, cv2.DIST_L2, 5)[2:-2, 2:-2][arm])


def _window(frame: Frame, hand: Floats, step: int) -> tuple[Floats, Floats]:
    """The frame's own pixels of a hand whose depths at every `step`th pixel are `hand`."""
    left, top, width, height = cv2.boundingRect(cv2.dilate((hand > 0).view(np.uint8), _SQUARE))
    hand = hand[top : top + height, left : left + width]
    near, far = cv2.erode(np.where(hand > 0, hand, np.inf), _SQUARE), cv2.dilate(hand, _SQUARE)
    top, left = top * step, left * step
    depth = frame.depth[top : top + height * step, left : left + width * step]
    cells: tuple[Ints, ...] = np.ix_(*(np.arange(size) // step for size in depth.shape))
    own = (depth > near[cells] - _MARGIN_MM) & (depth < far[cells] + _MARGIN_MM)
    return depth * own, frame.camera.lens - [0, 0, left, top]


def _may_be_hand(points: Floats, pitch: Floats, joined_mm: float, radius_mm: float) -> bool:
    """Whether points `pitch` mm apart are of a hand's size, stand free, and are not flat."""
    return bool(
        len(points) >= _LEAST_POINTS
        and _AREA_MM2[0] < pitch @ pitch < _AREA_MM2[1]
        and _PALM_RADIUS_MM[0] < radius_mm < _PALM_RADIUS_MM[1]
        and joined_mm < _MOST_JOINED_MM
        and np.linalg.eigvalsh(moments(points)[1])[0] > _LEAST_RELIEF_MM**2
    )


def _step(frame: Frame) -> int:
    sample = frame.depth[::8, ::8]
    near = np.percentile(sample[sample > 0], 5) if sample.any() else np.inf
    fine = min(_FINEST_MM * frame.camera.fx / near, _LONGEST_STEP)
    return max(round((frame.depth.size / _GRID_PIXELS) ** 0.5), int(fine), 1)


def _ends(frame: Frame, points: Floats, step: int, far: float) -> Iterator[tuple[float, Cutout]]:
    """What may be a hand at either end of each arm nearer than `far`, and how unlikely that is."""
    depth, focal = points[..., 2], frame.camera.fx / step
    labels, arms = find_clusters(points, focal, far)
    for label in arms:
        arm = labels == label
        if arm.sum() < _LEAST_POINTS:
            continue
        cloud, pitch = points[arm], depth[arm] / focal
        joins, inside = _joins(arm, depth) * pitch, _inside(arm) * pitch
        likelier = towards_hand(cloud, joins.sum(axis=0))
        for way, penalty in (likelier, 0), (-likelier, _OTHER_END_MM):
            own, palm = hand_points(cloud, way, inside)
            if _may_be_hand(cloud[own], pitch[own], joins[1, own].sum(), inside[own].max()):
                alone = np.zeros_like(depth)
                alone[arm] = cloud[:, 2] * own
                hand = Cutout(*_window(frame, alone, step), cloud[own], palm, way)
                yield palm[2] + penalty + _JOINED_WEIGHT * joins[:, own].sum(), hand


def cut_out_hands(frame: Frame) -> list[Cutout]:
    """What may be a hand at the end of an arm, the nearest and freest first."""
    step = _step(frame)
    depth = without_pinholes(np.ascontiguousarray(frame.depth))[
        step // 2 :: step, step // 2 :: step
    ]
    readings = depth[depth >= REACH_MM[0]]
    if len(readings) < _LEAST_POINTS:
        return []
    pixels = np.indices(depth.shape, float)[::-1].transpose(1, 2, 0) * step + step // 2
    points = unproject(frame.camera.lens, pixels, depth)
    found = list(_ends(frame, points, step, background_mm(depth)))
    # An arm that points at the camera merges with the trunk. Its hand stands out by depth alone.
    near = float(np.partition(readings, _LEAST_POINTS - 1)[_LEAST_POINTS - 1])
    if near < REACH_MM[1] and all(hand.points[:, 2].min() > near for _, hand in found):
        found += _ends(frame, points, step, near + _SLAB_MM)
    return [hand for _, hand in sorted(found, key=lambda pair: pair[0])[:_MOST_CUTOUTS]]
