"""NumPy's .npz: the array that holds depth, or numbered arrays of one frame each."""

import re
import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import HandfarmError, choices
from ...settings import clipped
from ..cameras.file import read_camera_file
from ..pixels import FrameError, PictureError
from .base import Request, Stored, check_bytes, version_of
from .npy import frame_at, frames_of, read_header

_LARGEST_MB = 512  # An array in an archive cannot be read in parts.
_LEAST_SIDE_PX = 16  # Smaller arrays are matrices, poses and lists of points.

Shapes = dict[str, tuple[int, ...]]


def _could_be_depth(file: Path) -> Shapes:
    """The arrays of the right kind, from their headers alone."""
    shapes = {}
    with zipfile.ZipFile(file) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as member:
                header = read_header(member)
            is_image = sum(side >= _LEAST_SIDE_PX for side in header.shape[-3:]) >= 2
            if is_image and header.dtype.kind in "iuf" and header.dtype.itemsize > 1:
                check_bytes(file, header.data_bytes, _LARGEST_MB)
                shapes[name] = header.shape
    return shapes


@lru_cache(maxsize=1)
def _depth_arrays(file: Path, version: object) -> Shapes:
    shapes = _could_be_depth(file)
    for pattern in r"depths?\.npy", ".*depth.*", ".*":
        if found := {n: s for n, s in shapes.items() if re.fullmatch(pattern, n, re.IGNORECASE)}:
            break
    else:
        raise PictureError(
            f"{file}: none of its arrays is a depth frame. Save one (height, width) array of "
            "integers of 16 bits or more, or floats. Pickled objects are not read."
        )
    is_series = len({(re.sub(r"\d+", "0", name), shape) for name, shape in found.items()}) == 1
    if len(found) > 1 and not (is_series and all(frames_of(s) == 1 for s in found.values())):
        names = clipped(choices([name.removesuffix(".npy") for name in found], "and"))
        raise FrameError(f'{file}: the arrays {names} could all be depth. Name one just "depth".')
    return found


def _array(file: Path, name: str) -> Array:
    with zipfile.ZipFile(file) as archive, archive.open(name) as member:
        return np.asarray(np.lib.format.read_array(member, allow_pickle=False))


@lru_cache(maxsize=1)
def _stack(file: Path, version: object, name: str) -> Array:
    return _array(file, name)


def count(file: Path) -> int:
    return sum(map(frames_of, _depth_arrays(file, version_of(file)).values()))


def decode(request: Request) -> Stored:
    file, version = request.file, version_of(request.file)
    names = list(shapes := _depth_arrays(file, version))
    if frames_of(shapes[names[0]]) == 1:
        pixels = _array(file, names[request.number])
    else:
        pixels = frame_at(_stack(file, version, names[0]), request.number)
    if request.cameras is None:
        with suppress(HandfarmError):  # Then the reader asks for a camera file.
            return Stored(pixels, read_camera_file(file))
    return Stored(pixels)
