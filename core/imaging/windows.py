"""Rectangles of an image, so that work can be kept to where something is."""

from typing import Any

from ..arrays import Bools

Window = tuple[slice, slice]
"""Rows and columns."""


def _span(marked: Any) -> slice:
    places = marked.nonzero()[0]
    return slice(int(places[0]), int(places[-1]) + 1) if len(places) else slice(0, 0)


def window_around(mask: Bools, margin_px: int) -> Window:
    """The rectangle that holds the mask and a margin around it. For an empty mask, a corner."""
    rows = _span(mask.any(axis=1))
    return widened((rows, _span(mask[rows].any(axis=0))), margin_px, mask.shape)


def widened(window: Window, margin_px: int, shape: tuple[int, ...]) -> Window:
    """With a margin on every side, as far as an image of this shape has room."""
    rows, columns = (
        slice(max(span.start - margin_px, 0), min(span.stop + margin_px, length))
        for span, length in zip(window, shape, strict=True)
    )
    return rows, columns
