"""The corpus: a zarr 3 group of samples that is read whole or not at all."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import HandfarmError, choices
from ...core.jobs.runner import Progress, Runner, run_jobs, silent, worth
from ...core.storage.places import SHARE_IT, OnDisk, Place, place
from ..recipe import Recipe, from_format_1
from .layout import ARRAYS, FORMAT, METADATA, VERSION, sample_hashes, shard_key, split
from .shards import (
    PLAN,
    RECEIPTS,
    DamagedCorpusError,
    Receipt,
    Shards,
    checksum,
    content_digest,
    damaged,
    seal,
    unseal,
)

__all__ = ["ARRAYS", "Corpus", "Verdict", "is_corpus", "split", "verify"]

_VERIFIED_A_SECOND = 250e6  # stored bytes, on one core
_SHARDS_A_CHECK = 16


def is_corpus(path: str | Path | Place) -> bool:
    """Whether handfarm made this folder, however damaged it is now."""
    for key in (METADATA, f"depth/{METADATA}", f"{RECEIPTS}0"):
        with suppress(ValueError, LookupError, TypeError):
            if json.loads((place(path) / key).read() or b"")["attributes"]["format"] == FORMAT:
                return True
    return False


def read_record(folder: Place, content: bytes | None) -> dict[str, Any] | None:
    """The attributes in a corpus's own zarr.json, or None if that is lost or altered."""
    if (attributes := unseal(content)) is None or "version" not in attributes:
        return None
    if attributes["version"] > VERSION:
        raise HandfarmError(
            f"{folder}: the corpus has format version {attributes['version']}, and this "
            f"handfarm reads up to {VERSION}. Upgrade handfarm."
        )
    return attributes


@dataclass(frozen=True, eq=False)
class Corpus:
    """A finished corpus. It holds no file open, and may be passed to jobs."""

    folder: Place
    _record: bytes = field(repr=False)

    @classmethod
    def open(cls, path: str | Path | Place) -> "Corpus":
        """Check the metadata and the size of every shard. Content is checked as it is read."""
        corpus = cls._recorded(place(path))
        corpus._check_listing()
        return corpus

    @classmethod
    def _recorded(cls, folder: Place) -> "Corpus":
        content = (folder / METADATA).read() or b""
        if read_record(folder, content):
            return cls(folder, content)
        if is_corpus(folder):
            raise damaged(folder, f"{METADATA} is missing or was altered")
        raise HandfarmError(f"{folder}: no corpus is there. Make one with `handfarm generate`.")

    def __reduce__(self) -> tuple[type, tuple[Place, bytes]]:
        return Corpus, (self.folder, self._record)  # A task is the same whatever has been cached.

    def __len__(self) -> int:
        return int(self.attributes["samples"])

    @property
    def path(self) -> Path | str:
        """The folder, or the s3:// address."""
        return self.folder.typed if isinstance(self.folder, OnDisk) else str(self.folder)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        return dict(json.loads(self._record)["attributes"])

    @cached_property
    def recipe(self) -> Recipe:
        stored, old = self.attributes["recipe"], self.attributes["version"] == 1
        return Recipe.from_dict(from_format_1(stored) if old else stored, str(self.path))

    @cached_property
    def _shards(self) -> Shards:
        return Shards.of(self.folder, self.attributes)

    @property
    def names(self) -> list[str]:
        return list(self.attributes["postures"])

    @property
    def seed(self) -> int:
        return int(self.attributes["seed"])

    @property
    def digest(self) -> str:
        return str(self.attributes["digest"])

    def shards(self) -> list[slice]:
        """The rows of each shard: what one job should read at a time."""
        return split(slice(0, len(self)), self.attributes["shard_samples"])

    def read(self, name: str, rows: slice) -> Array:
        """These rows of one of `ARRAYS`. Each shard that they touch is fetched and checked."""
        if name not in ARRAYS:
            raise HandfarmError(f'{self.path}: has no array "{name}". Use {choices(ARRAYS)}.')
        shards, wanted = self._shards, range(len(self))[rows]
        if not wanted:
            return np.empty((0, *shards.layout.row(name)), ARRAYS[name])
        step, pieces = shards.layout.shard_samples, []
        first, last = sorted((wanted[0], wanted[-1]))
        for shard in range(first // step, last // step + 1):
            content = shards.file(name, shard, self._receipt(shard))
            inside = slice(max(first - shard * step, 0), min(last + 1 - shard * step, step))
            pieces.append(shards.layout.decode(name, content, inside))
        return (pieces[0] if len(pieces) == 1 else np.concatenate(pieces))[:: wanted.step]

    def check(self, jobs: int | None = None, progress: Progress = silent) -> None:
        """Raise unless every file matches its checksum. Unlike `verify`, this decodes nothing."""
        numbers = self._shards.numbers()
        tasks = [(self, numbers[i : i + _SHARDS_A_CHECK]) for i in numbers[::_SHARDS_A_CHECK]]
        steps = [sum(len(self._shards.rows(i)) for i in some) for _, some in tasks]
        list(Runner(jobs, progress).map(_check, tasks, "Checking", steps))

    def first(self, samples: int) -> "Corpus":
        """The corpus that `generate` would make of no more than so many samples."""
        if samples >= len(self):
            return self
        fewer = self.attributes | {"samples": samples}
        shards = Shards.of(self.folder, fewer)
        digest = content_digest(self.names, (shards.receipt(i).hashes for i in shards.numbers()))
        wanted = (*PLAN, "version", "handfarm", "samples", "postures")
        kept = {key: fewer[key] for key in wanted if key in fewer}
        return Corpus(self.folder, seal(kept | {"digest": digest}))

    def _receipt(self, shard: int) -> Receipt:
        try:
            return self._shards.receipt(shard)
        except DamagedCorpusError:
            if not is_corpus(self.folder):
                raise HandfarmError(f"{self.path}: the corpus is not there. {SHARE_IT}.") from None
            raise

    def _check_listing(self) -> None:
        if self.attributes["digest"] is None:
            raise damaged(self.folder, "it is unfinished")
        for key, expected in self.attributes["metadata"].items():
            if checksum((self.folder / key).read() or b"") != expected:
                raise damaged(self.folder, f"{key} is missing or was altered")
        sizes, shards = dict(self.folder.files()), self._shards.numbers()
        found = sum(sizes.get(shard_key(name, i), 0) for name in ARRAYS for i in shards)
        if found == self.attributes["bytes"] and all(f"{RECEIPTS}{i}" in sizes for i in shards):
            return
        for shard in shards:
            for name, (expected, _) in self._receipt(shard).files.items():
                if (size := sizes.get(key := shard_key(name, shard))) != expected:
                    fault = "is missing" if size is None else f"has {size} bytes, not {expected}"
                    raise damaged(self.folder, f"{key} {fault}")


def _check(corpus: Corpus, shards: range) -> None:
    for shard in shards:
        corpus._shards.check(shard, corpus._receipt(shard))


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. Only a complete corpus has a digest; any other has a problem."""

    samples: int  # as recorded, or 0 if the record is lost
    complete: bool
    digest: str | None
    problem: str | None


def _hash_shard(corpus: Corpus, rows: slice) -> bytes:
    return sample_hashes({name: corpus.read(name, rows) for name in ARRAYS})


def verify(path: str | Path, *, jobs: int | None = None, progress: Progress = silent) -> Verdict:
    """Read every sample again and compare with the digest. Raises only if this is no corpus."""
    samples = 0
    try:
        corpus = Corpus._recorded(place(path))
        samples = len(corpus)
        corpus._check_listing()
        tasks = [(corpus, rows) for rows in corpus.shards()]
        steps = [rows.stop - rows.start for _, rows in tasks]
        jobs = worth(jobs, corpus.attributes["bytes"] / _VERIFIED_A_SECOND)
        hashes = run_jobs(
            _hash_shard, tasks, jobs=jobs, stage="Verifying", progress=progress, steps=steps
        )
        if content_digest(corpus.names, hashes) != corpus.digest:
            raise damaged(corpus.folder, "its samples do not match its digest")
    except DamagedCorpusError as error:
        return Verdict(samples, False, None, str(error))
    return Verdict(samples, True, corpus.digest, None)
