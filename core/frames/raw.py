"""A frame as it was stored, before its camera file has been checked against it or applied."""

from typing import NamedTuple

from ..arrays import Array
from ..errors import HandfarmError
from .cameras.description import CameraFile
from .cameras.fit import misfit
from .frame import Frame, make_frame
from .pixels import FrameError, is_byte_swapped


class RawFrame(NamedTuple):
    source: str
    pixels: Array  # (H, W), unscaled
    stated: CameraFile | None  # with the caller's mount; None if there is no camera file
    stated_in: str | None  # its name in messages; None for a camera that came from the pixels
    depth_unit_mm: float | None = None  # the caller's, which overrides the camera file's

    def frame(self) -> Frame:
        """Raises `FrameError` if the pixels contradict the camera file."""
        source, stated, (height, width) = self.source, self.stated, self.pixels.shape
        if is_byte_swapped(stated.in_order(self.pixels) if stated else self.pixels):
            change = "false" if stated and stated.byte_swapped else "true"
            raise FrameError(
                f"{source}: the byte order is wrong: the two bytes of each reading are swapped. "
                f'Put "byte_swapped": {change} in the camera file.'
            )
        if stated is None:
            raise HandfarmError(
                f"{source}: there is no camera.json in its folder or the one above. If the "
                "camera's software saved a calibration, pass that file as `camera=`. Otherwise "
                'write one, such as {"fx": 580, "fy": 580}.'
            )
        if self.stated_in and (cause := misfit(stated, width, height)):
            raise FrameError(
                f"{source}: the frame is {width}x{height}, but {self.stated_in} {cause}. "
                "`handfarm diagnose` can correct it."
            )
        return make_frame(source, self.pixels, stated, self.depth_unit_mm)


def frame_or_error(raw: RawFrame | FrameError) -> Frame | FrameError:
    try:
        return raw.frame() if isinstance(raw, RawFrame) else raw
    except FrameError as error:
        return error
