"""Opening a source: find its kind, check its options, and report its errors."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import HandfarmError
from ...core.frames.pixels import FrameError
from ...core.joints import JointFrame
from ..defaults import Say, logged
from ..stream import TimedFrame
from .kinds import KINDS, Kind
from .live import Outage
from .options import Request, SourceLike, SourceOptions

_CHOICES = (
    "depth frames, a ROS or RealSense bag, an Azure Kinect .mkv, a RIG file, a camera's .py file, "
    "a .jsonl joint stream, - for one on standard input, realsense or sim:TEXT"
)
_VIDEOS = (".avi", ".h264", ".m1v", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpg", ".webm")


class Source(NamedTuple):
    frames: Iterable[TimedFrame]
    live: bool


def _kind(request: Request) -> Kind:
    source = request.source
    if not (callable(source) or isinstance(source, Path | Iterable)):
        raise HandfarmError(
            f"the source is a {type(source).__name__}. Give a path, some frames, or a "
            "function that yields them."
        )
    for kind in KINDS:
        if kind.matches(request):
            return kind
    if not request.path.exists():
        raise HandfarmError(f"{source}: there is no such source. Give {_CHOICES}.")
    if request.suffix in _VIDEOS:
        raise HandfarmError(
            f"{source}: an ordinary video holds no depth. If it shows a projector's stripes, name "
            "the RIG file with `rig=`."
        )
    raise HandfarmError(f"{source}: handfarm cannot read this kind of file. Give {_CHOICES}.")


def _check_options(request: Request, kind: Kind) -> None:
    for name, default in vars(SourceOptions()).items():
        # Compared as text, because the command line gives the default device as "0".
        if name not in kind.options and str(getattr(request.options, name)) != str(default):
            raise HandfarmError(
                f"{request.source}: `{name}=` does not apply to {kind.name}. Leave it out."
            )


def _reported(frames: Iterable[TimedFrame], live: bool, say: Say) -> Iterator[TimedFrame]:
    """The same frames, with each error reported once."""
    said, lost = "", False
    for timed in frames:
        was_lost, lost = lost, isinstance(timed.frame, Outage)
        if was_lost and not lost:
            say("camera", "frames are arriving again.")
            said = ""
        if isinstance(timed.frame, FrameError) and str(timed.frame) != said and not was_lost:
            say("warning" if live else "error", said := str(timed.frame))
        if isinstance(timed.frame, JointFrame):
            for kind, text in ("error", timed.frame.error), ("warning", timed.frame.warning):
                if text:
                    say(kind, text)
        yield timed


@contextmanager
def open_source(
    source: SourceLike,
    options: SourceOptions | None = None,
    *,
    recipe: dict[str, Any] | None = None,
    say: Say = logged,
) -> Iterator[Source]:
    """Open what `rig run` takes as SOURCE, a `Capture`, or frames, timed or not.

    `recipe` holds the postures that a simulated person knows.
    """
    request = Request(source, options or SourceOptions(), recipe, say)
    kind = _kind(request)
    _check_options(request, kind)
    with kind.open(request) as frames:
        yield Source(_reported(frames, kind.live, say), kind.live)
