"""OpenEXR: a channel named for depth, the only channel in use, or three equal ones."""

import re
import sys
import threading
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from ...errors import missing_extra
from ..pixels import check_size, picture_error
from .base import Request, Stored, check_bytes

_LARGEST_MB = 512  # of all channels, unpacked
_DEPTH = re.compile(r"(?i)z|(.*\.)?depth(\.[zv])?")
_REDIRECTING = threading.Lock()


class _OtherThreadsOnly:
    """Standard output, less what this thread prints. Another may be printing results."""

    def __init__(self) -> None:
        self._stream, self._muted = sys.stdout, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._muted else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def decode(request: Request) -> Stored:
    file = request.file
    try:
        import OpenEXR
    except ImportError as error:
        raise missing_extra("exr", f"{file}: an EXR frame") from error
    headers = [part.header for part in OpenEXR.File(str(file), header_only=True).parts]
    size = 0
    for header in headers:
        first, last = np.array(header["dataWindow"], np.int64)
        width, height = (last - first + 1).tolist()
        check_size(file, width, height)
        size += 4 * width * height * len(header["channels"])
    check_bytes(file, size, _LARGEST_MB)
    # The library prints about a damaged part, and leaves it out.
    with _REDIRECTING, redirect_stdout(_OtherThreadsOnly()):
        parts = OpenEXR.File(str(file), separate_channels=True).parts
    if len(parts) < len(headers):
        raise ValueError("its pixels are damaged or cut short")
    channels = {name: channel.pixels for part in parts for name, channel in part.channels.items()}
    if named := [name for name in channels if _DEPTH.fullmatch(name)]:
        return Stored(channels[named[0]])
    colours = [pixels for name, pixels in channels.items() if not re.fullmatch(r"(.*\.)?A", name)]
    depth, *others = [pixels for pixels in colours if pixels.any()] or colours
    if not all(np.array_equal(depth, other, equal_nan=True) for other in others):
        raise picture_error(file, colour=True)
    return Stored(depth)
