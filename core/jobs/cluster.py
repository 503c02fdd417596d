"""Running the job runner's tasks on a Dask cluster."""

import asyncio
import json
import logging
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import HandfarmError, missing_extra
from ..storage.places import UnreachableError
from ..version import fingerprint
from . import runner as jobs

try:
    import cloudpickle
    import distributed
    from distributed.comm.core import CommClosedError
except ModuleNotFoundError as error:
    raise missing_extra("cluster", "a scheduler") from error

_CONNECT_S, _ANSWER_S, _POLL_S = 10, 30, 1.0
# Dask gives a task up when four workers have died under it, but pre-emption can do that too.
_MOST_GIVINGS_UP = 2
_log = logging.getLogger(__name__)

Outcome = tuple[str, bytes]
"""The worker's address, and the pickle of the task's result or of its `HandfarmError`."""


def _envelope() -> Callable[[str, bytes], Outcome | str]:
    """A nested function travels by value, so a scheduler needs no handfarm and a worker with the
    wrong one can say so."""

    def handfarm(wanted: str, task: bytes) -> Outcome | str:
        from importlib import import_module

        address = import_module("distributed").get_worker().address
        try:
            if (own := import_module("handfarm.core.version").fingerprint()) != wanted:
                return f"the worker at {address} has handfarm {own}"
            run = import_module("handfarm.core.jobs.cluster").run_task
        except ImportError as error:
            return f"the worker at {address} cannot load handfarm ({error})"
        return address, run(task)

    return handfarm


def run_task(task: bytes) -> bytes:
    """What a worker does with a task."""
    function, arguments = cloudpickle.loads(task)
    worker: Any = distributed.get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    jobs.abandoned.set(lambda: bool(state.state == "cancelled"))
    # Dask would pause a full worker until it has spilt data, which is for ever: ours hold none.
    worker.memory_manager.memory_pause_fraction = math.inf
    jobs.prepare_worker()
    try:
        return bytes(cloudpickle.dumps(function(*arguments)))
    except HandfarmError as error:
        return bytes(cloudpickle.dumps(error))


async def _fetch(future: Any) -> Any:
    """Dask's own executor never answers if fetching a result fails."""
    try:
        return await future
    finally:
        future.release()


@dataclass
class _Cluster:
    client: Any
    name: str
    wait_s: float
    workers: dict[str, int] = field(default_factory=dict)  # the threads of each
    cut_off: set[str] = field(default_factory=set)  # workers that could not reach the store
    _looked: float = 0.0
    _deadline: float | None = None

    def _lost(self) -> HandfarmError:
        return HandfarmError(
            f"{self.name}: the scheduler has stopped answering. Start it, and run the command "
            "again: finished work is kept."
        )

    def _look(self) -> None:
        """Learn which workers there are. With none, say so, and in the end give up."""
        if (now := time.monotonic()) < self._looked + _POLL_S:
            return
        try:
            self.workers = self.client.nthreads(callback_timeout=_ANSWER_S)
        except (OSError, AttributeError, CancelledError) as error:  # The client may have closed.
            raise self._lost() from error
        self._looked = now
        if self.workers:
            self._deadline = None
        elif self._deadline is None:
            self._deadline = now + self.wait_s
            _log.warning(
                "%s has no workers. Waiting up to %g s for one (--wait).", self.name, self.wait_s
            )
        elif now >= self._deadline:
            raise HandfarmError(
                f"{self.name}: no worker came in {self.wait_s:g} s. Start one with `dask worker` "
                "or give a longer --wait, and run the command again: finished work is kept."
            )

    def _allowed(self) -> list[str] | None:
        """The workers that a task may use, or None for any."""
        able = self.workers.keys() - self.cut_off
        return sorted(able) if 0 < len(able) < len(self.workers) else None

    def _submit(self, function: Callable[..., Any], task: jobs.Task) -> "Future[Outcome | str]":
        if self.client.status != "running":
            raise self._lost()
        packed = fingerprint(), cloudpickle.dumps((function, task))
        future = self.client.submit(_envelope(), *packed, pure=False, workers=self._allowed())
        return asyncio.run_coroutine_threadsafe(_fetch(future), self.client.loop.asyncio_loop)

    def preload(self, module: str) -> None:
        self._look()
        for _ in self.workers:
            self._submit(jobs.load, (module,))

    def _unpack(self, future: "Future[Outcome | str]") -> tuple[bool, Any]:
        """Whether the task is done, and its result."""
        try:
            outcome = future.result()
        except (CancelledError, CommClosedError) as error:
            raise self._lost() from error
        except OSError as error:
            if self.client.status == "running":  # It is the task's own.
                raise
            raise self._lost() from error
        if isinstance(outcome, str):
            raise HandfarmError(
                f"{self.name}: {outcome}, and this is handfarm {fingerprint()}. "
                "Install the same one on every machine, and restart the workers."
            )
        worker, result = outcome[0], cloudpickle.loads(outcome[1])
        if isinstance(result, UnreachableError) and self.workers.keys() - self.cut_off - {worker}:
            if worker not in self.cut_off:
                _log.warning("Going on without the worker at %s. %s", worker, result)
            self.cut_off.add(worker)
            return False, None
        if isinstance(result, HandfarmError):
            raise type(result)(f"on the worker at {worker}: {result}")
        return True, result

    def __call__(
        self, function: Callable[..., jobs.Result], tasks: Sequence[jobs.Task], stage: str
    ) -> Generator[jobs.Result, None, None]:
        running: dict[Future[Outcome | str], int] = {}
        results: dict[int, jobs.Result] = {}
        given_up, sent, done, allowed = Counter[int](), 0, 0, self._allowed()
        try:
            while done < len(tasks):
                self._look()
                window = jobs.TASKS_A_WORKER * max(sum(self.workers.values()), 1)
                todo = list(range(sent, min(done + window, len(tasks))))
                sent += len(todo)
                if allowed != (allowed := self._allowed()):  # Tasks name the workers they may use.
                    todo += [running.pop(future) for future in list(running) if future.cancel()]
                running |= {self._submit(function, tasks[i]): i for i in sorted(todo)}
                for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
                    i = running.pop(future)
                    try:
                        finished, result = self._unpack(future)
                    except distributed.KilledWorker as error:
                        given_up[i], finished = given_up[i] + 1, False
                        if given_up[i] == _MOST_GIVINGS_UP:
                            deaths = given_up[i] * (error.allowed_failures + 1)
                            raise jobs.killer_task(stage, i, deaths) from error
                    if finished:
                        results[i] = result
                    else:
                        running[self._submit(function, tasks[i])] = i
                while done in results:
                    yield results.pop(done)
                    done += 1
        finally:
            for future in running:
                future.cancel()


class _Client(distributed.Client):
    def __del__(self) -> None:
        """One that failed to start would wait 20 s to close, and then print a traceback."""


def _address(scheduler: str) -> str:
    """A scheduler file may be a moment behind the job that starts its scheduler."""
    file, deadline = Path(scheduler), time.monotonic() + _CONNECT_S
    if file.suffix.lower() != ".json" and not file.is_file():
        return scheduler
    while time.monotonic() < deadline:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads(file.read_bytes())["address"])
        time.sleep(0.2)
    raise HandfarmError(
        f"{file}: this is missing, or is no scheduler file. "
        f"Start `dask scheduler --scheduler-file {file}`."
    )


@contextmanager
def connected(scheduler: Any, wait_s: float) -> Iterator[None]:
    """The block of `scheduler.on_cluster`."""
    if not wait_s >= 0:
        raise HandfarmError(f"--wait is {wait_s:g}. Give the seconds to wait, 0 or more.")
    if isinstance(scheduler, str | Path):
        scheduler = _address(str(scheduler).strip())
    if not scheduler:  # Dask would start a cluster of its own.
        raise HandfarmError("--scheduler is empty. Give an address, such as tcp://10.0.0.1:8786.")
    name = getattr(scheduler, "scheduler_address", scheduler)
    try:
        client: Any = _Client(  # type: ignore[no-untyped-call]
            scheduler, timeout=_CONNECT_S, set_as_default=False, name="handfarm"
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(re.sub("in <.*?>:", "", str(error.__cause__ or error)).split())
        raise HandfarmError(
            f"{name}: cannot reach the scheduler ({cause}). Check the address, that "
            "`dask scheduler` is running there, and Dask's TLS settings."
        ) from error
    token = jobs.cluster.set(_Cluster(client, name, wait_s))
    try:
        yield
    finally:
        jobs.cluster.reset(token)
        with suppress(OSError):
            client.close(timeout=_CONNECT_S)
