"""The factory calibration of an Azure Kinect or a Femto Bolt, which recordings carry too.

Lengths are shares of the sensor's sides. Each mode bins the sensor and cuts a window from it.
"""

from typing import Any, NamedTuple

from ..values import Listed, Settings, Size, loosely, number


class _Mode(NamedTuple):
    name: str
    size: Size
    binned: Size
    left: int = 0
    top: int = 0


_DEPTH_MODES = (
    _Mode("nfov-unbinned", (640, 576), (1024, 1024), 192, 180),
    _Mode("nfov-2x2binned", (320, 288), (512, 512), 96, 90),
    _Mode("wfov-2x2binned", (512, 512), (512, 512)),
    _Mode("wfov-unbinned", (1024, 1024), (1024, 1024)),
)
_COLOUR_SIZES = (1280, 720), (1920, 1080), (2560, 1440), (2048, 1536), (3840, 2160), (4096, 3072)
_PARAMETERS = "cx cy fx fy k1 k2 k3 k4 k5 k6 codx cody p2 p1".split()  # noqa: SIM905
_DAMAGED = "this Azure Kinect calibration is incomplete. Export it again."


def _member(table: Any, key: str, kind: type) -> Any:
    if not isinstance(table, dict) or not isinstance(value := loosely(table).get(key), kind):
        raise ValueError(_DAMAGED)
    return value


def _colour_modes(camera: Settings) -> list[_Mode]:
    """For depth that the SDK has aligned to colour. Early calibrations are of the 16:9 window."""
    sides = (number(key, _member(camera, key, int)) for key in ("sensorwidth", "sensorheight"))
    sensor_width, sensor_height = sides
    if min(sensor_width, sensor_height) < 1:
        raise ValueError(_DAMAGED)
    modes = []
    for width, height in _COLOUR_SIZES:
        whole = round(width * sensor_height / sensor_width)
        modes.append(
            _Mode(f"colour-{height}p", (width, height), (width, whole), 0, (whole - height) // 2)
        )
    return modes


def _in_mode(stated: dict[str, float], mode: _Mode) -> Listed:
    (width, height), (across, down) = mode.size, mode.binned
    settings = {
        "width": width,
        "height": height,
        "fx": stated["fx"] * across,
        "fy": stated["fy"] * down,
        "cx": stated["cx"] * across - mode.left - 0.5,  # The factory's origin is a pixel's corner.
        "cy": stated["cy"] * down - mode.top - 0.5,
        "distortion": [stated[key] for key in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")],
    }
    return Listed(settings, mode.name)


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    if "calibrationinformation" not in table:
        return []
    found = []
    for camera in _member(table["calibrationinformation"], "cameras", list):
        values = _member(_member(camera, "intrinsics", dict), "modelparameters", list)
        if len(values) < len(_PARAMETERS):
            raise ValueError(_DAMAGED)
        stated = {key: number(key, value) for key, value in zip(_PARAMETERS, values, strict=False)}
        is_depth = _member(camera, "purpose", str).endswith("Depth")
        found += [
            _in_mode(stated, m) for m in (_DEPTH_MODES if is_depth else _colour_modes(camera))
        ]
    if not found:
        raise ValueError(_DAMAGED)
    return found
