"""What a decoder of frames is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ...arrays import Array
from ..cameras.description import CameraFile
from ..cameras.file import Cameras
from ..pixels import FrameError

LARGEST_MB = 160  # The largest frame of doubles has 128.
MOST_FRAMES = 100_000  # in one stack


class Request(NamedTuple):
    file: Path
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


def version_of(file: Path) -> tuple[int, int]:
    """Part of a cache's key, which changes when the file is written again."""
    facts = file.stat()
    return facts.st_mtime_ns, facts.st_size
