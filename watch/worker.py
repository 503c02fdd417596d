"""A process for long work, so that the page and the live source keep their pace meanwhile."""

import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cloudpickle
import psutil
from loky.backend.context import LokyContext

from ..core.errors import HandfarmError
from ..core.jobs.pool import stop_workers
from ..core.jobs.progress import Progress

Result = TypeVar("Result")

_LOOK_S, _CLEAN_UP_S = 0.05, 1.0


class Outdated(Exception):
    """The result of a call is no longer wanted."""


def _answer(pipe: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    def progress(stage: str, done: int, total: int) -> None:
        if pipe.poll():
            raise Outdated
        pipe.send(("progress", (stage, done, total)))

    try:
        return "result", function(*arguments, progress)
    except Outdated:
        return "outdated", None
    except HandfarmError as error:
        return "error", error.args
    except Exception as error:
        return "error", (f"The work failed ({type(error).__name__}: {error}).",)


def _serve(pipe: Connection) -> None:
    """It ends with the pipe, even if the command is killed. Ctrl-C is the command's to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("handfarm").addHandler(logging.NullHandler())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # It then stops its workers in order.
    try:
        with suppress(EOFError, OSError):
            while True:
                if call := pipe.recv():  # None asks a call to stop, and may come after its end.
                    pipe.send(_answer(pipe, *cloudpickle.loads(call)))
    finally:
        stop_workers()


class Worker:
    """It starts at the first call, and keeps its imports and its own workers for the next.

    Work that is outdated stops at its next report of progress or, unless `patient`, is killed.
    """

    def __init__(self, *, patient: bool) -> None:
        self._patient = patient
        self._running: tuple[Any, Connection] | None = None

    def _pipe(self) -> Connection:
        if self._running is None:
            context = LokyContext()  # Unlike the standard library, it never runs the user's script.
            ours, theirs = context.Pipe()
            (process := context.Process(target=_serve, args=(theirs,))).start()
            theirs.close()
            self._running = process, ours
        return self._running[1]

    def kill(self) -> None:
        if running := self._running:
            self._running = None
            (process := running[0]).terminate()
            process.join(_CLEAN_UP_S)
            if process.is_alive():  # A kernel or the compiler does not heed the signal.
                psutil.Process(process.pid).kill()
                process.join()

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        progress: Progress,
        outdated: Callable[[], bool],
    ) -> Result:
        """`function(*arguments, progress)`. Raises `Outdated` if `outdated()` comes true first."""
        pipe, stopping = self._pipe(), False
        try:
            pipe.send(cloudpickle.dumps((function, arguments)))
            while True:
                if not stopping and (stopping := outdated()):
                    if not self._patient:
                        self.kill()
                        raise Outdated
                    pipe.send(None)
                if pipe.poll(_LOOK_S):
                    kind, value = pipe.recv()
                    if kind != "progress":
                        break
                    progress(*value)
        except (EOFError, OSError):
            self.kill()
            kind, value = "error", ("The process that trains has died. Save the recipe again.",)
        if outdated():
            raise Outdated
        if kind == "error":
            raise HandfarmError(*value)
        result: Result = value
        return result
