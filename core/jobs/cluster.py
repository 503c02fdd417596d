"""Running tasks on a Dask cluster, whose workers may come and go."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import distributed
from distributed.comm.core import CommClosedError

from ..errors import HandfarmError, UnreachableError
from ..version import fingerprint
from .remote import Outcome, entry_point, pack
from .worker import TASKS_PER_WORKER, Task, load, workers_died

_POLL_S = 1.0
# Dask fails a task when four workers have died under it, but pre-emption can do that too.
_MOST_FAILURES = 2
_log = logging.getLogger(__name__)


async def _fetch(future: Any) -> Any:
    """Dask's own executor never answers if fetching a result fails."""
    try:
        return await future
    finally:
        future.release()


@dataclass
class Cluster:
    """An `Engine`. It waits `wait_s` for a first worker, and `answer_s` for the scheduler."""

    client: Any
    name: str
    wait_s: float
    answer_s: float
    _threads: dict[str, int] = field(default_factory=dict)  # of each worker, by its address
    _excluded: set[str] = field(default_factory=set)  # workers that could not reach the store
    _polled_s: float = 0.0
    _deadline_s: float | None = None

    def _lost(self) -> HandfarmError:
        return HandfarmError(
            f"{self.name}: the scheduler has stopped answering. Start it, and run the command "
            "again: finished work is kept."
        )

    def _poll_workers(self) -> None:
        """Learn which workers there are. With none, warn, and after `wait_s` give up."""
        if (now := time.monotonic()) < self._polled_s + _POLL_S:
            return
        try:
            self._threads = self.client.nthreads(callback_timeout=self.answer_s)
        except (OSError, AttributeError, CancelledError) as error:  # The client may have closed.
            raise self._lost() from error
        self._polled_s = now
        if self._threads:
            self._deadline_s = None
        elif self._deadline_s is None:
            self._deadline_s = now + self.wait_s
            _log.warning(
                "%s has no workers. Waiting up to %g s for one (`wait_s=`).", self.name, self.wait_s
            )
        elif now >= self._deadline_s:
            raise HandfarmError(
                f"{self.name}: no worker joined in {self.wait_s:g} s. Start one with `dask worker` "
                "or raise `wait_s=`, and run the command again: finished work is kept."
            )

    def _allowed(self) -> list[str] | None:
        """The workers that a task may use, or None for any."""
        able = self._threads.keys() - self._excluded
        return sorted(able) if 0 < len(able) < len(self._threads) else None

    def _submit(self, function: Callable[..., Any], task: Task) -> "Future[bytes | str]":
        if self.client.status != "running":
            raise self._lost()
        future = self.client.submit(
            entry_point(), fingerprint(), pack((function, task)), pure=False,
            workers=self._allowed(),
        )  # fmt: skip
        return asyncio.run_coroutine_threadsafe(_fetch(future), self.client.loop.asyncio_loop)

    def _outcome(self, future: "Future[bytes | str]") -> Outcome | None:
        """None if the task should run again on another worker."""
        try:
            answer = future.result()
        except (CancelledError, CommClosedError) as error:
            raise self._lost() from error
        except OSError as error:
            if self.client.status == "running":  # The task itself raised it.
                raise
            raise self._lost() from error
        if isinstance(answer, str):
            raise HandfarmError(
                f"{self.name}: {answer}, and this is handfarm {fingerprint()}. "
                "Install the same one on every machine, and restart the workers."
            )
        outcome: Outcome = cloudpickle.loads(answer)
        worker, value = outcome.worker, outcome.value
        if isinstance(value, UnreachableError) and self._threads.keys() - self._excluded - {worker}:
            if worker not in self._excluded:
                _log.warning("Going on without the worker at %s. %s", worker, value)
            self._excluded.add(worker)
            return None
        if isinstance(value, HandfarmError):
            raise type(value)(f"on the worker at {worker}: {value}")
        return outcome

    def preload(self, module: str) -> None:
        self._poll_workers()
        for _ in self._threads:
            self._submit(load, (module,))

    def map(
        self, function: Callable[..., Any], tasks: Sequence[Task], stage: str
    ) -> Generator[Any, None, None]:
        running: dict[Future[bytes | str], int] = {}
        results: dict[int, Any] = {}
        failures, sent, done, allowed = Counter[int](), 0, 0, self._allowed()
        try:
            while done < len(tasks):
                self._poll_workers()
                window = TASKS_PER_WORKER * max(sum(self._threads.values()), 1)
                todo = list(range(sent, min(done + window, len(tasks))))
                sent += len(todo)
                if allowed != (allowed := self._allowed()):  # Tasks name the workers they may use.
                    todo += [running.pop(future) for future in list(running) if future.cancel()]
                running |= {self._submit(function, tasks[i]): i for i in sorted(todo)}
                for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
                    i = running.pop(future)
                    try:
                        if outcome := self._outcome(future):
                            results[i] = outcome.value
                            continue
                    except distributed.KilledWorker as error:
                        failures[i] += 1
                        if failures[i] == _MOST_FAILURES:
                            deaths = failures[i] * (error.allowed_failures + 1)
                            raise workers_died(stage, i, deaths) from error
                    running[self._submit(function, tasks[i])] = i
                while done in results:
                    yield results.pop(done)
                    done += 1
        finally:
            for future in running:
                future.cancel()
