"""Recordings: files that hold a sequence of depth frames, their times and their camera.

To add a format, write a reader that yields each `StoredFrame` and give it a line in `_READERS`.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...errors import HandfarmError
from ..cameras.description import CameraFile
from ..cameras.file import read_camera_file
from ..frame import Frame
from ..mount import Mount, MountOptions
from ..pixels import FrameError, check_unit
from ..raw import RawFrame, frame_or_error
from ..reader import camera_file_in
from .azure import azure_frames
from .folders import is_bag_folder
from .stored import Size, StoredFrame, StoredFrames


def _bag_frames(path: Path, topic: str | None) -> StoredFrames:
    from .ros import bag_frames  # Its libraries take a while to import.

    return bag_frames(path, topic)


_FOLDER = "/"
_READERS: dict[str, Callable[[Path, str | None], StoredFrames]] = {
    ".bag": _bag_frames,
    ".db3": _bag_frames,
    ".mcap": _bag_frames,
    ".zstd": _bag_frames,
    _FOLDER: _bag_frames,
    ".mkv": azure_frames,
}


class RecordedFrame(NamedTuple):
    """A damaged frame keeps its place and time, with an error in place of the frame."""

    number: int
    time_s: float  # since the first frame
    frame: Frame | FrameError


def _format(path: Path) -> str:
    return _FOLDER if is_bag_folder(path) else "" if path.is_dir() else path.suffix.lower()


def is_recording(path: str | Path) -> bool:
    """Whether this is named like a recording, or is the folder of a ROS 2 bag."""
    return _format(Path(path)) in _READERS


def _camera(
    path: Path, given: str | Path | None, own: CameraFile | str, size: Size
) -> tuple[CameraFile, str]:
    """The camera for frames of this size, and its name in messages."""
    if given is None and isinstance(own, CameraFile):
        return own, "the recording's camera"
    file = given or camera_file_in(path if path.is_dir() else path.parent)
    if file is None:
        raise HandfarmError(f"{path}: {own} Name a camera file with `camera=`.")
    return read_camera_file(file, size), str(file)


def read_raw_recording(
    path: Path,
    *,
    topic: str | None = None,
    camera: str | Path | None = None,
    depth_unit_mm: float | None = None,
    mount: MountOptions | None = None,
) -> Generator[tuple[float, RawFrame | FrameError], None, None]:
    """The times and frames of `read_recording`, as they are stored."""
    check_unit(depth_unit_mm)
    Mount().overridden(mount)  # Refuse a bad value before any reading.
    if (reader := _READERS.get(_format(path))) is None:
        raise HandfarmError(f"{path}: this is not a recording. Give a ROS bag or a Kinect's .mkv.")

    @lru_cache(maxsize=4)
    def camera_for(
        own: CameraFile | str, unit_mm: float | None, size: Size
    ) -> tuple[CameraFile, str]:
        stated, name = _camera(path, camera, own, size)
        return replace(stated, depth_unit_mm=stated.depth_unit_mm or unit_mm).mounted(mount), name

    def raw_of(name: str, stored: StoredFrame) -> RawFrame | FrameError:
        if isinstance(stored.pixels, str):
            return FrameError(f"{name}: {stored.pixels}")
        height, width = stored.pixels.shape
        stated, stated_in = camera_for(stored.camera, stored.unit_mm, (width, height))
        if stored.needs_unit and not (depth_unit_mm or stated.depth_unit_mm):
            raise HandfarmError(f"{path}: it states no depth unit. Pass `depth_unit_mm=`.")
        return RawFrame(name, stored.pixels, stated, stated_in, depth_unit_mm)

    start_ns, time_s = None, 0.0
    with closing(_explaining_damage(path, reader(path, topic))) as frames:
        for number, stored in enumerate(frames):
            start_ns = stored.time_ns if start_ns is None else start_ns
            time_s = max((stored.time_ns - start_ns) / 1e9, time_s)
            yield time_s, raw_of(f"{path}#{number}", stored)
    if start_ns is None:
        raise FrameError(f"{path}: the recording ends before its first depth frame.")


def read_recording(
    path: str | Path,
    *,
    topic: str | None = None,
    camera: str | Path | None = None,
    depth_unit_mm: float | None = None,
    mount: MountOptions | None = None,
) -> Generator[RecordedFrame, None, None]:
    """Every depth frame of a recording, one at a time, with its recorded time.

    `topic` chooses among a bag's depth topics. `camera`, `depth_unit_mm` and `mount` override what
    the recording states. A cut or damaged file raises `FrameError`.
    """
    frames = read_raw_recording(
        Path(path), topic=topic, camera=camera, depth_unit_mm=depth_unit_mm, mount=mount
    )
    with closing(frames):
        for number, (time_s, raw) in enumerate(frames):
            yield RecordedFrame(number, time_s, frame_or_error(raw))


def _explaining_damage(path: Path, frames: StoredFrames) -> StoredFrames:
    try:
        yield from frames
    except HandfarmError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise HandfarmError(f"{path}: {error.strerror or 'no such file'}. Check it.") from error
    except Exception as error:  # The readers and decompressors share no narrower base.
        cause = " ".join(str(error).split()).rstrip(".")[:200] or type(error).__name__
        raise FrameError(
            f"{path}: the recording is cut short or damaged ({cause}). Copy or record it again."
        ) from error
