"""PGM of 16 bits."""

from PIL import PpmImagePlugin

from ..pixels import check_size
from .base import Request, Stored
from .opencv import decoded


def decode(request: Request) -> Stored:
    with PpmImagePlugin.PpmImageFile(request.file) as pgm:
        check_size(request.file, *pgm.size)
    return Stored(decoded(request.file))  # Pillow would stretch the values to the stated maximum.
