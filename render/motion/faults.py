"""What trackers make of a clip. These are the faults that unfold in time.

A tracker lags, drops frames, sticks and then jumps, and for moments at a time fits the wrong
fingers or turns the whole hand the wrong way. Which joints it lacks comes from `render.trackers`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Bools, Floats
from ...core.draws import Draws
from ...core.transforms import rotation_from_euler, rotation_from_yz
from ...handmodel import skeleton as sk
from ..trackers import dropped_frames, track
from .clips import CLIP_FPS, CLIP_FRAMES, Clips

_RATES = (15, 20, 25, 30, 30, 30)  # Faster streams look like the fastest, once resampled.
_NOISE = np.random.default_rng(0).standard_normal((4 * CLIP_FRAMES, 21, 3), np.float32)
_NOISE[..., 2] *= 1.5
_SHAKE = np.repeat(_NOISE[:, :1], 21, axis=1)  # The part that all joints share.
_UNSTEADY_SHARE, _FOCAL_PX = 0.45, 600.0
_FORGOTTEN_S, _FEWEST_FRAMES = 0.45, 8
_LEAN_SD = np.array([0.2, 0.08, 0.08, 0.08, 0.08])[:, None, None]  # In palms, at the tip.
_ANY_HAND = sk.POINTS_MM[: len(sk.JOINTS)] + [0, 0, 600]


@dataclass(frozen=True, eq=False)
class Stream:
    """One hand as a tracker reports it, from when it comes into view until it is forgotten."""

    times: Floats  # (frames,)
    joints: Array  # (frames, 21, 3), with NaN for what is not seen
    in_pixels: bool
    spans: Floats  # (gestures, len(SPAN)), on this stream's clock


def _palm(joints: Array) -> Floats:
    along = joints[..., sk.MIDDLE_KNUCKLE, :] - joints[..., sk.WRIST, :]
    return rotation_from_yz(along, np.cross(joints[..., 5, :] - joints[..., 17, :], along))


def _misfit(random: np.random.Generator, joints: Array, fingers: Array) -> None:
    """Give stretches of frames some of (k, 21, 3) other `fingers`, and a wrong turn.

    That happens most while the hand moves, and while it points at the camera.
    """
    count, size = random.integers(2, 30), random.uniform(0.3, 1.2)
    along = joints[:, sk.MIDDLE_KNUCKLE] - joints[:, sk.WRIST]
    step_mm = np.abs(np.diff(joints[:, sk.MIDDLE_KNUCKLE], axis=0, append=0)).sum(axis=1)
    risk = np.cumsum(0.15 + (along[:, 2] / 90) ** 2 + np.minimum(step_mm / 15, 1))
    starts = risk.searchsorted(risk[-1] * random.random(count))
    stretches = np.full(len(joints), -1)
    for i, (start, log_length) in enumerate(
        zip(starts, random.uniform(0, 3.4, count), strict=True)
    ):
        stretches[start : start + int(math.exp(log_length))] = i
    frames = np.flatnonzero(stretches >= 0)
    part, own, whole = joints[frames], stretches[frames], random.random((count, 1)) < 0.4
    wrong = np.repeat(random.random((count, 5)) < np.where(whole, 0.6, 0.3), 4, axis=1)
    theirs = fingers[random.integers(len(fingers), size=count)][own, 1:] @ _palm(part).mT
    centres = (
        part.mean(axis=1, keepdims=True)
        + (12 * size * whole * random.normal(size=(count, 3)))[own, None]
    )
    np.copyto(part[:, 1:], part[:, :1] + theirs, where=wrong[own, :, None])
    turns = Rotation.from_rotvec(0.65 * size * whole * random.normal(size=(count, 3))).as_matrix()
    joints[frames] = (part - part.mean(axis=1, keepdims=True)) @ turns[own] + centres


def _own_skeleton(random: np.random.Generator) -> Array:
    """(21, 21): a tracker's joints as blends of the true ones, since each has bones of its own."""
    blend = np.eye(len(sk.JOINTS))
    fingers = blend[1:].reshape(5, 4, -1)
    stretch = random.uniform(-0.12, 0.12) + 0.05 * random.standard_normal((5, 1, 1))
    fingers += (fingers - fingers[:, :1]) * stretch
    # Its digits also lean a little across the palm and along it, the thumb most of all.
    leans = random.normal(size=(5, 1, 2)) * _LEAN_SD * random.random()
    fingers += np.linspace(0, 1, 4)[:, None] * (leans @ (blend[[5, 9]] - blend[[17, 0]]))
    blend[1:3] += random.uniform(-0.15, 0.4) * (blend[2] - blend[5])
    return blend


def _seen(random: np.random.Generator, clip: Array, fingers: Array, *, in_pixels: bool) -> Array:
    """(CLIP_FRAMES, 21, 3) true joints, with a tracker's errors."""
    unseen = np.isnan(clip[:, 0, 0])
    following = np.where(unseen, np.flatnonzero(~unseen)[-1], np.arange(CLIP_FRAMES))
    joints = clip[np.minimum.accumulate(following[::-1])[::-1]].astype(np.float32)
    repeated = np.concatenate([[False], (joints[1:, 8] == joints[:-1, 8]).all(axis=1)])
    if unsteady := random.random() < _UNSTEADY_SHARE:
        _misfit(random, joints, fingers)
        for start in random.integers(CLIP_FRAMES, size=random.integers(5)):
            repeated[start : start + random.integers(1, 7)] = True

    # No camera stands quite level or square to the person.
    turn = rotation_from_euler(np.radians([11, 9, 3.5]) * random.standard_normal(3))
    middle, linear = joints[0, 0].copy(), np.kron(_own_skeleton(random).T, turn).astype(np.float32)
    joints = (joints.reshape(CLIP_FRAMES, -1) @ linear).reshape(joints.shape)
    joints += middle - joints[0, 0] + _NOISE[random.integers(len(_NOISE))] * random.uniform(0, 4)

    noise_mm = np.exp(random.uniform(*np.log((1.0, 4.5) if unsteady else (0.15, 2.5))))
    first, second = random.integers(3 * CLIP_FRAMES, size=2)
    joints += np.float32(noise_mm) * _NOISE[first:][:CLIP_FRAMES]
    joints += np.float32(noise_mm * random.random()) * _SHAKE[second:][:CLIP_FRAMES]
    if random.random() < 0.5:
        lag = np.float32(random.uniform(0, 0.55))
        from scipy.signal import lfilter  # Commands with no clips are spared a third of a second.

        joints = lfilter([1 - lag], [np.float32(1), -lag], joints - joints[0], axis=0) + joints[0]
    if in_pixels:
        depths = joints[..., 2:].clip(150)
        joints[..., 2:] = (depths - depths[:, :1]) * random.uniform(0.4, 1.4)
        joints *= _FOCAL_PX / depths
    repeated &= ~np.roll(unseen, 1)
    joints = joints[np.maximum.accumulate(np.arange(CLIP_FRAMES) * ~repeated)]
    joints[unseen] = np.nan
    return np.asarray(joints)


def _visits(whole: Stream, in_view: Bools) -> Iterator[Stream]:
    """A hand that has left the view is a new hand when it is back."""
    edges = np.flatnonzero(np.diff(in_view, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in edges[np.diff(edges)[:, 0] >= _FEWEST_FRAMES].tolist():
        first_s, last_s = whole.times[first], whole.times[stop - 1]
        frames = slice(first, whole.times.searchsorted(last_s + _FORGOTTEN_S))
        own = (whole.spans[:, 2] > first_s) & (whole.spans[:, 1] < last_s)
        yield Stream(whole.times[frames], whole.joints[frames], whole.in_pixels, whole.spans[own])


def tracked_streams(clips: Clips, seed: int, indices: Array) -> list[Stream]:
    """Each clip through a tracker of its own, and played a little faster or slower."""
    draws = Draws.of(seed, indices).fork("tracker")
    kinds = track(draws, np.broadcast_to(_ANY_HAND, (len(clips), *_ANY_HAND.shape)))
    dropped, streams = dropped_frames(draws, 2 * CLIP_FRAMES), list[Stream]()
    others = clips.joints[:, ::40].reshape(-1, 21, 3).astype(np.float32)
    others = np.concatenate([others[~np.isnan(others[:, 0, 0])], [_ANY_HAND]])
    fingers = ((others - others[:, :1]) @ _palm(others)).astype(np.float32)
    for row, index in enumerate(indices.tolist()):
        random, in_view = (
            np.random.default_rng([seed, index, 1]),
            ~np.isnan(clips.joints[row, :, 0, 0]),
        )
        if not in_view.any():
            continue
        in_pixels = bool(kinds.in_pixels[row]) and random.random() < 0.6
        joints = _seen(random, clips.joints[row], fingers, in_pixels=in_pixels)
        joints[:, np.isnan(kinds.joints[row, :, 0])] = np.nan
        slower, rate = np.exp(random.uniform(-0.15, 0.28)), _RATES[random.integers(len(_RATES))]
        # A slower tracker's frames are a choice of the clip's, which also makes their times uneven.
        frames = np.unique(np.arange(0, CLIP_FRAMES, CLIP_FPS / rate / slower).astype(int))
        joints = joints[frames]
        joints[dropped[row, : len(frames)]] = np.nan
        spans = clips.spans[row][clips.spans[row, :, 0] >= 0] * [1, *[slower] * 4]
        streams += _visits(
            Stream(frames * slower / CLIP_FPS, joints, in_pixels, spans), in_view[frames]
        )
    return streams
