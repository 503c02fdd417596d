"""A simulated colour-stripe rig."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import Bytes, Floats
from ...core.camera import Camera
from ...core.transforms import affine, invert, rotation_about
from ...render.backends.raster import Layer
from ..optics.devices import Device, Rig
from ..optics.pattern import Pattern, pattern_picture
from ..stripes.geometry import choose_pattern
from .lighting import Studio, illuminate, record

_BASELINE_MM, _WORKING_MM = 180.0, 1000.0
_DEFOCUS_PX = 0.6
_STUDIO = Studio()


def simulated_rig() -> Rig:
    """The range-data paper's 768x576 camera, and a projector to its right, aimed at 1 m."""
    camera = Device(768, 576, Camera.centred(1000.0, 768, 576))
    projector = Device(1024, 768, Camera.centred(1250.0, 1024, 768))
    turn = rotation_about(1, -np.arctan(_BASELINE_MM / _WORKING_MM))
    placement = invert(affine(turn, np.array([_BASELINE_MM, 0, 0])))
    pattern = choose_pattern(camera, projector, placement)
    return Rig(camera, projector, placement, pattern, "the simulated rig")


@lru_cache(maxsize=2)
def _slide(projector: Device, pattern: Pattern) -> Floats:
    picture = pattern_picture(pattern, projector.width, projector.height) / np.float32(255)
    slide = cv2.GaussianBlur(picture, (0, 0), _DEFOCUS_PX)
    if projector.distortion:
        slide = cv2.undistort(slide, projector.matrix, np.array(projector.distortion))
    return np.asarray(slide, np.float32)


def photograph_stripes(
    rig: Rig, layers: Sequence[Layer], seed: int = 0, studio: Studio = _STUDIO
) -> Bytes:
    """The BGR picture that the rig's camera takes of `layers`, which hold one image each."""
    slide = _slide(rig.projector, rig.pattern)
    light = illuminate(layers, rig.camera, rig.projector, rig.projector_from_camera, slide, studio)
    return record(light, rig.camera, studio, seed)


def photograph_white(
    rig: Rig, layers: Sequence[Layer], seed: int = 0, studio: Studio = _STUDIO
) -> Bytes:
    """The BGR picture that the rig's camera takes while its projector shows plain white."""
    slide = np.ones((rig.projector.height, rig.projector.width, 3), np.float32)
    light = illuminate(layers, rig.camera, rig.projector, rig.projector_from_camera, slide, studio)
    return record(light, rig.camera, studio, seed)
