"""A stream of timed frames: what every source yields and the loop consumes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from ..core.frames.frame import Frame
from ..core.frames.pixels import FrameError
from ..core.joints import JointFrame

FPS = 30
"""The rate at which frames with no times of their own are taken to come."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class TimedFrame:
    """One step of a source. A damaged frame keeps its place and time, as its error."""

    index: int
    time_s: float
    frame: Frame | JointFrame | FrameError
    truth: str | None = None  # The posture that a simulated person is holding.


def frame_or_error(
    make: Callable[..., Frame | FrameError], *arguments: object
) -> Frame | FrameError:
    try:
        return make(*arguments)
    except FrameError as error:
        return error.with_traceback(None)  # The traceback would keep the picture alive.


def prefetched(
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
