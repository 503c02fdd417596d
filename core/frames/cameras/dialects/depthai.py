"""The EEPROM of a Luxonis OAK, as depthai's `eepromToJsonFile` writes it.

The device rectifies before it matches, so its depth frames have none of the stated distortion.
"""

from ..values import (
    Listed,
    Settings,
    Size,
    entries,
    from_matrix,
    loosely,
    number,
    resized,
    same_shape,
    shown,
)

_SOCKETS = {0: "colour", 1: "left", 2: "right"}
_MONO_SIZES = {(1280, 800), (1280, 720), (640, 400), (640, 360)}  # windows of one sensor


def _names(table: Settings) -> dict[float, str]:
    """By socket. On some boards the stereo pair is not on the usual ones."""
    stereo = table.get("stereorectificationdata")
    stereo = loosely(stereo) if isinstance(stereo, dict) else {}
    stated = {
        number("a socket", stereo[key]): side
        for side in ("left", "right")
        if (key := f"{side}camerasocket") in stereo and stereo[key] != -1
    }
    usual = {
        float(socket): name for socket, name in _SOCKETS.items() if name not in stated.values()
    }
    return usual | stated


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    if not isinstance(listed := table.get("cameradata"), list):
        return []
    found, names = [], _names(table)
    for entry in listed:
        match entry:
            case [socket, dict(stated)]:
                camera, socket = loosely(stated), number("a socket", socket)
            case _:
                raise ValueError(f"{shown(entry)} is not a socket and its camera. Export it again.")
        if not (matrix := entries(camera.get("intrinsicmatrix"))):
            continue  # A socket with no calibrated camera.
        lens = from_matrix(matrix)
        width, height = (number(key, camera.get(key)) for key in ("width", "height"))
        calibrated = width, height
        if size and (same_shape(size, calibrated) or {size, calibrated} <= _MONO_SIZES):
            lens = resized(lens, calibrated, size)
        name = names.get(socket, f"socket-{socket:g}")
        found.append(Listed({"width": width, "height": height} | lens, name))
    # Unless it is told otherwise, the device aligns its depth to the right camera.
    return sorted(found, key=lambda camera: camera.name != "right")
