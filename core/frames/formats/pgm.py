"""PGM of 16 bits."""

import re

import numpy as np

from ..pixels import check_size
from .base import Request, Stored, content_of
from .opencv import decoded

_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" * 3 + rb"\s")
_BINARY_GREY = 5


def decode(request: Request) -> Stored:
    if not (header := _HEADER.match((content := content_of(request)).data)):
        raise ValueError("it does not begin as a PGM file does")
    kind, width, height, highest = map(int, header.groups())
    check_size(request.file, width, height)
    if kind != _BINARY_GREY or highest < 256:
        return Stored(decoded(content))  # Pillow would stretch the values to the stated maximum.
    if (spare := len(content) - header.end() - 2 * width * height) < 0:
        raise ValueError("it is cut short")
    is_crlf = spare == 1 and header[0].endswith(b"\r")  # against the format, as on Windows
    return Stored(np.ndarray((height, width), ">u2", content, header.end() + is_crlf))
