"""Vectors wait in the temporary folder until there is a basis to project them on."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.jobs import Progress, run_jobs
from .eigenspace import Moments

Batch = tuple[Array, ...]
"""(n, D) vectors, their (n,) labels, and anything else that goes with each."""


def _describe(describe: Callable[[], Batch], postures: int, file: Path) -> Moments:
    vectors, labels, *rest = describe()
    np.savez(file, vectors.astype(np.float16), labels, *rest)
    return Moments.of(vectors, labels, postures)


def _stored(file: Path) -> Batch:
    with np.load(file) as arrays:
        vectors, *rest = arrays.values()
    return vectors.astype(np.float32), *rest


@contextmanager
def spooled(
    work: Sequence[Callable[[], Batch]], postures: int, jobs: int | None, progress: Progress
) -> Iterator[tuple[Moments, Iterator[Batch]]]:
    """Run each piece of work as a job. Gives the moments of all, and their batches in order."""
    with tempfile.TemporaryDirectory(prefix="handfarm-") as scratch:
        tasks = [(piece, postures, Path(scratch, f"{i}.npz")) for i, piece in enumerate(work)]
        parts = run_jobs(_describe, tasks, jobs=jobs, stage="Describing", progress=progress)
        yield reduce(add, parts), (_stored(file) for *_, file in tasks)
