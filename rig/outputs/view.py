"""`--view`: a page on loopback that shows the loop, and the typing or chess that it drives."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from ..apps.chess import Chess
from ..apps.typist import Typist
from ..defaults import Say, logged
from ..loop import Step
from .monitor import Monitor, page_file
from .pace import Pace
from .server import Reply, Server

_FILES = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js"}
_BUTTONS = ("backspace", "clear", "new-game", "typing", "chess")


class View:
    """Serves the page while it is entered.

    Pass `show`, `send` and `note` to `run` as its `on_step`, `on_event` and `say`. In place of a
    `port` it takes a `Server` that others use too. `name` is the model's.
    """

    def __init__(
        self,
        port: int | Server = 0,
        say: Say = logged,
        name: str = "",
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.typist, self.chess = Typist(), Chess()
        self._lock, self._stack = threading.Lock(), ExitStack()
        self._apps, self._app = ["typing"], "typing"
        self._server = server = Server.of(port)
        monitor = Monitor(server, name, self._applications, clock)
        self._monitor, self.url = monitor, server.url
        self.send, self.note, self.state = monitor.send, monitor.note, monitor.state
        self._pace = Pace(say, "view", f"open {server.url} in a browser.")
        self._pace.attended = monitor.attended
        for path, file in _FILES.items():
            server.route(f"GET {path}", partial(page_file, file))
        for button in _BUTTONS:
            server.route(f"POST /{button}", partial(self._press, button))

    def __enter__(self) -> Self:
        self._stack.enter_context(self._server)
        self._stack.enter_context(self._monitor)
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def show(self, step: Step) -> None:
        """Take in a step. A recording waits for the page, and is slowed to its own pace."""
        self._pace.keep(step)
        gestures = step.model.gestures.names if step.model.gestures else []
        with self._lock:
            self._apps = ["typing", *["chess"] * Chess.suits([*step.model.postures, *gestures])]
            if self._app not in self._apps:
                self._app = "typing"
            if self._app == "typing":
                self.typist.update(step.events, step.hands, step.time_s)
            else:
                for event in step.events:
                    self.chess.update(event)
        self._monitor.show(step)

    def _applications(self) -> dict[str, Any]:
        with self._lock:
            state = {"apps": self._apps, "app": self._app}
            return state | {"text": self.typist.text, "chess": self.chess.to_json()}

    def _press(self, button: str, _query: str) -> Reply:
        with self._lock:
            match button:
                case "backspace":
                    self.typist.type("backspace")
                case "clear":
                    self.typist.text = ""
                case "new-game":
                    self.chess = Chess()
                case app if app in self._apps:
                    self._app = app
        return Reply.of_json({})
