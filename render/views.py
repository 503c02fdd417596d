"""Where a hand is, how it is turned, and how its wrist is bent."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats, Ints
from ..core.camera import unproject
from ..core.draws import Draws
from ..core.transforms import rotate, rotation_about, rotation_from_euler, unit
from ..handmodel import skeleton as sk
from ..handmodel.kinematics import reference_joints

Span = tuple[float, float]

_COARSEST_MM = 4.2  # A far hand gets a longer lens, where there is one, to keep pixels this fine.
_REACH_MM = 90.0  # A hand's centre is kept about this far inside the image's border.
_MAX_SLOPE = 0.6  # Of the ray to the hand, along either image axis.


def any_rotation(draws: Draws) -> Floats:
    """Rotations spread evenly over the view sphere and every roll."""
    return np.asarray(Rotation.from_quat(draws.normal(4)).as_matrix())


def on_sphere(places: Ints, count: int) -> Floats:
    """The hand as seen from each of these places among `count`, spread evenly over the sphere.

    They lie on a Fibonacci lattice about the hand's y axis, which points as far up as it can.
    """
    elevation = np.arcsin(1 - (2 * places + 1) / count)
    azimuth = places * np.pi * (3 - np.sqrt(5))
    return rotation_about(0, elevation) @ rotation_about(1, azimuth) @ np.diag([1.0, -1, -1])


def tilted(draws: Draws, square: Floats, tilt: Floats) -> Floats:
    """Turn (n, 3, 3) rotations evenly by up to `tilt` radians about each of the camera's axes.

    `tilt` is (n,), or (n, 3) with a limit for each axis.
    """
    tilt = tilt.reshape(len(tilt), -1)
    angles = draws.uniform(-1, 1, 3) * tilt
    # Even in the sine of the elevation is even on the view sphere.
    angles[:, 0] = np.arcsin(draws.uniform(-1, 1) * np.sin(tilt[:, 0]))
    return rotation_from_euler(angles) @ square


def thumb_aimed(angles: Floats, axes: Ints) -> Floats:
    """(n, 3, 3): the least turns of hands at these angles that lay each thumb along its axis."""
    joints = reference_joints(angles)
    way, axis = unit(joints[:, sk.CHAINS[0, 4]] - joints[:, sk.CHAINS[0, 2]]), np.eye(3)[axes]
    angle = np.arccos(np.clip((way * axis).sum(axis=1, keepdims=True), -1, 1))
    return np.asarray(Rotation.from_rotvec(unit(np.cross(way, axis)) * angle).as_matrix())


def positions(
    draws: Draws, size: tuple[int, int], focal: Span, distance_mm: Span
) -> tuple[Floats, Floats]:
    """(n, 4) lenses, and (n, 3) places for a hand inside images of `size` (width, height)."""
    # The geometric mean of two draws: cameras are mostly used in the middle of their range.
    depth = np.sqrt(draws.log_uniform(*distance_mm) * draws.uniform(*distance_mm))
    focals = draws.uniform(np.clip(depth / _COARSEST_MM, *focal)[:, None], focal[1], 1)
    lenses = np.hstack([focals, focals, np.tile((np.array(size) - 1) / 2, (len(depth), 1))])
    room = np.clip(np.array(size) / 2 - _REACH_MM * focals / depth[:, None], 0, _MAX_SLOPE * focals)
    offset = draws.uniform(-1, 1, 2) * draws.uniform(0.3, 1, 1) * room
    return lenses, unproject(lenses, lenses[:, 2:] + offset, depth)


def wrist_angles(draws: Draws, camera_from_hand: Floats, mostly: Floats | None = None) -> Floats:
    """(n, 2) flexion and deviation, which bring the forearm part of the way to its usual place.

    For a hand that moves, that place follows from how it is `mostly` turned, so as not to jump.
    """
    # A hand that points away is often the viewer's own, with the elbow nearer than the hand.
    own = draws.chance(1.2 * (camera_from_hand if mostly is None else mostly)[:, 2, 1:2], 1)
    usual = np.where(own, sk.ELBOW_WAY * [1, 1, -1], sk.ELBOW_WAY)
    way = rotate(camera_from_hand.swapaxes(1, 2), usual + 0.3 * draws.normal(3))
    needed = np.column_stack(
        [np.arctan2(way[:, 2], -way[:, 1]), np.arctan2(way[:, 0], np.hypot(way[:, 1], way[:, 2]))]
    )
    limits = sk.LIMITS[:, :2]
    angles = np.clip(needed, *limits) * draws.uniform(0, 0.9, 1)
    return np.asarray(np.clip(angles + np.radians([15, 9]) * draws.normal(2), *limits))
