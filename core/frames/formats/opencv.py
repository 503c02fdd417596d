"""Decoding with OpenCV, for the formats in which Pillow would change the values."""

from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ..pixels import quiet_opencv

_MAPPED_FROM_BYTES = 4 << 20  # Mapping costs more than reading one frame, and less than a stack.


def decoded(file: Path, page: int = 0) -> Array:
    """From memory, because OpenCV cannot open every name on Windows."""
    is_long = file.stat().st_size > _MAPPED_FROM_BYTES
    content = np.memmap(file, np.uint8, "r") if is_long else np.fromfile(file, np.uint8)
    with quiet_opencv():  # Even with this flag, it follows a TIFF's orientation.
        _, pages = cv2.imdecodemulti(content, cv2.IMREAD_UNCHANGED, None, (page, page + 1))
    if not pages:
        raise ValueError("its pixels are damaged or cut short")
    return pages[0]
