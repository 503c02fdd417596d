"""What the reader of a recording's format yields."""

from collections.abc import Generator
from typing import NamedTuple

from ...arrays import Array
from ..cameras.description import CameraFile

Size = tuple[int, int]
"""Width and height."""


class StoredFrame(NamedTuple):
    """One depth image as it was stored. Text in place of a value says why there is none."""

    time_ns: int
    pixels: Array | str  # (H, W) integers, or floats in metres
    camera: CameraFile | str
    unit_mm: float | None = None  # if the recording states it
    needs_unit: bool = False  # Its format has no standard unit to fall back on.


StoredFrames = Generator[StoredFrame, None, None]
