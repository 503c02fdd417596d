"""The web server on loopback that a rig's pages and its event stream share."""

import json
import re
import socket
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...core.errors import HandfarmError
from ...core.settings import clipped

_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]+)?/?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}
# Left to itself, the system would queue a minute of stale frames for a slow reader.
_STREAM_BYTES, _LAST_BYTES = 16_000, 200_000


class Reply(NamedTuple):
    content: bytes | Generator[bytes, None, None]  # A generator's pieces are sent as they come.
    kind: str
    status: HTTPStatus = HTTPStatus.OK
    sent: Callable[[], object] | None = None  # It is called once the content has gone out.

    @classmethod
    def of_json(cls, value: Any) -> "Reply":
        return cls(json.dumps(value).encode(), "application/json")

    @classmethod
    def of_file(cls, path: Path) -> "Reply":
        return cls(path.read_bytes(), _KINDS[path.suffix])


class _Route(NamedTuple):
    answer: Callable[[str], Reply]
    origins: frozenset[str]


def read_origin(typed: str) -> str:
    """An origin as a browser sends it."""
    if not (parts := _ORIGIN.fullmatch(typed.strip().lower())):
        raise HandfarmError(
            f"{clipped(repr(typed))} is not a web page's origin. Give its scheme, host and port "
            'and nothing more, as in `allow_origin="http://localhost:8000"`.'
        )
    scheme, host, port = parts.groups("")
    return f"{scheme}://{host}{'' if port == _USUAL_PORTS.get(scheme) else port}"


class Server(ThreadingHTTPServer):
    """Answers its routes while it is entered, each request on a thread of its own.

    Port 0 takes a free one. Each of its users may enter it, and the last to leave closes it.
    """

    allow_reuse_address = sys.platform != "win32"  # There it would share a port that is in use.
    request_queue_size = 64

    def __init__(self, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise HandfarmError(f"port {port}: {error}. Choose another with `port=`.") from error
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.routes: dict[str, _Route] = {}
        self.closed = False
        self.streams: set[socket.socket] = set()
        self._users = 0

    @classmethod
    def of(cls, port: "int | Server") -> "Server":
        return port if isinstance(port, Server) else cls(port)

    def route(
        self, request: str, answer: Callable[[str], Reply], origins: Iterable[str] = ()
    ) -> None:
        """Answer a `request` such as "GET /live". `answer` is given the text after its "?".

        Of web pages, only this server's own and those of `origins` are answered. Those are
        as `read_origin` gives them.
        """
        self.routes[request] = _Route(answer, frozenset(origins))

    def make_room(self) -> None:
        """Let each stream's last pieces queue, so that a slow reader gets them after we exit."""
        for connection in list(self.streams):
            with suppress(OSError):  # It has just closed.
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _LAST_BYTES)

    def __enter__(self) -> Self:
        if not self._users:
            threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        self._users += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            self.closed = True
            self.shutdown()
            self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # The page was closed.
            super().handle()

    def _send(self, reply: Reply, origin: str | None) -> None:
        self.send_response(reply.status)
        self.send_header("Content-Type", f"{reply.kind}; charset=utf-8")
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        if origin:
            self.send_header("Access-Control-Allow-Origin", origin)
        if isinstance(reply.content, bytes):
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)
            return
        self.send_header("Connection", "close")
        self.end_headers()
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _STREAM_BYTES)
        self.server.streams.add(self.connection)
        try:
            with closing(reply.content) as pieces:
                for piece in pieces:
                    self.wfile.write(piece)
        finally:
            self.server.streams.remove(self.connection)

    def _answer(self) -> None:
        path, _, query = self.path.partition("?")
        route = self.server.routes.get(f"{self.command} {path}")
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        # Another site must not get in, even by pointing its own name at loopback.
        ours = host.partition(":")[0] in ("127.0.0.1", "localhost")
        # Nor as a picture, a script or a frame, for which a browser names no origin.
        foreign = self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        ours &= bool(origin or not foreign or self.headers.get("Sec-Fetch-Dest") == "document")
        if self.server.closed:  # A connection outlives it, and the port may have a new server.
            self.close_connection = True
        elif not ours or origin not in (None, f"http://{host}", *(route.origins if route else ())):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif route is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(reply := route.answer(query), origin)
            if reply.sent:
                reply.sent()

    do_GET = do_POST = _answer
