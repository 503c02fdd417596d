"""The job runner: tasks on every core or on a cluster, with results that do not depend on which."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Protocol, TypeVar

import loky

from ..errors import HandfarmError
from .pool import LocalWorkers, has_idle_workers
from .progress import Progress as Progress
from .progress import silent as silent
from .threads import one_thread
from .worker import Task as Task
from .worker import is_cancelled

Result = TypeVar("Result")

_START_S = 4.0  # what starting workers costs, in one core's seconds


class Engine(Protocol):
    """Processes that run tasks: this one, this machine's workers, or a cluster's."""

    def map(
        self, function: Callable[..., Any], tasks: Sequence[Task], stage: str
    ) -> Generator[Any, None, None]:
        """Yield the results in order. Closing the generator cancels the remaining tasks."""

    def preload(self, module: str) -> None:
        """Have the workers import a module, and do not wait for them."""


active_cluster: ContextVar[Engine | None] = ContextVar("active_cluster", default=None)
"""What runs tasks inside `on_cluster`."""


class _ThisProcess:
    def map(
        self, function: Callable[..., Any], tasks: Sequence[Task], stage: str
    ) -> Generator[Any, None, None]:
        for task in tasks:
            if is_cancelled.get()():
                raise CancelledError
            with one_thread():
                result = function(*task)
            yield result

    def preload(self, module: str) -> None:
        """There are no workers."""


@dataclass(frozen=True)
class Runner:
    """Where tasks run, and who is told of their progress.

    `jobs` is the number of processes, and one job runs in this process. None means one a core or,
    inside `on_cluster`, the cluster.
    """

    jobs: int | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise HandfarmError(
                f"`jobs=` is {self.jobs}. Give 1 or more, or leave it out to use every core."
            )

    @property
    def processes(self) -> int:
        """How many processes, or threads, to use on this machine."""
        return self.jobs or int(loky.cpu_count())

    @property
    def local(self) -> "Runner":
        """For tasks that read this machine's files, and so stay off a cluster."""
        return replace(self, jobs=self.processes)

    @property
    def quiet(self) -> "Runner":
        return replace(self, progress=silent)

    @property
    def on_cluster(self) -> bool:
        return self.jobs is None and active_cluster.get() is not None

    def sized_for(self, seconds: float) -> "Runner":
        """Keeps a job of so many core-seconds in this process, if workers would only slow it."""
        must_start = self.jobs is None and not (has_idle_workers() or self.on_cluster)
        return replace(self, jobs=1) if must_start and seconds < _START_S else self

    def _engine(self, tasks: int) -> Engine:
        if self.jobs is None and (cluster := active_cluster.get()):
            return cluster
        return LocalWorkers(self.processes) if min(self.processes, tasks) > 1 else _ThisProcess()

    def preload(self, module: str) -> None:
        """Start the workers and have them import a module, while this process goes on."""
        self._engine(self.processes).preload(module)

    def map(
        self,
        function: Callable[..., Result],
        tasks: Sequence[Task],
        stage: str,
        steps: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """Yield `function(*task)` for each task, in order, holding few results at a time.

        A task runs again if its worker dies. `steps` is how much each counts in the progress of
        its `stage`, if not 1.
        """
        results = self._engine(len(tasks)).map(function, tasks, stage)
        return self._with_progress(results, stage, steps or [1] * len(tasks))

    def _with_progress(
        self, results: Generator[Result, None, None], stage: str, steps: Sequence[int]
    ) -> Iterator[Result]:
        if total := sum(steps):
            self.progress(stage, 0, total)
        with closing(results):  # Stops the workers, whoever ends the loop.
            for result, done in zip(results, accumulate(steps), strict=True):
                self.progress(stage, done, total)
                yield result
