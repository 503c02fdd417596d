"""Resampling a lens's frames to a pinhole camera that sees all that the lens does."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..camera import Camera
from ..frames.pixels import LARGEST_SIDE_PX

WIDEST_DEG = 132.0
"""No pinhole frame spans more. An Azure Kinect sees 120."""

_RAYS = 512  # across the widest view, to find those that the lens takes in
_NO_TURN = np.zeros(3)


def undistorted(
    depth: Floats, camera: Camera, distortion: tuple[float, ...]
) -> tuple[Floats, Camera]:
    """The depth and its camera. The focal lengths stay, and the frame grows to hold the view."""
    if not distortion:
        return depth, camera
    pixels, pinhole = _resampling(camera, distortion, *depth.shape[::-1])
    # Any blend of two depths would invent a surface between a hand and the wall.
    return np.asarray(cv2.remap(depth, pixels, np.empty(0), cv2.INTER_NEAREST), np.float32), pinhole


def _matrix(camera: Camera) -> Floats:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)


def _fold(distortion: tuple[float, ...], most: float) -> float:
    """The tangent at which the lens's formula turns back, and would show things a second time."""
    rays = np.linspace((0, 0, 1), (most, 0, 1), 4 * _RAYS)
    radial = np.array(distortion)
    radial[2:4] = radial[8:] = 0
    bent = cv2.projectPoints(rays, _NO_TURN, _NO_TURN, np.eye(3), radial)[0][:, 0, 0]
    rising = np.diff(bent) > 0
    return math.inf if rising.all() else float(rays[rising.argmin(), 0])


def _sources(
    camera: Camera, distortion: tuple[float, ...], pinhole: Camera, size: tuple[int, int]
) -> Array:
    """(H, W, 2): for each of a pinhole's pixels, the lens's pixel. That is negative for none."""
    pixels = cv2.initUndistortRectifyMap(
        _matrix(camera), np.array(distortion), np.eye(3), _matrix(pinhole), size, cv2.CV_32FC2
    )[0]
    y, x = np.ogrid[: size[1], : size[0]]
    tangents = np.hypot((x - pinhole.cx) / pinhole.fx, (y - pinhole.cy) / pinhole.fy)
    pixels[tangents > _fold(distortion, tangents.max())] = -1
    return np.asarray(np.nan_to_num(pixels, nan=-1).clip(-1, LARGEST_SIDE_PX).round(), np.int16)


@lru_cache(maxsize=4)
def _resampling(
    camera: Camera, distortion: tuple[float, ...], width: int, height: int
) -> tuple[Array, Camera]:
    size, focal, centre = np.array([width, height]), camera.lens[:2], camera.lens[2:]
    survey = Camera.centred(_RAYS / 2 / math.tan(math.radians(WIDEST_DEG / 2)), _RAYS, _RAYS)
    pixels = _sources(camera, distortion, survey, (_RAYS, _RAYS))
    seen = np.argwhere(((pixels >= 0) & (pixels < size)).all(axis=2))[:, ::-1] - survey.cx
    margins = np.zeros((2, 2), int)  # before and after, in x and y
    if len(seen):
        first, last = np.array([seen.min(0) - 1, seen.max(0) + 1]) / survey.fx * focal + centre
        margins = np.ceil([-first, last + 1 - size]).clip(0, (LARGEST_SIDE_PX - size) // 2)
    pinhole = Camera(camera.fx, camera.fy, *(centre + margins[0]).tolist())
    wider, higher = map(int, size + margins.sum(axis=0))
    return _sources(camera, distortion, pinhole, (wider, higher)), pinhole
