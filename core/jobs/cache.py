"""The work folder: a cache of tasks' results, which every worker and a later run can read.

A part is named by a hash of all that went into it, so it is never stale and is made only once.
"""

import io
import json
import os
import secrets
import socket
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import psutil

from ..arrays import Array
from ..errors import HandfarmError
from ..storage.owned import Owned
from ..storage.places import SHARE_IT, OnDisk, Place, place
from ..version import fingerprint
from .runner import Runner, Task

Arrays = Mapping[str, Array]

_TEMPORARY = "handfarm-passing"  # Only a folder that holds this file is ever removed.
_RUN = "handfarm-run-"  # Each run that is using such a folder has a file of this prefix in it.
_LONGEST_RUN_S = 7 * 24 * 3600
_ADVICE = "Choose another with `work=`"


def _owned(folder: Place) -> Owned:
    names = rf"[0-9a-f]{{40}}\.npz|{_TEMPORARY}|{_RUN}[0-9a-f]{{16}}"
    return Owned(folder, "work folder", "handfarm-work-1", names)


def _part_name(key: Any) -> str:
    return f"{joblib.hash((fingerprint(), key), 'sha1')}.npz"


@dataclass(frozen=True)
class Part:
    """Named arrays in a work folder. It is small, so tasks may carry it."""

    file: Place

    def load(self) -> dict[str, Array]:
        if (content := self.file.read()) is None:
            raise HandfarmError(f"{self.file}: this finished part is missing. {SHARE_IT}.")
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                return dict(arrays)
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError) as error:
            self.file.delete()  # Its name is a part's, in a folder that is ours.
            raise HandfarmError(
                f"{self.file}: this finished part was damaged, and has been removed. "
                "Run the command again."
            ) from error

    def save(self, arrays: Arrays) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self.file.write(buffer.getvalue())


@dataclass(frozen=True)
class Cache:
    folder: Place

    @classmethod
    def open(cls, folder: Place) -> "Cache":
        """Make the folder, or go on with one that an earlier run left. It is kept for good."""
        _owned(folder).claim(_ADVICE)
        _owned(folder).remove([_TEMPORARY])
        return cls(folder)

    def put(self, arrays: Arrays) -> Part:
        """Keep arrays that many tasks need."""
        part = Part(self.folder / _part_name(dict(arrays)))
        part.save(arrays)
        return part

    def run(
        self,
        runner: Runner,
        function: Callable[..., Arrays],
        tasks: Sequence[Task],
        stage: str,
        steps: Sequence[int] | None = None,
    ) -> list[Part]:
        """`Runner.map` for tasks that give arrays. Workers save them, and no task is done twice.

        `function` must be importable, and all that decides its result must be in the task: the
        content of a file that it names does not count.
        """
        finished = dict(self.folder.files())
        names = [_part_name((function, task)) for task in tasks]
        parts = [Part(self.folder / name) for name in names]
        left = [i for i, name in enumerate(names) if name not in finished]
        todo = [(self, parts[i], function, tasks[i]) for i in left]
        steps = steps and [steps[i] for i in left]
        list(runner.map(_run_and_save, todo, stage, steps))
        return parts


def _run_and_save(work: Cache, part: Part, function: Callable[..., Arrays], task: Task) -> None:
    arrays = function(*task)
    if not _owned(work.folder).is_marked():
        raise HandfarmError(f"{work.folder}: the work folder is not there. {SHARE_IT}.")
    part.save(arrays)


def _is_running(run: Place) -> bool:
    """A run that was killed leaves its file. One on another machine is given the longest time."""
    with suppress(ValueError, TypeError):
        host, process, began_s = json.loads(run.read() or b"")
        alive = host != socket.gethostname() or psutil.pid_exists(process)
        return bool(alive and time.time() < began_s + _LONGEST_RUN_S)
    return False


def _leave(owned: Owned, run: str, *, keep_parts: bool) -> None:
    """The last run to leave a temporary work folder clears it."""
    owned.remove([run])
    names = [name for name, _ in owned.folder.files()]
    wanted = keep_parts and any(name.endswith(".npz") for name in names)
    others = (owned.folder / name for name in names if name.startswith(_RUN))
    if _TEMPORARY in names and not wanted and not any(map(_is_running, others)):
        owned.clear()


@contextmanager
def workspace(folder: Place | None = None, *, resumable: bool = True) -> Iterator[Cache]:
    """A work folder that is removed after the block, by default a temporary one.

    If it is `resumable`, what an unfinished block leaves in it is there for the next. One that
    `Cache.open` has kept stays, and so does one that another run is still using.
    """
    if folder is None:
        with tempfile.TemporaryDirectory(prefix="handfarm-") as scratch:
            yield Cache.open(place(scratch))
        return
    owned, run = _owned(folder), f"{_RUN}{secrets.token_hex(8)}"
    if not owned.is_marked():
        owned.check(_ADVICE)
        (folder / _TEMPORARY).write(b"handfarm removes its files here when it has finished.\n")
    try:
        (folder / run).write(json.dumps([socket.gethostname(), os.getpid(), time.time()]).encode())
        owned.claim(_ADVICE)
        yield Cache(folder)
    except BaseException:
        with suppress(HandfarmError):  # The first fault is the one to report.
            _leave(owned, run, keep_parts=resumable)
        raise
    _leave(owned, run, keep_parts=False)


def workspace_for(
    data: Place, output: str | Path | None, chosen: str | Path | None, runner: Runner
) -> AbstractContextManager[Cache]:
    """The work folder for making `output` from `data`. One that the user has `chosen` is kept.

    Otherwise it lies beside `output` or, if a cluster may not see that, beside `data`.
    """
    if chosen is not None:
        return nullcontext(Cache.open(place(chosen)))
    if output is None:
        shared = data.beside(f".work-{secrets.token_hex(4)}") if runner.on_cluster else None
        return workspace(shared, resumable=False)
    if isinstance(result := place(output), OnDisk) and runner.on_cluster:
        return workspace(data.beside(f".work-{joblib.hash(result)[:8]}"))
    return workspace(result.beside(".work"))
