"""A camera, a projector, and the rig that they form."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Floats
from ...core.camera import Camera
from .pattern import Pattern

LEAST_SIDE_PX = 64
# OpenCV's default of five iterations is too few for a wide lens.
_UNDISTORTING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)


@dataclass(frozen=True)
class Device:
    """A camera or a projector."""

    width: int
    height: int
    pinhole: Camera
    distortion: tuple[float, ...] = ()  # In OpenCV's order.

    @property
    def matrix(self) -> Floats:
        fx, fy, cx, cy = self.pinhole.lens
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def rays(self, pixels: Floats) -> Floats:
        """(..., 2) pixels give (..., 2) x / z and y / z, free of the lens's distortion."""
        points = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)
        distortion = np.array(self.distortion)
        rays = cv2.undistortPoints(points, self.matrix, distortion, criteria=_UNDISTORTING)
        return np.asarray(rays.reshape(pixels.shape))


@dataclass(frozen=True, eq=False)
class Rig:
    camera: Device
    projector: Device
    projector_from_camera: Floats  # (3, 4), in mm
    pattern: Pattern
    source: str = "the rig"  # Its name in messages.
