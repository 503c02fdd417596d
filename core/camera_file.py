"""Camera files: handfarm's JSON, and the forms that ROS, OpenCV and Open3D write."""

import json
import math
import re
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from .camera import Camera
from .errors import HandfarmError, choices

LEAST_FOCAL_PX = 10.0
"""A smaller focal length was given in millimetres, or as a share of the image's width."""

_COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)  # The lengths of OpenCV's distortion models.
_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")  # ROS's names for them.
_EXAMPLE = '{"fx": 580, "fy": 580}'

Settings = dict[str, Any]


@dataclass(frozen=True)
class CameraFile:
    """What a camera file states. Lengths are in pixels, and None is unstated."""

    fx: float
    fy: float
    width: int | None = None
    height: int | None = None
    cx: float | None = None
    cy: float | None = None
    distortion: tuple[float, ...] = ()  # In OpenCV's order; empty for a lens with none.
    depth_unit_mm: float | None = None

    def camera(self, width: int, height: int) -> Camera:
        """The camera of an undistorted frame of this size."""
        cx = (width - 1) / 2 if self.cx is None else self.cx
        cy = (height - 1) / 2 if self.cy is None else self.cy
        return Camera(self.fx, self.fy, cx, cy)


def read_camera_file(path: Path) -> CameraFile:
    """Read JSON (.json), YAML (.yaml, .yml) or, by any other name, a 3x3 matrix as text."""
    try:
        return _checked(_settings(path))
    except OSError as error:
        raise HandfarmError(
            f"{path}: cannot read the camera file ({error.strerror}). Check the path."
        ) from error
    except UnicodeError as error:
        raise HandfarmError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise HandfarmError(
            f"{path}, line {error.lineno}: this is not JSON ({error.msg}). Write it as {_EXAMPLE}."
        ) from error
    except yaml.MarkedYAMLError as error:
        raise HandfarmError(
            f"{path}, line {error.problem_mark.line + 1}: this is not YAML ({error.problem}). "
            "Correct it, or export it again."
        ) from error
    except yaml.YAMLError as error:
        raise HandfarmError(f"{path}: this holds control characters. Export it again.") from error
    except ValueError as error:
        raise HandfarmError(f"{path}: {error}") from error


def _settings(path: Path) -> Settings:
    """The file's content under the keys of handfarm's form."""
    text, suffix = path.read_text(encoding="utf-8-sig"), path.suffix.lower()
    if suffix == ".json":
        content = json.loads(text, object_pairs_hook=_lower_keys)
    elif suffix in (".yaml", ".yml"):
        # OpenCV's first line is not YAML. BaseLoader passes over its tags and builds no objects.
        content = yaml.load(re.sub(r"\A\s*%YAML.*", "", text), yaml.BaseLoader)
    else:
        return _from_matrix(re.findall(r"[^\s,]+", re.sub("#.*", "", text)))
    if not isinstance(content, dict):
        raise ValueError(f"this holds no named values. Write it as {_EXAMPLE}.")

    loose = {key.lower().replace("_", ""): value for key, value in content.items()}
    if "intrinsicmatrix" in loose:  # Open3D
        settings = _from_matrix(loose["intrinsicmatrix"], by_columns=True)
    elif "cameramatrix" in loose:  # ROS and OpenCV
        settings = _from_matrix(_data(loose["cameramatrix"]))
    else:
        return _lower_keys(content.items())
    if (model := loose.get("distortionmodel")) and model not in _DISTORTION_MODELS:
        raise ValueError(
            f"the distortion model {model!r} is not supported. Use {choices(_DISTORTION_MODELS)}."
        )
    return settings | {
        "width": loose.get("imagewidth", loose.get("width")),
        "height": loose.get("imageheight", loose.get("height")),
        "distortion": _data(loose.get("distortioncoefficients", loose.get("distcoeffs"))),
        "depth_unit_mm": loose.get("depthunitmm"),
    }


def _lower_keys(pairs: Iterable[tuple[str, Any]]) -> Settings:
    settings: Settings = {}
    for key, value in pairs:
        if key.lower() in settings:
            raise ValueError(f"{key!r} is given twice. Remove one.")
        settings[key.lower()] = value
    return settings


def _data(matrix: Any) -> Any:
    """The entries of a matrix that may be wrapped in rows, cols and data."""
    return _lower_keys(matrix.items()).get("data", matrix) if isinstance(matrix, dict) else matrix


def _from_matrix(entries: Any, by_columns: bool = False) -> Settings:
    cure = "Give fx 0 cx, 0 fy cy, 0 0 1, or a .json or .yaml camera file."
    if not isinstance(entries, list) or len(entries) != 9:
        raise ValueError(f"the camera matrix is not nine numbers. {cure}")
    numbers = [_number("an entry of the camera matrix", entry) for entry in entries]
    if by_columns:
        numbers = numbers[0::3] + numbers[1::3] + numbers[2::3]
    fx, skew, cx, zero, fy, cy, *last_row = numbers
    if zero != 0 or last_row != [0, 0, 1] or abs(skew) > 0.01 * abs(fx):
        raise ValueError(f"the camera matrix is transposed, skewed or not a pinhole's. {cure}")
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


def _checked(settings: Settings) -> CameraFile:
    keys = [field.name for field in fields(CameraFile)]
    for key in settings:
        if key not in keys:
            raise ValueError(f"{key!r} is not a key of a camera file. Use {choices(keys)}.")
    stated = {key: value for key, value in settings.items() if value is not None}
    distortion = _distortion(stated.pop("distortion", []))
    numbers: Settings = {key: _number(key, value) for key, value in stated.items()}
    for key in ("fx", "fy"):
        if key not in numbers:
            raise ValueError(f"{key} is missing. Give the focal lengths in pixels: {_EXAMPLE}.")
        if numbers[key] < LEAST_FOCAL_PX:
            raise ValueError(f"{key} is {numbers[key]:g}. Give it in pixels: {_EXAMPLE}.")
    for key in ("width", "height"):
        if key in numbers:
            if numbers[key] < 1 or numbers[key] % 1:
                raise ValueError(f"{key} is {numbers[key]:g}. Give a whole number above 0.")
            numbers[key] = int(numbers[key])
    if (unit := numbers.get("depth_unit_mm", 1)) <= 0:
        raise ValueError(f"depth_unit_mm is {unit:g}. Give the millimetres in one step, above 0.")
    return CameraFile(**numbers, distortion=distortion)


def _distortion(value: Any) -> tuple[float, ...]:
    if not isinstance(value, list) or len(value) not in (0, *_COEFFICIENT_COUNTS):
        raise ValueError(
            f"distortion is {reprlib.repr(value)}. Give a list of "
            f"{choices(map(str, _COEFFICIENT_COUNTS))} numbers: k1, k2, p1, p2, k3 and so on."
        )
    coefficients = tuple(_number("an entry of distortion", entry) for entry in value)
    return coefficients if any(coefficients) else ()


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(value, bool) or not math.isfinite(number):
        raise ValueError(f"{name} is {reprlib.repr(value)}. Give a finite number, such as 1.5.")
    return number
