"""The job runner: tasks on every core, with results that do not depend on how many there are."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

from .errors import HandfarmError

Result = TypeVar("Result")
Task = tuple[Any, ...]

Progress = Callable[[str, int, int], None]
"""Told the stage's name, how many of its steps are done, and how many there are."""

_TASKS_A_WORKER = 16
"""How far each worker may run ahead of the caller. joblib alone would never wait for it."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def run_jobs(
    function: Callable[..., Result],
    tasks: Sequence[Task],
    *,
    jobs: int | None,
    stage: str,
    progress: Progress = silent,
) -> Iterator[Result]:
    """Yield `function(*task)` for each task, in order, holding few results at a time.

    `jobs` is the number of processes, or None for one a core. One job runs in this process.
    """
    if jobs is not None and jobs < 1:
        raise HandfarmError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    workers = min(jobs or joblib.cpu_count(), len(tasks))
    if workers > 1:
        results = _in_workers(function, tasks, workers)
    else:
        results = (_on_one_thread(function, task) for task in tasks)
    return _reported(results, len(tasks), stage, progress)


def _on_one_thread(function: Callable[..., Result], task: Task) -> Result:
    """A parallel sum changes its last digits with the number of threads."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            return function(*task)
    finally:
        cv2.setNumThreads(threads)


def _in_workers(
    function: Callable[..., Result], tasks: Sequence[Task], workers: int
) -> Generator[Result, None, None]:
    window = workers * _TASKS_A_WORKER
    call = joblib.delayed(_on_one_thread)
    for start in range(0, len(tasks), window):
        # Without max_nbytes, large arrays would reach workers read-only but one job writable.
        parallel = joblib.Parallel(workers, backend="loky", return_as="generator", max_nbytes=None)
        results = parallel(call(function, task) for task in tasks[start : start + window])
        try:
            for result in results:  # noqa: UP028  (`yield from` would close it before we do)
                yield result
        finally:
            # joblib warns of unused results when the caller stops early, as it does on Ctrl-C.
            with warnings.catch_warnings(action="ignore"):
                results.close()


def _reported(
    results: Generator[Result, None, None], total: int, stage: str, progress: Progress
) -> Iterator[Result]:
    progress(stage, 0, total)
    with closing(results):  # Stops the workers, whoever ends the loop.
        for done, result in enumerate(results, 1):
            progress(stage, done, total)
            yield result
