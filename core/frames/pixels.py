"""What makes an array a frame of depth, and the errors for those that are not."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array, kernel
from ..camera import LARGEST_SIDE_PX
from ..errors import HandfarmError

RECORDINGS = (".bag", ".db3", ".mcap", ".mkv")
MOST_CHANNELS = 4
_ROWS_SAMPLED = 8


class FrameError(HandfarmError):
    """One frame is unusable; the others may still be answered."""


class PictureError(FrameError):
    """The file is intact, but holds a picture or other data in place of depth."""


class Part(NamedTuple):
    file: Path
    name: str | None


def split_part(path: Path) -> Part:
    """`stack.npy#3` names a part of a file, unless a file has that very name."""
    stem, mark, name = path.name.rpartition("#")
    if stem and mark and not path.exists() and path.with_name(stem).is_file():
        return Part(path.with_name(stem), name)
    return Part(path, None)


@contextmanager
def quiet_opencv() -> Iterator[None]:
    """Keep OpenCV from printing about a fault that we name ourselves."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)


def picture_error(source: str | Path, *, colour: bool) -> PictureError:
    return PictureError(
        f"{source}: this is {'a colour' if colour else 'an 8-bit'} picture, which holds no "
        "distances. Save the camera's raw depth, as one channel of 16 bits or floats."
        + ("" if colour else " For a picture of edges, pass `edges=True` when you recognise it.")
    )


def one_channel(pixels: Array, source: str | Path) -> Array:
    """The array as (H, W), if it can hold one frame of depth. Three equal channels are one."""
    pixels = pixels.squeeze() if pixels.ndim > 2 else pixels
    if pixels.dtype.kind in "biuf":
        if pixels.ndim == 3 and pixels.shape[2] <= min(len(pixels), MOST_CHANNELS):
            if pixels.itemsize == 1 or max(pixels.shape) > LARGEST_SIDE_PX or not _is_grey(pixels):
                raise picture_error(source, colour=True)
            pixels = pixels[..., 0]
        if pixels.ndim == 2 and pixels.itemsize == 1:
            raise picture_error(source, colour=False)
    if pixels.ndim != 2 or pixels.dtype.kind not in "iuf":
        raise (PictureError if pixels.ndim > 2 else FrameError)(
            f"{source}: this array is {pixels.dtype} of shape {pixels.shape}. "
            "Give one (height, width) frame of integers or floats."
        )
    check_size(source, *pixels.shape[::-1])
    return pixels


def _is_grey(pixels: Array) -> bool:
    return pixels.shape[2] >= 3 and all(
        np.array_equal(pixels[..., 0], pixels[..., channel], equal_nan=True) for channel in (1, 2)
    )


@kernel
def _is_noise(rows: Array) -> bool:
    """Whether nearly every change from one reading to the next is of 255 or more."""
    last = changes = jumps = np.int64(0)
    for row in rows:
        for value in row:
            if value:
                step = abs(np.int64(value) - last) if last else 0
                changes, jumps, last = changes + (step > 0), jumps + (step >= 255), np.int64(value)
    return bool(jumps > max(0.9 * changes, 50))


def is_byte_swapped(pixels: Array) -> bool:
    """Whether 16-bit depth is noise as it stands, but a smooth surface with its bytes swapped."""
    if pixels.dtype.kind == "f" or pixels.itemsize != 2:
        return False
    rows = pixels[:: max(len(pixels) // _ROWS_SAMPLED, 1)].astype(np.uint16, order="C")
    if not _is_noise(rows):
        return False
    readings = rows[rows != 0]
    steps = np.diff(readings)
    swapped = readings.byteswap().astype(np.int32)
    # A few flat surfaces may pass by chance, and so would 8 bits shifted into the high byte.
    varied = len(np.unique(swapped)) > 16 and np.median(swapped) > 255
    return bool(varied and np.median(abs(np.diff(swapped))[steps != 0]) <= 64)


def check_unit(depth_unit_mm: float | None) -> None:
    if depth_unit_mm is not None and not 0 < depth_unit_mm < math.inf:
        raise HandfarmError(
            f"`depth_unit_mm=` is {depth_unit_mm:g}. Give the millimetres in one step, above 0."
        )


def check_size(source: str | Path, width: int, height: int) -> None:
    if not (0 < width <= LARGEST_SIDE_PX and 0 < height <= LARGEST_SIDE_PX):
        raise FrameError(
            f"{source}: the frame is {width}x{height}. "
            f"Give one of 1 to {LARGEST_SIDE_PX} pixels a side."
        )
