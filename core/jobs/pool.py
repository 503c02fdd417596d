"""Running tasks in loky's worker processes on this machine. Any of them may be killed."""

import logging
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import cloudpickle
import loky
import psutil
from loky.backend.context import LokyContext

from ..errors import HandfarmError
from ..interrupts import deferring_interrupts
from ..storage.environment import s3_settings
from .worker import TASKS_PER_WORKER, Task, load, prepare_worker, workers_died

_Packed = bytes | Path  # a result's pickle, or the file that holds it

_IDLE_S, _LONGEST_WAIT_S = 300, 30
_MOST_DEATHS = 4  # After this many with no result between them, the task itself is the cause.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# loky would wait for ever for the rest of a message whose sender was killed. A pipe takes 4 kB in
# one piece, so longer results go by file.
_MOST_PIPED_BYTES = 3000


class _Pool:
    """If a worker dies, all that is submitted fails with `BrokenExecutor`."""

    def __init__(self, workers: int) -> None:
        self.workers, self.settings = workers, s3_settings()
        self._folder = tempfile.mkdtemp(prefix="handfarm-")
        self._clear = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        # loky replaces a worker that has grown by 300 MB, which loses nothing.
        warnings.filterwarnings("ignore", "A worker .* while some jobs")
        # Importing joblib would make its own copy of loky the default context.
        self._executor = loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_S, context=LokyContext(), env=_ONE_THREAD,
            initializer=_start_worker, initargs=(os.getpid(), self._folder),
        )  # fmt: skip

    def submit(self, function: Callable[..., Any], task: Task) -> "Future[_Packed]":
        with _holding_interrupts():  # loky starts its workers here.
            future: Future[_Packed] = self._executor.submit(_run, self._folder, function, task)
        return future

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._clear()


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """A process that starts in the block gets no Ctrl-C, at which its imports would complain."""
    with deferring_interrupts(), ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # Starting that lets signals through again.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


@contextmanager
def in_background(function: Callable[[], None]) -> Iterator[None]:
    """Call it in a process of its own, and ignore its outcome.

    The block's end waits for it, since a kill may leave its files half written. An error does not.
    """
    pool = _Pool(1)
    try:
        call = pool.submit(function, ())
        yield
        wait([call], _LONGEST_WAIT_S)
    finally:
        pool.stop()


_idle: list[_Pool] = []  # Workers take seconds to start, so they serve the next stage too.


def has_idle_workers() -> bool:
    return bool(_idle)


def stop_workers() -> None:
    """End the idle workers at once."""
    while _idle:
        _idle.pop().stop()


@dataclass(frozen=True)
class LocalWorkers:
    """An `Engine` of at most `count` processes. loky itself never runs a task again."""

    count: int

    def _take_pool(self, least: int) -> _Pool:
        for pool in _idle:
            if least <= pool.workers <= self.count and pool.settings == s3_settings():
                _idle.remove(pool)
                return pool
        stop_workers()
        return _Pool(least)

    def preload(self, module: str) -> None:
        _idle.append(pool := self._take_pool(self.count))
        for _ in range(self.count):
            pool.submit(load, (module,))

    def map(
        self, function: Callable[..., Any], tasks: Sequence[Task], stage: str
    ) -> Generator[Any, None, None]:
        done = deaths = 0
        while done < len(tasks):
            pool, pending = self._take_pool(min(self.count, len(tasks))), deque[Future[_Packed]]()
            try:
                while done < len(tasks):
                    for task in tasks[done + len(pending) : done + self.count * TASKS_PER_WORKER]:
                        pending.append(pool.submit(function, task))
                    result = _unpack(pending.popleft().result())
                    done, deaths = done + 1, 0
                    yield result
            except BrokenExecutor as error:
                if (deaths := deaths + 1) == _MOST_DEATHS:
                    raise workers_died(stage, done, deaths) from error
            finally:
                if done == len(tasks):
                    _idle.append(pool)
                else:
                    pool.stop()


def _unpack(packed: _Packed) -> Any:
    if isinstance(packed, bytes):
        return cloudpickle.loads(packed)
    content = packed.read_bytes()
    packed.unlink()
    return cloudpickle.loads(content)


def _run(folder: str, function: Callable[..., Any], task: Task) -> _Packed:
    content: bytes = cloudpickle.dumps(function(*task))
    if len(content) <= _MOST_PIPED_BYTES:
        return content
    try:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(content)
    except OSError as error:
        raise HandfarmError(
            f"{folder}: cannot write there ({error.strerror}). Make room, or set TMPDIR."
        ) from error
    return Path(file.name)


def _start_worker(parent: int, folder: str) -> None:
    """Leave Ctrl-C and messages to the command, and end with it even if it is killed."""

    def watch() -> None:
        # An orphan gets a new parent on Unix. On Windows it keeps the dead one's number.
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    logging.getLogger("handfarm").addHandler(logging.NullHandler())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # Otherwise blosc's lock has a name, and a warning when it is left.
        multiprocessing.set_start_method("fork", force=True)
    threading.Thread(target=watch, daemon=True).start()
    prepare_worker()
