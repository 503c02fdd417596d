"""The event stream for web apps: Server-Sent Events at /events."""

import json
import threading
from collections.abc import Generator, Iterable
from http import HTTPStatus
from typing import Any, Self

from ..defaults import Say, logged
from ..events import Event, OpenEvents
from ..loop import Step
from .pace import Pace
from .server import Reply, Server, read_origin

VERSION = 1
MOST_CLIENTS, BACKLOG = 32, 256
_HEARTBEAT_S, _LINGER_S = 2.0, 2.0  # Only a write shows that a client has gone.


def _message(content: Any, kind: str | None = None) -> str:
    """JSON holds no line break, so no name can end a message or begin another."""
    return f"event: {kind}\n" * bool(kind) + f"data: {json.dumps(content)}\n\n"


class _Client:
    """What waits to be sent to one listener: its events, and the newest frame alone."""

    def __init__(self) -> None:
        self.events, self._open = list[Event](), OpenEvents()
        self.step: Step | None = None

    def offer(self, event: Event) -> None:
        """Past the backlog a start is dropped with its end. No end is ever dropped alone."""
        if len(self.events) < BACKLOG if event.opens else event in self._open:
            self._open.note(event)
            self.events.append(event)


class EventStream:
    """Pass `send` to `run` as its `on_event`, and `show` as its `on_step`.

    Neither writes to a socket: each client's own thread does that. `allow_origin` lists the web
    pages that may listen, such as "http://localhost:8000". Programs other than browsers always may.
    """

    def __init__(
        self, port: int | Server = 0, allow_origin: Iterable[str] = (), say: Say = logged
    ) -> None:
        typed = [allow_origin] if isinstance(allow_origin, str) else allow_origin
        origins = list(map(read_origin, typed))  # A mistake must leave no port taken.
        self._server = server = Server.of(port)
        self.url = f"{server.url}events"
        self._pace = Pace(say, "stream", f"connect to {self.url} for the events.")
        self._news, self._clients = threading.Condition(), list[_Client]()
        self._open, self._ended = OpenEvents(), False
        server.route("GET /events", self._answer, origins)

    def __enter__(self) -> Self:
        self._server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.make_room()
        with self._news:
            self._ended = True
            self._news.notify_all()
            self._news.wait_for(lambda: not self._clients, _LINGER_S)
        self._server.__exit__()

    @property
    def clients(self) -> int:
        return len(self._clients)

    def send(self, event: Event) -> None:
        with self._news:
            self._open.note(event)
            for client in self._clients:
                client.offer(event)
            self._news.notify_all()

    def show(self, step: Step) -> None:
        """Take in a step. A recording waits for the first client, and is slowed to its own pace."""
        with self._news:
            for client in self._clients:
                client.step = step
            self._news.notify_all()
        self._pace.keep(step)

    def _answer(self, query: str) -> Reply:
        if self.clients >= MOST_CLIENTS:
            refusal = f"There are {MOST_CLIENTS} clients already.".encode()
            return Reply(refusal, "text/plain", HTTPStatus.SERVICE_UNAVAILABLE)
        return Reply(self._messages(frames="frames=0" not in query.split("&")), "text/event-stream")

    def _messages(self, *, frames: bool) -> Generator[bytes, None, None]:
        client, ended = _Client(), False
        with self._news:
            self._clients.append(client)
            for event in self._open:  # So that it meets no end without its start.
                client.offer(event)
        try:
            self._pace.attended.set()
            yield f"retry: 500\n{_message({'version': VERSION}, 'hello')}".encode()
            while not ended:
                with self._news:
                    self._news.wait_for(
                        lambda: client.events or (frames and client.step) or self._ended,
                        _HEARTBEAT_S,
                    )
                    events, step, ended = client.events, client.step, self._ended
                    client.events, client.step = [], None
                if events:
                    yield "".join(_message(event.to_json()) for event in events).encode()
                yield (_message(step.to_json(), "frame") if step and frames else ":\n\n").encode()
        finally:
            with self._news:
                self._clients.remove(client)
                self._news.notify_all()
