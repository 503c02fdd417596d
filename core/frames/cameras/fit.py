"""Whether a camera file can be for frames of some size."""

import math
from functools import lru_cache

import numpy as np

from ...arrays import Floats
from ...imaging.undistortion import WIDEST_DEG
from .description import CameraFile
from .values import Size

# The whole frames of common depth cameras. Other sizes may be crops, with their centres anywhere.
WHOLE_SIZES = {
    (160, 120), (256, 144), (320, 180), (320, 240), (320, 288), (424, 240), (480, 270), (512, 424),
    (512, 512), (640, 360), (640, 400), (640, 480), (640, 576), (848, 480), (1024, 768),
    (1024, 1024), (1280, 720), (1280, 800), (1280, 960), (1920, 1080),
}  # fmt: skip
# How far the centre may lie from the middle, in sides. Lenses are centred to a few hundredths, but
# an Azure Kinect cuts its narrow view from the top of its sensor.
_CENTRED, _SUSPECT, _OFF_CENTRE = 0.035, 0.06, 0.1
_CUT_OFF_CENTRE = dict.fromkeys([(320, 288), (640, 576)], 0.15)
_DECIMATIONS, _PADDING_PX = range(2, 9), 4  # as a RealSense's filter has them
_ADVICE = "Pass the camera file for this size as `camera=`"


def _is_for_another(centre: Floats, size: Size) -> bool:
    """Whether a principal point shows that it is not for frames of this size."""

    def off(whole: Size) -> float:
        return float(abs(centre / whole - 0.5).max())

    fitting = np.array([whole for whole in WHOLE_SIZES if off(whole) < _CENTRED]).reshape(-1, 2)
    if size not in WHOLE_SIZES:
        return any((abs(fitting / n - size) < _PADDING_PX).all(1).any() for n in _DECIMATIONS)
    return off(size) > (_SUSPECT if len(fitting) else _CUT_OFF_CENTRE.get(size, _OFF_CENTRE))


@lru_cache(maxsize=16)
def misfit(stated: CameraFile, width: int, height: int) -> str | None:
    """Why a camera file is not for frames of this size, if it shows that."""
    expected = stated.width or width, stated.height or height
    if expected != (width, height):
        return f"is for {expected[0]}x{expected[1]}. {_ADVICE}"
    if stated.width or stated.height:
        return None
    otherwise = 'or, if this one is right, state its "width" and "height"'
    if _is_for_another(centre := stated.camera(width, height).lens[2:], expected):
        place = "({:.0f}, {:.0f})".format(*centre)
        return f"has its centre at {place}, so is for another resolution. {_ADVICE} {otherwise}"
    degrees = math.degrees(2 * math.atan(width / 2 / stated.fx))
    if expected in WHOLE_SIZES and degrees > WIDEST_DEG:
        return (
            f"would have it span {degrees:.0f} degrees. Give fx and fy in pixels, as half the "
            f"side over the tangent of half the field of view, {otherwise}"
        )
    return None
