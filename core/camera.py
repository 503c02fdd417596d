"""The pinhole camera: OpenCV's axes, with pixel centres on integers."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats

LARGEST_SIDE_PX = 4096
LEAST_FOCAL_PX = 10.0
"""A smaller focal length was given in millimetres, or as a share of the image's width."""


@dataclass(frozen=True)
class Camera:
    """Focal lengths and principal point, in pixels, of an undistorted image."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def centred(cls, focal: float, width: int, height: int) -> "Camera":
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def lens(self) -> Floats:
        """fx, fy, cx and cy as an array: the form that batches and kernels use."""
        return np.array([self.fx, self.fy, self.cx, self.cy], float)


def project(lens: Floats, points: Floats) -> Floats:
    """(..., 4) lenses and (..., 3) points in mm give (..., 2) pixels."""
    return np.asarray(lens[..., :2] * points[..., :2] / points[..., 2:] + lens[..., 2:])


def unproject(lens: Floats, pixels: Floats, depth: Floats) -> Floats:
    """(..., 2) pixels at (...) depths give (..., 3) points in mm."""
    z = depth[..., None]
    return np.concatenate([(pixels - lens[..., 2:]) / lens[..., :2] * z, z], axis=-1)
