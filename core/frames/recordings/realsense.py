"""What the RealSense SDK states about its camera, live and in the bags that it writes itself."""

import re
from typing import Any

from ...errors import HandfarmError
from ..cameras.description import CameraFile
from .stored import Size

_DEPTH_TOPIC = re.compile(r"(?P<sensor>/device_\d+/sensor_\d+)/(?P<stream>Depth_\d+)/image/data.*")


def sdk_camera(
    source: str, size: Size, lens: list[float], model: str, coefficients: list[float]
) -> CameraFile:
    """The SDK's intrinsics. `lens` is fx, fy, cx and cy.

    The SDK projects all three of its Brown-Conrady models forwards, the "inverse" one too. They
    differ from OpenCV's only in a product of two small terms.
    """
    fx, fy, cx, cy = lens
    distortion = tuple(coefficients) if any(coefficients) and model.lower() != "none" else ()
    if distortion and "brown" not in model.lower():
        raise HandfarmError(
            f"{source}: the lens model {model!r} is not supported. Use a rectified depth stream."
        )
    return CameraFile(fx, fy, *size, cx, cy, distortion)


def unit_mm(unit_m: float) -> float:
    """The SDK's unit is a 32-bit float, in which a millimetre is 1.00000005."""
    return round(unit_m * 1000, 6)


def sdk_topics(depth: str) -> tuple[list[str], list[str]] | None:
    """The possible topics of the camera and of the unit, if the SDK wrote this depth topic."""
    if not (found := _DEPTH_TOPIC.fullmatch(depth)):
        return None
    sensor, stream = found["sensor"], found["stream"]
    cameras = [f"{sensor}/{stream}/{end}" for end in ("info/camera_info", "camera_info")]
    return cameras, [f"{sensor}/option/Depth{gap}Units/value" for gap in " _"]


def recorded_camera(source: str, message: Any) -> CameraFile:
    """A .bag has a CameraInfo message, and a .db3 a string of named values."""
    if hasattr(message, "K"):
        size, lens = (message.width, message.height), message.K[[0, 4, 2, 5]].tolist()
        return sdk_camera(source, size, lens, message.distortion_model, message.D.tolist())
    stated = dict(pair.split("=", 1) for pair in message.data.split(";"))
    return sdk_camera(
        source,
        (int(stated["width"]), int(stated["height"])),
        [float(stated[key]) for key in ("fx", "fy", "ppx", "ppy")],
        stated["model"],
        [float(number) for number in stated["coeffs"].split(",")],
    )
