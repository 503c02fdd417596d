"""A folder of frames, played as a recording."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..core.errors import HandfarmError
from ..core.frames.names import clock_times
from ..core.frames.reader import Frame, FrameError, FrameReader

FPS = 30
"""The rate at which frames with no times of their own are taken to come."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class TimedFrame:
    """One step of a source. A damaged frame keeps its place and time, as its error."""

    index: int
    time_s: float
    frame: Frame | FrameError
    truth: str | None = None  # The posture that a simulated person is holding.


def frame_or_error(
    make: Callable[..., Frame | FrameError], *arguments: object
) -> Frame | FrameError:
    try:
        return make(*arguments)
    except FrameError as error:
        return error.with_traceback(None)  # The traceback would keep the picture alive.


def ahead(
    function: Callable[[Item], TimedFrame], items: Iterable[Item], threads: int = 2
) -> Iterator[TimedFrame]:
    """`map` on other threads, so that the next frames are prepared while this one is in use."""
    pending: deque[Future[TimedFrame]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class FolderSource:
    """Every frame under `folder`, in natural order, read without waiting.

    They are timed at `fps`, or else by the clock if their names hold its times, or else at FPS.
    """

    def __init__(
        self,
        folder: str | Path,
        camera: Path | None = None,
        depth_unit_mm: float | None = None,
        fps: float | None = None,
    ) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise HandfarmError(f"{folder}: the frame rate is {fps:g}. Give a number above 0.")
        self._reader = FrameReader(camera, depth_unit_mm)
        self._paths = self._reader.find(folder)
        named = None if fps else clock_times(path.name for path in self._paths)
        self._times = named or [index / (fps or FPS) for index in range(len(self._paths))]

    def __len__(self) -> int:
        return len(self._paths)

    def _step(self, index: int) -> TimedFrame:
        frame = frame_or_error(self._reader.read, self._paths[index])
        return TimedFrame(index, self._times[index], frame)

    def __iter__(self) -> Iterator[TimedFrame]:
        return ahead(self._step, range(len(self)), 1)  # A reader serves one thread.
