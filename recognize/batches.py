"""Answering frames on several threads, in order.

Decoders, kernels and networks all release Python's lock, and threads cost nothing to start.
"""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from ..core.frames.pixels import quiet_opencv

Result = TypeVar("Result")

_TASKS_A_THREAD = 8  # in one batch


def in_batches(tasks: Iterator[Callable[[], Result]], threads: int) -> Iterator[Result]:
    """Each task's result. An error, in a task or in making one, follows the results before it.

    No task runs while the caller has a result. Decoders silence the whole process's warnings, which
    threads would restore in the wrong order, so that is done once around each batch.
    """
    with ThreadPoolExecutor(threads) as pool:
        while True:
            batch: list[Future[Result]] = []
            with warnings.catch_warnings(action="ignore"), quiet_opencv():
                try:
                    for task in islice(tasks, _TASKS_A_THREAD * threads):
                        batch.append(pool.submit(task))
                except Exception as error:
                    batch.append(Future())
                    batch[-1].set_exception(error)
                wait(batch)
            if not batch:
                return
            yield from (future.result() for future in batch)
