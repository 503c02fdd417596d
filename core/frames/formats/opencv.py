"""Decoding with OpenCV, for the formats in which Pillow would change the values."""

from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ..pixels import quiet_opencv


def decoded(file: Path, page: int = 0) -> Array:
    """From memory, because OpenCV cannot open every name on Windows."""
    content = np.memmap(file, np.uint8, "r")
    with quiet_opencv():  # Even with this flag, it follows a TIFF's orientation.
        _, pages = cv2.imdecodemulti(content, cv2.IMREAD_UNCHANGED, None, (page, page + 1))
    if not pages:
        raise ValueError("its pixels are damaged or cut short")
    return pages[0]
