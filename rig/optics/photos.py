"""Ordinary photographs: reading them, and how noisy they are."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from ...core.arrays import Bytes
from ...core.camera import LARGEST_SIDE_PX
from ...core.errors import HandfarmError
from ...core.frames.pixels import FrameError

PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".webp")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")
_SAMPLE_ROWS = 12
_MEDIAN_DIFFERENCE = 0.954  # Of two draws from the unit normal distribution.


def photos_in(folder: Path) -> list[Path]:
    """The pictures in `folder` itself, apart from hidden ones."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise HandfarmError(f"{folder}: {error.strerror}. Give a folder of pictures.") from error
    return [p for p in paths if p.suffix.lower() in PHOTO_SUFFIXES and not p.name.startswith(".")]


def read_photo(path: Path, *, grey: bool = False) -> Bytes:
    """(H, W, 3) BGR, or (H, W) grey, as the sensor saw it: an EXIF tag that turns it is ignored.

    A TIFF's own orientation says how its rows are stored, and is followed.
    """
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as photo:
            if max(photo.size) > LARGEST_SIDE_PX:
                raise FrameError(
                    f"{path}: the picture is {photo.width}x{photo.height}. "
                    f"Give one of at most {LARGEST_SIDE_PX} pixels a side."
                )
            deep = photo.mode.startswith("I")  # 16 bits, which Pillow would clip to 8.
            image = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8)) if deep else photo
            pixels = np.asarray(image.convert("L" if grey else "RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        unknown = isinstance(error, UnidentifiedImageError)
        cause = "it is in no known format" if unknown else getattr(error, "strerror", None) or error
        raise FrameError(
            f"{path}: cannot read the picture ({cause}). Give a whole PNG or JPEG file."
        ) from error
    return pixels if grey else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), np.uint8)


def noise_level(picture: Bytes) -> float:
    """The noise's sigma in grey levels, from differences down the picture, along any stripes."""
    step = max(len(picture) // _SAMPLE_ROWS, 1)
    differences = cv2.absdiff(picture[:-2:step], picture[2::step])
    counts = cv2.calcHist([differences.ravel()], [0], None, [256], [0, 256]).cumsum()
    return float(np.interp(counts[-1] / 2, counts, np.arange(256) + 0.5)) / _MEDIAN_DIFFERENCE
