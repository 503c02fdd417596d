"""What a decoder of frames is given, and what it returns."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Bytes
from ..cameras.description import CameraFile
from ..cameras.file import Cameras
from ..pixels import FrameError

LARGEST_MB = 160  # The largest frame of doubles has 128.
MOST_FRAMES = 100_000  # in one stack
_MAPPED_FROM_BYTES = 4 << 20  # Mapping costs more than reading one frame, and less than a stack.


class Request(NamedTuple):
    file: Path
    size: int  # in bytes
    number: int  # of the frame in a stack, and otherwise 0
    cameras: Cameras | None  # the user's camera file, if there is one


class Stored(NamedTuple):
    pixels: Array  # unscaled
    camera: CameraFile | None = None  # None leaves the choice to the user's camera file.


class Listing(Enum):
    """When a search of a folder takes files of a format."""

    ALWAYS = auto()
    IF_DEPTH = auto()  # The format has other uses, so a file must show that it holds depth.
    IF_ALONE = auto()  # Beside depth images, such a file is a copy or a reconstruction.
    NEVER = auto()  # Notes look the same.


@dataclass(frozen=True)
class Format:
    """`decode` checks the frame's size before it reads the pixels. It may raise anything."""

    decode: Callable[[Request], Stored]
    listing: Listing = Listing.ALWAYS
    count: Callable[[Path], int] | None = None  # the frames in a file, if there may be several


def check_bytes(file: Path, size: int, largest_mb: int = LARGEST_MB) -> None:
    if size > largest_mb << 20:
        raise FrameError(
            f"{file}: this holds over {largest_mb} MB. Save one frame a file, or a stack as .npy."
        )


def content_of(request: Request) -> Bytes:
    """The file's bytes. Of a long file, only those that are used are read from disk."""
    if request.size > _MAPPED_FROM_BYTES:
        return np.memmap(request.file, np.uint8, "r")
    with io.FileIO(request.file) as stream:
        return np.frombuffer(stream.read(request.size), np.uint8)


def version_of(file: Path) -> tuple[int, int]:
    """Part of a cache's key, which changes when the file is written again."""
    facts = file.stat()
    return facts.st_mtime_ns, facts.st_size
