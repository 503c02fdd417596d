"""PNG: 16-bit grey, or three equal channels of 16 bits."""

import numpy as np
from PIL import PngImagePlugin

from ..pixels import check_size, picture_error
from .base import Request, Stored, content_of
from .opencv import decoded

_BITS_AT = 24  # The header's byte with the bits of a channel. Pillow hides it for colour.


def decode(request: Request) -> Stored:
    with request.file.open("rb") as file:
        header = file.read(_BITS_AT + 1)
        file.seek(0)
        png = PngImagePlugin.PngImageFile(file)
        if header[_BITS_AT] != 16:
            raise picture_error(request.file, colour=png.mode not in ("1", "L"))
        check_size(request.file, *png.size)
        png.verify()  # Decoding alone checks no checksum.
        if not png.mode.startswith("I"):  # Pillow would keep only 8 bits of each channel.
            return Stored(decoded(content_of(request)))
        file.seek(0)
        # With Pillow where it can, because OpenCV's libpng writes to standard error.
        return Stored(np.asarray(PngImagePlugin.PngImageFile(file)))
