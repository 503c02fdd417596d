"""A dataset's labels.jsonl: where the hand is in each frame."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import HandfarmError
from ...core.settings import clipped
from ...core.storage.text import read_text
from ...handmodel import skeleton as sk
from .metrics import TIPS, Truth

LABELS = "labels.jsonl"
_NEAREST_MM = 20.0  # A centre that is nearer is in metres, or in a camera with other axes.
_EXAMPLE = '{"file": "1.png", "centre_mm": [30, -20, 600]}'


def _shown(row: dict[str, Any], key: str) -> str:
    return clipped(json.dumps(row[key]), 30) if key in row else "missing"


def _numbers(row: dict[str, Any], key: str, *shape: int) -> Floats | None:
    """The numbers under a key, with NaN for null, if there are so many."""
    value = row.get(key)
    if isinstance(value, list) and len(shape) > 1 and len(value) == shape[0]:
        value = [[math.nan] * shape[1] if point is None else point for point in value]
    try:
        return np.array(value, float).reshape(shape)
    except (TypeError, ValueError, OverflowError):
        return None


def _fingertips(row: dict[str, Any]) -> Truth:
    if (joints := _numbers(row, "joints_mm", len(sk.JOINTS), 3)) is None:
        raise ValueError(f"joints_mm is {_shown(row, 'joints_mm')}. Give 21 lists of x, y and z.")
    visible = _numbers(row, "tips_visible", len(TIPS))
    if visible is None or not np.isin(visible, (0, 1)).all():
        raise ValueError(
            f"tips_visible is {_shown(row, 'tips_visible')}. Give five of true or false, unquoted."
        )
    for tip in TIPS[visible > 0]:
        if not _is_placed(joints[tip]):
            raise ValueError(
                f"{sk.JOINTS[tip]} is visible, but joints_mm does not place it before the camera. "
                "Give it in millimetres, or false in tips_visible."
            )
    return {"joints_mm": joints, "tips_visible": visible > 0}


def _is_placed(point: Floats) -> bool:
    return bool(np.isfinite(point).all() and point[2] >= _NEAREST_MM)


def _label(line: str) -> tuple[str, Truth]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ValueError(f"this is not a JSON object. Give one a line, such as {_EXAMPLE}.")
    if not isinstance(file := row.get("file"), str) or not file.strip() or "\0" in file:
        raise ValueError(f"file is {_shown(row, 'file')}. Give the frame's path in the dataset.")
    if (centre := _numbers(row, "centre_mm", 3)) is None or not _is_placed(centre):
        raise ValueError(
            f"centre_mm is {_shown(row, 'centre_mm')}. Give x, y and z in millimetres, with z "
            "away from the camera."
        )
    return file, {"centre_mm": centre} | (_fingertips(row) if "tips_visible" in row else {})


def read_labels(path: Path) -> list[tuple[Path, Truth]]:
    """Each line's frame and what it says. A frame has a line for each of its hands."""
    try:
        lines = read_text(path).split("\n")
    except OSError as error:
        raise HandfarmError(f"{path}: {error.strerror}. Check the file.") from None
    except UnicodeError:
        raise HandfarmError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    labels = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                file, truth = _label(line)
            except ValueError as error:
                raise HandfarmError(f"{path}, line {number}: {error}") from None
            labels.append((path.parent / file.replace("\\", "/"), truth))
    if not labels:
        raise HandfarmError(
            f"{path}: it has no labels. Add lines such as {_EXAMPLE}, or delete it."
        )
    return labels
