"""How a camera is mounted, and turning its image into that of an upright, unmirrored camera."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypedDict

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..camera import Camera
from ..errors import HandfarmError

ROTATIONS_DEG = (0, 90, 180, 270)
STEEPEST_DEG = 90.0
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class MountOptions(TypedDict, total=False):
    """Settings that override a camera file's. None leaves the file's value."""

    rotation: int | None
    pitch: float | None
    mirrored: bool | None
    range: bool | None


@dataclass(frozen=True)
class Mount:
    """The camera file's keys of the same names."""

    rotation: int = 0  # The image is upright once turned so many degrees clockwise.
    pitch: float = 0.0  # The upright camera looks down by so many degrees.
    mirrored: bool = False
    range: bool = False  # Readings are distances along the ray, and not z.

    def __post_init__(self) -> None:
        if self.rotation not in ROTATIONS_DEG:
            raise HandfarmError(
                f"`rotation=` is {self.rotation}. Give 0, 90, 180 or 270: the degrees by which the "
                "image must be turned clockwise to be upright."
            )
        if not abs(self.pitch) <= STEEPEST_DEG:
            raise HandfarmError(
                f"`pitch=` is {self.pitch:g}. Give the degrees by which the camera looks down, "
                "from -90 (straight up) to 90 (straight down)."
            )

    def overridden(self, options: MountOptions | None) -> "Mount":
        given = {key: value for key, value in (options or {}).items() if value is not None}
        return replace(self, **given)  # type: ignore[arg-type]

    def upright(self, depth: Floats, camera: Camera) -> tuple[Floats, Camera]:
        """An undistorted image and its camera, as z, upright and unmirrored. The pitch remains."""
        if self.range:
            depth = depth * _cosines(camera, *depth.shape)
        height, width = depth.shape
        for _ in range(int(self.rotation) // 90):
            camera = Camera(camera.fy, camera.fx, height - 1 - camera.cy, camera.cx)
            height, width = width, height
        if self.mirrored:
            camera = replace(camera, cx=width - 1 - camera.cx)
        return self.turned(depth), camera

    def turned(self, image: Array) -> Array:
        """Any image of this camera's, upright and unmirrored."""
        image = cv2.rotate(image, _TURNS[self.rotation]) if self.rotation else image
        return cv2.flip(image, 1) if self.mirrored else image


def level_from_pitched(pitch_deg: float) -> Floats:
    """(3, 3): from the axes of a camera that looks down so far to those of a level one."""
    cos, sin = math.cos(math.radians(pitch_deg)), math.sin(math.radians(pitch_deg))
    return np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])


@lru_cache(maxsize=4)
def _cosines(camera: Camera, height: int, width: int) -> Floats:
    """(H, W): of the angle between each pixel's ray and the optical axis."""
    y, x = np.ogrid[:height, :width]
    squares = ((x - camera.cx) / camera.fx) ** 2 + ((y - camera.cy) / camera.fy) ** 2
    return np.asarray(1 / np.sqrt(1 + squares), np.float32)
