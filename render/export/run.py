"""Exporting a corpus: one task for each shard whose files are not all there, then the indexes.

A hidden folder holds the plan, a receipt of each finished shard's files and, until the indexes are
written, each shard's entries for them. No file is ever replaced by one of other content.
"""

import filecmp
import json
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import HandfarmError, choices
from ...core.jobs.runner import Progress, Runner, silent
from ...core.storage.files import fetched, replacing
from ...core.storage.owned import Owned
from ...core.storage.places import SHARE_IT, OnDisk, Place, is_partial, place
from ..corpus.reader import Corpus
from ..corpus.shards import seal, unseal
from .batch import Batch, File, Section
from .coco import COCO
from .dataset import DATASET
from .splits import dealt, read_split
from .tars import WEBDATASET

FORMATS = {"coco": COCO, "webdataset": WEBDATASET, "dataset": DATASET}
_VERSION, _OURS = 1, ".handfarm-export/"
_PLAN = f"{_OURS}plan"
_ENTRY = re.compile(r"\d+\.[\w-]*\.(images|annotations|labels)")
_PIXELS_A_SECOND = 2.5e7
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    corpus: Corpus
    folder: Place
    format: str
    shares: dict[str, float]
    resumed: bool  # Only then is a bucket asked whether each file is there already.


def _changed(file: Place) -> HandfarmError:
    return HandfarmError(
        f"{file}: this is not what the export wrote, so it is left as it is. "
        "Move it away and run the command again, or choose another folder."
    )


def _create(folder: Place, name: str, content: bytes) -> bool:
    """Try to add a file to a disk in one step, which is several times faster for small files."""
    if isinstance(folder, OnDisk):
        with suppress(OSError), open(f"{folder.path}/{name}", "xb") as file:  # noqa: PTH123
            file.write(content)
            file.flush()
            return True
    return False


def _write(job: _Job, name: str, content: bytes) -> None:
    """A file that is the start of its content was cut short, as by a kill, and is completed."""
    if _create(job.folder, name, content):
        return
    file = job.folder / name
    old = file.read() if job.resumed or isinstance(file, OnDisk) else None
    if old is not None and not content.startswith(old):
        raise _changed(file)
    if old != content:
        file.write(content, replace=old is not None, sync=False)


def _entry_name(shard: int, split: str, section: str) -> str:
    return f"{_OURS}{shard}.{split}.{section}"


def _export_shard(job: _Job, shard: int) -> dict[str, int]:
    """Gives the number of samples in each split."""
    if (job.folder / _PLAN).read() is None:
        raise HandfarmError(f"{job.folder}: the output folder is not there. {SHARE_IT}.")
    batch, files, entries, counts = Batch(job.corpus, shard), {}, {}, {}
    # A table's clip is replayed by a new person in each round, and they all go together.
    splits = dealt(batch["clip" if "clip" in job.corpus.arrays else "person"], job.shares)
    for number, split in enumerate(job.shares):
        samples = np.flatnonzero(splits == number).tolist()
        counts[split] = len(samples)
        for piece in FORMATS[job.format].shard(batch, samples, split) if samples else ():
            if isinstance(piece, File):
                _write(job, piece.name, piece.content)
                files[piece.name] = len(piece.content)
            else:
                name = _entry_name(shard, split, piece.section)
                (job.folder / name).write(piece.content, sync=False)
                entries[name] = len(piece.content)
    receipt = seal({"files": files, "entries": entries, "counts": counts})
    (job.folder / f"{_OURS}{shard}").write(receipt, sync=False)
    return counts


def _index_pieces(job: _Job, split: str, pieces: list[bytes | Section]) -> Iterator[bytes]:
    for piece in pieces:
        if not isinstance(piece, Section):
            yield piece
            continue
        separator = b""
        for shard in job.corpus.series[0].numbers():
            if entry := (job.folder / _entry_name(shard, split, piece.name)).read():
                yield separator + entry
                separator = piece.separator


def _write_index(job: _Job, name: str, pieces: Iterator[bytes]) -> int:
    """Piece by piece through a file, since an index may be larger than memory. Gives its size."""
    target = job.folder / name
    if target.read(1) is None:
        with (
            replacing(str(target), lambda _: False, "index") as partial,
            partial.open("wb") as file,
        ):
            return sum(map(file.write, pieces))
    with tempfile.TemporaryDirectory() as scratch, fetched(str(target)) as old:
        with Path(scratch, "index").open("wb") as file:
            size = sum(map(file.write, pieces))
        if not filecmp.cmp(file.name, old, shallow=False):
            raise _changed(target)
    return size


def _claim(folder: Place, plan: dict[str, Any]) -> dict[str, Any] | None:
    """The record of the export in `folder`, which must be this one, or None if it is new."""
    Owned(folder, "corpus export", _PLAN).check("Choose another folder")
    found = (folder / _PLAN).read()
    if found is None:
        (folder / _PLAN).write(seal({"plan": plan}), replace=False)  # Of two, the first wins.
    if (record := unseal(found or (folder / _PLAN).read())) is None or record["plan"] != plan:
        raise HandfarmError(
            f"{folder}: this holds the export of another corpus, format or split. "
            "Choose another folder, or delete it."
        )
    return record if found else None


def export(
    corpus: Corpus | str | Path,
    output: str | Path | Place,
    *,
    format: str = "coco",
    split: Mapping[str, float] | str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> dict[str, int]:
    """Write a corpus as "coco", "webdataset" or "dataset" into a new folder or s3:// address.

    `split`, such as {"train": 0.9, "val": 0.1}, deals out whole people, and so whole clips. An
    export that was stopped, or has lost files, is completed. Gives each split's number of samples.
    """
    runner, shares, folder = Runner(jobs, progress), read_split(split), place(output)
    if (kind := format.strip().casefold()) not in FORMATS:
        raise HandfarmError(f'`format=` is "{format}". Use {choices(FORMATS)}.')
    corpus = corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)
    if not len(corpus):
        raise HandfarmError(f"{corpus.path}: has no depth frames. Give a corpus that has some.")
    indexes = {name: FORMATS[kind].indexes(corpus, name) for name in shares}
    shards = corpus.series[0]
    about = _VERSION, corpus.digest, shards.layout.shard_samples, kind, json.dumps(shares)
    plan = dict(zip(("version", "digest", "shard_samples", "format", "split"), about, strict=True))
    record = _claim(folder, plan)
    job = _Job(corpus, folder, kind, shares, resumed=record is not None)

    sizes = dict(folder.files()) if record else {}

    def all_there(files: Mapping[str, int]) -> bool:
        return all(sizes.get(name) == size for name, size in files.items())

    indexed = record is not None and "indexes" in record and all_there(record["indexes"])
    counts, todo = Counter(dict.fromkeys(shares, 0)), []
    for shard in shards.numbers():
        done = unseal((folder / name).read()) if (name := f"{_OURS}{shard}") in sizes else None
        if done and all_there(done["files"]) and (indexed or all_there(done["entries"])):
            counts.update(done["counts"])
        else:
            todo.append(shard)
    steps = [len(shards.rows(shard)) for shard in todo]
    runner = runner.sized_for(sum(steps) * np.prod(corpus.attributes["image"]) / _PIXELS_A_SECOND)
    for own in runner.map(_export_shard, [(job, shard) for shard in todo], "Exporting", steps):
        counts.update(own)

    if not indexed:
        written = {
            name: _write_index(job, name, _index_pieces(job, own, pieces))
            for own, files in indexes.items()
            for name, pieces in files.items()
        }
        (folder / _PLAN).write(seal({"plan": plan, "indexes": written}))
    ours = folder / _OURS.rstrip("/")
    ours.delete([name for name, _ in ours.files() if _ENTRY.fullmatch(name)])
    folder.delete([name for name, _ in folder.files() if is_partial(name)])
    if empty := [name for name, count in counts.items() if not count]:
        _log.warning(
            "%s: no person fell into %s. Generate more people or shorter clips.",
            folder,
            choices(empty),
        )
    return dict(counts)
