"""The numbers and matrices in camera files. Faults are raised as `ValueError`."""

import math
import reprlib
from collections.abc import Iterable
from typing import Any

COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)  # The lengths of OpenCV's distortion models.
_LARGEST = 1e6  # No length in pixels, coefficient or unit comes near this.

Settings = dict[str, Any]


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
    if not isinstance(matrix, list) or len(matrix) > COEFFICIENT_COUNTS[-1]:
        return matrix
    return [entry for row in matrix for entry in (row if isinstance(row, list) else [row])]


def from_matrix(listed: Any, by_columns: bool = False) -> Settings:
    cure = "Give fx 0 cx, 0 fy cy, 0 0 1, or a .json or .yaml camera file."
    if not isinstance(listed, list) or len(listed) != 9:
        raise ValueError(f"the camera matrix is not nine numbers. {cure}")
    numbers = [number("an entry of the camera matrix", entry) for entry in listed]
    if by_columns:
        numbers = numbers[0::3] + numbers[1::3] + numbers[2::3]
    fx, skew, cx, zero, fy, cy, *last_row = numbers
    if zero != 0 or last_row != [0, 0, 1] or abs(skew) > 0.01 * abs(fx):
        raise ValueError(f"the camera matrix is transposed, skewed or not a pinhole's. {cure}")
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
