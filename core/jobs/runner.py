"""The job runner: tasks on every core or on a cluster, with results that do not depend on which."""

import ctypes
import gc
import platform
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from itertools import accumulate
from typing import Any, Protocol, TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

from ..errors import HandfarmError
from ..storage.places import s3_settings
from .pool import Packed, Pool, unpack
from .progress import Progress as Progress
from .progress import silent as silent
from .threads import one_thread

Result = TypeVar("Result")
Task = tuple[Any, ...]

TASKS_A_WORKER = 16
"""How far each worker may run ahead of the caller."""

_MOST_DEATHS = 4  # So many in a row, with no result between them, are the task's own doing.
_START_S = 4.0  # what starting workers costs, in one core's seconds
# M_TRIM_THRESHOLD and M_MMAP_THRESHOLD: a task's arrays reuse the last one's pages.
_MALLOC = {-1: 256 << 20, -3: 32 << 20}


class Engine(Protocol):
    def __call__(
        self, function: Callable[..., Result], tasks: Sequence[Task], stage: str
    ) -> Generator[Result, None, None]: ...

    def preload(self, module: str) -> None: ...


cluster: ContextVar[Engine | None] = ContextVar("cluster", default=None)
"""What runs tasks inside `on_cluster`."""

abandoned: ContextVar[Callable[[], bool]] = ContextVar("abandoned", default=lambda: False)
"""On a cluster's worker, whether the command has given up the task that is running."""

_idle: list[Pool] = []  # Workers take seconds to start, so they serve the next stage too.


def here(jobs: int | None) -> int:
    """`jobs` for tasks that read this machine's files, and so stay off a cluster."""
    return int(joblib.cpu_count()) if jobs is None else jobs


def worth(jobs: int | None, seconds: float) -> int | None:
    """`jobs`, or 1 if that was left open and one core would be done before workers had started."""
    return 1 if jobs is None and seconds < _START_S and not (_idle or cluster.get()) else jobs


def on_other_machines(jobs: int | None) -> bool:
    return jobs is None and cluster.get() is not None


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise HandfarmError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")


def run_jobs(
    function: Callable[..., Result],
    tasks: Sequence[Task],
    *,
    jobs: int | None,
    stage: str,
    progress: Progress = silent,
    steps: Sequence[int] | None = None,
) -> Iterator[Result]:
    """Yield `function(*task)` for each task, in order, holding few results at a time.

    `jobs` is the number of processes, and one job runs in this process. None means one a core or,
    inside `on_cluster`, the cluster. A task runs again if its worker dies. `steps` is how much
    each counts in `progress`, if not 1.
    """
    check_jobs(jobs)
    if jobs is None and (engine := cluster.get()):
        results = engine(function, tasks, stage)
    elif min(here(jobs), len(tasks)) > 1:
        results = _in_workers(function, tasks, here(jobs), stage)
    else:
        results = _in_this_process(function, tasks)
    return _reported(results, steps or [1] * len(tasks), stage, progress)


@dataclass(frozen=True)
class Runner:
    """Where tasks run, and who is told of their progress.

    `jobs` is the number of processes, and one job runs in this process. None means one a core or,
    inside `on_cluster`, the cluster.
    """

    jobs: int | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        check_jobs(self.jobs)

    @property
    def local(self) -> "Runner":
        """For tasks that read this machine's files, and so stay off a cluster."""
        return replace(self, jobs=here(self.jobs))

    @property
    def quiet(self) -> "Runner":
        return replace(self, progress=silent)

    @property
    def on_cluster(self) -> bool:
        return on_other_machines(self.jobs)

    def sized_for(self, seconds: float) -> "Runner":
        """Keeps a job of so many core-seconds in this process, if workers would only slow it."""
        return replace(self, jobs=worth(self.jobs, seconds))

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
        return run_jobs(
            function, tasks, jobs=self.jobs, stage=stage, progress=self.progress, steps=steps
        )


def load(module: str) -> None:
    """Import a module, sparing the garbage collector all that it makes, which stays for good."""
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def preload(module: str, jobs: int | None) -> None:
    """Have the workers import a module, while this process goes on to import it too."""
    check_jobs(jobs)
    if jobs is None and (engine := cluster.get()):
        engine.preload(module)
    elif (workers := here(jobs)) > 1:
        _idle.append(pool := _pool(workers, workers))
        for _ in range(workers):
            pool.submit(load, module)


def stop_workers() -> None:
    """End the idle local workers at once."""
    while _idle:
        _idle.pop().stop()


def killer_task(stage: str, number: int, deaths: int) -> HandfarmError:
    return HandfarmError(
        f"{stage}: workers died {deaths} times in a row at task {number + 1}, most likely for want "
        "of memory. Give each more, or use fewer --jobs, and run the command again."
    )


def prepare_worker() -> None:
    # Only an import can bring another library's threads, and OpenMP's cap holds for one thread.
    _prepare(len(sys.modules), threading.get_ident())


@cache
def _prepare(_modules: int, _thread: int) -> None:
    """Cap the threads, since a parallel sum changes its last digits with their number."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC.items():
            ctypes.CDLL(None).mallopt(option, value)


def _in_this_process(
    function: Callable[..., Result], tasks: Sequence[Task]
) -> Generator[Result, None, None]:
    for task in tasks:
        if abandoned.get()():
            raise CancelledError
        with one_thread():
            result = function(*task)
        yield result


def _pool(least: int, most: int) -> Pool:
    if _idle and least <= _idle[-1].workers <= most and _idle[-1].settings == s3_settings():
        return _idle.pop()
    stop_workers()
    return Pool(least, prepare_worker)


def _in_workers(
    function: Callable[..., Result], tasks: Sequence[Task], workers: int, stage: str
) -> Generator[Result, None, None]:
    """joblib's `Parallel` neither waits for a slow caller nor retries."""
    done = deaths = 0
    while done < len(tasks):
        pool, pending = _pool(min(workers, len(tasks)), workers), deque[Future[Packed]]()
        try:
            while done < len(tasks):
                for task in tasks[done + len(pending) : done + workers * TASKS_A_WORKER]:
                    pending.append(pool.submit(function, *task))
                result = unpack(pending.popleft().result())
                done, deaths = done + 1, 0
                yield result
        except BrokenExecutor as error:
            if (deaths := deaths + 1) == _MOST_DEATHS:
                raise killer_task(stage, done, deaths) from error
        finally:
            if done == len(tasks):
                _idle.append(pool)
            else:
                pool.stop()


def _reported(
    results: Generator[Result, None, None], steps: Sequence[int], stage: str, progress: Progress
) -> Iterator[Result]:
    total = sum(steps)
    if total:
        progress(stage, 0, total)
    with closing(results):  # Stops the workers, whoever ends the loop.
        for result, done in zip(results, accumulate(steps), strict=True):
            progress(stage, done, total)
            yield result
