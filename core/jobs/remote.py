"""How a task travels to a Dask worker, and what the worker does with it."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import distributed

from ..errors import HandfarmError
from .worker import is_cancelled, prepare_worker

_PLUGIN = "handfarm-cancellations"


@dataclass(frozen=True)
class Outcome:
    worker: str  # its address
    value: Any  # the task's result, or its `HandfarmError`


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):  # Linux cannot unpickle a WindowsPath, nor Windows a PosixPath.
            return Path, (value.as_posix(),)
        return super().reducer_override(value)


def pack(value: Any) -> bytes:
    """A pickle that any operating system can load."""
    _Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def entry_point() -> Callable[[str, bytes], bytes | str]:
    """The function to submit. It gives a packed `Outcome`, or says why its worker is unfit.

    A nested function is pickled by value, so the scheduler needs no handfarm, and a worker with
    the wrong one can report that.
    """

    def handfarm(wanted: str, call: bytes) -> bytes | str:
        from importlib import import_module

        address = import_module("distributed").get_worker().address
        try:
            if (own := import_module("handfarm.core.version").fingerprint()) != wanted:
                return f"the worker at {address} has handfarm {own}"
            run = import_module("handfarm.core.jobs.remote").run_task
        except ImportError as error:
            return f"the worker at {address} cannot load handfarm ({error})"
        return bytes(run(call))

    return handfarm


class _Cancellations(distributed.WorkerPlugin):
    """Notes the running tasks that nobody waits for. Dask cannot stop their threads itself."""

    def __init__(self) -> None:
        self.keys: set[Any] = set()

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if start == "executing" and finish == "released":
            self.keys.add(key)
        else:
            self.keys.discard(key)


_cancellations = _Cancellations()


def run_task(call: bytes) -> bytes:
    worker: Any = distributed.get_worker()
    if _PLUGIN not in worker.plugins:
        worker.loop.add_callback(worker.plugin_add, _cancellations, _PLUGIN)
    key = worker.get_current_task()
    is_cancelled.set(lambda: key in _cancellations.keys)
    # Dask pauses a full worker until it has spilled data to disk. Ours hold none, so never resume.
    worker.memory_manager.memory_pause_fraction = math.inf
    function, arguments = cloudpickle.loads(call)
    prepare_worker()
    try:
        return pack(Outcome(worker.address, function(*arguments)))
    except HandfarmError as error:
        return pack(Outcome(worker.address, error))
