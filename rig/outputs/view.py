"""`--view`: a page on loopback that shows the loop, and the typing and chess that it drives."""

import threading
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...core.camera import Camera
from ...core.frames.reader import Frame, FrameError
from ...core.imaging.pictures import data_url
from ...core.joints import JointFrame
from ...recognize.overlay import draw_overlay, draw_tracked
from ..apps.chess import Chess
from ..apps.typist import Typist
from ..defaults import Say, logged
from ..events import Event
from ..loop import Step
from .pace import Pace
from .server import Reply, Server

_PAGE = Path(__file__).parent / "page"
_FILES = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js"}
_BUTTONS = ("/backspace", "/clear", "/new-game")
_WIDEST_PX, _EVENTS, _LINGER_S = 800, 8, 2.0


def _picture(step: Step, frame: Frame | JointFrame) -> str:
    if isinstance(frame, JointFrame):
        return data_url(draw_tracked(frame.hands), "jpeg")
    skip = -(-frame.depth.shape[1] // _WIDEST_PX)
    camera = Camera(*frame.camera.lens / skip)
    small = Frame(
        frame.source, frame.depth[::skip, ::skip], camera, pitch_deg=frame.pitch_deg, cleaned=True
    )
    return data_url(draw_overlay(small, step.hands, live=True), "jpeg")


class View:
    """Serves the page while it is entered. Pass `show` to `run` as its `on_step`.

    A picture is drawn only when a page asks for one, on the server's thread. In place of a `port`
    it takes a `Server` that others use too.
    """

    def __init__(self, port: int | Server = 0, say: Say = logged) -> None:
        self.typist, self.chess = Typist(), Chess()
        self._lock, self._told_end, self._ended = threading.Lock(), threading.Event(), False
        self._step: Step | None = None
        self._events, self._clock = deque[Event](maxlen=_EVENTS), deque[float](maxlen=30)
        self._server = server = Server.of(port)
        self.url, self._pace = server.url, Pace(say, "view", f"open {server.url} in a browser.")
        for path, name in _FILES.items():
            server.route(f"GET {path}", partial(self._file, name))
        for button in _BUTTONS:
            server.route(f"POST {button}", partial(self._press, button))
        server.route("GET /state", self._answer)

    def __enter__(self) -> Self:
        self._server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended = True
        if self._pace.attended.is_set():
            self._told_end.wait(_LINGER_S)
        self._server.__exit__()

    def show(self, step: Step) -> None:
        """Take in a step. A recording waits for the page, and is slowed to its own pace."""
        self._pace.keep(step)
        with self._lock:
            self._step = step
            self._events += step.events
            if not isinstance(step.frame, FrameError):
                self._clock.append(time.monotonic())
            else:
                self._clock.clear()
            self.typist.update(step.events, step.hands, step.time_s)
            for event in step.events:
                self.chess.update(event)

    def state(self, shown: int | None = None) -> dict[str, Any]:
        """All that the page displays, less the picture if frame `shown` is still the newest."""
        with self._lock:
            step, chess, clock = self._step, self.chess, self._clock
            state: dict[str, Any] = {
                "ended": self._ended,
                "fps": (len(clock) - 1) / (clock[-1] - clock[0] + 1e-9) if clock else 0,
                "events": [str(event) for event in reversed(self._events)],
                "text": self.typist.text,
                "chess": {key: getattr(chess, key) for key in ("spelt", "note", "white_to_move")}
                | {"board": dict(chess.board), "moves": list(chess.moves)},
                "hands": [],
            }
        if step is None:
            return state
        icons = dict(zip(step.model.postures, step.model.icons, strict=True))
        for hand in step.hands:
            icon = icons.get(hand.posture or "")
            state["hands"].append(
                {key: hand.to_json()[key] for key in ("posture", "side", "candidates")}
                | {"icon": None if icon is None else data_url(icon, "png")}
            )
        if isinstance(step.frame, FrameError):
            return state | {"problem": str(step.frame)}
        if isinstance(step.frame, JointFrame) and step.frame.error:
            return state | {"problem": step.frame.error}
        picture = None if step.index == shown else _picture(step, step.frame)
        return state | {"frame": step.index, "picture": picture}

    def _file(self, name: str, _query: str) -> Reply:
        self._pace.attended.set()
        return Reply.of_file(_PAGE / name)

    def _answer(self, shown: str) -> Reply:
        state = self.state(int(shown) if shown.isdecimal() else None)
        self._pace.attended.set()
        return Reply.of_json(state)._replace(sent=self._told_end.set if state["ended"] else None)

    def _press(self, button: str, _query: str) -> Reply:
        with self._lock:
            match button:
                case "/backspace":
                    self.typist.type("backspace")
                case "/clear":
                    self.typist.text = ""
                case "/new-game":
                    self.chess = Chess()
        return Reply.of_json({})
