"""Hands that hold things: a thing is put in the open hand, and each digit closes until it touches.

A thing is a rounded box in its own frame, or a user's object. It is squeezed along x, and y is its
length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.draws import Draws
from ..core.transforms import affine, rotate, rotation_about, rotation_from_euler, unit
from ..core.transforms import rotation_from_yz as frame
from . import skeleton as sk
from .kinematics import pose_frames, pose_points
from .objects import HeldObject
from .population import Shapes
from .repair import valid_angles

SOLIDS = ("box", "can", "ball", "cup", "rod", "box", "ring")
"""The unit solids of which things are made: four bodies, and then a neck, a head and a handle."""
_BOX, _CAN, _BALL, _CUP, _NECK, _HEAD, _HANDLE = range(len(SOLIDS))
_NO_PART = -1
# Between thumb and fingers with its length across the hand or leading out of it; or on the palm.
_ACROSS, _ENDWISE, _WRITING, _PALM = range(4)


class _Kind(NamedTuple):
    odds: float
    body: int
    grip: int
    least_mm: tuple[float, float, float]  # half its size. A round thing's z is its x.
    most_mm: tuple[float, float, float]
    part: int = _NO_PART


KINDS = {
    "cup": _Kind(1.0, _CUP, _ACROSS, (28, 35, 0), (44, 65, 0), _HANDLE),
    "bottle": _Kind(1.3, _CAN, _ACROSS, (18, 45, 0), (44, 115, 0), _NECK),
    "jar": _Kind(1.2, _CAN, _ENDWISE, (15, 12, 0), (46, 70, 0)),
    "box": _Kind(2.2, _BOX, _ACROSS, (14, 18, 18), (45, 105, 70)),
    "book": _Kind(0.8, _BOX, _ACROSS, (2, 30, 25), (16, 115, 90)),
    "ball": _Kind(0.6, _BALL, _ACROSS, (16, 0, 0), (44, 0, 0)),
    "pen": _Kind(0.5, _CAN, _WRITING, (4, 60, 0), (9, 90, 0)),
    "phone": _Kind(1.0, _BOX, _PALM, (4, 58, 26), (13, 82, 40)),
    "tool": _Kind(1.0, _CAN, _PALM, (9, 70, 0), (21, 150, 0), _HEAD),
}
_ODDS, _BODIES, _GRIPS, _LEAST_MM, _MOST_MM, _PARTS = map(
    np.array, zip(*KINDS.values(), strict=True)
)


def _pose(thumb: tuple[float, ...], finger: tuple[float, ...]) -> Floats:
    """From the thumb's six angles, and each finger's MCP, PIP and DIP, in degrees."""
    angles = np.zeros(len(sk.ANGLES))
    angles[sk.THUMB], angles[np.array([sk.MCP, sk.PIP, sk.DIP]).T] = thumb, finger
    return np.radians(angles)


_WIDE = _pose((-4, 10, 6, 10, -2, -2), (4, 14, 8))
_PINCH = _pose((22, -2, 14, 2, 14, 14), (52, 44, 22))
_FLAT_PINCH = _pose((4, 0, 0, 0, -8, -12), (16, -20, -11))  # More of it straightens the digits.
_CRADLE = _pose((-14, -4, -4, 6, 4, 4), (14, 14, 8))
_CLOSING = _pose((3.5, -2, 1, -1, 4, 5), (6, 8, 6))  # in one step
_FAN = np.radians([9, 0, -7, -16])
_STEPS, _OPENINGS = 12, np.linspace(0, 1.2, 5)
_TOUCH_MM, _PRESS_MM, _STEP_MM = 4.0, 7.0, 11.0
_WEB_MM = np.array([24.0, 62, 16])
_SEGMENTS = np.stack([sk.CHAINS[:, 1:-1], sk.CHAINS[:, 2:]], axis=-1)  # (5, 3, 2) points


class _Things(NamedTuple):
    centre: Floats
    axes: Floats
    halves: Floats
    rounding: Floats  # (n, 2): the radius of the edges along y, and of those around its ends
    objects: Sequence[HeldObject] = ()  # If given, each thing is one of these
    chosen: Ints = np.empty(0, int)  # and this says which.

    def distance(self, points: Floats) -> Floats:
        """The signed distance from each thing to its (n, k, 3) points."""
        local = (points - self.centre[:, None]) @ self.axes
        if self.objects:
            distances = np.empty(local.shape[:2])
            for k in np.unique(self.chosen):
                distances[self.chosen == k] = self.objects[k].distance(local[self.chosen == k])
            return distances
        beyond = abs(local) - self.halves[:, None]
        along, around = self.rounding.T[..., None]
        return _corner(_corner(beyond[..., 0], beyond[..., 2], along), beyond[..., 1], around)


def _corner(a: Floats, b: Floats, radius: Floats) -> Floats:
    """The distance to a rounded corner, from the distances to its two sides."""
    a, b = a + radius, b + radius
    outside = np.hypot(np.maximum(a, 0), np.maximum(b, 0))
    return np.asarray(outside + np.minimum(np.maximum(a, b), 0) - radius)


def _points(angles: Floats, shapes: Shapes) -> Floats:
    return pose_points(pose_frames(angles, shapes.points), shapes.points)


def _pads(points: Floats) -> tuple[Floats, Floats]:
    """The thumb's last segment, and that of the first two fingers."""
    return 0.7 * points[:, 4] + 0.3 * points[:, 3], points[:, [7, 8, 8, 11, 12, 12]].mean(axis=1)


def _opened_to(width: Floats, style: Floats, shapes: Shapes) -> Floats:
    """The angles at which thumb and fingers are about `width` apart."""
    poses = _WIDE + _OPENINGS[:, None, None] * (_PINCH - _WIDE + style)
    gaps = np.array(
        [np.linalg.norm(np.subtract(*_pads(_points(p, shapes))), axis=1) for p in poses]
    )
    wanted = width + 2 * shapes.radii[:, 1, 3]
    share = np.clip((gaps[:-1] - wanted) / np.maximum(-np.diff(gaps, axis=0), 1e-6), 0, 1)
    return np.asarray(poses[0] + (share[..., None] * np.diff(poses, axis=0)).sum(axis=0))


def _placed(
    draws: Draws, grip: Floats, halves: Floats, points: Floats, size: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each thing's centre and axes, and the way in which it leaves the hand."""
    thumb, fingers = _pads(points)
    between, web = (thumb + fingers) / 2, _WEB_MM * size
    across = frame(between - web, fingers - thumb)[..., [2, 0, 1]]  # x squeezes, and z leads out
    squeeze, out = unit(fingers - thumb), across[..., 2]
    out = unit(out - squeeze * (out * squeeze).sum(axis=1, keepdims=True))
    slant = rotation_about(2, draws.uniform(-0.75, 0.1) - (halves[:, 2] > 2 * halves[:, 0]) * 0.3)
    axes = np.select(
        [grip[:, None, None] == way for way in (_ACROSS, _ENDWISE, _WRITING)],
        [
            frame(np.cross(out, squeeze), out),
            frame(out, np.cross(squeeze, out)),
            frame(between - web - size * [16, 8, 0], np.cross(squeeze, out)),
        ],
        slant.mT @ frame([1, 0, 0], [0, -1, 0]),
    ) @ rotation_from_euler(draws.normal(3) * [0.16, 0.04, 0.04])
    on_palm = grip[:, None] == _PALM
    deep = abs(rotate(axes.mT, out) * halves).sum(axis=1, keepdims=True)
    inset = np.minimum(draws.uniform(12, 85, 1) * size, deep + draws.uniform(0, 28, 1) * size)
    inset = np.where(grip[:, None] == _WRITING, 2 * deep - draws.uniform(15, 35, 1), inset)
    cradled = draws.uniform([-12, 72, 16], [4, 98, 16], 3) * size + halves[:, :1] * [0, 0, 1]
    centre = np.where(on_palm, cradled, between + out * (deep - inset))
    slide = draws.uniform(-0.6, 0.6, 1) * np.maximum(halves[:, 1:2] - 25, 0)
    lengthwise = np.isin(grip, (_ACROSS, _PALM))[:, None]
    return centre + axes[..., 1] * slide * lengthwise, axes, np.where(on_palm, [0, 0, 1], out)


def _clearances(things: _Things, points: Floats, shapes: Shapes) -> Floats:
    """(n, 5, 3): from each segment's flesh to the thing."""
    start, end = np.moveaxis(points[:, _SEGMENTS], 3, 0)
    probes = np.stack([0.45 * start + 0.55 * end, end], axis=3)
    distance = things.distance(probes.reshape(len(points), -1, 3)).reshape(probes.shape[:-1])
    return np.asarray(distance.min(axis=3) - sk.DEPTH_PER_BREADTH * shapes.radii[..., 1:])


def _palm_clearance(things: _Things, points: Floats, shapes: Shapes) -> Floats:
    knuckles, bases = points[:, sk.CHAINS[:, 1]], points[:, sk.CHAINS[:, 0]]
    probes = np.hstack([knuckles, (knuckles + bases) / 2, points[:, 2:3]])
    return np.asarray(things.distance(probes).min(axis=1) - 15 * shapes["palm_depth"])


def _closed(angles: Floats, most: Floats, things: _Things, shapes: Shapes) -> Floats:
    """Turn each joint by up to (n, 5) `most` steps, while nothing beyond it touches."""
    digit, segment = np.zeros((2, len(sk.ANGLES)), int)
    segment[sk.THUMB] = 0, 0, 0, 1, 1, 2
    for i, joints in enumerate((sk.MCP, sk.PIP, sk.DIP)):
        digit[joints], segment[joints] = range(1, 5), i
    steps = np.zeros_like(angles)
    for _ in range(_STEPS):
        points = _points(np.clip(angles + steps * _CLOSING, *sk.LIMITS), shapes)
        gaps = _clearances(things, points, shapes)
        beyond = np.minimum.accumulate(gaps[..., ::-1], axis=2)[..., ::-1]
        steps += np.clip((beyond[:, digit, segment] + 1) / _STEP_MM, -1, 1)
        steps = np.minimum(steps, most[:, digit])
    return np.asarray(np.clip(angles + steps * _CLOSING, *sk.LIMITS))


def _solids(draws: Draws, things: _Things, body: Floats, part: Floats) -> Floats:
    """(n, SOLIDS, 3, 4) `hand_from_solid`, which is zero for those that a thing lacks."""
    halves, end = things.halves, np.where(draws.chance(0.8, 1), 1, -1)
    neck = halves * draws.uniform([0.3, 0.15, 0], [0.7, 0.45, 0], 3)
    neck[:, 2] = neck[:, 0]
    head = draws.uniform([3, 10, 15], [24, 45, 65], 3)
    handle = draws.uniform(0.8, 1.1, 1) * [6, 30, 26]
    sizes = np.stack([halves] * _NECK + [neck, head, handle], axis=1)
    shifts = np.zeros_like(sizes)
    shifts[:, _NECK:_HANDLE, 1] = end * (halves[:, 1:2] + 0.8 * sizes[:, _NECK:_HANDLE, 1])
    shifts[:, _HANDLE, 2] = halves[:, 2] + 8
    axes = things.axes[:, None]
    solids = affine(axes * sizes[:, :, None], things.centre[:, None] + rotate(axes, shifts))
    which = np.arange(len(SOLIDS))
    used = (which == body[:, None]) | ((which == part[:, None]) & draws.chance(0.7, 1))
    return np.asarray(solids * used[..., None, None])


def _user_objects(things: _Things) -> Floats:
    """(n, objects, 3, 4) `hand_from_object`, which is zero for all but the chosen one."""
    placed = affine(things.axes * things.halves[:, None], things.centre)
    used = np.arange(len(things.objects)) == things.chosen[:, None]
    return np.asarray(placed[:, None] * used[..., None, None])


def draw_grasps(
    draws: Draws, shapes: Shapes, objects: Sequence[HeldObject] = (), chosen: Ints | None = None
) -> tuple[Floats, Floats, Bools]:
    """(n, angles), (n, SOLIDS, 3, 4) `hand_from_solid`, and whether each grasp holds.

    It does if the thumb or the palm touches the thing, a finger does too, and none is far inside.
    If each hand has `chosen` one of `objects`, those take the place of SOLIDS.
    """
    kind = np.searchsorted(np.cumsum(_ODDS), draws.uniform(0, _ODDS.sum()))
    body, grip, size = _BODIES[kind], _GRIPS[kind], shapes["length_mm"][:, None] / sk.LENGTH_MM
    halves = draws.uniform(_LEAST_MM[kind], _MOST_MM[kind], 3) * size
    halves = np.where(halves > 0, halves, halves[:, :1])
    if chosen is not None:
        halves = np.array([thing.halves for thing in objects])[chosen]
    edge = np.minimum(draws.uniform(0, 4), halves.min(axis=1))
    rounding = np.where(
        np.column_stack([body != _BOX, body == _BALL]), halves[:, :1], edge[:, None]
    )

    angles = _opened_to(2 * halves[:, 0], _FLAT_PINCH * draws.uniform(-0.9, 1.1, 1), shapes)
    angles = np.where(grip[:, None] == _PALM, _CRADLE, angles)
    angles += np.radians(4) * draws.normal(len(sk.ANGLES))
    angles[:, sk.SPREAD] = draws.uniform(-0.2, 1, 1) * _FAN
    angles = np.clip(angles, *sk.LIMITS)
    points = _points(angles, shapes)
    centre, axes, out = _placed(draws, grip, halves, points, size)
    things = _Things(centre, axes, halves, rounding)
    if chosen is not None:
        ends = np.pi * draws.integers(2, 2)  # An object may be held by either end and either face.
        turned = axes @ rotation_about(0, ends[:, 0]) @ rotation_about(1, ends[:, 1])
        things = _Things(centre, turned, halves, rounding, objects, chosen)
    for _ in range(3):
        centre += out * np.maximum(-_palm_clearance(things, points, shapes), 0)[:, None]

    # A finger that misses the thing stays as it was, or curls up.
    most = np.where(grip[:, None] == _PALM, _STEPS, draws.uniform(3, 5, 5))
    most[:, 3:] = np.maximum(most[:, 3:] - 3, draws.uniform(-4, 9, 1))
    angles = valid_angles(_closed(angles, most, things, shapes))
    points = _points(angles, shapes)
    gaps = _clearances(things, points, shapes).min(axis=2)
    opposed = np.minimum(gaps[:, 0], _palm_clearance(things, points, shapes)) < _TOUCH_MM
    holds = opposed & (gaps[:, 1:].min(axis=1) < _TOUCH_MM) & (gaps.min(axis=1) > -_PRESS_MM)
    held = _solids(draws, things, body, _PARTS[kind]) if chosen is None else _user_objects(things)
    return angles, held, holds
