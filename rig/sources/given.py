"""Frames that a program hands over, as a source. None is dropped."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...core.errors import HandfarmError
from ...core.frames.frame import Frame
from ...core.frames.pixels import FrameError
from ...core.joints import JointFrame, JointReader
from ..stream import FPS, TimedFrame


def as_frame(item: Any) -> Frame | FrameError:
    if not isinstance(item, Frame | FrameError):
        raise HandfarmError(
            f"the camera yielded {type(item).__name__}, not a Frame. "
            "Yield Frame(name, clean_depth(image), camera)."
        )
    return item


def _with_lines_read(items: Iterable[Any]) -> Iterator[Any]:
    """The same items, but with the lines of a joint stream as its frames."""
    reader = JointReader()
    for item in items:
        if not isinstance(item, str | bytes | Mapping):
            yield item
        elif frame := reader.read(item):
            yield frame


def timed_frames(items: Iterable[Any]) -> Iterator[TimedFrame]:
    """Depth frames with no time are timed at `FPS`, or by the clock if they are slower."""
    time_s, came_s, asked_s = 0.0, 0.0, 0.0
    for index, item in enumerate(_with_lines_read(items)):
        if isinstance(item, JointFrame):
            item = TimedFrame(index, item.time_s, item)
        now_s = time.monotonic()
        if index:
            time_s += now_s - came_s if now_s - asked_s > 1 / FPS else 1 / FPS
        yield item if isinstance(item, TimedFrame) else TimedFrame(index, time_s, as_frame(item))
        came_s, asked_s = now_s, time.monotonic()
