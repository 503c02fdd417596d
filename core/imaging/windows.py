"""Rectangles of an image, so that work can be kept to where something is."""

import cv2
import numpy as np

from ..arrays import Bools

Window = tuple[slice, slice]
"""Rows and columns."""


def window_around(mask: Bools, margin_px: int) -> Window:
    """The rectangle that holds the mask and a margin around it. For an empty mask, a corner."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return widened((slice(top, top + height), slice(left, left + width)), margin_px, mask.shape)


def widened(window: Window, margin_px: int, shape: tuple[int, ...]) -> Window:
    """With a margin on every side, as far as an image of this shape has room."""
    rows, columns = (
        slice(max(span.start - margin_px, 0), min(span.stop + margin_px, length))
        for span, length in zip(window, shape, strict=True)
    )
    return rows, columns
