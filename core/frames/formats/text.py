"""A text table with a line for each row of pixels."""

import re
from itertools import chain, islice

import numpy as np

from ...camera import LARGEST_SIDE_PX
from ...storage.text import open_text
from ..pixels import FrameError, check_size
from .base import Request, Stored

_LONGEST_LINE = 32 * LARGEST_SIDE_PX
_LEAST_SIDE_PX = 16  # A narrower table is a matrix or a list of points.


def _spaced(line: str) -> str:
    """Between semicolons or tabs, a comma is a decimal one. OpenCV prints `[1, 2;` and `3, 4]`."""
    line = line.strip("[]; \t\n")
    return line.replace(",", "." if ";" in line or "\t" in line else " ").replace(";", " ")


def decode(request: Request) -> Stored:
    file = request.file
    with open_text(file) as text:
        lines = (_spaced(line) for line in iter(lambda: text.readline(_LONGEST_LINE), ""))
        rows = (line for line in lines if re.match(r"\s*+[^#]", line))
        first = next(rows, "")
        if (width := len(first.split())) < _LEAST_SIDE_PX:
            raise FrameError(
                f"{file}: this is not a table of depth, since its first line has only {width} "
                "entries. Write a line for each row of pixels, with no heading."
            )
        check_size(file, width, 1)
        table = np.loadtxt(chain([first], islice(rows, LARGEST_SIDE_PX)), np.float32, ndmin=2)
    has_heading = np.array_equal(table[0], np.arange(width))  # as pandas numbers the columns
    return Stored(table[1:] if has_heading else table)
