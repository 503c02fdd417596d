"""Bare little-endian 16-bit depth, as in a snapshot of the RealSense Viewer.

The Viewer states the size, the stream and the camera in a CSV file beside it.
"""

from pathlib import Path

import numpy as np

from ...settings import clipped
from ..cameras.file import camera_from
from ..cameras.syntax import parse
from ..cameras.values import Settings, loosely
from ..pixels import FrameError, PictureError, check_size
from .base import Request, Stored


def _existing(file: Path, ending: str) -> Path | None:
    paths = (file.with_name(file.stem + end) for end in (ending, ending.upper()))
    return next((path for path in paths if path.is_file()), None)


def _metadata(file: Path) -> Settings:
    found = _existing(file, "_metadata.csv")
    return loosely(table) if found and isinstance(table := parse(found), dict) else {}


def _is_depth(metadata: Settings) -> bool:
    return str(metadata.get("format", "Z16")).upper() == "Z16"


def depth_beside(picture: Path) -> Path | None:
    """The .raw file of which a picture is the Viewer's rendering, if that holds depth."""
    try:
        return _existing(picture, ".raw") if _is_depth(_metadata(picture)) else None
    except (OSError, ValueError):
        return None


def decode(request: Request) -> Stored:
    file, metadata = request.file, _metadata(request.file)
    if not _is_depth(metadata):
        raise PictureError(
            f"{file}: its format is {clipped(str(metadata['format']))}, which holds no distances. "
            "Take a snapshot of the depth stream, in Z16."
        )
    if "resolutionx" in metadata and "resolutiony" in metadata:
        width, height = int(metadata["resolutionx"]), int(metadata["resolutiony"])
    elif request.cameras and (stated := request.cameras.for_frame()).width and stated.height:
        width, height = stated.width, stated.height
    else:
        raise FrameError(
            f"{file}: a .raw file does not state its size. Put the RealSense Viewer's "
            f'{file.stem}_metadata.csv beside it, or give a camera file with "width" and "height".'
        )
    check_size(file, width, height)
    if (size := request.size) != 2 * width * height:
        raise FrameError(
            f"{file}: this has {size} bytes, but 16-bit depth of {width}x{height} has "
            f"{2 * width * height}. Copy it again, or correct the size."
        )
    pixels = np.fromfile(file, "<u2").reshape(height, width)
    if request.cameras or "fx" not in metadata:
        return Stored(pixels)
    return Stored(pixels, camera_from(metadata, f"{file.with_suffix('')}_metadata.csv"))
