"""The numbers and matrices in camera files. Faults are raised as `ValueError`."""

import math
import re
import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)  # The lengths of OpenCV's distortion models.
_LARGEST = 1e6  # No length in pixels, coefficient or unit comes near this.

_MOST_ENTRIES = 16  # of a 4x4 matrix

Settings = dict[str, Any]
Size = tuple[int, int]
"""A frame's width and height."""


@dataclass(frozen=True)
class Listed:
    """One of a file's cameras, under handfarm's keys and not yet validated."""

    settings: Settings
    name: str = ""  # by which a user chooses it
    frame_number: int | None = None  # if the file has a camera for each frame


def shown(value: Any) -> str:
    short = reprlib.Repr()
    short.maxlevel = 1  # By YAML's aliases, a small file can hold a vast value.
    return short.repr(value)


def number(name: str, value: Any) -> float:
    try:
        parsed = float(value)
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if isinstance(value, bool) or not abs(parsed) < _LARGEST:
        raise ValueError(
            f"{name} is {shown(value)}. Give a number under a million, with a decimal point."
        )
    return parsed


def lower_keys(pairs: Iterable[tuple[str, Any]]) -> Settings:
    settings: Settings = {}
    for key, value in pairs:
        if (plain := key.strip().lower()) in settings:
            raise ValueError(f"{shown(key)} is given twice. Remove one.")
        settings[plain] = value
    return settings


def entries(matrix: Any) -> Any:
    """Those of a matrix that may be a list of rows, or wrapped in rows, cols and data."""
    if isinstance(matrix, dict):
        matrix = lower_keys(matrix.items()).get("data", matrix)
    if not isinstance(matrix, list) or len(matrix) > _MOST_ENTRIES:
        return matrix
    return [entry for row in matrix for entry in (row if isinstance(row, list) else [row])]


def loosely(content: Settings) -> Settings:
    """A table with its keys in lower case, and without spaces, hyphens and underscores."""
    return {re.sub(r"[\s_-]", "", key): value for key, value in lower_keys(content.items()).items()}


def under(table: Settings, pattern: str) -> Iterator[tuple[str, Any]]:
    """The keys that match `pattern` and have a value, with that value."""
    stated = ((key, value) for key, value in table.items() if value not in (None, ""))
    return ((key, value) for key, value in stated if re.fullmatch(pattern, key))


def agreed(what: str, values: list[Any]) -> Any:
    """The value that some keys agree on, or None without any."""
    if other := [value for value in values if value != values[0]]:
        raise ValueError(f"{what} is both {shown(values[0])} and {shown(other[0])}. Remove one.")
    return values[0] if values else None


def is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def from_matrix(listed: Any, *, either_order: bool = False) -> Settings:
    """fx, fy, cx and cy from the entries of a 3x3, 3x4 or 4x4 matrix, row by row.

    With `either_order` they may also be column by column, which the zeros reveal.
    """
    advice = "Give fx 0 cx, 0 fy cy, 0 0 1, or a .json or .yaml camera file."
    if not isinstance(listed, list) or len(listed) not in (9, 12, 16):
        raise ValueError(f"the camera matrix is not nine numbers, nor 3x4 or 4x4. {advice}")
    numbers = [number("an entry of the camera matrix", entry) for entry in listed]
    if len(numbers) > 9:
        if numbers[12:] not in ([], [0, 0, 0, 1], [0, 0, 0, 0]):
            raise ValueError(f"the 4x4 camera matrix does not end in 0 0 0 1. {advice}")
        numbers = numbers[0:3] + numbers[4:7] + numbers[8:11]
    if either_order and numbers[2] == numbers[5] == 0:
        numbers = numbers[0::3] + numbers[1::3] + numbers[2::3]
    fx, skew, cx, zero, fy, cy, *last_row = numbers
    if fx == fy == 0:
        raise ValueError(
            "the camera matrix is empty, as a driver publishes it for an uncalibrated camera. "
            "Take the focal lengths from the camera's SDK, or calibrate it."
        )
    if zero != 0 or last_row != [0, 0, 1] or abs(skew) > 0.01 * abs(fx):
        raise ValueError(f"the camera matrix is transposed, skewed or not a pinhole's. {advice}")
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


def resized(lens: Settings, calibrated: tuple[float, float], size: Size) -> Settings:
    """A lens for its image scaled to `size`'s width, and cut or extended evenly to its height."""
    (calibrated_width, calibrated_height), (width, height) = calibrated, size
    if min(calibrated) < 1:
        raise ValueError("a camera's width or height is 0. Export the file again.")
    scale = width / calibrated_width
    scaled = {key: lens[key] * scale for key in ("fx", "fy", "cx", "cy")}
    scaled["cy"] += (height - calibrated_height * scale) / 2
    return scaled | {"width": width, "height": height}


def same_shape(a: tuple[float, float], b: tuple[float, float]) -> bool:
    """Whether two sizes have the same aspect ratio."""
    (a_width, a_height), (b_width, b_height) = a, b
    return math.isclose(a_width * b_height, b_width * a_height, rel_tol=0.005)
