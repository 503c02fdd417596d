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
from typing import Any, NamedTuple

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


def work_folder(folder: Place) -> Owned:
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

    def save(self, arrays: Arrays, *, sync: bool = True) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self.file.write(buffer.getvalue(), sync=sync)


class Work(NamedTuple):
    """Tasks that are yet to be done, and the parts that will hold their results."""

    tasks: list[Task]
    parts: list[Part]
    stage: str
    steps: list[int] | None


@dataclass(frozen=True)
class Cache:
    folder: Place

    @classmethod
    def open(cls, folder: Place) -> "Cache":
        """Make the folder, or go on with one that an earlier run left. It is kept for good."""
        work_folder(folder).claim(_ADVICE)
        work_folder(folder).remove([_TEMPORARY])
        return cls(folder)

    def put(self, arrays: Arrays) -> Part:
        """Keep arrays that many tasks need."""
        part = Part(self.folder / _part_name(dict(arrays)))
        part.save(arrays)
        return part

    def for_tasks(self, arrays: Arrays) -> Part:
        """`put`, for arrays that tasks load wherever they run."""
        return self.put(arrays)

    def run(
        self,
        runner: Runner,
        function: Callable[..., Arrays],
        tasks: Sequence[Task],
        stage: str,
        steps: Sequence[int] | None = None,
        step_s: float | None = None,
    ) -> list[Part]:
        """`Runner.map` for tasks that give arrays. Workers save them, and no task is done twice.

        `function` must be importable, and all that decides its result must be in the task: the
        content of a file that it names does not count. Given about how many seconds a step takes,
        no workers are started if little is left to do.
        """
        names = [_part_name((function, task)) for task in tasks]
        parts, finished = [Part(self.folder / name) for name in names], self._finished(names)
        left = [i for i, name in enumerate(names) if name not in finished]
        todo = [steps[i] for i in left] if steps else None
        if step_s is not None:
            runner = runner.sized_for(step_s * (sum(todo) if todo else len(left)))
        work = Work([tasks[i] for i in left], [parts[i] for i in left], stage, todo)
        self._make(runner, function, work)
        return parts

    def remember(self, key: Any, make: Callable[[], Arrays]) -> dict[str, Array]:
        """The arrays that `key` decides. If they are not kept, this process makes them."""
        part = Part(self.folder / (name := _part_name(key)))
        if name not in self._finished([name]):
            part.save(make())
        return part.load()

    def reading(self, runner: Runner) -> Runner:
        """The runner for tasks that read or write parts themselves."""
        return runner

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Tell other runs, for as long as the block lasts, that this one uses the folder."""
        run = self.folder / f"{_RUN}{secrets.token_hex(8)}"
        try:
            run.write(json.dumps([socket.gethostname(), os.getpid(), time.time()]).encode())
            yield
        finally:
            with suppress(HandfarmError):  # The first fault is the one to report.
                run.delete()

    def _finished(self, names: Sequence[str]) -> set[str]:
        return {name for name, _ in self.folder.files()}.intersection(names)

    def _make(self, runner: Runner, function: Callable[..., Arrays], work: Work) -> None:
        pairs = zip(work.parts, work.tasks, strict=True)
        todo = [(self, part, function, task) for part, task in pairs]
        list(runner.map(_run_and_save, todo, work.stage, work.steps))


def _run_and_save(work: Cache, part: Part, function: Callable[..., Arrays], task: Task) -> None:
    arrays = function(*task)
    if not work_folder(work.folder).is_marked():
        raise HandfarmError(f"{work.folder}: the work folder is not there. {SHARE_IT}.")
    part.save(arrays)


def running_in(folder: Place) -> Iterator[float]:
    """When each run began that still uses this folder.

    A run that was killed leaves its file. One on another machine is given the longest time.
    """
    for name in [name for name, _ in folder.files() if name.startswith(_RUN)]:
        with suppress(ValueError, TypeError):
            host, process, began_s = json.loads((folder / name).read() or b"")
            alive = host != socket.gethostname() or psutil.pid_exists(process)
            if alive and time.time() < began_s + _LONGEST_RUN_S:
                yield began_s


def _leave(owned: Owned, *, keep_parts: bool) -> None:
    """The last run to leave a temporary work folder clears it."""
    names = [name for name, _ in owned.folder.files()]
    wanted = keep_parts and any(name.endswith(".npz") for name in names)
    if _TEMPORARY in names and not wanted and not any(running_in(owned.folder)):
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
    owned, cache = work_folder(folder), Cache(folder)
    if not owned.is_marked():
        owned.check(_ADVICE)
        (folder / _TEMPORARY).write(b"handfarm removes its files here when it has finished.\n")
    try:
        with cache.in_use():
            owned.claim(_ADVICE)
            yield cache
    except BaseException:
        with suppress(HandfarmError):  # The first fault is the one to report.
            _leave(owned, keep_parts=resumable)
        raise
    _leave(owned, keep_parts=False)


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
