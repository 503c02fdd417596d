"""Decoding with OpenCV, for the formats in which Pillow would change the values."""

import cv2

from ...arrays import Array, Bytes
from ..pixels import quiet_opencv


def decoded(content: Bytes, page: int = 0) -> Array:
    """From memory, because OpenCV cannot open every name on Windows."""
    with quiet_opencv():  # Even with this flag, it follows a TIFF's orientation.
        _, pages = cv2.imdecodemulti(content, cv2.IMREAD_UNCHANGED, None, (page, page + 1))
    if not pages:
        raise ValueError("its pixels are damaged or cut short")
    return pages[0]
