"""A recipe's [camera]: a range of made-up cameras, or the user's own from a camera file."""

import logging
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field

from ...core.camera import Camera
from ...core.errors import HandfarmError
from ...core.frames.cameras.description import CameraFile
from ...core.frames.cameras.file import read_camera_file
from ...core.frames.cameras.fit import misfit
from ...core.frames.mount import Mount
from ...core.frames.pixels import split_part
from ...core.settings import Range, Table, one_of
from .files import File
from .values import within

SIDE_PX, FOCAL_PX = (32, 1920), (50, 5000)
_NARROW = 1.05  # A range of focal lengths that is narrower was probably meant as fx and fy.
_NOT_A_PAIR = 'For your own camera, give file = "camera.json" in place of focal.'
_log = logging.getLogger(__name__)

Pixels = Annotated[int, Field(ge=SIDE_PX[0], le=SIDE_PX[1])]


class Calibration(Table):
    """What a camera file said, so that a corpus does not need the file."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @property
    def pinhole(self) -> Camera:
        return Camera(self.fx, self.fy, self.cx, self.cy)


def _not_fx_and_fy(value: Any) -> Any:
    numbers = isinstance(value, list) and {*map(type, value)} <= {int, float}
    if numbers and len(value) == 2 and value[1] < value[0]:
        raise ValueError(f"is a range, [least, most], and not fx and fy. {_NOT_A_PAIR}")
    return value


def _upright_distortion(coefficients: tuple[float, ...], mount: Mount) -> tuple[float, ...]:
    """OpenCV's coefficients for the upright, unmirrored image. Those with a direction turn too."""
    if not coefficients or not (mount.rotation or mount.mirrored):
        return coefficients
    turned = np.pad(coefficients, (0, 14 - len(coefficients)))
    pairs = np.array([[3, 2], [8, 10], [9, 11], [13, 12]])  # tangential, thin prism twice, tilt
    signs = np.array([[1, 1], [1, 1], [1, 1], [-1, 1]])
    clockwise = np.linalg.matrix_power([[0, 1], [-1, 0]], int(mount.rotation) // 90)
    flip = [-1 if mount.mirrored else 1, 1]
    turned[pairs] = (turned[pairs] * signs) @ clockwise * flip * signs
    return tuple(turned[: len(coefficients)].tolist())


class CameraSettings(Table):
    frames: Annotated[str, one_of(("crop", "whole"), "a kind of frame")] = "crop"
    width: Pixels = 640
    height: Pixels = 480
    focal: Annotated[Range, within(*FOCAL_PX), BeforeValidator(_not_fx_and_fy)] = (220.0, 640.0)
    file: File | None = None
    calibration: Calibration | None = None

    @property
    def distorts(self) -> bool:
        """Whether a corpus's images are not pinhole views. Crops always are."""
        lens = self.calibration
        return bool(self.frames == "whole" and lens and (lens.distortion or lens.fisheye))

    def with_file(self, folder: Path, source: str) -> Self:
        """These settings, with the size and the calibration that `file` states."""
        typed = "calibration" not in self.model_fields_set  # and not spelt out by a corpus
        if typed and self.focal[0] < self.focal[1] < _NARROW * self.focal[0]:
            _log.warning(
                "%s: camera.focal = [%g, %g] is a range to draw from, and not fx and fy. %s",
                source, *self.focal, _NOT_A_PAIR,
            )  # fmt: skip
        if self.file is None or (self.file.sha256 and self.calibration):
            return self
        where, choice = f"{source}, {self.file}", split_part(folder / self.file.path.strip()).name
        chosen = f"#{choice}" if choice else ""  # one of the file's cameras
        whole = self.file.model_copy(update={"path": self.file.path.strip().removesuffix(chosen)})
        file, sized = whole.found(folder, source, most_mb=4), {"width", "height"}
        given = (self.width, self.height) if sized <= self.model_fields_set else None
        stated = read_camera_file(file.path + chosen, given)
        if typed and "focal" in self.model_fields_set:
            raise HandfarmError(f"{source}: camera has both file and focal. Drop focal.")
        width, height = self._size(stated, where, typed)
        blank = np.zeros((height, width), np.float32)
        image, camera = stated.mount.upright(blank, stated.camera(width, height))
        if not FOCAL_PX[0] <= min(camera.fx, camera.fy) <= max(camera.fx, camera.fy) <= FOCAL_PX[1]:
            raise HandfarmError(f"{where}: give focal lengths from 50 to 5,000 pixels.")
        if stated.mount.pitch:
            _log.warning(
                "%s: its pitch is not rendered. Scenes are those of a level camera.", where
            )
        lens = stated.distortion
        lens = lens if stated.fisheye else _upright_distortion(lens, stated.mount)
        calibration = Calibration(**vars(camera), distortion=lens, fisheye=stated.fisheye)
        size = dict(zip(("height", "width"), image.shape, strict=True))
        own = {"file": file, "calibration": calibration, "focal": (calibration.fx,) * 2}
        return self.model_copy(update=own | size)

    def _size(self, stated: CameraFile, where: str, typed: bool) -> tuple[int, int]:
        width, height = stated.width or self.width, stated.height or self.height
        for key, value in (("width", width), ("height", height)):
            if typed and key in self.model_fields_set and value != getattr(self, key):
                raise HandfarmError(f"{where}: has the {key} {value}. Drop {key} from [camera].")
        if not SIDE_PX[0] <= min(width, height) <= max(width, height) <= SIDE_PX[1]:
            raise HandfarmError(
                f"{where}: is for {width}x{height}. Give a camera of 32 to 1,920 pixels a side."
            )
        if not {"width", "height"} <= self.model_fields_set and misfit(stated, width, height):
            raise HandfarmError(
                f"{where}: states no size, and does not suit {width}x{height}. "
                "Give width and height under [camera]."
            )
        return width, height
