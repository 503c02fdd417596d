"""One camera in one table: ROS, OpenCV, Open3D, ClearGrasp, and the RealSense and Orbbec SDKs."""

import re
from difflib import get_close_matches

from ..keys import DISTORTION_KEYS, LENS_KEYS, MATRIX_KEYS, camera_settings
from ..scale import UNIT_KEYS, scale_in_millimetres
from ..schema import OWN_KEYS
from ..values import Listed, Settings, Size, loosely, shown, under

_OWN = {key.replace("_", ""): key for key in OWN_KEYS}
_PAIRS = {"focallength": ("fx", "fy"), "principalpoint": ("cx", "cy")}
# Keys that handfarm's own form lacks. Without one of them, an unknown key is a mistake.
_FOREIGN = "|".join([
    *LENS_KEYS.values(), *_PAIRS, MATRIX_KEYS, DISTORTION_KEYS, UNIT_KEYS, "[kp][1-6]",
    "[xy]res|[wh]", "(image|img)(width|height|size)|resolution[xy]?|ismirrored",
    ".*(model|serial|device|name|time|date|stream|format).*|fps",
])  # fmt: skip
_MODEL_NAME = r"[A-Za-z][A-Za-z._ -]+\d?"
_NOT_TYPOS = "[xy]res|[wh]|rotations|mirror|ismirrored|ranges"


def _inlined(table: Settings) -> Settings:
    """With the keys of an inner `intrinsics`, `distortion` or `parameters` table brought up."""
    for key, value in list(under(table, f"{MATRIX_KEYS}|{DISTORTION_KEYS}|param(eters)?")):
        if isinstance(value, dict) and "data" not in (inner := loosely(value)):
            table = {k: v for k, v in table.items() if k != key} | _inlined(inner)
    return table


def _usual_keys(table: Settings) -> Settings:
    """Without pairs for x and y, and with a lens model's name under the key for it."""
    table = dict(table)
    for key, value in list(under(table, "|".join(_PAIRS))):
        pair = [v for _, v in sorted(value.items())] if isinstance(value, dict) else value
        if isinstance(pair, list) and len(pair) == 2:
            table = dict(zip(_PAIRS[key], pair, strict=True)) | table
    if isinstance(name := table.get("distortion"), str) and re.fullmatch(_MODEL_NAME, name):
        table["distortionmodel"] = table.pop("distortion")
    return table


def _refuse_typos(table: Settings) -> None:
    for key in table.keys() - _OWN.keys():
        near = get_close_matches(key, _OWN, 1, 0.8) if len(key) < 20 else []
        # The RealSense Viewer writes the model's name under "distorsion".
        is_name = isinstance(table[key], str) and re.match("(?i)(?!true|yes)[a-z]", table[key])
        if near and not is_name and not re.fullmatch(f"{_FOREIGN}|{_NOT_TYPOS}", key):
            raise ValueError(f"{shown(key)} is not a key of a camera file. Use {_OWN[near[0]]}.")


def settings_of(table: Settings) -> Settings | None:
    """The camera that the table states, if it states one."""
    table = _usual_keys(_inlined(table))
    if any(under(table, MATRIX_KEYS)):
        return camera_settings(scale_in_millimetres(table) if "camk" in table else table)
    if all(any(under(table, pattern)) for pattern in LENS_KEYS.values()):
        _refuse_typos(table)
        return camera_settings(scale_in_millimetres(table))
    return None


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    is_foreign = any(re.fullmatch(_FOREIGN, key) for key in table.keys() - _OWN.keys())
    is_foreign |= isinstance(table.get("distortion"), dict)
    return [Listed(settings)] if is_foreign and (settings := settings_of(table)) else []
