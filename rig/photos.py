"""Ordinary photographs on disk."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from ..core.arrays import Bytes
from ..core.frames import LARGEST_SIDE_PX, FrameError

PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".webp")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")


def read_photo(path: Path, *, grey: bool = False) -> Bytes:
    """(H, W, 3) BGR, or (H, W) grey, as the sensor saw it: a tag that turns it is ignored."""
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
