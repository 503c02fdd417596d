"""Frames through a lens that distorts: they are drawn through a wider pinhole, and resampled."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ..core.arrays import Array, Floats
from ..core.camera import LARGEST_SIDE_PX
from ..core.imaging.undistortion import WIDEST_DEG
from .recipe import CameraSettings
from .recipe.camera import Calibration

_NO_TURN = np.zeros(3)
_CONVERGED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-6
_MISS_PX, _PIECE = 0.25, 1 << 16


class Optics:
    """A lens for frames of `size` (width, height), and the pinhole that takes in all it sees."""

    def __init__(self, calibration: Calibration, size: tuple[int, int]) -> None:
        fx, fy, cx, cy = lens = calibration.pinhole.lens
        self._matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        self._coefficients = np.array(calibration.distortion or (0.0,) * 4)
        self._fisheye = calibration.fisheye

        pixels = np.indices(size[::-1], float)[::-1].reshape(2, -1).T.copy()
        rays = self._rays(pixels)
        widest = min(
            math.tan(math.radians(WIDEST_DEG / 2)), (LARGEST_SIDE_PX / 2 - 2) / max(fx, fy)
        )
        # Where the lens's formula has no inverse, a pixel sees nothing.
        seen = np.asarray((abs(self._pixels(rays) - pixels) < _MISS_PX).all(axis=1))
        seen &= (abs(rays) < widest).all(axis=1)
        places = np.where(seen[:, None], rays, 0) * lens[:2]
        first, last = np.floor(places.min(axis=0)), np.ceil(places.max(axis=0))
        self._bounds = np.array([first, last]) / lens[:2]
        self.pinhole = np.array([fx, fy, *-first])
        self.pinhole_shape = int(last[1] - first[1]) + 1, int(last[0] - first[0]) + 1
        sources = np.where(seen[:, None], np.rint(places - first), -1)
        self._sources = sources.astype(np.int16).reshape(*size[::-1], 2)

    def _rays(self, pixels: Floats) -> Floats:
        arguments = pixels[:, None], self._matrix, self._coefficients
        undistort = cv2.fisheye.undistortPoints if self._fisheye else cv2.undistortPoints
        rays = np.nan_to_num(undistort(*arguments, criteria=_CONVERGED))
        return np.asarray(rays, float).reshape(-1, 2)

    def _pixels(self, rays: Floats) -> Floats:
        """In pieces, because OpenCV also works out derivatives, which take much memory."""
        project = cv2.fisheye.projectPoints if self._fisheye else cv2.projectPoints
        points = np.column_stack([rays, np.ones(len(rays))])[:, None]
        lens = _NO_TURN, _NO_TURN, self._matrix, self._coefficients
        pieces = (project(points[i : i + _PIECE], *lens)[0] for i in range(0, len(points), _PIECE))
        return np.concatenate([piece.reshape(-1, 2) for piece in pieces])

    def project(self, points: Floats) -> Floats:
        """(..., 3) points before the camera give (..., 2) pixels: -1 for those out of its view."""
        rays = (points[..., :2] / points[..., 2:]).reshape(-1, 2)
        within = ((rays >= self._bounds[0]) & (rays <= self._bounds[1])).all(axis=1, keepdims=True)
        return np.where(within, self._pixels(rays), -1).reshape(*points.shape[:-1], 2)

    def distorted(self, images: Array) -> Array:
        """(n, *pinhole_shape) images as the lens shows them. No two pixels are blended."""
        return np.array(
            [cv2.remap(i, self._sources, np.empty(0), cv2.INTER_NEAREST) for i in images]
        )


@lru_cache(maxsize=2)
def optics_of(camera: CameraSettings) -> Optics | None:
    """None unless the frames are whole and the lens distorts. A crop is always a pinhole view."""
    if camera.calibration is None or not camera.distorts:
        return None
    return Optics(camera.calibration, (camera.width, camera.height))
