"""What hand trackers make of true joints.

Each sample has a tracker of its own, which keeps its character over any axes between the first and
the joints, such as the frames of a clip. The ranges are wide on purpose: they are meant to cover
trackers that nobody has tried.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Bools, Floats
from ..core.draws import Draws
from ..core.transforms import rotation_from_yz, unit
from ..handmodel import skeleton as sk

_THUMB_BASE = 1
_IMAGE_SHARE = 0.35  # Of trackers: those that give landmarks in an image, and no millimetres.
_FOCAL_PX, _IMAGE_CENTRE_PX = (350.0, 1400.0), (320.0, 240.0)
_NEAREST_MM = 60.0

# Trackers disagree on where joints lie in the flesh. These are standard deviations across the
# palm, along it and out of it.
_WRIST_SD_MM, _THUMB_BASE_SD_MM, _KNUCKLE_SD_MM = (4, 10, 6), (7, 8, 7), (1.5, 2, 2)
_KNUCKLE_ROW_MM = (-5.0, 14.0)  # Labels drawn on photographs put knuckles near the finger webs.
# A tip is put anywhere from the middle of the last bone to the end of the nail.
_BONE_SCALES = ((0.82, 0.85, 0.7), (1.15, 1.18, 1.5))
_OPENING = (-0.1, 0.4)  # The share of each joint's bend that is lost.
_MISTAKEN_SHARE = 0.012  # Of fingers.

# Each tracker lacks one of these sets of joints, with this probability.
_LACKING: tuple[tuple[float, tuple[int, ...]], ...] = (
    (0.44, ()),
    (0.16, (sk.WRIST,)),
    (0.10, (sk.WRIST, _THUMB_BASE)),
    (0.03, (_THUMB_BASE,)),
    (0.06, (sk.WRIST, 1, 5, 9, 13, 17)),  # three points a digit, without its first
    (0.04, (sk.WRIST, 1, 6, 10, 14, 18)),  # or its second
    (0.06, (sk.WRIST, 1, 7, 11, 15, 19)),  # or its third
    (0.03, (sk.WRIST, 4, 8, 12, 16, 20)),  # or its tip
    (0.02, (sk.WRIST, 3, 7, 11, 15, 19)),
    (0.02, (sk.WRIST, 2, 6, 10, 14, 18)),
    (0.02, (1, 7, 11, 15, 19)),
    (0.02, (1, 3, 6, 7, 10, 11, 14, 15, 18, 19)),  # the wrist, knuckles and tips alone
)
_LOSING_SHARE, _MOST_LOST = 0.1, 0.15  # Some trackers also lose single joints now and then.
_DROPPING_SHARE, _MOST_DROPPED, _LONGEST_GAP = 0.4, 0.04, 4


@dataclass(frozen=True, eq=False)
class Tracked:
    joints: Floats  # (n, ..., 21, 3), with NaN for what a tracker lacks
    in_pixels: Bools  # (n,) whether a sample is `joints_px`. The others are `joints_mm`.


def _misjudged(draws: Draws, directions: Floats, palm: Floats) -> Floats:
    """The (n, frames, 5, 3, 3) directions of the digits' bones, as trackers estimate them."""
    # Fingers are drawn towards their neighbours, and now and then one follows its neighbour fully.
    pull = draws.uniform(0, 0.2, 1) * draws.uniform(0, 1, 4)
    pull = np.where(draws.chance(_MISTAKEN_SHARE, 4), draws.uniform(0.3, 1, 4), pull)
    neighbours = np.where(draws.chance(0.5, 4), [2, 1, 2, 3], [2, 3, 4, 3])
    beside = np.take_along_axis(directions, neighbours[:, None, :, None, None], axis=2)
    directions[:, :, 1:] += pull[:, None, :, None, None] * (beside - directions[:, :, 1:])
    # A closed finger hides its own joints, and many trackers leave it more open than it is.
    opening = draws.uniform(*_OPENING, 1, 1, 1, 1) * draws.uniform(0.5, 1, 1, 5, 1, 1)
    directions[..., 1:, :] -= opening * np.diff(directions, axis=3)
    closed = (1 - (directions * palm[:, :, None, None, :, 1]).sum(axis=-1, keepdims=True)) / 2
    # What a tracker gets wrong about one bone's direction, it also gets wrong about the next.
    errors = np.cumsum(draws.normal(5, 3, 3), axis=2) * draws.uniform(0, 0.13, 1, 1, 1)
    errors = (errors.reshape(-1, 1, 15, 3) @ palm.mT).reshape(directions.shape)
    return unit(unit(directions) + (0.8 + closed) * errors)


def _with_other_skeleton(draws: Draws, joints: Floats) -> Floats:
    """(n, frames, 21, 3) joints, moved to where each tracker's own hand model has them."""
    strength = draws.uniform(0.2, 1.2, 1, 1)
    offsets = draws.normal(6, 3) * [_WRIST_SD_MM, _THUMB_BASE_SD_MM, *[_KNUCKLE_SD_MM] * 4]
    offsets[:, 2:, 1] += draws.uniform(*_KNUCKLE_ROW_MM, 1)
    offsets[:, 2:, 0] += draws.uniform(-3, 3, 1) * [1.5, 0.5, -0.5, -1.5]
    along = joints[:, :, sk.MIDDLE_KNUCKLE] - joints[:, :, sk.WRIST]
    palm = rotation_from_yz(along, np.cross(joints[:, :, 5] - joints[:, :, 17], along))
    moves = (strength * offsets)[:, None] @ palm.mT

    digits = joints[:, :, 1:].reshape(*joints.shape[:2], 5, 4, 3)
    bones = np.diff(digits, axis=3)
    # A tracker either finds each joint by itself, or poses a model whose fingers follow a knuckle.
    bones[:, :, :, 0] -= draws.uniform(0, 0.8, 1, 1, 1) * moves[:, :, 1:]
    scales = draws.uniform(*_BONE_SCALES, 1, 3) * (1 + 0.06 * strength * draws.normal(5, 3))
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True) * scales[:, None, :, :, None]
    bones = lengths * _misjudged(draws.fork("bones"), unit(bones), palm)

    roots = digits[:, :, :, :1] + moves[:, :, 1:, None]
    digits = np.cumsum(np.concatenate([roots, bones], axis=3), axis=3)
    wrist = joints[:, :, :1] + moves[:, :, :1]
    return np.concatenate([wrist, digits.reshape(*joints.shape[:2], 20, 3)], axis=2)


def _distorted(draws: Draws, joints: Floats, in_pixels: Bools) -> Floats:
    """Stretch and shear each hand about its centre, and add noise. Depth is known least well."""
    from_one_view = (in_pixels | draws.chance(0.3))[:, None]
    linear = np.eye(3) + np.where(from_one_view, 0.04, 0.02)[..., None] * draws.normal(3, 3)
    linear[:, 2, :2] += np.where(from_one_view, 0.15, 0.03) * draws.normal(2)
    depth_gains = draws.log_uniform(0.3, 1.5, 1), draws.uniform(0.85, 1.15, 1)
    linear[:, 2] *= np.where(from_one_view, *depth_gains)
    linear *= draws.log_uniform(0.85, 1.15, 1, 1)
    centres = joints.mean(axis=2, keepdims=True)
    shapes = (joints - centres) @ linear[:, None].mT

    noise_mm = draws.log_uniform(0.4, 4.0, 1) * np.where(from_one_view, [1, 1, 1.8], 1)
    # Part of a joint's error stays while the hand is in view, and part changes with each frame.
    lasting = draws.uniform(0.3, 0.95, 1, 1, 1)
    flicker = draws.uniform(-np.sqrt(3), np.sqrt(3), *joints.shape[1:])
    noise = lasting * draws.normal(1, 21, 3) + np.sqrt(1 - lasting**2) * flicker
    noise += draws.uniform(0, 0.7, 1, 1, 1) * draws.normal(joints.shape[1], 1, 3)
    return np.asarray(centres + shapes + noise * noise_mm[:, None, None])


def _as_landmarks(draws: Draws, joints: Floats) -> Floats:
    """Pixels, with z on their scale and measured from the wrist, as MediaPipe gives them."""
    focals, depths = draws.log_uniform(*_FOCAL_PX, 1, 1, 1), joints[..., 2:].clip(_NEAREST_MM)
    relief = (depths - depths[:, :, :1]) / depths.mean(axis=2, keepdims=True)
    return np.concatenate(
        [focals * joints[..., :2] / depths + _IMAGE_CENTRE_PX, focals * relief], axis=-1
    )


def _missing(draws: Draws, frames: int) -> Bools:
    """(n, frames, 21)"""
    shares = np.cumsum([share for share, _ in _LACKING])
    lacking = np.array([np.isin(np.arange(21), joints) for _, joints in _LACKING])
    lacks = lacking[np.searchsorted(shares, draws.uniform(0, shares[-1]))]
    losing = draws.chance(_LOSING_SHARE, 1, 1) & (lacks.sum(axis=1) < 3)[:, None, None]
    return np.asarray(
        lacks[:, None] | draws.chance(losing * draws.uniform(0, _MOST_LOST, 1, 1), frames, 21)
    )


def track(draws: Draws, joints: Floats, *, pixels: bool = True, missing: bool = True) -> Tracked:
    """What n trackers report of (n, ..., 21, 3) true joints, in the camera's millimetres.

    Without `pixels` all trackers give millimetres, and without `missing` they give every joint.
    """
    clips = np.asarray(joints, float).reshape(len(joints), -1, 21, 3)
    in_pixels = draws.fork("kind").chance(_IMAGE_SHARE * pixels)
    seen = _distorted(
        draws.fork("distortion"), _with_other_skeleton(draws.fork("skeleton"), clips), in_pixels
    )
    rows = np.flatnonzero(in_pixels)
    seen[rows] = _as_landmarks(draws.fork("lens", rows), seen[rows])
    if missing:
        seen[_missing(draws.fork("missing"), seen.shape[1])] = np.nan
    return Tracked(seen.reshape(joints.shape), in_pixels)


def dropped_frames(draws: Draws, frames: int) -> Bools:
    """(n, frames): where each sample's tracker loses the hand, for a few frames at a time."""
    rates = draws.chance(_DROPPING_SHARE, 1) * draws.uniform(0, _MOST_DROPPED, 1)
    gaps: Array = draws.chance(rates, frames) * (1 + draws.integers(_LONGEST_GAP, frames))
    return np.asarray(np.maximum.accumulate(np.arange(frames) + gaps, axis=1) > np.arange(frames))
