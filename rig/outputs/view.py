"""`--view`: a page on loopback that shows the loop, and the typing and chess that it drives."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from ...core.camera import Camera
from ...core.errors import HandfarmError
from ...core.frames.reader import Frame, FrameError
from ...core.imaging.pictures import data_url
from ...core.joints import JointFrame
from ...recognize.overlay import draw_overlay, draw_tracked
from ..apps.chess import Chess
from ..apps.typist import Typist
from ..defaults import Say, logged
from ..events import Event
from ..loop import Step

WAIT_S = 30.0
"""How long a recording waits for the page to be opened."""
_PAGE = Path(__file__).parent / "page"
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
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

    A picture is drawn only when a page asks for one, on the server's thread.
    """

    def __init__(self, port: int = 0, say: Say = logged) -> None:
        self.typist, self.chess = Typist(), Chess()
        self._say, self._lock = say, threading.Lock()
        self._opened, self._told_end = threading.Event(), threading.Event()
        self._step: Step | None = None
        self._events, self._clock = deque[Event](maxlen=_EVENTS), deque[float](maxlen=30)
        self._origin_s, self._ended = 0.0, False
        try:
            self._server = _Server(port, self)
        except (OSError, OverflowError) as error:
            raise HandfarmError(f"port {port}: {error}. Choose another with `port=`.") from error
        self.url = f"http://127.0.0.1:{self._server.server_port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended = True
        if self._opened.is_set():
            self._told_end.wait(_LINGER_S)
        self._server.shutdown()
        self._server.server_close()

    def show(self, step: Step) -> None:
        """Take in a step. A recording waits for the page, and is slowed to its own pace."""
        if self._step is None:
            wait = "" if step.live else f" The recording starts then, or in {WAIT_S:g} s."
            self._say("view", f"open {self.url} in a browser.{wait}")
            self._opened.wait(0 if step.live else WAIT_S)
            self._origin_s = time.monotonic() - step.time_s
        if not step.live:
            time.sleep(max(early := self._origin_s + step.time_s - time.monotonic(), 0))
            self._origin_s -= min(early, 0)  # What is late is not made up for by a rush.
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

    def _press(self, button: str) -> bool:
        with self._lock:
            match button:
                case "/backspace":
                    self.typist.type("backspace")
                case "/clear":
                    self.typist.text = ""
                case "/new-game":
                    self.chess = Chess()
                case _:
                    return False
        return True


class _Server(ThreadingHTTPServer):
    def __init__(self, port: int, view: View) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.view = view


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # The page was closed.
            super().handle()

    def _is_from_our_page(self) -> bool:
        """Another site must not see the camera, even by pointing its own name at loopback."""
        host = self.headers.get("Host", "")
        ours = host.partition(":")[0] in ("127.0.0.1", "localhost")
        if ours and self.headers.get("Origin") in (None, f"http://{host}"):
            return True
        self.send_error(HTTPStatus.FORBIDDEN)
        return False

    def _send(self, content: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-SourceOptions", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self) -> None:
        if not self._is_from_our_page():
            return
        view, (path, _, shown) = self.server.view, self.path.partition("?")
        if path in _FILES:
            self._send((_PAGE / _FILES[path][0]).read_bytes(), _FILES[path][1])
            view._opened.set()
        elif path == "/state":
            state = view.state(int(shown) if shown.isdecimal() else None)
            self._send(json.dumps(state).encode(), "application/json")
            view._opened.set()
            if state["ended"]:
                view._told_end.set()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if not self._is_from_our_page():
            return
        if self.server.view._press(self.path):
            self._send(b"{}", "application/json")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)
