"""A simulated multi-flash camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.arrays import Bytes
from ...core.camera import Camera
from ...core.transforms import affine
from ...render.backends.raster import Layer
from ..flashes import AMBIENT, FLASHES
from ..optics.devices import Device
from .lighting import Studio, illuminate, record

_PLACES = np.array([[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0]], float)
_FINE = 2  # Shadows are a pixel or two wide, so they are drawn at twice the resolution.
_BEAM = 1.5  # A flash lights this much more than the camera sees.
_STUDIO = Studio(lamp=0.5, ambient=0.04)


def _enlarged(camera: Device, field: float) -> Device:
    width, height = round(_FINE * field * camera.width), round(_FINE * field * camera.height)
    fx, fy, cx, cy = _FINE * camera.pinhole.lens
    cx += (width - _FINE * camera.width + _FINE - 1) / 2
    cy += (height - _FINE * camera.height + _FINE - 1) / 2
    return Device(width, height, Camera(fx, fy, cx, cy))


def photograph_flashes(
    camera: Device,
    layers: Sequence[Layer],
    seed: int = 0,
    studio: Studio = _STUDIO,
    offset_mm: float = 35.0,
) -> dict[str, Bytes]:
    """A grey picture for each flash, `offset_mm` from the lens, and one with none."""
    fine, flash = _enlarged(camera, 1), _enlarged(camera, _BEAM)
    slide = np.ones((flash.height, flash.width, 3), np.float32)
    pictures = {}
    for i, name in enumerate((*FLASHES, AMBIENT)):
        placement = affine(np.eye(3), -offset_mm * _PLACES[i % len(FLASHES)])
        light = illuminate(layers, fine, flash, placement, slide * (name != AMBIENT), studio)
        small = cv2.resize(light, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
        colour = record(np.asarray(small, np.float32), camera, studio, 5 * seed + i)
        pictures[name] = np.asarray(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), np.uint8)
    return pictures
