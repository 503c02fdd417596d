"""Writing a corpus: one task for each shard that is missing or damaged, then the record.

A shard's bytes depend only on the plan and on the codecs' release, so equal commands may run
together without a lock. The record says which plan and size hold, and any other command stops when
it sees that.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from rich.filesize import decimal

from ..core.errors import HandfarmError
from ..core.jobs.compiling import compiling_ahead
from ..core.jobs.progress import CROPS_A_SECOND
from ..core.jobs.runner import Progress, Runner, silent
from ..core.storage.places import Place, is_partial, place
from .corpus.layout import CHUNKS_A_SHARD, METADATA
from .corpus.reader import Corpus, read_record
from .corpus.shards import (
    RECEIPTS,
    DamagedCorpusError,
    Shards,
    checksum,
    content_digest,
)
from .recipe import Recipe, load_recipe
from .record import (
    agreed_record,
    current_record,
    new_record,
    owned_corpus,
    save_if_changed,
    sealed_record,
)
from .samples import CROP_PX
from .sensors.artefacts import rehearse_sensor
from .series import Origin, Series, sampler_of, series_of

MOST_SAMPLES, MOST_SHARD_SAMPLES = 10**9, 8192

_TRIAL_SAMPLES, _TRIAL_ERROR = 64, 0.15  # so many show a sample's size to within about this share
_TRIAL_BYTES = 24 << 20
_RECEIPTS_A_TASK = 1024
_log = logging.getLogger(__name__)


def _write_shard(shards: Shards, shard: int, series: Series, origin: Origin) -> None:
    current_record(shards)
    layout = shards.layout
    files, hashes = layout.encode(series.draw(origin, shards.rows(shard), layout.chunk_images))
    current_record(shards)
    shards.write(shard, files, hashes)


def _is_whole(shards: Shards, shard: int) -> bool:
    try:
        shards.check(shard, shards.receipt(shard))
    except DamagedCorpusError:
        current_record(shards)
        return False
    return True


def _read_receipts(shards: Shards, numbers: range) -> tuple[bytes, int]:
    """The hashes of these shards' samples, and the size of their files."""
    receipts = [shards.receipt(shard) for shard in numbers]
    size = sum(size for receipt in receipts for size, _ in receipt.files.values())
    return b"".join(receipt.hashes for receipt in receipts), size


def _estimate(shards: Shards, series: Series, origin: Origin, finished: int) -> None:
    """Say how much room the samples beyond the `finished` shards need, and refuse too many."""
    folder, layout = shards.folder, shards.layout
    if (samples := shards.samples - finished * layout.shard_samples) <= 0:
        return
    if origin.renderer != "raster":  # One that cannot start fails here, before anything is written.
        list(series.draw(origin, range(1), 1))
    row_bytes = sum(np.dtype(a.dtype).itemsize * math.prod(a.row) for a in layout.arrays)
    # The kernels compile here, once, and the workers load them.
    count = min(samples, _TRIAL_SAMPLES, layout.shard_samples, max(_TRIAL_BYTES // row_bytes, 8))
    trial = series.draw(replace(origin, renderer="raster"), range(count), count)
    files, _ = replace(layout, shard_samples=CHUNKS_A_SHARD * count).encode(trial)
    size = sum(map(len, files.values())) * samples // count
    need = f"{samples:,} samples need about {decimal(size)}"
    if (free := folder.free_bytes()) is not None and size * (1 - _TRIAL_ERROR) > free:
        raise HandfarmError(
            f"{folder}: {need}, and the disk has {decimal(free)} free. "
            "Give fewer `samples=`, or choose another disk."
        )
    if samples > shards.layout.shard_samples:
        _log.info("%s: %s%s.", folder, need, "" if free is None else f" of {decimal(free)} free")


def _finish(every: Sequence[Shards], names: list[str], runner: Runner) -> None:
    tasks = [
        (shards, shards.numbers()[i : i + _RECEIPTS_A_TASK])
        for shards in every
        for i in shards.numbers()[::_RECEIPTS_A_TASK]
    ]
    sizes = []

    def hashes() -> Iterator[bytes]:
        for some, size in runner.quiet.map(_read_receipts, tasks, "Finishing"):
            sizes.append(size)
            yield some

    digest, shards = content_digest(names, hashes()), every[0]
    current_record(shards)
    metadata = {
        f"{name}/{METADATA}": own.layout.metadata(name, own.samples)
        for own in every
        for name in own.layout.names
    }
    for key, content in metadata.items():
        save_if_changed(shards.folder / key, (shards.folder / key).read(), content)
    checksums = {key: checksum(content) for key, content in metadata.items()}
    record = current_record(shards)
    finished = record | {"digest": digest, "bytes": sum(sizes), "metadata": checksums}
    save_if_changed(shards.folder / METADATA, sealed_record(record), sealed_record(finished))


def _complete(
    shards: Shards, series: Series, origin: Origin, begun: Sequence[int], runner: Runner
) -> list[int]:
    """Write the shards that are missing or damaged, and say which those were."""

    def each(function: Any, numbers: Sequence[int], stage: str, *more: Any) -> Iterator[Any]:
        tasks = [(shards, shard, *more) for shard in numbers]
        return runner.map(function, tasks, stage, [len(shards.rows(i)) for i in numbers])

    whole = {i for i, good in zip(begun, each(_is_whole, begun, "Checking"), strict=True) if good}
    todo = [shard for shard in shards.numbers() if shard not in whole]
    list(each(_write_shard, todo, "Generating", series, origin))
    return todo


def whole_number(option: str, value: int, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
        raise HandfarmError(f"{option} is {value!r}. Give a whole number from {least} to {most:,}.")
    return int(value)


def samples_in(folder: Place) -> int:
    """How many samples the corpus in `folder` has or is to have, or 0 if that is not recorded."""
    return int((read_record(folder, (folder / METADATA).read()) or {}).get("samples", 0))


def generate(
    recipe: str | Path | Recipe,
    output: str | Path | Place,
    *,
    samples: int | None = None,
    seed: int = 0,
    renderer: str = "raster",
    shard_samples: int | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Corpus:
    """Render a recipe into `output`, a folder or an s3:// address.

    `samples` is the total: by default 2,000 a posture, 20,000 free poses, or one for each row of
    a table of poses. The samples depend on the recipe, the seed and the renderer alone, so a
    smaller corpus is a prefix of a larger.
    If `output` holds a corpus of these three, it is finished, repaired or extended.
    `shard_samples`, a multiple of 8, is the size of a new corpus's shards.
    """
    recipe, folder, runner = load_recipe(recipe), place(output), Runner(jobs, progress)
    if samples is not None:
        samples = whole_number("`samples=`", samples, 1, MOST_SAMPLES)
    if shard_samples is not None:
        whole_number("`shard_samples=`", shard_samples, CHUNKS_A_SHARD, MOST_SHARD_SAMPLES)
        if shard_samples % CHUNKS_A_SHARD:
            raise HandfarmError(f"`shard_samples=` is {shard_samples}. Give a multiple of 8.")
    origin = Origin(recipe, whole_number("`seed=`", seed, 0, 2**63 - 1), renderer)
    sampler = sampler_of(origin)
    usual = sampler.replay.rows if sampler.replay else recipe.default_samples
    series = series_of(origin, samples or usual, shard_samples)
    file, exact, wanted = folder / METADATA, samples is not None, new_record(origin, series)
    record = agreed_record(folder, file.read(), wanted, recipe, exact)
    present = {name for name, _ in folder.files() if "/receipts/" in name or is_partial(name)}

    def begun(shards: Shards) -> list[int]:
        return [shard for shard in shards.numbers() if shards.receipt_key(shard) in present]

    with compiling_ahead(runner, rehearse_sensor):
        if record["samples"]:
            sampler.hands.check()
        main = Shards.of(folder, record)[0]
        _estimate(main, series[0], origin, sum(name.startswith(RECEIPTS) for name in present))

    found = file.read()  # Another command may have come meanwhile.
    record = agreed_record(folder, found, wanted, recipe, exact)
    if record != read_record(folder, found):
        save_if_changed(file, found, sealed_record(record))
    every = Shards.of(folder, record)
    if renderer == "raster":
        crops = every[0].samples * sampler.shape[0] * sampler.shape[1] / CROP_PX**2
        rows = crops + sum(further.samples for further in every[1:])
        runner = runner.sized_for(rows / CROPS_A_SECOND)
    for shards, own in zip(every, series, strict=True):
        written = _complete(shards, own, origin, begun(shards), runner)
        # An unfinished corpus may hold shards that a killed run never synced.
        shards.sync(shards.numbers() if record["digest"] is None else written)
    _finish(every, recipe.names, runner)
    # A worker may have been killed since. Elsewhere, another command may be writing.
    arrays = tuple(f"{name}/" for shards in every for name in shards.layout.names)
    present.update(name for name, _ in folder.files() if name.startswith(arrays))
    owned_corpus(folder).remove(filter(is_partial, present))
    corpus = Corpus.open(folder)
    if replay := sampler.replay:
        reached = corpus.read("pose_reached", slice(replay.rows))
        if not reached.all():
            _log.warning("%s", replay.out_of_reach(np.flatnonzero(reached == 0), len(reached)))
    return corpus
