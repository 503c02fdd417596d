"""Changing a camera file's focal lengths."""

from dataclasses import replace

import numpy as np

from ...core.camera import LEAST_FOCAL_PX
from ...core.frames.cameras.description import CameraFile
from .trials import ADULT_SIZE, Shot, Trial

_DECIMATIONS, _SNAP = np.array([2, 3, 4]), 0.12


def refocused(camera: CameraFile, factor: float) -> CameraFile:
    fx, fy = (max(round(focal * factor, 2), LEAST_FOCAL_PX) for focal in (camera.fx, camera.fy))
    return replace(camera, fx=fx, fy=fy)


def zoomed(shot: Shot, factor: float) -> CameraFile:
    """A principal point goes with the focal length if that brings it back to the image's middle."""
    camera = refocused(shot.camera, factor)
    centre = shot.camera.camera(*shot.size).lens[2:]
    before, after = (abs(k * centre / shot.size - 0.5).max() for k in (1, factor))
    if after > before / 2:
        return camera
    cx, cy = (factor * centre).round(2).tolist()
    return replace(camera, cx=cx, cy=cy)


def adult_factor(trial: Trial, tried: float = 1.0) -> float:
    """The factor that gives hands an adult's size, from a trial with the factor `tried`.

    One that is near to a decimation's is taken to be that.
    """
    factor = tried * trial.size / ADULT_SIZE
    misses = abs(np.log(factor * _DECIMATIONS))
    return float(1 / _DECIMATIONS[misses.argmin()] if misses.min() < _SNAP else factor)
