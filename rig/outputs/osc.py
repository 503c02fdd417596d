"""Events and hands as Open Sound Control messages over UDP."""

import re
import socket
from contextlib import suppress
from typing import Self

from pythonosc.udp_client import SimpleUDPClient

from ...core.errors import HandfarmError
from ...core.settings import clipped
from ..events import Event, OpenEvents
from ..loop import Step
from .pace import Pace

_ADDRESS = re.compile(r"(?:([^:\s]+):)?([0-9]{1,5})")
_REPEAT_S = 0.25


class OscSender:
    """Pass `send` to `run` as its `on_event`, and `show` as its `on_step`.

    `address` is a port on this machine, or "HOST:PORT". Sending never waits. UDP may lose an end,
    so what is still held is also repeated, and a listener ends whatever that list lacks.
    """

    def __init__(self, address: str | int) -> None:
        parts, where = _ADDRESS.fullmatch(str(address).strip()), clipped(repr(address))
        if not parts or not 0 < int(parts[2]) < 2**16:
            raise HandfarmError(f"`osc=` is {where}. Give a port such as 9000, or HOST:PORT.")
        try:
            host = socket.gethostbyname(parts[1] or "127.0.0.1")  # Once, and not at each message.
        except (OSError, UnicodeError) as error:
            raise HandfarmError(f"`osc=` is {where}, whose host is unknown ({error}).") from None
        self._client, self._open = SimpleUDPClient(host, int(parts[2])), OpenEvents()
        self._repeated_s: float | None = None
        self._pace = Pace()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._send_held()
        self._client.close()

    def _send(self, address: str, *values: str | float) -> None:
        with suppress(OSError):  # Nobody listens, the network is down or its buffer is full.
            self._client.send_message(f"/handfarm/{address}", values)

    def _send_held(self) -> None:
        self._send("held", *(part for e in self._open for part in (e.hand, e.posture)))

    def send(self, event: Event) -> None:
        self._open.note(event)
        # A name is an argument. In an address, its "/" or "*" would mean something else.
        self._send(event.event, event.posture, event.hand, event.side or "", *event.centre_mm)

    def show(self, step: Step) -> None:
        """Take in a step. A recording is slowed to its own pace, or it would flood the listener."""
        for hand in step.hands:
            self._send("hand", hand.number or 0, hand.posture or "", *hand.centre_mm.tolist())
        if controls := step.controls:
            for number, now in controls.hands.items():
                self._send("cursor", number, *now.cursor, now.pinch, now.grab)
                if now.drag:
                    self._send("drag", number, *now.drag)
            if controls.zoom:
                self._send("zoom", controls.zoom)
        if self._repeated_s is None or step.time_s - self._repeated_s >= _REPEAT_S:
            self._repeated_s = step.time_s
            self._send_held()
        self._pace.keep(step)
