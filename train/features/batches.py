"""Vectors wait in the work folder until there is a basis to project them on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from ...core.arrays import Array
from ...core.jobs.cache import Arrays, Cache, Part
from ...core.jobs.runner import Progress, Runner, run_jobs
from .moments import Moments

Batch = tuple[Array, ...]
"""(n, D) vectors, their (n,) labels, and anything else that goes with each."""

_PARTS_A_SUM = 64


def _packed(vectors: Array, *rest: Array) -> Arrays:
    return {str(i): array for i, array in enumerate((vectors.astype(np.float16), *rest))}


def _describe(piece: Callable[[], Batch]) -> Arrays:
    return _packed(*piece())


def read_batch(part: Part) -> Batch:
    vectors, *rest = part.load().values()
    return vectors.astype(np.float32), *rest


def _sum(parts: list[Part], postures: int) -> Moments:
    return reduce(add, (Moments.of(b[0], b[1], postures) for b in map(read_batch, parts)))


@dataclass(frozen=True)
class Spool:
    parts: list[Part]  # one for each piece, for `read_batch`
    moments: Moments  # of all

    def batches(self) -> Iterator[Batch]:
        return map(read_batch, self.parts)


def spool(
    work: Cache,
    pieces: Sequence[Callable[[], Batch]],
    postures: int,
    jobs: int | None,
    progress: Progress,
    made: Iterable[Batch] = (),
    rows: Sequence[slice] = (),
) -> Spool:
    """Run each piece as a job, unless `work` holds its batch already. Any `made` come first.

    Progress counts samples if each piece's `rows` of the corpus are given.
    """
    parts, tasks = [work.put(_packed(*batch)) for batch in made], [(piece,) for piece in pieces]
    steps = [some.stop - some.start for some in rows]
    parts += work.run(Runner(jobs, progress), _describe, tasks, "Describing", steps)
    groups = [(parts[i : i + _PARTS_A_SUM], postures) for i in range(0, len(parts), _PARTS_A_SUM)]
    return Spool(parts, reduce(add, run_jobs(_sum, groups, jobs=jobs, stage="Summing")))
