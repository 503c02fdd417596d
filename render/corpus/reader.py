"""The corpus: a zarr 3 group of samples that is read whole or not at all."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import HandfarmError, choices
from ...core.jobs.runner import Progress, Runner, silent
from ...core.storage.places import SHARE_IT, OnDisk, Place, place
from ..hands import people_of
from ..recipe import Recipe, from_format_1
from .derived import DERIVED, derived_labels, through_pinhole
from .layout import FORMAT, METADATA, VERSION, sample_hashes, split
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

__all__ = ["Corpus", "Verdict", "is_corpus", "split", "verify"]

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
    _fetched: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # checked files, by key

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

    def __bool__(self) -> bool:
        return True  # A corpus of gestures alone has clips, but no samples.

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
    def series(self) -> list[Shards]:
        """The shards of each series. The rendered samples come first."""
        return Shards.of(self.folder, self.attributes)

    @property
    def arrays(self) -> list[str]:
        """The names of the stored arrays."""
        return [name for shards in self.series for name in shards.layout.names]

    def _series_of(self, name: str) -> Shards:
        for shards in self.series:
            if name in shards.layout.names:
                return shards
        raise HandfarmError(f'{self.path}: has no array "{name}". Use {choices(self.arrays)}.')

    @property
    def names(self) -> list[str]:
        return list(self.attributes["postures"])

    @property
    def seed(self) -> int:
        return int(self.attributes["seed"])

    @property
    def digest(self) -> str:
        return str(self.attributes["digest"])

    def shards(self, name: str = "depth") -> list[slice]:
        """The rows of each shard of an array: what one job should read at a time."""
        shards = self._series_of(name)
        return split(slice(0, shards.samples), shards.layout.shard_samples)

    def read(self, name: str, rows: slice, *, pinhole: bool = False) -> Array:
        """These rows of an array. Each shard that they touch is fetched and checked.

        Labels that the corpus does not store are worked out, if they can be. With `pinhole`, images
        through a lens that distorts are resampled, and `camera` is the pinhole camera of those.
        """
        if name in DERIVED and name not in self.arrays:
            return self.labels(rows)[name]
        values = self._stored(name, rows)
        if pinhole and self.attributes["recipe"]["camera"].get("calibration"):
            return through_pinhole(self._series_of(name).layout[name], values, self.recipe)
        return values

    def labels(self, rows: slice, known: Mapping[str, Array] | None = None) -> dict[str, Array]:
        """The labels of every hand in these rows. `known` holds any arrays of them already read."""

        def read(name: str) -> Array:
            return known[name] if known and name in known else self._stored(name, rows)

        if "instances" in self.arrays:
            return {name: read(name) for name in (*DERIVED, "hand_holds")}
        people = people_of(self.recipe, np.array(range(len(self))[rows]))
        stored = {"person": read("person")} if "person" in self.arrays else {"person": people}
        return derived_labels(read, self.recipe) | stored

    def _stored(self, name: str, rows: slice) -> Array:
        shards = self._series_of(name)
        if not (wanted := range(shards.samples)[rows]):
            return np.empty((0, *shards.layout[name].row), shards.layout[name].dtype)
        step, pieces = shards.layout.shard_samples, []
        first, last = sorted((wanted[0], wanted[-1]))
        for shard in range(first // step, last // step + 1):
            content = self._fetched.get(shards.layout[name].key(shard))
            content = content or shards.file(name, shard, _receipt(shards, shard))
            inside = slice(max(first - shard * step, 0), min(last + 1 - shard * step, step))
            pieces.append(shards.layout.decode(name, content, inside))
        return (pieces[0] if len(pieces) == 1 else np.concatenate(pieces))[:: wanted.step]

    def with_shard(self, rows: slice) -> "Corpus":
        """The corpus with every file of one of its `shards()` fetched, checked and in memory."""
        shards = self.series[0]
        receipt = _receipt(shards, shard := rows.start // shards.layout.shard_samples)
        files = {a.key(shard): shards.file(a.name, shard, receipt) for a in shards.layout.arrays}
        return replace(self, _fetched=files)

    def check(self, jobs: int | None = None, progress: Progress = silent) -> None:
        """Raise unless every file matches its checksum. Unlike `verify`, this decodes nothing."""
        tasks = [
            (shards, shards.numbers()[i : i + _SHARDS_A_CHECK])
            for shards in self.series
            for i in shards.numbers()[::_SHARDS_A_CHECK]
        ]
        steps = [sum(len(shards.rows(i)) for i in numbers) for shards, numbers in tasks]
        list(Runner(jobs, progress).map(_check, tasks, "Checking", steps))

    def first(self, samples: int) -> "Corpus":
        """The corpus that `generate` would make of no more than so many samples."""
        if samples >= len(self):
            return self
        fewer = self.attributes | {"samples": samples}
        series = Shards.of(self.folder, fewer)
        hashes = (shards.receipt(i).hashes for shards in series for i in shards.numbers())
        digest = content_digest(self.names, hashes)
        wanted = (*PLAN, "version", "handfarm", "samples", "postures", "arrays", "series")
        kept = {key: fewer[key] for key in wanted if key in fewer}
        return Corpus(self.folder, seal(kept | {"digest": digest}))

    def _check_listing(self) -> None:
        if self.attributes["digest"] is None:
            raise damaged(self.folder, "it is unfinished")
        for key, expected in self.attributes["metadata"].items():
            if checksum((self.folder / key).read() or b"") != expected:
                raise damaged(self.folder, f"{key} is missing or was altered")
        sizes = dict(self.folder.files())
        every = [(shards, shard) for shards in self.series for shard in shards.numbers()]
        found = sum(sizes.get(key, 0) for shards, shard in every for key in shards.keys(shard))
        receipted = all(shards.receipt_key(shard) in sizes for shards, shard in every)
        if found == self.attributes["bytes"] and receipted:
            return
        for shards, shard in every:
            for name, (expected, _) in _receipt(shards, shard).files.items():
                if (size := sizes.get(key := shards.layout[name].key(shard))) != expected:
                    fault = "is missing" if size is None else f"has {size} bytes, not {expected}"
                    raise damaged(self.folder, f"{key} {fault}")


def _receipt(shards: Shards, shard: int) -> Receipt:
    try:
        return shards.receipt(shard)
    except DamagedCorpusError:
        if not is_corpus(shards.folder):
            raise HandfarmError(f"{shards.folder}: the corpus is not there. {SHARE_IT}.") from None
        raise


def _check(shards: Shards, numbers: range) -> None:
    for shard in numbers:
        shards.check(shard, _receipt(shards, shard))


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. Only a complete corpus has a digest; any other has a problem."""

    samples: int  # as recorded, or 0 if the record is lost
    complete: bool
    digest: str | None
    problem: str | None


def _hash_shard(shards: Shards, shard: int) -> bytes:
    receipt, layout = _receipt(shards, shard), shards.layout
    rows = slice(0, len(shards.rows(shard)))
    files = {name: shards.file(name, shard, receipt) for name in layout.names}
    return sample_hashes({name: layout.decode(name, file, rows) for name, file in files.items()})


def verify(path: str | Path, *, jobs: int | None = None, progress: Progress = silent) -> Verdict:
    """Read every sample again and compare with the digest. Raises only if this is no corpus."""
    samples = 0
    try:
        corpus = Corpus._recorded(place(path))
        samples = len(corpus)
        corpus._check_listing()
        tasks = [(shards, shard) for shards in corpus.series for shard in shards.numbers()]
        steps = [len(shards.rows(shard)) for shards, shard in tasks]
        runner = Runner(jobs, progress).sized_for(corpus.attributes["bytes"] / _VERIFIED_A_SECOND)
        hashes = runner.map(_hash_shard, tasks, "Verifying", steps)
        if content_digest(corpus.names, hashes) != corpus.digest:
            raise damaged(corpus.folder, "its samples do not match its digest")
    except DamagedCorpusError as error:
        return Verdict(samples, False, None, str(error))
    return Verdict(samples, True, corpus.digest, None)
