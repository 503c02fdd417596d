"""The outputs that `rig run` is asked for, opened together."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from ..defaults import Say
from ..events import Event
from ..loop import Step
from .osc import OscSender
from .server import Server
from .stream import EventStream
from .view import View


class Outputs:
    """They stay open until `stack` closes. The page and the stream share one port."""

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
    ) -> None:
        self._listeners = list[EventStream | OscSender]()
        self._pages = list[Callable[[Step], None]]()
        if osc is not None:
            self._listeners.append(stack.enter_context(OscSender(osc)))
        if view or serve:
            server = stack.enter_context(Server(port))
        if serve:
            self._listeners.append(stack.enter_context(EventStream(server, allow_origin, say)))
        if view:
            self._pages.append(stack.enter_context(View(server, say)).show)

    def send(self, event: Event) -> None:
        for listener in self._listeners:
            listener.send(event)

    def show(self, step: Step) -> None:
        for listener in self._listeners:
            listener.show(step)
        for show in self._pages:
            show(step)
