"""BOP's `scene_camera.json`: a camera and a depth scale under each frame's number."""

from ..scale import scale_in_millimetres, stated_unit
from ..values import Listed, Settings, Size, entries, from_matrix, loosely


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    found = []
    for key, value in table.items():
        if key.isdecimal() and isinstance(value, dict) and "camk" in (frame := loosely(value)):
            unit = {"depth_unit_mm": stated_unit(scale_in_millimetres(frame))}
            found.append(Listed(from_matrix(entries(frame["camk"])) | unit, key, int(key)))
    return found
