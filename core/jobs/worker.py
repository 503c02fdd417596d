"""What every worker process does, whether it is on this machine or on a cluster."""

import ctypes
import gc
import platform
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from ..errors import HandfarmError

Task = tuple[Any, ...]
"""The arguments of one call."""

TASKS_PER_WORKER = 16
"""How far each worker may run ahead of the caller."""

is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)
"""On a cluster's worker, whether the command no longer wants the task that is running."""

# M_TRIM_THRESHOLD and M_MMAP_THRESHOLD: a task's arrays reuse the last one's pages.
_MALLOC = {-1: 256 << 20, -3: 32 << 20}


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


def load(module: str) -> None:
    """Import a module, and keep the garbage collector from scanning its permanent objects."""
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def workers_died(stage: str, index: int, deaths: int) -> HandfarmError:
    return HandfarmError(
        f"{stage}: workers died {deaths} times in a row at task {index + 1}, most likely because "
        "they ran out of memory. Give each more, or lower `jobs=`, and run the command again."
    )
