"""The [sensor] settings that fit the frames, from the faults that show about their hands.

A setting is suggested only for a fault that is seen. Filters can hide a camera's faults, so the
lack of one proves nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.camera import project, unproject
from ...core.frames.frame import Frame
from ...handmodel import skeleton as sk
from .trials import Sighting

_AROUND_MM, _SKIN_MM, _EDGE_MM = 120.0, 25.0, 30.0
_FOREARM_MM = (90.0, 140.0)  # from the wrist
_LEAST_FOREARM_MM2 = 300.0
_LEAST_PX = 30
# 95% of renders by the two other sensor models stay below these.
_TIMED_JITTER, _TIMED_FLYING = 0.25, 0.1
_WHOLE_STEP_MM = 6.0
_OFTEN = 0.4  # A body behind the hand may pass for its forearm.
_SHARE = 0.8  # of samples, for a fault that this camera has. The rest keep the model general.


class _Faults(NamedTuple):
    """Of one frame. NaN is one that the frame cannot show."""

    jitter: float  # the share of the hand's pixels that lie before or behind both neighbours
    flying: float  # the share of its outline that hangs between it and the background
    step_mm: float
    step_growth: float  # of the steps behind the hand, over those on it
    lost_forearm: float
    cleared: float


def _share(some: Floats) -> float:
    return float(some.mean()) if len(some) >= _LEAST_PX else np.nan


def _step_mm(depth: Floats, where: Bools) -> float:
    steps = abs(np.diff(depth))[where[:, 1:] & where[:, :-1]]
    return float(np.quantile(steps, 0.1)) if len(steps := steps[steps > 0]) >= _LEAST_PX else np.nan


def _window(frame: Frame, centre: Floats, reach_mm: float) -> tuple[slice, slice]:
    middle, reach = project(frame.camera.lens, centre), reach_mm * frame.camera.fx / centre[2]
    (left, top), (right, bottom) = np.maximum([middle - reach, middle + reach + 1], 0).astype(int)
    return slice(top, bottom), slice(left, right)


def _lost_forearm(frame: Frame, hand: Sighting) -> float:
    """The wrist may be bent, so a forearm is sought in a wide cone about the hand's axis."""
    wrist, way, lens = hand.joints[sk.WRIST], -hand.rotation[0], frame.camera.lens
    pixel = project(lens, end := wrist + _FOREARM_MM[1] * way)
    if abs(way[2]) > 0.7 or end[2] <= 0 or (pixel < 0).any() or (pixel > frame.depth.T.shape).any():
        return np.nan  # It would be hidden, or outside the frame.
    rows, columns = window = _window(frame, wrist, _FOREARM_MM[1])
    y, x = np.nonzero(depth := frame.depth[window])
    offsets = (
        unproject(lens, np.column_stack([x + columns.start, y + rows.start]), depth[y, x]) - wrist
    )
    lengths = np.linalg.norm(offsets, axis=1)
    on_it = (lengths > _FOREARM_MM[0]) & (lengths < _FOREARM_MM[1]) & (offsets @ way > lengths / 2)
    return float(on_it.sum() * wrist[2] ** 2 / (lens[0] * lens[1]) < _LEAST_FOREARM_MM2)


def _faults(hand: Sighting) -> _Faults:
    frame = hand.shot.frame()
    depth = frame.depth[_window(frame, sk.crop_centre(hand.joints), _AROUND_MM)]
    front, back = hand.joints[:, 2].min() - _SKIN_MM, hand.joints[:, 2].max() + _SKIN_MM
    own = depth[1:-1, 1:-1]
    beside = np.stack([depth[:-2, 1:-1], depth[2:, 1:-1], depth[1:-1, :-2], depth[1:-1, 2:]])
    rises, nearest = beside - own, np.where(beside > 0, beside, np.inf).min(axis=0)
    inner = (front < own) & (own < back) & (abs(rises).max(axis=0) < _SKIN_MM)
    outline = (front < nearest) & (nearest < back) & (own - nearest > _EDGE_MM)
    step = _step_mm(depth, (front < depth) & (depth < back))
    return _Faults(
        jitter=_share((rises[::2] * rises[1::2] > 0).mean(axis=0)[inner]),
        flying=_share(rises.max(axis=0)[outline] > _EDGE_MM),
        step_mm=step,
        step_growth=_step_mm(frame.depth, frame.depth > 1.5 * hand.distance_mm) / step,
        lost_forearm=_lost_forearm(frame, hand),
        cleared=float(np.mean(frame.depth > back + 2 * _AROUND_MM) < 0.005),
    )


def suggest_sensor(hands: list[Sighting]) -> dict[str, Any]:
    if not hands:
        return {}
    columns = (own[np.isfinite(own)] for own in np.array(list(map(_faults, hands))).T)
    seen = [own if 2 * len(own) >= len(hands) else np.zeros(1) for own in columns]
    usual, shares = (_Faults(*(float(f(own)) for own in seen)) for f in (np.median, np.mean))
    table: dict[str, Any] = {}
    if usual.jitter > _TIMED_JITTER or usual.flying > _TIMED_FLYING:
        table["model"] = "time-of-flight"
    elif usual.step_growth > 1.9:  # Disparities give steps that grow with the distance squared.
        table["model"] = ["structured-light", "stereo"]
        if usual.step_mm >= _WHOLE_STEP_MM:
            table["whole_disparities"] = _SHARE
    return table | {k: _SHARE for k in ("lost_forearm", "cleared") if getattr(shares, k) > _OFTEN}
