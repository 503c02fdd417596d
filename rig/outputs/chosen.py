"""The outputs that `rig run` is asked for, opened together."""

from collections.abc import Sequence
from contextlib import ExitStack

from ..defaults import Say
from ..events import Event
from ..loop import Step
from .osc import OscSender
from .server import Server
from .stream import EventStream
from .view import View


class Outputs:
    """They stay open until `stack` closes. The page and the stream share one port.

    `name` is the model's, for the page.
    """

    def __init__(
        self,
        stack: ExitStack,
        say: Say,
        *,
        view: bool,
        serve: bool,
        port: int,
        allow_origin: Sequence[str],
        osc: str | None,
        name: str = "",
    ) -> None:
        self._listeners, self._ears = list[EventStream | OscSender | View](), [say]
        if osc is not None:
            self._listeners.append(stack.enter_context(OscSender(osc)))
        if view or serve:
            server = stack.enter_context(Server(port))
        if serve:
            self._listeners.append(stack.enter_context(EventStream(server, allow_origin, say)))
        if view:
            self._listeners.append(page := stack.enter_context(View(server, say, name)))
            self._ears.append(page.note)

    def say(self, kind: str, text: str) -> None:
        for hear in self._ears:
            hear(kind, text)

    def send(self, event: Event) -> None:
        for listener in self._listeners:
            listener.send(event)

    def show(self, step: Step) -> None:
        for listener in self._listeners:
            listener.show(step)
