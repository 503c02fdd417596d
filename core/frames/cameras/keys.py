"""Other programs' camera files. A key that states the geometry or the unit is obeyed or refused.

Faults are raised as `ValueError`, and the reader adds the file's name.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

from ...errors import choices
from .values import COEFFICIENT_COUNTS, Settings, entries, from_matrix, lower_keys, number, shown

_OWN_FORM = "Write a camera.json for the frames as they are stored"
_MODELS = ("plumb_bob", "rational_polynomial")  # ROS's names for OpenCV's distortion models.
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4")
_LEAST_SIDE_PX = 32  # A smaller size beside the frame's is that of a calibration board.
_SAME = 0.02  # Of the focal length: two statements of one camera agree so well.

# Keys are matched in lower case, without spaces, hyphens and underscores.
_MATRIX = "intrinsicmatrix|cameramatrix|k|mtx"
_DISTORTION = "d|kc|dist|distortions?|coef+s?|coefficients|dist(ortion)?(coef|param).*"
_UNIT = "(depth(map)?|z)(scal(e|ing)(factor)?|factor|units?)m?|scale(factor)?|units?"
_UNIT += "|depthtomet(er|re)s|met(er|re)sperunit"
_NAMED_UNITS = {"mm|millimet(er|re)s?": 1.0, "cm|centimet(er|re)s?": 10.0, "m|met(er|re)s?": 1000.0}
_LENS = {"fx": "fx", "fy": "fy", "cx": "cx|ppx|u0", "cy": "cy|ppy|v0"}
_NO = ("false", "no", "none", "off", "normal", "upright", "landscape")
_OTHER_MODEL = "fish|equidist|kannala|kb4|omni(?!vi)|theta|spher|unified|dispar|^(fov|mei|ds)$"
# What handfarm cannot follow, with the value that says nothing. A matrix under such a key only
# tells where the camera stands.
_UNFOLLOWED = {
    "rotat(e|ed|ion)(deg.*)?|orientation|pitch|(is)?(mirror|[hv]?flip).*": 0,
    "skew|xi|(depth|z)(offset|shift)(mm)?": 0,
    "decimat.*|down(sampl|scal).*|binning": 1,
}


def loosely(content: Settings) -> Settings:
    return {re.sub(r"[\s_-]", "", key): value for key, value in lower_keys(content.items()).items()}


def _under(loose: Settings, pattern: str) -> Iterator[tuple[str, Any]]:
    stated = ((key, value) for key, value in loose.items() if value not in (None, ""))
    return ((key, value) for key, value in stated if re.fullmatch(pattern, key))


def _one(what: str, values: list[Any]) -> Any:
    """The value that some keys agree on, or None without any."""
    if other := [value for value in values if value != values[0]]:
        raise ValueError(f"{what} is both {shown(values[0])} and {shown(other[0])}. Remove one.")
    return values[0] if values else None


def _step_mm(key: str, value: Any) -> float | None:
    """Programs mean three things by a depth scale, and its size tells which."""
    if isinstance(value, str) and value.strip().isalpha():
        if not key.startswith(("depth", "z")):  # The unit of a calibration board, or "pixels".
            return None
        for name, unit in _NAMED_UNITS.items():
            if re.fullmatch(name, value.strip().lower()):
                return unit
    elif (scale := number(key, value)) == 1:  # Millimetres to BOP, and metres to Open3D.
        return None
    elif scale == 1000 or (scale >= 100 and "unit" not in key):  # Such a unit may be micrometres.
        return round(1000 / scale, 6)
    elif 0 < scale <= 0.01:  # metres in a step
        return round(1000 * scale, 6)
    raise ValueError(
        f"{key} is {shown(value)}, which programs read in different ways. "
        "Add depth_unit_mm, the millimetres in one step."
    )


def stated_unit(loose: Settings) -> Any:
    """The millimetres in one step, as the file or one of its sections has them."""
    sections = {name: loosely(value) for name, value in loose.items() if isinstance(value, dict)}
    tables = [loose, *sections.values()]
    if own := [number(*pair) for table in tables for pair in _under(table, "depthunitmm")]:
        return _one("depth_unit_mm", own)
    inner = {
        key if key.startswith("depth") else name + key: value
        for name, section in sections.items()
        for key, value in section.items()
    }
    steps = (_step_mm(*pair) for table in (loose, inner) for pair in _under(table, _UNIT))
    return _one("the millimetres in one step", [step for step in steps if step])


def _says(value: Any, nothing: int) -> bool:
    try:
        return float(value) != nothing
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and value.strip().lower() not in _NO


def refuse_unfollowed(loose: Settings) -> None:
    model = loose.get("distortionmodel")
    if model and not (isinstance(model, str) and model.strip().lower() in _MODELS):
        raise ValueError(
            f"the distortion model {shown(model)} is not supported. Use {choices(_MODELS)}."
        )
    if any(_says(value, 0) for _, value in _under(loose, ".*fisheye.*")):
        raise ValueError("fisheye lenses are not supported. Calibrate with OpenCV's usual model.")
    for key, value in _under(loose, ".*(model|type|format)|projection|lens"):
        if isinstance(value, str) and re.search(_OTHER_MODEL, value.lower()):
            raise ValueError(f"{key} is {shown(value)}, which is not supported. {_OWN_FORM}.")
    if str(along := loose.get("range")).lower() == "true":  # As a number it is the camera's reach.
        raise ValueError(f"range is {shown(along)}, which is not supported. Save depth along z.")
    for pattern, nothing in _UNFOLLOWED.items():
        for key, value in _under(loose, pattern):
            if _says(value, nothing):
                raise ValueError(f"{key} is {shown(value)}, which is not supported. {_OWN_FORM}.")


def _coefficients(key: str, value: Any) -> list[float]:
    if not isinstance(listed := entries(value), list):
        raise ValueError(f"{key} is {shown(value)}. Give a list: k1, k2, p1, p2, k3 and so on.")
    return [number("an entry of distortion", entry) for entry in listed]


def _distortion(loose: Settings) -> list[float]:
    lists = [_coefficients(*pair) for pair in _under(loose, _DISTORTION)]
    # In a stereo calibration K1 and P1 are matrices.
    single = {k: v for k, v in _under(loose, "|".join(_COEFFICIENTS)) if not _is_table(v)}
    apart = [number(key, single.get(key, 0)) for key in _COEFFICIENTS]
    for key, value in _under(loose, "(radial|tangential|depth|lens)dist(ortion)?(coef.*)?"):
        if any(_coefficients(key, value)):
            raise ValueError(f"{key} is not read. Give all as distortion: k1, k2, p1, p2, k3.")
    zeros = [0.0] * COEFFICIENT_COUNTS[-1]
    lists = [some for some in [*lists, apart] if any(some)]
    _one("the distortion", [[round(k, 3) for k in [*some, *zeros][: len(zeros)]] for some in lists])
    return lists[0] if lists else []


def _is_table(value: Any) -> bool:
    return isinstance(value, list | dict)


def _size(loose: Settings, lens: Settings) -> Settings:
    sides = {
        side: [
            number(key, value)
            for key, value in _under(loose, f"(image|img|frame)?{side}|{short}")
            if not _is_table(value)
        ]
        for side, short in (("width", "w|cols"), ("height", "h|rows"))
    }
    for key, value in _under(loose, "(image|img|frame)?(size|shape|resolution)"):
        if isinstance(value, dict) and {"width", "height"} <= (named := loosely(value)).keys():
            value = [named["width"], named["height"]]
        pair = re.findall(r"\d+", value) if isinstance(value, str) else entries(value)
        if isinstance(pair, list) and len(pair) in (2, 3):
            # OpenCV gives the width first and NumPy the height. The centre tells which this is.
            a, b = (number(key, side) for side in pair[:2])
            width, height = (a, b) if (a - b) * (lens["cx"] - lens["cy"]) >= 0 else (b, a)
            if min(a, b) >= _LEAST_SIDE_PX:
                sides["width"].append(width)
                sides["height"].append(height)
    return {
        side: _one(f"the {side}", [v for v in values if v >= _LEAST_SIDE_PX] or values[:1])
        for side, values in sides.items()
    }


def _other_lenses(loose: Settings, distorts: bool) -> Iterator[tuple[str, Settings]]:
    """Whatever else in the file claims to be the frames' camera."""
    for key, value in _under(loose, f"(depth)?({_MATRIX})|depthintrinsics?"):
        yield key, from_matrix(entries(value), by_columns="intrinsic" in key)
    for name, pattern in _LENS.items():
        yield from ((key, {name: number(key, value)}) for key, value in _under(loose, pattern))
    # Beside a distortion this is the camera of rectified frames, and ours are the raw ones.
    for key, value in () if distorts else _under(loose, "p|projectionmatrix"):
        if isinstance(rows := entries(value), list) and len(rows) == 12 and _says(rows[0], 0):
            yield key, from_matrix(rows[0:3] + rows[4:7] + rows[8:11])


def _cut_and_binned(loose: Settings, camera: Settings) -> Settings:
    """ROS's `roi` and `binning`: the matrix and size are those of the whole sensor."""
    camera, roi = dict(camera), loosely(roi) if isinstance(roi := loose.get("roi"), dict) else {}
    for axis, side in ("x", "width"), ("y", "height"):
        binning = number(f"binning_{axis}", loose.get(f"binning{axis}", 1)) or 1
        offset = number(f"{axis}_offset", roi.get(f"{axis}offset", 0))
        camera[f"f{axis}"] /= binning
        camera[f"c{axis}"] = (camera[f"c{axis}"] - offset) / binning
        camera[side] = number(f"the roi's {side}", roi.get(side, 0)) or camera[side]
        if camera[side] and binning > 1:
            camera[side] = math.floor(camera[side] / binning)
    return camera


def foreign_settings(loose: Settings) -> Settings | None:
    """What a file with a camera matrix states, under handfarm's keys."""
    first = next((key for key in _MATRIX.split("|") if loose.get(key) is not None), None)
    if first is None:
        return None
    lens = from_matrix(entries(loose[first]), by_columns=first == "intrinsicmatrix")
    refuse_unfollowed(loose)
    distortion = _distortion(loose)
    for key, other in _other_lenses(loose, bool(distortion)):
        if any(abs(value - lens[name]) > _SAME * abs(lens["fx"]) for name, value in other.items()):
            raise ValueError(f"{first} and {key} give different cameras. Keep that of the frames.")
    camera = _cut_and_binned(loose, lens | _size(loose, lens))
    return camera | {"distortion": distortion, "depth_unit_mm": stated_unit(loose)}
