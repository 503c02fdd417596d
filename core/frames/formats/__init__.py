"""The formats of depth frames, with one decoder each."""

import stat
import warnings
from pathlib import Path

from ...errors import HandfarmError, choices
from ...settings import clipped
from ..cameras.file import Cameras
from ..pixels import RECORDINGS, FrameError, PictureError, one_channel, split_part
from . import exr, npy, npz, pcd, pgm, ply, png, raw, text, tiff
from .base import MOST_FRAMES, Format, Request, Stored, check_bytes
from .base import Listing as Listing

FORMATS = {
    ".png": Format(png.decode),
    ".tif": Format(tiff.decode, count=tiff.count),
    ".tiff": Format(tiff.decode, count=tiff.count),
    ".pgm": Format(pgm.decode),
    ".npy": Format(npy.decode, count=npy.count),
    ".npz": Format(npz.decode, Listing.IF_DEPTH, npz.count),
    ".exr": Format(exr.decode, Listing.IF_DEPTH),
    ".raw": Format(raw.decode, Listing.IF_DEPTH),
    ".pcd": Format(pcd.decode, Listing.IF_ALONE),
    ".ply": Format(ply.decode, Listing.IF_ALONE),
    ".txt": Format(text.decode, Listing.NEVER),
    ".csv": Format(text.decode, Listing.NEVER),
    ".tsv": Format(text.decode, Listing.NEVER),
}
SUFFIXES = tuple(suffix for suffix, form in FORMATS.items() if form.listing is not Listing.NEVER)
"""Those for which folders are searched."""


def _count(form: Format, file: Path) -> int:
    if (count := form.count(file) if form.count else 1) > MOST_FRAMES:
        raise FrameError(
            f"{file}: this holds {count} frames. Split it into {MOST_FRAMES} or fewer."
        )
    return count


def _stored(path: Path, cameras: Cameras | None) -> Stored:
    file, part = split_part(path)
    if (suffix := file.suffix.lower()) in RECORDINGS and part:
        raise FrameError(f"{path}: a recording is read from its start. Give {file.name} itself.")
    if suffix in RECORDINGS:
        raise FrameError(
            f"{path}: this is a recording, and not one frame. Give it to `handfarm recognize` or "
            "`handfarm rig run`, or save its frames with `handfarm rig record`."
        )
    if (form := FORMATS.get(suffix)) is None:
        raise FrameError(f"{path}: this is not a depth frame. Give a {choices(FORMATS)} file.")
    if not stat.S_ISREG((facts := file.stat()).st_mode):
        raise FrameError(f"{path}: this is not a file. Give a depth frame.")
    count = _count(form, file)
    if form.count is None:  # A stack is not read whole, so its decoder sets the limits.
        check_bytes(file, facts.st_size)
    index = part or ("0" if count == 1 else "")
    if not (index.isdecimal() and int(index) < count):
        raise FrameError(
            f"{path}: the file holds {count} frames. Name one of {file.name}#0 to #{count - 1}."
        )
    pixels, camera = form.decode(Request(file, facts.st_size, int(index), cameras))
    return Stored(one_channel(pixels, path), camera)


def decode(path: Path, cameras: Cameras | None = None) -> Stored:
    """A frame's (H, W) integers of 16 bits or more, or floats, and any camera that it states."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _stored(path, cameras)
    except PictureError as error:
        if path.suffix.lower() != ".raw" and (depth := raw.depth_beside(path)):
            raise PictureError(
                f"{path}: this is only a picture of the depth. The distances are in {depth.name} "
                "beside it. Give that file."
            ) from error
        raise
    except HandfarmError:
        raise
    except Exception as error:  # The decoders raise a dozen unrelated types.
        cause = clipped(" ".join(str(getattr(error, "strerror", None) or error).split()))
        raise FrameError(f"{path}: cannot read the frame ({cause}). Save it again.") from error


def frames_in(file: Path) -> list[Path]:
    """The file itself or, for a stack, a path for each of its frames."""
    form = FORMATS.get(file.suffix.lower())
    try:
        count = _count(form, file) if form else 1
    except Exception:  # `decode` names the damage.
        count = 1
    return [file] if count == 1 else [file.with_name(f"{file.name}#{i}") for i in range(count)]


def depth_shape(file: Path) -> tuple[int, ...] | None:
    """The height and width of the file's first frame, if it holds depth."""
    try:
        return decode(frames_in(file)[0]).pixels.shape
    except HandfarmError:
        return None


def is_picture(file: Path) -> bool:
    """Whether the file is intact, but holds colour or 8 bits."""
    try:
        decode(frames_in(file)[0])
    except HandfarmError as error:
        return isinstance(error, PictureError)
    return False
