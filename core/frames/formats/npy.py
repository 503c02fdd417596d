"""NumPy's .npy: one frame, or a stack of them along the first axis. Nothing is unpickled."""

import io
import math
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ...arrays import Array
from ..pixels import MOST_CHANNELS
from .base import Request, Stored, content_of

_LEAST_WIDTH_PX = 32  # In a stack. A shorter last axis more likely counts the frames.
_TEXT_AT, _LONGEST_HEADER = 12, 1024  # The header's text ends with its only newline.


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @property
    def data_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def read_header(stream: IO[bytes]) -> Header:
    if np.lib.format.read_magic(stream) == (1, 0):
        return Header(*np.lib.format.read_array_header_1_0(stream))
    return Header(*np.lib.format.read_array_header_2_0(stream))


@lru_cache(maxsize=8)
def _parsed(text: bytes) -> Header:
    """Parsing takes longer than reading a frame, and a folder's headers are all the same."""
    header = read_header(io.BytesIO(text))
    if header.dtype.hasobject:
        raise ValueError("it holds Python objects")
    if min(header.shape, default=0) < 0:
        raise ValueError("its header is damaged")
    return header


def _layout(start: bytes, size: int) -> tuple[Header, int]:
    """From a file's first bytes and its size, its header and where its data begin."""
    offset = start.find(b"\n", _TEXT_AT) + 1 or len(start)
    if offset + (header := _parsed(start[:offset])).data_bytes > size:
        raise ValueError("it is cut short")
    return header, offset


def frames_of(shape: tuple[int, ...]) -> int:
    """How many frames an array of this shape holds. What is no stack counts as one."""
    match shape if 1 not in shape else [side for side in shape if side != 1]:
        case [frames, _, width] if width >= _LEAST_WIDTH_PX:
            return max(frames, 1)
        case [frames, _, _, channels] if channels <= MOST_CHANNELS:
            return max(frames, 1)
    return 1


def frame_at(array: Array, index: int) -> Array:
    return array if frames_of(array.shape) == 1 else np.asarray(array.squeeze()[index])


def count(file: Path) -> int:
    with io.FileIO(file) as stream:
        header, _ = _layout(stream.read(_LONGEST_HEADER), stream.seek(0, io.SEEK_END))
    return frames_of(header.shape)


def decode(request: Request) -> Stored:
    content = content_of(request)
    header, offset = _layout(content[:_LONGEST_HEADER].tobytes(), len(content))
    order: Any = "F" if header.fortran_order else "C"
    array = np.ndarray(header.shape, header.dtype, content, offset, order=order)
    return Stored(frame_at(array, request.number))
