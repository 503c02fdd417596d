"""PGM of 16 bits."""

import re

from ..pixels import check_size
from .base import Request, Stored, content_of
from .opencv import decoded

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_SIZE = re.compile(rb"P[1-6]%b(\d{1,9})%b(\d{1,9})\s" % (_GAP, _GAP))


def decode(request: Request) -> Stored:
    if not (size := _SIZE.match((content := content_of(request)).data)):
        raise ValueError("it does not begin as a PGM file does")
    check_size(request.file, *map(int, size.groups()))
    return Stored(decoded(content))  # Pillow would stretch the values to the stated maximum.
