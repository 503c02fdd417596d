"""What a web page shows of a running loop: its picture, hands, messages and model, and its end."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from ...core.camera import Camera
from ...core.errors import HandfarmError, as_flags
from ...core.frames.frame import Frame
from ...core.frames.pixels import FrameError
from ...core.imaging.pictures import data_url
from ...core.joints import JointFrame
from ...recognize.overlay import draw_overlay, draw_tracked
from ..events import Event
from ..loop import Step
from ..sources.live import Outage
from .legend import legend
from .server import Reply, Server

PAGE = Path(__file__).parent / "page"
STALLED_S = 2.0
"""After so long with no frame, the page stops showing the last one."""
_WIDEST_PX, _EVENTS, _MESSAGES, _TIMED_FRAMES = 800, 8, 3, 30
_FASTEST_S, _SLOWEST_S = 1 / 30, 0.5  # between two answers to one tab
_ABSENT_S = 3.0  # A tab that has not asked for so long has been closed.
_OF_A_HAND = ("posture", "side", "candidates", "confidence", "threshold", "reasons")


def _picture(step: Step) -> str:
    if isinstance(frame := step.frame, JointFrame):
        return data_url(draw_tracked(frame.hands), "jpeg")
    assert isinstance(frame, Frame)
    skip = -(-frame.depth.shape[1] // _WIDEST_PX)
    camera = Camera(*frame.camera.lens / skip)
    small = Frame(
        frame.source, frame.depth[::skip, ::skip], camera, pitch_deg=frame.pitch_deg, cleaned=True
    )
    return data_url(draw_overlay(small, step.hands, live=True), "jpeg")


def _problem(step: Step) -> str | None:
    if isinstance(step.frame, JointFrame):
        return step.frame.error
    return str(step.frame) if isinstance(step.frame, FrameError) else None


class Monitor:
    """Feeds `followLive` in page/live.js. Leaving it tells every open tab how the run ended.

    Pass `show`, `send` and `note` to `run` as its `on_step`, `on_event` and `say`. They draw
    nothing: that is done when a tab asks, on the server's thread. What `more` gives is added to
    each state.
    """

    def __init__(
        self,
        server: Server,
        name: str = "",
        more: Callable[[], dict[str, Any]] = dict,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self.attended = name, threading.Event()
        self._more, self._clock, self._news = more, clock, threading.Condition()
        self._run, self._steps, self._models = secrets.token_hex(4), 0, 0
        self._step: Step | None = None
        self._end: tuple[str, str] | None = None
        self._events = deque[Event](maxlen=_EVENTS)
        self._times = deque[float](maxlen=_TIMED_FRAMES)
        self._messages: dict[str, dict[str, str]] = {}
        self._tabs: dict[str, float] = {}  # When each last asked, until it is told of the end.
        server.route("GET /live", self._answer)
        server.route("GET /model", self._model)
        for file in "live.js", "base.css":
            server.route(f"GET /{file}", partial(page_file, file))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        with self._news:
            if isinstance(error, HandfarmError):
                self._end = "failed", str(error)
            elif isinstance(error, Exception):
                self._end = "failed", f"{type(error).__name__}: {error}"
            else:
                self._end = "ended", ""
            self._news.notify_all()
            self._forget_closed_tabs()
            self._news.wait_for(lambda: not self._tabs, _ABSENT_S)

    def show(self, step: Step) -> None:
        with self._news:
            now_s, last = self._clock(), self._step
            if last and (_problem(last) or now_s - self._times[-1] > STALLED_S):
                self._times.clear()
            self._times.append(now_s)
            self._models += last is None or last.model is not step.model
            self._step, self._steps = step, self._steps + 1
            if isinstance(step.frame, Outage):  # It is shown in the picture's place while it lasts.
                self._messages.pop(str(step.frame), None)
            self._news.notify_all()

    def send(self, event: Event) -> None:
        with self._news:
            self._events.appendleft(event)

    def note(self, kind: str, text: str) -> None:
        """Keep the last few messages. Any but a warning replaces the last of its kind."""
        message = {"kind": kind, "text": as_flags(text), "at": time.strftime("%H:%M:%S")}
        key = text if kind == "warning" else kind
        with self._news:
            others = [item for item in self._messages.items() if item[0] != key]
            self._messages = dict([(key, message), *others][:_MESSAGES])

    def _status(self) -> tuple[str, str]:
        """A word that live.js knows, and the details."""
        if self._end or self._step is None:
            return self._end or ("waiting", "")
        if (waited_s := self._clock() - self._times[-1]) > STALLED_S:
            return "stalled", f"The last frame came {waited_s:.0f} s ago."
        if problem := _problem(self._step):
            return "lost" if isinstance(self._step.frame, Outage) else "damaged", problem
        return "asleep" if self._step.awake is False else "live", ""

    def state(self, shown: str = "") -> dict[str, Any]:
        """All that the page displays, less the picture if its `frame` is still the one `shown`."""
        with self._news:
            step, times, (status, details) = self._step, list(self._times), self._status()
            state: dict[str, Any] = {
                "status": status,
                "details": as_flags(details),
                "name": self.name,
                "model": f"{self._run}-{self._models}",
                "frame": self._frame(),
                "fps": None,
                "hands": [],
                "events": list(map(str, self._events)),
                "messages": list(self._messages.values()),
            }
        if step and status in ("live", "asleep"):
            if times[-1] > times[0]:
                state["fps"] = (len(times) - 1) / (times[-1] - times[0])
            answers = (hand.to_json() for hand in step.hands)
            state["hands"] = [{key: answer[key] for key in _OF_A_HAND} for answer in answers]
            state["picture"] = None if shown == state["frame"] else _picture(step)
        return state | self._more()

    def _frame(self) -> str:
        return f"{self._run}-{self._steps}"

    def _forget_closed_tabs(self) -> None:
        since_s = time.monotonic() - _ABSENT_S
        self._tabs = {tab: asked_s for tab, asked_s in self._tabs.items() if asked_s > since_s}

    def _answer(self, query: str) -> Reply:
        """Wait for news. A tab then needs no timer, which a browser slows while it is hidden."""
        asked = dict(parse_qsl(query))
        tab, shown, hidden = asked.get("tab", ""), asked.get("shown", ""), "hidden" in asked
        self.attended.set()
        with self._news:
            self._forget_closed_tabs()
            soonest_s = self._tabs.get(tab, 0) + _FASTEST_S
            self._tabs[tab] = time.monotonic()
        time.sleep(max(soonest_s - time.monotonic(), 0))
        with self._news:
            self._news.wait_for(
                lambda: self._end or (not hidden and self._frame() != shown), _SLOWEST_S
            )
            self._tabs[tab], ended = time.monotonic(), self._end
        reply = Reply.of_json(self.state(shown))
        return reply._replace(sent=partial(self._told, tab) if ended else None)

    def _told(self, tab: str) -> None:
        with self._news:
            self._tabs.pop(tab, None)
            self._news.notify_all()

    def _model(self, _query: str) -> Reply:
        return Reply.of_json(legend(self._step.model) if self._step else [])


def page_file(name: str, _query: str) -> Reply:
    return Reply.of_file(PAGE / name)
