"""A camera as a source: the newest frame wins, and a camera that is lost is opened again."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from ...core.errors import HandfarmError
from ...core.frames.frame import Frame
from ...core.frames.pixels import FrameError
from ..defaults import Say, logged
from ..stream import TimedFrame
from .given import as_frame, timed_frames

RETRY_S = 0.5
"""The wait before a lost camera is opened again."""
SILENT_S = 1.0
"""A camera that gives nothing for this long counts as lost."""
SLOW_START_S = 10.0
"""A camera that takes longer than this to give its first frame gets a warning."""
_TICK_S = 0.1

Capture = Callable[[], Iterable[Any]]
"""Opens a camera and yields its frames. It raises if the camera is lost, and returns to end.

It may also return a list of frames, which is played as a recording.
"""


class Outage(FrameError):
    """Stands for the frames that a lost camera does not give."""


class Arrival(NamedTuple):
    number: int = -1
    time_s: float = 0.0
    item: Any = None


class LiveSource:
    """Runs `capture` on a thread while it is entered, and yields the newest frame when asked.

    `finish` makes a frame of what `capture` yields, and is not called for dropped ones. Entering
    waits for the first frame, and raises if `capture` ends without one. Later, an `Outage` comes
    ten times a second in a lost camera's place, so that postures end and the loop keeps turning.
    """

    def __init__(
        self,
        capture: Capture,
        name: str = "camera",
        finish: Callable[[Any], Frame | FrameError] = as_frame,
        say: Say = logged,
        slow_start_s: float = SLOW_START_S,
    ) -> None:
        self._slow_start_s = slow_start_s
        self._capture, self._name, self._finish, self._say = capture, name, finish, say
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._newest = Arrival()
        self._fault: str | None = None
        self._ended = False
        self._recording: Sequence[Any] = ()
        self._thread = threading.Thread(target=self._pump, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            if not self._has_begun(self._slow_start_s):
                self._say("warning", f"{self._name}: no frame has come yet. Waiting for it.")
            while not self._has_begun(_TICK_S):  # On Windows, Ctrl-C does not break a wait.
                pass
            with self._changed:
                if self._newest.number < 0 and not self._recording:
                    empty = f"{self._name}: the camera gives no frame. Yield each Frame."
                    raise HandfarmError(self._fault or empty)
                self._start = self._newest.time_s
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(2 * SILENT_S)  # A driver that hangs must not hang us.

    def _has_begun(self, wait_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._newest.number >= 0 or self._ended, wait_s)

    def _take(self, items: object) -> None:
        if not isinstance(items, Iterable):
            raise HandfarmError(
                f"{self._name}: frames() returned {type(items).__name__}. Yield each Frame."
            )
        if isinstance(items, Sequence) and self._newest.number < 0:
            self._recording = items
            return
        with ExitStack() as stack:
            if close := getattr(items, "close", None):
                stack.callback(close)
            for item in items:
                with self._changed:
                    self._newest = Arrival(self._newest.number + 1, time.monotonic(), item)
                    self._fault = None
                    self._changed.notify()
                if self._stop.is_set():
                    break

    def _pump(self) -> None:
        while not self._ended:
            fault, lost = None, False
            try:
                self._take(self._capture())
            except HandfarmError as error:
                fault, lost = str(error), True
            except BaseException as error:  # Each driver fails in its own way.
                lost = isinstance(error, Exception)  # The rest, such as an exit, mean to stop.
                if lost or (isinstance(error, SystemExit) and error.code):
                    fault = f"{self._name}: {type(error).__name__}: {str(error).rstrip('.')}."
            with self._changed:
                # Of a lost camera's faults the first tells why; the rest follow from it.
                self._fault = (self._fault or fault) if lost else fault
                self._ended = not lost or self._newest.number < 0
                self._changed.notify()
            if not self._ended and self._stop.wait(RETRY_S):
                return

    def arrivals(self) -> Iterator[Arrival]:
        """The newest item each time, as `capture` yielded it, or an `Outage` in its place."""
        given, last_s = -1, 0.0
        while True:
            with self._changed:
                if self._newest.number == given and not self._ended:
                    self._changed.wait(_TICK_S)
                (number, taken, item), fault, ended = self._newest, self._fault, self._ended
                now = time.monotonic()
            if number > given:
                given, last_s = number, max(taken - self._start, last_s)
                yield Arrival(number, last_s, item)
            elif ended and fault:
                raise HandfarmError(fault)
            elif ended:
                return
            elif fault or now - taken > SILENT_S:
                cause = fault or f"{self._name}: frames have stopped arriving."
                last_s = now - self._start
                yield Arrival(number, last_s, Outage(f"{cause} Waiting for the camera."))

    def __iter__(self) -> Iterator[TimedFrame]:
        yield from timed_frames(self._recording)
        for number, time_s, item in self.arrivals():
            yield TimedFrame(
                number, time_s, item if isinstance(item, Outage) else self._finish(item)
            )
