"""Resampling a lens's frames to a pinhole camera that sees all that the lens does."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..camera import LARGEST_SIDE_PX, Camera

WIDEST_DEG = 132.0
"""No pinhole frame spans more. An Azure Kinect sees 120."""

_RAYS = 512  # across the widest view, to find those that the lens takes in
_NO_TURN = np.zeros(3)


def undistorted(
    image: Array, camera: Camera, distortion: tuple[float, ...], *, fisheye: bool = False
) -> tuple[Array, Camera]:
    """Depth or colour, and its camera. The focal lengths stay, and it grows to hold the view.

    `distortion` is in OpenCV's order, or k1 to k4 of its equidistant model for a `fisheye`.
    """
    if not (distortion or fisheye):
        return image, camera
    lens = (_FisheyeLens if fisheye else _BrownLens)(camera, distortion or (0.0,) * 4)
    pixels, pinhole = _resampling(lens, image.shape[1], len(image))
    # Any blend of two depths would invent a surface between a hand and the wall.
    return cv2.remap(image, pixels, np.empty(0), cv2.INTER_NEAREST), pinhole


def _matrix(camera: Camera) -> Floats:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)


@dataclass(frozen=True)
class _BrownLens:
    """OpenCV's usual model."""

    camera: Camera
    distortion: tuple[float, ...]

    def radii(self, tangents: Floats) -> Floats:
        """How far from the centre, in focal lengths, rays at these tangents land."""
        rays = tangents[:, None] * [1, 0, 0] + [0, 0, 1]
        radial = np.array(self.distortion)
        radial[2:4] = radial[8:] = 0
        bent = cv2.projectPoints(rays, _NO_TURN, _NO_TURN, np.eye(3), radial)[0]
        return np.asarray(bent[:, 0, 0], float)

    def pixels(self, pinhole: Camera, size: tuple[int, int]) -> Array:
        """(H, W, 2): where the lens puts what each of a pinhole camera's pixels sees."""
        own, coefficients = _matrix(self.camera), np.array(self.distortion)
        return cv2.initUndistortRectifyMap(
            own, coefficients, np.eye(3), _matrix(pinhole), size, cv2.CV_32FC2
        )[0]


@dataclass(frozen=True)
class _FisheyeLens:
    """Kannala and Brandt's model, which ROS calls equidistant."""

    camera: Camera
    distortion: tuple[float, ...]

    def radii(self, tangents: Floats) -> Floats:
        angles = np.arctan(tangents)
        return np.asarray(angles * np.polyval([*self.distortion[::-1], 1], angles**2))

    def pixels(self, pinhole: Camera, size: tuple[int, int]) -> Array:
        own, coefficients = _matrix(self.camera), np.array(self.distortion)
        x_and_y = cv2.fisheye.initUndistortRectifyMap(
            own, coefficients, np.eye(3), _matrix(pinhole), size, cv2.CV_32FC1
        )
        return np.dstack(x_and_y)


_Lens = _BrownLens | _FisheyeLens


def _fold(lens: _Lens, most: float) -> float:
    """The tangent at which the lens's formula turns back, and would show things a second time."""
    tangents = np.linspace(0, most, 4 * _RAYS)
    rising = np.diff(lens.radii(tangents)) > 0
    return math.inf if rising.all() else float(tangents[rising.argmin()])


def _sources(lens: _Lens, pinhole: Camera, size: tuple[int, int]) -> Array:
    """(H, W, 2): for each of a pinhole's pixels, the lens's pixel. That is negative for none."""
    pixels = lens.pixels(pinhole, size)
    y, x = np.ogrid[: size[1], : size[0]]
    tangents = np.hypot((x - pinhole.cx) / pinhole.fx, (y - pinhole.cy) / pinhole.fy)
    pixels[tangents > _fold(lens, tangents.max())] = -1
    return np.asarray(np.nan_to_num(pixels, nan=-1).clip(-1, LARGEST_SIDE_PX).round(), np.int16)


@lru_cache(maxsize=4)
def _resampling(lens: _Lens, width: int, height: int) -> tuple[Array, Camera]:
    camera = lens.camera
    size, focal, centre = np.array([width, height]), camera.lens[:2], camera.lens[2:]
    widest = Camera.centred(_RAYS / 2 / math.tan(math.radians(WIDEST_DEG / 2)), _RAYS, _RAYS)
    pixels = _sources(lens, widest, (_RAYS, _RAYS))
    seen = np.argwhere(((pixels >= 0) & (pixels < size)).all(axis=2))[:, ::-1] - widest.cx
    margins = np.zeros((2, 2), int)  # before and after, in x and y
    if len(seen):
        first, last = np.array([seen.min(0) - 1, seen.max(0) + 1]) / widest.fx * focal + centre
        margins = np.ceil([-first, last + 1 - size]).clip(0, (LARGEST_SIDE_PX - size) // 2)
    pinhole = Camera(camera.fx, camera.fy, *(centre + margins[0]).tolist())
    wider, higher = map(int, size + margins.sum(axis=0))
    return _sources(lens, pinhole, (wider, higher)), pinhole
