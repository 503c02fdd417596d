"""The corpus: a zarr 3 group of samples that is read whole or not at all.

zarr reads a missing shard as zeros and trusts its metadata. So the group's own `zarr.json`,
which is written last, is a commit record of every other file.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..core.arrays import Array
from ..core.errors import HandfarmError, choices
from ..core.jobs import Progress, run_jobs, silent
from ..handmodel import skeleton as sk
from ..handmodel.mesh import PARTS
from ..handmodel.population import SHAPE
from .recipe import SENSORS, Recipe

FORMAT, VERSION = "handfarm-corpus", 1
METADATA = "zarr.json"
IMAGES = ("depth", "edges", "parts")
ARRAYS = {
    "depth": "<u2", "edges": "u1", "parts": "u1", "posture": "<i2", "angles": "<f4",
    "joints": "<f4", "shape": "<f4", "side": "u1", "camera": "<f4", "rotation": "<f4",
    "sensor": "u1",
}  # fmt: skip
"""Each array's type, in the order in which the digest takes them."""
COLUMNS = {
    "parts": PARTS,
    "angles": sk.ANGLES,
    "joints": sk.JOINTS,
    "shape": SHAPE,
    "side": ("right", "left"),
    "camera": ("fx", "fy", "cx", "cy"),
    "sensor": SENSORS,
}
"""What an array's columns, or its values, stand for."""

_AXES = dict.fromkeys((*IMAGES, "joints", "rotation"), 3) | {"angles": 2, "shape": 2, "camera": 2}
_OWN_PATH = re.compile(rf"zarr\.json|({'|'.join(ARRAYS)})(/zarr\.json|/c(/\d+)*)?")


def shard_key(name: str, shard: int) -> str:
    """Where in the corpus one shard of an array lies."""
    return f"{name}/c/{shard}" + "/0" * (_AXES.get(name, 1) - 1)


def split(rows: slice, step: int) -> list[slice]:
    return [slice(i, min(i + step, rows.stop)) for i in range(rows.start, rows.stop, step)]


def sample_hashes(arrays: Mapping[str, Array]) -> bytes:
    """The SHA-256 of each sample's rows, so that a digest knows nothing of shards or codecs."""
    hashes = [hashlib.sha256() for _ in arrays["depth"]]
    for name in ARRAYS:
        for sample, row in zip(hashes, arrays[name].reshape(len(hashes), -1), strict=True):
            sample.update(row.data)
    return b"".join(sample.digest() for sample in hashes)


def content_digest(names: list[str], hashes: Iterable[bytes]) -> str:
    """The digest of the posture names and of each shard's `sample_hashes` in turn."""
    digest = hashlib.sha256(json.dumps(names).encode())
    for shard in hashes:
        digest.update(shard)
    return digest.hexdigest()


def _checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _metadata(folder: Path) -> Any:
    return json.loads((folder / METADATA).read_bytes())


def commit_record(folder: Path, attributes: dict[str, Any], shards: int) -> bytes:
    """The group's `zarr.json`, given the arrays that lie finished in `folder`."""
    commit = {
        name: {
            "metadata": _checksum(_metadata(folder / name)),
            "bytes": [(folder / shard_key(name, i)).stat().st_size for i in range(shards)],
        }
        for name in ARRAYS
    }
    attributes = dict(format=FORMAT, version=VERSION, **attributes, columns=COLUMNS, commit=commit)
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    attributes["checksum"] = _checksum(group)
    return json.dumps(group).encode()


def is_corpus(path: Path) -> bool:
    """Whether handfarm made this folder, however damaged it is now."""
    for name in ("", *ARRAYS):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if _metadata(path / name)["attributes"]["format"] == FORMAT:
                return True
    return False


def foreign_file(path: Path) -> Path | None:
    """Something in a corpus's folder that is no part of the format."""
    inside = (file.relative_to(path) for file in path.rglob("*"))
    return next((file for file in inside if not _OWN_PATH.fullmatch(file.as_posix())), None)


class DamagedCorpusError(HandfarmError):
    """A corpus that is unfinished, or no longer as it was written."""


def _damaged(path: Path, cause: str) -> DamagedCorpusError:
    return DamagedCorpusError(f"{path}: the corpus is not whole: {cause}. Generate it again.")


@dataclass(frozen=True, eq=False)
class Corpus:
    """A finished corpus. It holds no file open, and may be passed to jobs."""

    path: Path
    attributes: dict[str, Any] = field(repr=False)
    _folder: Path = field(repr=False)  # Absolute, for workers that were started elsewhere.

    @classmethod
    def open(cls, path: str | Path) -> "Corpus":
        """Check the metadata and the size of every shard. `verify` also checks the content."""
        corpus = cls._recorded(Path(path))
        corpus._check_files()
        return corpus

    @classmethod
    def _recorded(cls, path: Path) -> "Corpus":
        if not is_corpus(path):
            raise HandfarmError(f"{path}: no corpus is there. Make one with `handfarm generate`.")
        try:
            group = _metadata(path)
            attributes = group["attributes"]
            if attributes["version"] > VERSION:
                raise HandfarmError(
                    f"{path}: the corpus has format version {attributes['version']}, and this "
                    f"handfarm reads up to {VERSION}. Upgrade handfarm."
                )
            if attributes.pop("checksum") != _checksum(group):
                raise _damaged(path, f"{METADATA} was altered")
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise _damaged(path, f"{METADATA} is missing or unreadable") from error
        return cls(path, attributes, path.absolute())

    def __len__(self) -> int:
        return int(self.attributes["samples"])

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.from_dict(self.attributes["recipe"], str(self.path))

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
        """These rows of one of `ARRAYS`."""
        if name not in ARRAYS:
            raise HandfarmError(f'{self.path}: has no array "{name}". Use {choices(ARRAYS)}.')
        wanted, step = range(len(self))[rows], self.attributes["shard_samples"]
        self._check(name, range(wanted[0] // step, wanted[-1] // step + 1) if wanted else ())
        array = zarr.open_array(self._folder / name, mode="r", zarr_format=3)
        try:
            return np.asarray(array[rows])
        except (OSError, ValueError, RuntimeError) as error:
            where = f"samples {wanted[0]} to {wanted[-1]}"
            raise _damaged(self.path, f"{name} is damaged within {where}") from error

    def _check_files(self) -> None:
        for name in ARRAYS:
            self._check(name, range(len(self.shards())))

    def _check(self, name: str, shards: Iterable[int]) -> None:
        record, key = self.attributes["commit"][name], f"{name}/{METADATA}"
        try:
            if _checksum(_metadata(self._folder / name)) != record["metadata"]:
                raise _damaged(self.path, f"{key} was altered")
            for shard in shards:
                key, expected = shard_key(name, shard), record["bytes"][shard]
                if (size := (self._folder / key).stat().st_size) != expected:
                    raise _damaged(self.path, f"{key} has {size} bytes, not {expected}")
        except (OSError, ValueError) as error:
            raise _damaged(self.path, f"{key} is missing or unreadable") from error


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
        corpus = Corpus._recorded(Path(path))
        samples = len(corpus)
        corpus._check_files()
        tasks = [(corpus, rows) for rows in corpus.shards()]
        hashes = run_jobs(_hash_shard, tasks, jobs=jobs, stage="Verifying", progress=progress)
        if content_digest(corpus.names, hashes) != corpus.digest:
            raise _damaged(corpus.path, "its samples do not match its digest")
    except DamagedCorpusError as error:
        return Verdict(samples, False, None, str(error))
    return Verdict(samples, True, corpus.digest, None)
