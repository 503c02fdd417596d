"""Sharing a first run's compiling with a second process. numba compiles one kernel at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from numba.core import event

from .pool import in_background
from .runner import Runner


class _AtFirstCompile(event.Listener):
    def __init__(self, act: Callable[[], object]) -> None:
        self._acts = [act]

    def on_start(self, _: Any) -> None:
        if self._acts:
            with suppress(Exception):  # It only saves time, and some processes may start no other.
                self._acts.pop()()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def compiling_ahead(runner: Runner, rehearse: Callable[[], None]) -> Iterator[None]:
    """If the block has to compile and a core is spare, another process calls `rehearse`.

    That should run the kernels that the block comes to last, which it then finds in numba's cache.
    """
    with ExitStack() as stack:
        if runner.processes > 1:
            listener = _AtFirstCompile(lambda: stack.enter_context(in_background(rehearse)))
            stack.enter_context(event.install_listener("numba:compile", listener))
        yield
