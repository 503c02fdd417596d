"""The table of sources. To add a kind, write its reader and give it a line in `KINDS`.

Readers import their modules when they are called, so that a run loads only what it needs.
"""

import runpy
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import HandfarmError
from ...core.frames import Frame
from ...core.frames.formats import FORMATS
from ...core.frames.mount import Mount
from ...core.frames.reader import camera_file_in
from ...core.frames.recordings import is_recording, read_recording
from ...core.frames.recordings.azure import is_plain_video
from ...core.joints import STANDARD_INPUT, is_joint_file, read_joints
from ..folder import FolderSource
from ..stream import TimedFrame
from .given import timed_frames
from .live import LiveSource
from .options import Request, is_simulated

Opened = AbstractContextManager[Iterable[TimedFrame]]


class Kind(NamedTuple):
    """One kind of source."""

    name: str  # for messages
    matches: Callable[[Request], bool]
    open: Callable[[Request], Opened]
    options: tuple[str, ...] = ()  # the fields of `SourceOptions` that it takes
    live: bool = False  # Its frames come as they happen. A camera drops those that come too fast.


def _recorded(frames: Any) -> Opened:
    """Close the generator on leaving, or a traceback would keep its threads and file alive."""
    return closing(frames)


def _is_iterable(request: Request) -> bool:
    return isinstance(request.source, Iterable) and not isinstance(request.source, str)


def _open_iterable(request: Request) -> Opened:
    return _recorded(timed_frames(request.source))


def _is_standard_input(request: Request) -> bool:
    return isinstance(request.source, str | Path) and str(request.source) == STANDARD_INPUT


def _open_joints(request: Request) -> Opened:
    return _recorded(timed_frames(read_joints(request.source)))


def _open_function(request: Request) -> Opened:
    return LiveSource(request.source, say=request.say)


def _open_simulator(request: Request) -> Opened:
    from ..simulator.person import spelling_frames

    seed, colour = request.options.seed, request.options.colour
    return _recorded(spelling_frames(request.argument, request.recipe, seed, colour=colour))


def _is_realsense(request: Request) -> bool:
    source = request.source
    return isinstance(source, str) and source.partition(":")[0].lower() == "realsense"


def _open_realsense(request: Request) -> Opened:
    from .realsense import realsense_frames

    return LiveSource(partial(realsense_frames, request.argument), "realsense", say=request.say)


def _open_camera_script(request: Request) -> Opened:
    path = request.path
    sys.path.append(str(path.absolute().parent))  # It may import a driver that lies beside it.
    try:
        capture = runpy.run_path(str(path)).get("frames")
    except (Exception, SystemExit) as error:
        raise HandfarmError(f"{path}: running it raised {type(error).__name__}: {error}") from error
    if not callable(capture):
        raise HandfarmError(f"{path}: it defines no frames(). Add one that yields each Frame.")
    return LiveSource(capture, str(path), say=request.say)


def _open_rig(request: Request) -> Opened:
    from .striped import striped_camera

    return striped_camera(request.path, request.options, request.say)


def _is_recording(request: Request) -> bool:
    striped_video = request.suffix == ".mkv" and is_plain_video(request.path)
    return is_recording(request.path) and not striped_video


@contextmanager
def _open_recording(request: Request) -> Iterator[Iterable[TimedFrame]]:
    options = request.options
    frames = read_recording(
        request.path,
        topic=options.topic,
        camera=options.camera,
        depth_unit_mm=options.depth_unit_mm,
        mount=options.mount,
    )
    with closing(frames):
        yield (TimedFrame(*recorded) for recorded in frames)


def _rig_beside(path: Path) -> Path:
    return (path if path.is_dir() else path.parent) / "rig.json"


def _could_be_depth(request: Request) -> bool:
    return request.path.is_dir() or request.suffix in FORMATS


def _is_striped(request: Request) -> bool:
    """A RIG file is named, or lies beside pictures that have no camera file."""
    rig = _rig_beside(request.path)
    if request.options.rig or not rig.exists():
        return bool(request.options.rig)
    return not (_could_be_depth(request) and (request.options.camera or camera_file_in(rig.parent)))


def _open_striped(request: Request) -> Opened:
    from .striped import striped_frames

    return _recorded(striped_frames(request.path, request.options.rig or _rig_beside(request.path)))


def _open_depth_files(request: Request) -> Opened:
    options = request.options
    folder = FolderSource(request.path, options.camera, options.depth_unit_mm, mount=options.mount)
    return _recorded(iter(folder))


def _on_disk(matches: Callable[[Request], bool]) -> Callable[[Request], bool]:
    return lambda request: request.path.exists() and matches(request)


def _ends_in(*suffixes: str) -> Callable[[Request], bool]:
    return _on_disk(lambda request: request.suffix in suffixes)


def _mounted(open_: Callable[[Request], Opened]) -> Callable[[Request], Opened]:
    """Apply the mount's options to a source that has no camera file to hold them."""

    @contextmanager
    def open_mounted(request: Request) -> Iterator[Iterable[TimedFrame]]:
        options = request.options.mount
        Mount().overridden(options)  # Refuse a bad value before a camera is started.

        def corrected(timed: TimedFrame) -> TimedFrame:
            if not isinstance(frame := timed.frame, Frame):
                return timed
            mount = Mount(pitch=frame.pitch_deg).overridden(options)
            return replace(timed, frame=frame.mounted(mount))

        with open_(request) as frames:
            given = any(value is not None for value in options.values())
            yield map(corrected, frames) if given else frames

    return open_mounted


_MOUNT = ("rotation", "pitch", "mirrored", "range")
_DEPTH = ("camera", "depth_unit_mm", *_MOUNT)
_HARDWARE = ("device", "exposure", "display", "project", "colour", *_MOUNT)

KINDS = (
    Kind("a camera function", lambda r: callable(r.source), _mounted(_open_function), _MOUNT, True),
    Kind("frames in memory", _is_iterable, _mounted(_open_iterable), _MOUNT),
    Kind("the simulator", lambda r: is_simulated(r.source), _open_simulator, ("seed", "colour")),
    Kind("a joint stream", _is_standard_input, _open_joints, live=True),
    Kind("a joint stream", _on_disk(lambda r: is_joint_file(r.source)), _open_joints),
    Kind("a live RealSense", _is_realsense, _mounted(_open_realsense), _MOUNT, live=True),
    Kind("a camera's .py file", _ends_in(".py"), _mounted(_open_camera_script), _MOUNT, live=True),
    Kind("a live rig", _ends_in(".json"), _mounted(_open_rig), _HARDWARE, live=True),
    Kind("a recording", _on_disk(_is_recording), _open_recording, ("topic", *_DEPTH)),
    Kind("striped pictures", _on_disk(_is_striped), _mounted(_open_striped), ("rig", *_MOUNT)),
    Kind("depth frames", _on_disk(_could_be_depth), _open_depth_files, _DEPTH),
)
"""The first kind that matches is used."""
