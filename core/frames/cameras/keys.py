"""The keys that many programs' camera files share.

A key that states the frames' geometry is obeyed or refused, and never ignored. Tables have been
through `loosely`. Faults are raised as `ValueError`, and the reader adds the file's name.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

from .scale import stated_unit
from .values import (
    COEFFICIENT_COUNTS,
    Settings,
    agreed,
    entries,
    from_matrix,
    is_nested,
    loosely,
    number,
    shown,
    under,
)

MATRIX_KEYS = "intrinsicmatrix|cameramatrix|k|mtx|camk|(camera)?intrinsics?"
LENS_KEYS = {
    "fx": "fx|flx|focal(length)?x",
    "fy": "fy|fly|focal(length)?y",
    "cx": "cx|ppx|u0|(principalpoint|center|centre)x",
    "cy": "cy|ppy|v0|(principalpoint|center|centre)y",
}
DISTORTION_KEYS = "d|kc|dist|distortions?|coef+s?|coefficients|dist(ortion)?(coef|param).*"
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4")
_FISHEYE_COEFFICIENTS = ("k1", "k2", "k3", "k4")

_OWN_FORM = "Write a camera.json for the frames as they are stored"
_LEAST_SIDE_PX = 32  # A smaller size beside the frame's is that of a calibration board.
_SAME = 0.02  # Of the focal length: two statements of one camera agree so well.
_NO = ("false", "no", "none", "off", "normal", "upright", "landscape")
# The RealSense SDK projects all three of its Brown-Conrady models forwards, as OpenCV does.
_USUAL_MODEL = "plumb.?bob|rational|brown|radtan|radial.?tangential|opencv|pinhole|none"
_FISHEYE_MODEL = "fish|equidist|^equi$|kannala|kb4"
_OTHER_MODEL = "omni(?!vi)|theta|spher|unified|dispar|equirect|^(fov|mei|ds)$"
_REALSENSE_MODELS = {"0": "none", "3": "ftheta", "5": "kannala_brandt4"}  # The rest are Brown's.
# What handfarm cannot follow, with the value that says nothing. A matrix under such a key only
# tells where the camera stands.
_UNFOLLOWED = {
    "rotat(e|ed)(deg.*)?|(rotation|pitch)deg.*|orientation|(is)?[hv]?flip.*|mirror(?!ed$).+": 0,
    "skew|xi|cod[xy]|(depth|z)(offset|shift)(mm)?": 0,
    "decimat.*|down(sampl|scal).*|binning": 1,
}


def _says(value: Any, nothing: int) -> bool:
    try:
        return float(value) != nothing
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and value.strip().lower() not in _NO


def shared_settings(table: Settings) -> Settings:
    """The unit and the mount, which hold for every camera in the table or beneath it."""
    for key, value in under(table, ".*(model|type|format)|projection|lens"):
        if isinstance(value, str) and re.search(_OTHER_MODEL, value.lower()):
            raise ValueError(f"{key} is {shown(value)}, which is not supported. {_OWN_FORM}.")
    for pattern, nothing in _UNFOLLOWED.items():
        for key, value in under(table, pattern):
            if _says(value, nothing):
                raise ValueError(f"{key} is {shown(value)}, which is not supported. {_OWN_FORM}.")
    stated = {key: value for key, value in under(table, "rotation|pitch") if _says(value, 0)}
    if "pitch" in stated and table.keys() & {"roll", "yaw"}:
        raise ValueError(
            "a pitch beside roll or yaw may be in radians, or about another axis. Remove those, "
            "and give pitch as the degrees by which the camera looks down."
        )
    if any(_says(value, 0) for _, value in under(table, "(is)?mirror(ed)?")):
        stated["mirrored"] = True
    if str(table.get("range")).lower() == "true":  # As a number it is the camera's reach.
        stated["range"] = True
    if _says(table.get("byteswapped"), 0):
        stated["byte_swapped"] = True
    return stated | ({"depth_unit_mm": unit} if (unit := stated_unit(table)) is not None else {})


def _model_names(table: Settings) -> Iterator[str]:
    for key, value in under(table, ".*(model|type)(name)?|projection|lens"):
        name = str(value).strip().lower() if isinstance(value, str | int) else shown(value)
        if name.isdecimal() and "ppx" in table and key in ("model", "distortionmodel"):
            name = _REALSENSE_MODELS.get(name, "brown_conrady")
        known = re.search(f"{_USUAL_MODEL}|{_FISHEYE_MODEL}", name)
        if name == "ftheta" or (key == "distortionmodel" and not known):
            raise ValueError(
                f"the distortion model {shown(name)} is not supported. Use plumb_bob, "
                "rational_polynomial or equidistant, or save rectified frames."
            )
        yield name


def _is_fisheye(table: Settings) -> bool:
    named = [name for name in _model_names(table) if re.search(_FISHEYE_MODEL, name)]
    return bool(named) or any(_says(value, 0) for _, value in under(table, ".*fisheye.*"))


def _coefficients(key: str, value: Any) -> list[float]:
    if not isinstance(listed := entries(value), list):
        raise ValueError(f"{key} is {shown(value)}. Give a list: k1, k2, p1, p2, k3 and so on.")
    return [number("an entry of distortion", entry) for entry in listed]


def _distortion(table: Settings, fisheye: bool) -> list[float]:
    lists = [_coefficients(*pair) for pair in under(table, DISTORTION_KEYS)]
    # In a stereo calibration K1 and P1 are matrices.
    single = {k: v for k, v in under(table, "|".join(_COEFFICIENTS)) if not is_nested(v)}
    apart = [
        number(key, single.get(key, 0))
        for key in (_FISHEYE_COEFFICIENTS if fisheye else _COEFFICIENTS)
    ]
    for key, value in under(table, "(radial|tangential|depth|lens)dist(ortion)?(coef.*)?"):
        if any(_coefficients(key, value)):
            raise ValueError(f"{key} is not read. Give all as distortion: k1, k2, p1, p2, k3.")
    zeros = [0.0] * COEFFICIENT_COUNTS[-1]
    lists = [some for some in [*lists, apart] if any(some)]
    agreed(
        "the distortion", [[round(k, 3) for k in [*some, *zeros][: len(zeros)]] for some in lists]
    )
    return lists[0] if lists else []


def _size(table: Settings, lens: Settings) -> Settings:
    sides = {
        side: [
            number(key, value)
            for key, value in under(table, f"(image|img|frame|resolution)?{side}|{short}")
            if not is_nested(value)
        ]
        for side, short in (
            ("width", "w|cols|xres|resolutionx"),
            ("height", "h|rows|yres|resolutiony"),
        )
    }
    for key, value in under(table, "(image|img|frame)?(size|shape|resolution)"):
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
        side: agreed(f"the {side}", [v for v in values if v >= _LEAST_SIDE_PX] or values[:1])
        for side, values in sides.items()
    }


def _lenses(table: Settings) -> Iterator[tuple[str, Settings]]:
    """Every statement of the focal lengths or the centre, with its key."""
    for key, value in under(table, f"(depth)?({MATRIX_KEYS})"):
        if "intrinsic" in key and isinstance(listed := entries(value), list) and len(listed) == 4:
            yield key, {name: number(key, n) for name, n in zip(LENS_KEYS, listed, strict=True)}
        elif not isinstance(value, dict) or "data" in loosely(value):
            yield key, from_matrix(entries(value), either_order=True)
    for name, pattern in LENS_KEYS.items():
        yield from ((key, {name: number(key, value)}) for key, value in under(table, pattern))


def _projections(table: Settings) -> Iterator[tuple[str, Settings]]:
    for key, value in under(table, "p|projectionmatrix"):
        if isinstance(rows := entries(value), list) and len(rows) == 12 and _says(rows[0], 0):
            yield key, from_matrix(rows)


def _lens(table: Settings, distorts: bool) -> Settings:
    """fx, fy, cx and cy, on which all the statements agree."""
    lens: Settings = {}
    # Beside a distortion, ROS's P is the camera of rectified frames, and ours are the raw ones.
    statements = [*_lenses(table), *(() if distorts else _projections(table))]
    for _, stated in statements:
        lens = stated | lens
    if missing := [name for name in LENS_KEYS if name not in lens]:
        raise ValueError(f"{missing[0]} is missing. Give fx, fy, cx and cy in pixels.")
    first, _ = statements[0]
    for key, stated in statements:
        if any(abs(value - lens[name]) > _SAME * abs(lens["fx"]) for name, value in stated.items()):
            raise ValueError(f"{first} and {key} give different cameras. Keep that of the frames.")
    return lens


def _cut_and_binned(table: Settings, camera: Settings) -> Settings:
    """ROS's `roi` and `binning`: the matrix and size are those of the whole sensor."""
    camera, roi = dict(camera), loosely(roi) if isinstance(roi := table.get("roi"), dict) else {}
    for axis, side in ("x", "width"), ("y", "height"):
        binning = number(f"binning_{axis}", table.get(f"binning{axis}", 1)) or 1
        offset = number(f"{axis}_offset", roi.get(f"{axis}offset", 0))
        camera[f"f{axis}"] /= binning
        camera[f"c{axis}"] = (camera[f"c{axis}"] - offset) / binning
        camera[side] = number(f"the roi's {side}", roi.get(side, 0)) or camera[side]
        if camera[side] and binning > 1:
            camera[side] = math.floor(camera[side] / binning)
    return camera


def camera_settings(table: Settings) -> Settings:
    """What a table of one camera states, under handfarm's keys."""
    shared, fisheye = shared_settings(table), _is_fisheye(table)
    distortion = _distortion(table, fisheye)
    if fisheye and not any(distortion[4:]):  # Drivers fill the list up with zeros.
        distortion = distortion[:4]
    lens = _lens(table, fisheye or bool(distortion))
    camera = _cut_and_binned(table, lens | _size(table, lens))
    return camera | {"distortion": distortion, "fisheye": fisheye} | shared
