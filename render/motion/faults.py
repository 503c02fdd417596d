"""What trackers make of a clip. These are the faults that unfold in time.

A tracker lags, drops frames, sticks and then jumps, and for moments at a time fits the wrong
fingers or turns the whole hand the wrong way. Which joints it lacks comes from `render.trackers`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Floats
from ...core.draws import Draws
from ...core.transforms import rotation_from_euler, rotation_from_yz
from ...handmodel import skeleton as sk
from ..trackers import dropped_frames, track
from .clips import CLIP_FPS, CLIP_FRAMES, Clips

_RATES = (15, 20, 25, 30, 30, 30)  # Faster streams look like the fastest, once resampled.
_NOISE = np.random.default_rng(0).standard_normal((4 * CLIP_FRAMES, 21, 3), np.float32)
_UNSTEADY_SHARE, _FOCAL_PX = 0.45, 600.0
_ANY_HAND = sk.POINTS_MM[: len(sk.JOINTS)] + [0, 0, 600]


@dataclass(frozen=True, eq=False)
class Stream:
    """One hand as a tracker reports it."""

    times: Floats  # (frames,)
    joints: Array  # (frames, 21, 3), with NaN for what is not seen
    in_pixels: bool
    spans: Floats  # (gestures, len(SPAN)), on this stream's clock


def _palm(joints: Array) -> Floats:
    along = joints[..., sk.MIDDLE_KNUCKLE, :] - joints[..., sk.WRIST, :]
    return rotation_from_yz(along, np.cross(joints[..., 5, :] - joints[..., 17, :], along))


def _misfit(random: np.random.Generator, joints: Array, others: Array) -> None:
    """Give stretches of frames the fingers of (k, 21, 3) `others`, and a wrong turn."""
    count, size = random.integers(2, 26), random.uniform(0.3, 1.2)
    starts = random.integers(len(joints), size=count)
    lengths = np.exp(random.uniform(0, 3.5, count)).astype(int)
    others = others[random.integers(len(others), size=count)]
    palms, whole = _palm(joints), random.random(count) < 0.4
    fingers = (others - others[:, :1]) @ _palm(others)
    turns = Rotation.from_rotvec(0.65 * size * random.standard_normal((count, 3))).as_matrix()
    shifts = 12 * size * random.standard_normal((count, 3))
    wrong = np.repeat(random.random((count, 5)) < np.where(whole, 0.6, 0.3)[:, None], 4, axis=1)
    for i, start in enumerate(starts):
        part = joints[frames := slice(start, start + lengths[i])]
        centres = part.mean(axis=1, keepdims=True)
        part[:, 1:][:, wrong[i]] = part[:, :1] + fingers[i, 1:][wrong[i]] @ palms[frames].mT
        if whole[i]:
            part[:] = (part - part.mean(axis=1, keepdims=True)) @ turns[i] + centres + shifts[i]


def _seen(random: np.random.Generator, clip: Array, others: Array, *, in_pixels: bool) -> Array:
    """(CLIP_FRAMES, 21, 3) true joints, with a tracker's errors."""
    joints = clip.astype(np.float32)
    unseen = np.isnan(joints[:, 0, 0])
    repeated = np.concatenate([[False], (joints[1:, 8] == joints[:-1, 8]).all(axis=1)])
    following = np.minimum.accumulate(
        np.where(unseen, CLIP_FRAMES - 1, np.arange(CLIP_FRAMES))[::-1]
    )
    joints = np.nan_to_num(joints[following[::-1]], copy=False, nan=600.0)
    if unsteady := random.random() < _UNSTEADY_SHARE:
        _misfit(random, joints, others)
        for start in random.integers(CLIP_FRAMES, size=random.integers(5)):
            repeated[start : start + random.integers(1, 7)] = True

    # Each tracker has bones of its own, and no camera stands quite level or square to the person.
    fingers = joints[:, 1:].reshape(-1, 5, 4, 3)
    stretch = random.uniform(-0.12, 0.12) + 0.05 * random.standard_normal((5, 1, 1))
    joints[:, 1:] += ((fingers - fingers[:, :, :1]) * stretch.astype(np.float32)).reshape(-1, 20, 3)
    joints[:, 1:3] += np.float32(random.uniform(-0.15, 0.4)) * (joints[:, 2:3] - joints[:, 5:6])
    turn = rotation_from_euler(np.radians([11, 9, 3.5]) * random.standard_normal(3))
    middle = joints[0, 0].copy()
    joints = (joints.reshape(-1, 3) @ turn.astype(np.float32)).reshape(joints.shape)
    joints += middle - joints[0, 0] + _NOISE[random.integers(len(_NOISE))] * random.uniform(0, 4)

    noise_mm = np.exp(random.uniform(*np.log((1.0, 4.5) if unsteady else (0.15, 2.5))))
    first, second = random.integers(3 * CLIP_FRAMES, size=2)
    noise = _NOISE[first:][:CLIP_FRAMES] + random.random() * _NOISE[second:][:CLIP_FRAMES, :1]
    joints += noise * (noise_mm * np.array([1, 1, 1.5])).astype(np.float32)
    if random.random() < 0.5:
        lag = np.float32(random.uniform(0, 0.55))
        joints = lfilter([1 - lag], [np.float32(1), -lag], joints - joints[0], axis=0) + joints[0]
    if in_pixels:
        depths = joints[..., 2:].clip(150)
        joints[..., 2:] = (depths - depths[:, :1]) * random.uniform(0.4, 1.4)
        joints *= _FOCAL_PX / depths
    repeated &= ~np.roll(unseen, 1)
    joints = joints[np.maximum.accumulate(np.arange(CLIP_FRAMES) * ~repeated)]
    joints[unseen] = np.nan
    return np.asarray(joints)


def tracked_streams(clips: Clips, seed: int, indices: Array) -> list[Stream]:
    """Each clip through a tracker of its own, and played a little faster or slower."""
    draws = Draws.of(seed, indices).fork("tracker")
    kinds = track(draws, np.broadcast_to(_ANY_HAND, (len(clips), *_ANY_HAND.shape)))
    dropped, streams = dropped_frames(draws, 2 * CLIP_FRAMES), []
    others = clips.joints[:, ::20].reshape(-1, 21, 3).astype(np.float32)
    others = others[~np.isnan(others[:, 0, 0])]
    for row, index in enumerate(indices.tolist()):
        random = np.random.default_rng([seed, index, 1])
        in_pixels = bool(kinds.in_pixels[row]) and random.random() < 0.6
        joints = _seen(random, clips.joints[row], others, in_pixels=in_pixels)
        joints[:, np.isnan(kinds.joints[row, :, 0])] = np.nan
        slower, rate = np.exp(random.uniform(-0.15, 0.28)), _RATES[random.integers(len(_RATES))]
        # A slower tracker's frames are a choice of the clip's, which also makes their times uneven.
        frames = np.unique(np.arange(0, CLIP_FRAMES, CLIP_FPS / rate / slower).astype(int))
        joints = joints[frames]
        joints[dropped[row, : len(frames)]] = np.nan
        spans = clips.spans[row][clips.spans[row, :, 0] >= 0] * [1, *[slower] * 4]
        streams.append(Stream(frames * slower / CLIP_FPS, joints, in_pixels, spans))
    return streams
