"""The cache in the user's cache folder, which outlives a run and keeps to a size."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from ..arrays import Array
from ..errors import HandfarmError
from ..storage.places import OnDisk, is_partial
from .cache import Arrays, Cache, Part, Work, running_in, work_folder
from .runner import Runner

FOLDER_VARIABLE, SIZE_VARIABLE = "HANDFARM_CACHE", "HANDFARM_CACHE_MB"
DEFAULT_MB = 500

_CLOCK_STEP_S = 2.0  # Some file systems round a file's time down by so much.


@dataclass(frozen=True)
class _Carried(Part):
    """A part that goes to each worker with its task."""

    arrays: dict[str, Array] = field(compare=False, repr=False)

    def load(self) -> dict[str, Array]:
        return self.arrays


@dataclass(frozen=True)
class UserCache(Cache):
    """A cluster's workers need not see it: they send their results to this process."""

    folder: OnDisk

    def reading(self, runner: Runner) -> Runner:
        return runner.local if runner.on_cluster else runner

    def for_tasks(self, arrays: Arrays) -> Part:
        return _Carried(self.put(arrays).file, dict(arrays))

    def _finished(self, names: Sequence[str]) -> set[str]:
        """Marks the parts as used just now. One that is damaged is made again."""
        whole = set()
        for name in names:
            with suppress(OSError, HandfarmError):
                os.utime((file := self.folder / name).path)
                Part(file).load()
                whole.add(name)
        return whole

    def _make(self, runner: Runner, function: Callable[..., Arrays], work: Work) -> None:
        results = runner.map(function, work.tasks, work.stage, work.steps)
        for part, arrays in zip(work.parts, results, strict=True):
            part.save(arrays, sync=False)


def _most_bytes() -> int:
    if not (typed := os.environ.get(SIZE_VARIABLE, "").strip() or str(DEFAULT_MB)).isdecimal():
        raise HandfarmError(f'{SIZE_VARIABLE} is "{typed}". Give a whole number of megabytes.')
    return int(typed) * 10**6


def _trim(folder: OnDisk, most_bytes: int) -> None:
    """Remove the parts that were used longest ago, but none that a running command has used."""
    owned, parts = work_folder(folder), []
    in_use_since = min(running_in(folder), default=time.time() + 2 * _CLOCK_STEP_S) - _CLOCK_STEP_S
    for name, size in folder.files():
        with suppress(OSError):
            if (name.endswith(".npz") or is_partial(name)) and owned.owns(name):
                parts.append(((folder / name).path.stat().st_mtime, size, name))
    excess = sum(size for _, size, _ in parts) - most_bytes
    for used, size, name in sorted(parts):
        if excess <= 0 or used >= in_use_since:
            break
        owned.remove([name])
        excess -= size


@contextmanager
def user_cache() -> Iterator[Cache]:
    """The cache, for one run. It may outgrow its size meanwhile, and is trimmed afterwards."""
    chosen = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("handfarm", False)
    path, most_bytes = Path(chosen).expanduser().absolute(), _most_bytes()
    cache = UserCache(OnDisk(path, path))
    work_folder(cache.folder).claim(f"Name another in {FOLDER_VARIABLE}")
    try:
        with cache.in_use():
            yield cache
    finally:
        _trim(cache.folder, most_bytes)
