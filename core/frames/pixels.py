"""The stored values of a depth file or array, whatever its form."""

import math
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin, PpmImagePlugin, TiffImagePlugin

from ..arrays import Array
from ..camera import LARGEST_SIDE_PX
from ..errors import HandfarmError, choices

SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".npy")
_FORMATS = ("PNG", "TIFF", "PPM")
RECORDINGS = (".bag", ".db3")
_LARGEST_MB = 160  # The largest frame of doubles has 128.


class FrameError(HandfarmError):
    """One frame is unusable; the others may still be answered."""


@contextmanager
def quiet_opencv() -> Iterator[None]:
    """Keep OpenCV from printing about a fault that we name ourselves."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)


def read_pixels(path: Path) -> Array:
    """(H, W) integers of 16 bits or more, or floats."""
    if path.suffix.lower() in RECORDINGS:
        raise FrameError(
            f"{path}: this is a recording. Give it to `handfarm rig run`, or save its frames "
            "with `handfarm rig record`."
        )
    if path.suffix.lower() not in SUFFIXES:
        raise FrameError(f"{path}: this is not a depth frame. Give a {choices(SUFFIXES)} file.")
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels = _decode(path)
    except FrameError:
        raise
    except Exception as error:  # The decoders raise a dozen unrelated types.
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise FrameError(f"{path}: cannot read the frame ({cause}). Save it again.") from error
    return one_channel(pixels, path, " A picture of edges needs `recognize --edges`.")


def is_picture(path: Path) -> bool:
    """Whether the file's header shows colour or 8 bits, and so no depth."""
    try:
        if path.suffix.lower() == ".npy":
            array = np.lib.format.open_memmap(path, mode="r").squeeze()
            return bool(array.itemsize == 1 or array.ndim == 3)
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            return image.mode[0] not in "IF"
    except Exception:  # `read_pixels` names the damage.
        return False


def one_channel(pixels: Array, source: str | Path, if_8_bit: str = "") -> Array:
    """The array as (H, W), if it can hold one frame of depth."""
    pixels = pixels.squeeze() if pixels.ndim > 2 else pixels
    colour = pixels.ndim == 3 and pixels.shape[2] <= min(len(pixels), 4)
    if pixels.dtype.kind in "biuf" and (colour or (pixels.ndim == 2 and pixels.itemsize == 1)):
        raise FrameError(
            f"{source}: this is {'a colour' if colour else 'an 8-bit'} picture, which holds no "
            "distances. Save the camera's raw depth, as one channel of 16 bits or floats."
            + if_8_bit
            * (not colour)
        )
    if pixels.ndim != 2 or pixels.dtype.kind not in "iuf":
        raise FrameError(
            f"{source}: this array is {pixels.dtype} of shape {pixels.shape}. "
            "Give one (height, width) frame of integers or floats."
        )
    _check_size(source, *pixels.shape[::-1])
    return pixels


def check_unit(depth_unit_mm: float | None) -> None:
    if depth_unit_mm is not None and not 0 < depth_unit_mm < math.inf:
        raise HandfarmError(
            f"--depth-unit is {depth_unit_mm:g}. Give the millimetres in one step, above 0."
        )


def _decode(path: Path) -> Array:
    """The stored values, unscaled. The size is checked from the header, before any decoding."""
    suffix, facts = path.suffix.lower(), path.stat()
    if not stat.S_ISREG(facts.st_mode) or facts.st_size > _LARGEST_MB << 20:
        raise FrameError(
            f"{path}: this is no file of up to {_LARGEST_MB} MB. Save one frame a file."
        )
    if suffix == ".npy":
        return np.lib.format.open_memmap(path, mode="r")
    if suffix == ".png":  # With Pillow, because OpenCV's libpng writes to standard error.
        with PngImagePlugin.PngImageFile(path) as png:
            _check_size(path, *png.size)
            png.verify()  # Decoding alone checks no checksum.
        with PngImagePlugin.PngImageFile(path) as png:
            return np.asarray(png)
    # With OpenCV, because Pillow rescales a PGM's values and its libtiff writes to standard error.
    if suffix == ".pgm":
        with PpmImagePlugin.PpmImageFile(path) as pgm:
            _check_size(path, *pgm.size)
    else:
        _check_tiff(path)
    with quiet_opencv():  # Even with this flag, it follows a TIFF's orientation.
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels are damaged or cut short")
    return pixels


def _check_tiff(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(16)
        is_big = header.startswith(b"II+")
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if is_big else header[:8])
        file.seek(tags.next)
        tags.load(file)
    if TiffImagePlugin.IMAGEWIDTH not in tags or TiffImagePlugin.IMAGELENGTH not in tags:
        raise ValueError("its header is damaged or cut short")
    _check_size(path, tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
    if tags.next:
        raise FrameError(f"{path}: this has several pages, or is cut short. Save one frame a file.")


def _check_size(path: str | Path, width: int, height: int) -> None:
    if not (0 < width <= LARGEST_SIDE_PX and 0 < height <= LARGEST_SIDE_PX):
        raise FrameError(
            f"{path}: the frame is {width}x{height}. "
            f"Give one of 1 to {LARGEST_SIDE_PX} pixels a side."
        )
