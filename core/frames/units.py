"""Noticing that frames are read in the wrong depth unit."""

import numpy as np

from ..distances import REACH_MM
from .frame import ROOM_MM, Frame

_SPECKLE = 0.005  # So small a share of the readings is nothing.
_BLANK = 0.001  # Nor are readings in so small a share of the pixels.
_ROWS = 120  # So many of a frame's are enough to tell.


def _median_out_of_reach(frame: Frame) -> float | None:
    """The median depth, or 0 for a blank frame, if nothing is within reach."""
    depth = frame.depth[:: max(len(frame.depth) // _ROWS, 1)]
    if (readings := depth[depth > 0]).size <= _BLANK * depth.size:
        return 0.0
    within = np.count_nonzero((readings >= REACH_MM[0]) & (readings <= REACH_MM[1]))
    return None if within > _SPECKLE * readings.size else float(np.median(readings))


def _advice(source: str, median: float) -> str:
    seen = f"the median depth is {median / 1000:.3g} m" if median else "there is no reading"
    return (
        f"{source}: nothing is within reach, and {seen}. If that is wrong, give the millimetres in "
        "one step as `depth_unit_mm=`, or as the camera file's depth_unit_mm: 1000 for metres, "
        "1 for millimetres, 0.2 for TUM's files, 0.125 for an SR300."
    )


class UnitWatch:
    """Has a `hint` for as long as no frame of a run has had anything within reach."""

    def __init__(self) -> None:
        self._reached = self._alarmed = False
        self._first: tuple[str, float] | None = None  # A source and median, of no blank if any.

    @property
    def hint(self) -> str | None:
        return None if self._reached or self._first is None else _advice(*self._first)

    def _note(self, seen: tuple[str, float] | None) -> None:
        if self._first is None or (seen and seen[1] and not self._first[1]):
            self._first = seen

    def see(self, frame: Frame, found: bool) -> float | None:
        """Give the frame's median while nothing has been within reach, and no hand `found`."""
        if self._reached or found or (median := _median_out_of_reach(frame)) is None:
            self._reached = True
            return None
        self._note((frame.source, median))
        return median

    def alarm(self, frame: Frame, found: bool) -> str | None:
        """`see` for a stream: advice, once, for a frame too near or too far to show a room."""
        median = None if self._alarmed else self.see(frame, found)
        if not median or REACH_MM[0] <= median <= ROOM_MM:
            return None
        self._alarmed = True
        return _advice(frame.source, median)

    def merge(self, other: "UnitWatch") -> None:
        self._reached |= other._reached
        self._note(other._first)
