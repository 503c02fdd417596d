"""From what a user names as a source to its frames. Each kind imports only what it needs."""

import runpy
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import HandfarmError
from ...core.frames.pixels import RECORDINGS
from ...core.frames.reader import SUFFIXES, Frame, FrameError, camera_file_in
from ..defaults import Say, logged
from ..folder import FolderSource, TimedFrame
from .given import timed_frames
from .live import Capture, LiveSource, Outage

SourceLike = str | Path | Capture | Iterable[Frame] | Iterable[TimedFrame]

_KIND_OF = {".py": "camera", ".json": "rig"} | dict.fromkeys(RECORDINGS, "bag")
_LIVE = ("camera", "realsense", "rig")
_OPTIONS_OF = {
    "depth": ("camera", "depth_unit"),
    "bag": ("depth_unit",),
    "striped": ("rig",),
    "rig": ("device", "exposure", "display", "project"),
    "sim": ("seed",),
}
_KINDS = "a folder, a .bag or .db3 recording, a striped video, a RIG file, realsense or sim:TEXT"


@dataclass(frozen=True)
class Options:
    """Settings that some kinds of source take."""

    camera: Path | None = None  # depth frames: the camera file
    depth_unit: float | None = None  # depth frames and RealSense recordings: mm a step
    rig: Path | None = None  # striped video or pictures: the RIG file
    device: int | str = 0  # a RIG file: OpenCV's camera
    exposure: float | None = None  # a RIG file: that camera's, in its driver's unit
    display: int | None = None  # a RIG file: the projector's
    project: bool = True  # a RIG file: false if something else shows the pattern
    seed: int = 0  # sim: which person


class Source(NamedTuple):
    frames: Iterable[TimedFrame]
    live: bool


def is_simulated(source: SourceLike) -> bool:
    return isinstance(source, str) and source[:4].lower() == "sim:"


def _own_camera(path: Path) -> Capture:
    sys.path.append(str(path.absolute().parent))  # It may import a driver that lies beside it.
    try:
        capture: Capture | None = runpy.run_path(str(path)).get("frames")
    except (Exception, SystemExit) as error:
        raise HandfarmError(f"{path}: {type(error).__name__}: {error}. Correct it.") from error
    if capture is None or not callable(capture):
        raise HandfarmError(f"{path}: it defines no frames(). Add one that yields each Frame.")
    return capture


def _kind(source: SourceLike, options: Options) -> str:
    if not isinstance(source, str | Path):
        if not (callable(source) or isinstance(source, Iterable)):
            raise HandfarmError(
                f"the source is a {type(source).__name__}. Give a path, some frames, or a "
                "function that yields them."
            )
        return "camera" if callable(source) else "frames"
    if is_simulated(source):
        return "sim"
    if isinstance(source, str) and source.partition(":")[0].lower() == "realsense":
        return "realsense"
    if not (path := Path(source)).exists():
        raise HandfarmError(f"{source}: there is no such source. Give {_KINDS}.")
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in _KIND_OF:
        return _KIND_OF[suffix]
    has_rig = _rig_beside(path).exists()
    has_camera = options.camera or camera_file_in(_rig_beside(path).parent)
    if options.rig or (has_rig and not has_camera):
        return "striped"
    if path.is_dir() or suffix in SUFFIXES:
        return "depth"
    if has_rig:
        return "striped"
    raise HandfarmError(f"{source}: if this is a striped recording, name its RIG file with --rig.")


def _rig_beside(path: Path) -> Path:
    return (path if path.is_dir() else path.parent) / "rig.json"


def _opening(
    kind: str, source: Any, options: Options, recipe: dict[str, Any] | None, say: Say
) -> AbstractContextManager[Iterable[TimedFrame]]:
    match kind:
        case "camera" if callable(source):
            return LiveSource(source, say=say)
        case "camera":
            return LiveSource(_own_camera(Path(source)), str(source), say=say)
        case "realsense":
            from .realsense import realsense_frames

            capture = partial(realsense_frames, source.partition(":")[2])
            return LiveSource(capture, "realsense", say=say)
        case "rig":
            from .striped import striped_camera

            return striped_camera(
                Path(source),
                options.device,
                options.exposure,
                options.display,
                options.project,
                say,
            )
        case "striped":
            from .striped import striped_frames

            source = striped_frames(Path(source), options.rig or _rig_beside(Path(source)))
        case "bag":
            from .bags import bag_frames

            source = bag_frames(source, options.depth_unit)
        case "sim":
            from ..simulator.person import spelling_frames

            source = spelling_frames(source.partition(":")[2], recipe, options.seed)
        case "depth":
            source = iter(FolderSource(source, options.camera, options.depth_unit))
        case _:
            source = timed_frames(source)
    return closing(source)  # Or an error's traceback would keep its threads and file alive.


def _reported(frames: Iterable[TimedFrame], live: bool, say: Say) -> Iterator[TimedFrame]:
    """The same frames, with each trouble said once."""
    said, lost = "", False
    for timed in frames:
        was_lost, lost = lost, isinstance(timed.frame, Outage)
        if was_lost and not lost:
            say("camera", "frames come again.")
            said = ""
        if isinstance(timed.frame, FrameError) and str(timed.frame) != said and not was_lost:
            say("warning" if live else "error", said := str(timed.frame))
        yield timed


@contextmanager
def open_source(
    source: SourceLike,
    options: Options | None = None,
    *,
    recipe: dict[str, Any] | None = None,
    say: Say = logged,
) -> Iterator[Source]:
    """Open what `rig run` takes as SOURCE, a `Capture`, or frames, timed or not.

    `recipe` holds the postures that a simulated person knows.
    """
    options = options or Options()
    kind = _kind(source, options)
    for name, default in vars(Options()).items():
        if str(getattr(options, name)) != str(default) and name not in _OPTIONS_OF.get(kind, ()):
            flag = "no-project" if name == "project" else name.replace("_", "-")
            raise HandfarmError(f"{source}: --{flag} is not for this kind of source. Drop it.")
    live = kind in _LIVE
    with _opening(kind, source, options, recipe, say) as frames:
        yield Source(_reported(frames, live, say), live)
