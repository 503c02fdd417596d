"""This machine's worker processes: joblib's own pool, made safe to kill at any moment."""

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
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals import loky
from joblib.externals.loky.backend.context import LokyContext

from ..errors import HandfarmError
from ..storage.places import s3_settings

Packed = bytes | Path
"""A result's pickle, or the file that holds it."""

_IDLE_S = 300
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# loky would wait for ever for the rest of a message whose sender was killed. A pipe takes 4 kB in
# one piece, so longer results go by file.
_MOST_PIPED_BYTES = 3000


class _Context(LokyContext):  # type: ignore[misc]
    """Notes the workers that loky starts."""

    def __init__(self) -> None:
        self.workers: list[Any] = []

    def Process(self, **options: Any) -> Any:
        self.workers.append(worker := super().Process(**options))
        return worker


class Pool:
    """If a worker dies, all that is submitted fails with `BrokenExecutor`."""

    def __init__(self, workers: int, prepare: Callable[[], None]) -> None:
        self.workers, self.settings = workers, s3_settings()
        self._context, self._folder = _Context(), tempfile.mkdtemp(prefix="handfarm-")
        self._clear = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        # loky replaces a worker that has grown by 300 MB, which loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        self._executor = loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_S, context=self._context, env=_ONE_THREAD,
            initializer=_start_worker, initargs=(os.getpid(), self._folder, prepare),
        )  # fmt: skip

    def submit(self, function: Callable[..., Any], *arguments: Any) -> "Future[Packed]":
        future: Future[Packed] = self._executor.submit(_run, self._folder, function, arguments)
        return future

    def stop(self) -> None:
        """At once. loky's own `kill_workers` prints a KeyError if tasks are waiting."""
        for worker in self._context.workers:
            if worker.pid:
                worker.terminate()
        self._executor.shutdown()
        self._clear()


def unpack(packed: Packed) -> Any:
    if isinstance(packed, bytes):
        return cloudpickle.loads(packed)
    content = packed.read_bytes()
    packed.unlink()
    return cloudpickle.loads(content)


def _run(folder: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Packed:
    content: bytes = cloudpickle.dumps(function(*arguments))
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


def _start_worker(parent: int, folder: str, prepare: Callable[[], None]) -> None:
    """Leave Ctrl-C to the command, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    logging.getLogger("handfarm").addHandler(logging.NullHandler())  # The command speaks for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # Otherwise blosc's lock has a name, and a warning when it is left.
        multiprocessing.set_start_method("fork", force=True)
    threading.Thread(target=watch, daemon=True).start()
    prepare()
