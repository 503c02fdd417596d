"""Writing a corpus: one task for each shard that is missing or damaged, then the record.

There is no lock to go stale. A shard's bytes follow from the plan and the codecs' release, so equal
commands may run together. The record says which plan and size hold, and any other command stops
when it sees that.
"""

import logging
from collections.abc import Iterator
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from ..core.errors import HandfarmError, choices
from ..core.jobs.progress import CROPS_A_SECOND
from ..core.jobs.runner import Progress, check_jobs, run_jobs, silent, worth
from ..core.storage.owned import Owned
from ..core.storage.places import SHARE_IT, Place, is_partial, place
from ..core.version import RELEASE
from .backends.raster import Renderer, rasterise
from .corpus.layout import (
    ARRAYS,
    COLUMNS,
    FORMAT,
    METADATA,
    VERSION,
    Layout,
    arrays_of,
    sample_hashes,
)
from .corpus.reader import Corpus, is_corpus, read_record
from .corpus.shards import (
    RECEIPTS,
    DamagedCorpusError,
    Shards,
    checksum,
    content_digest,
    plan_id,
    seal,
    unseal,
)
from .recipe import Recipe, load_recipe
from .samples import CROP_PX, SAMPLER, Sampler

RENDERERS = ("raster", "pyrender")
MOST_SAMPLES = 10**9

_TRIAL_SAMPLES, _TRIAL_ERROR = 64, 0.15  # so many show a sample's size to within about this share
_RECEIPTS_A_TASK = 1024
_log = logging.getLogger(__name__)

Record = dict[str, Any]


def load_renderer(name: str) -> Renderer:
    """One of `RENDERERS`. pyrender is imported only when it is asked for."""
    if name not in RENDERERS:
        raise HandfarmError(f'"{name}" is not a renderer. Use {choices(RENDERERS)}.')
    if name == "raster":
        return rasterise
    from .backends.gl import draw_with_gl

    return draw_with_gl


@lru_cache(maxsize=1)
def _sampler(recipe: Recipe, seed: int, renderer: str) -> Sampler:
    return Sampler(recipe, seed, load_renderer(renderer))


def _held(shards: Shards) -> Record:
    """The corpus's record, if it is still this command's."""
    folder = shards.folder
    if (record := read_record(folder, (folder / METADATA).read())) is None:
        raise HandfarmError(f"{folder}: the output folder is not there. {SHARE_IT}.")
    if Shards.of(folder, record) != shards:
        raise HandfarmError(
            f"{folder}: another command is writing a different corpus here. "
            "Let it finish, or choose another name."
        )
    return record


def _write_shard(shards: Shards, shard: int, recipe: Recipe) -> None:
    record = _held(shards)
    sampler = _sampler(recipe, record["seed"], record["renderer"])
    arrays = arrays_of(sampler.draw(shards.rows(shard)))
    files = {name: shards.layout.encode(name, values) for name, values in arrays.items()}
    hashes = sample_hashes(arrays)
    _held(shards)
    shards.write(shard, files, hashes)


def _is_whole(shards: Shards, shard: int) -> bool:
    try:
        shards.check(shard, shards.receipt(shard))
    except DamagedCorpusError:
        _held(shards)
        return False
    return True


def _read_receipts(shards: Shards, numbers: range) -> tuple[bytes, int]:
    """The hashes of these shards' samples, and the size of their files."""
    receipts = [shards.receipt(shard) for shard in numbers]
    size = sum(size for receipt in receipts for size, _ in receipt.files.values())
    return b"".join(receipt.hashes for receipt in receipts), size


def _owned(folder: Place) -> Owned:
    return Owned(folder, "corpus", METADATA)


def _refuse_other(folder: Place, other: str) -> HandfarmError:
    return HandfarmError(
        f"{folder}: this corpus was made with {other}. Choose another name, or delete it."
    )


def _agreed(
    folder: Place, found: bytes | None, wanted: Record, recipe: Recipe, exact: bool
) -> Record:
    """The record to work to, given the one `found` in `folder`. Refuses what would spoil that."""
    if (old := read_record(folder, found)) is None:
        if is_corpus(folder):
            receipts = folder / RECEIPTS.rstrip("/")
            read = (unseal((receipts / name).read()) for name, _ in receipts.files())
            if (first := next(filter(None, read), None)) and first.get("plan") != plan_id(wanted):
                raise _refuse_other(folder, "another recipe, seed, renderer or sampler")
        else:
            _owned(folder).check(known=is_corpus)
        return wanted
    if (sampler := old.get("sampler", 1)) != SAMPLER:
        raise HandfarmError(
            f"{folder}: handfarm {old['handfarm']} made this corpus with sampler {sampler}, and "
            f"sampler {SAMPLER} draws other samples, so cannot repair or extend it. If it is whole "
            "it still trains. For new samples choose another name, or delete it."
        )
    if old["postures"] != recipe.names or Recipe.from_dict(old["recipe"]) != recipe:
        raise _refuse_other(folder, "another recipe")
    for key in ("seed", "renderer"):
        if old[key] != wanted[key]:
            raise _refuse_other(folder, f"{key} {old[key]}, not {wanted[key]}")
    samples = wanted["samples"] if exact else max(wanted["samples"], old["samples"])
    if old["digest"] is not None and samples < old["samples"]:
        raise HandfarmError(
            f"{folder}: this corpus holds {old['samples']:,} samples already. "
            "Give that many --samples or more, or choose another name."
        )
    return old if samples == old["samples"] else old | {"samples": samples, "digest": None}


def _estimate(folder: Place, record: Record, sampler: Sampler, finished: int) -> None:
    """Say how much room the samples beyond the `finished` shards need, and refuse too many."""
    shards = Shards.of(folder, record)
    if (samples := shards.samples - finished * shards.layout.shard_samples) <= 0:
        return
    # The kernels compile here, once, and the workers load them.
    sampler.draw(range(2))
    count = min(samples, _TRIAL_SAMPLES, shards.layout.shard_samples)
    trial = arrays_of(Sampler(sampler.recipe, sampler.seed).draw(range(count)))
    size = sum(len(shards.layout.encode(*pair)) for pair in trial.items()) * samples // count
    need = f"{samples:,} samples need about {decimal(size)}"
    if (free := folder.free_bytes()) is not None and size * (1 - _TRIAL_ERROR) > free:
        raise HandfarmError(
            f"{folder}: {need}, and the disk has {decimal(free)} free. "
            "Give fewer --samples, or choose another disk."
        )
    if samples > shards.layout.shard_samples:
        _log.info("%s: %s%s.", folder, need, "" if free is None else f" of {decimal(free)} free")


def _save(file: Place, old: bytes | None, new: bytes) -> None:
    if new != old:
        file.write(new, replace=old is not None)  # Of two that found none, the first wins.


def _sealed(record: Record) -> bytes:
    return seal(record, zarr_format=3, node_type="group")


def _finish(shards: Shards, names: list[str], jobs: int | None) -> None:
    numbers, sizes = shards.numbers(), []
    tasks = [(shards, numbers[i : i + _RECEIPTS_A_TASK]) for i in numbers[::_RECEIPTS_A_TASK]]

    def hashes() -> Iterator[bytes]:
        for some, size in run_jobs(_read_receipts, tasks, jobs=jobs, stage="Finishing"):
            sizes.append(size)
            yield some

    digest = content_digest(names, hashes())
    _held(shards)
    metadata = {
        f"{name}/{METADATA}": shards.layout.metadata(name, shards.samples) for name in ARRAYS
    }
    for key, content in metadata.items():
        _save(shards.folder / key, (shards.folder / key).read(), content)
    checksums = {key: checksum(content) for key, content in metadata.items()}
    record = _held(shards)
    finished = record | {"digest": digest, "bytes": sum(sizes), "metadata": checksums}
    _save(shards.folder / METADATA, _sealed(record), _sealed(finished))


def _whole_number(option: str, value: int, least: int, most: int) -> int:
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
    jobs: int | None = None,
    progress: Progress = silent,
) -> Corpus:
    """Render a recipe into `output`, a folder or an s3:// address.

    `samples` is the total: by default 2,000 a posture, or 20,000 free poses. The samples depend
    on the recipe, the seed and the renderer alone, so a smaller corpus is a prefix of a larger.
    If `output` holds a corpus of these three, it is finished, repaired or extended.
    """
    recipe, folder = load_recipe(recipe), place(output)
    check_jobs(jobs)
    total = recipe.default_samples if samples is None else samples
    total = _whole_number("--samples", total, 1, MOST_SAMPLES)
    seed = _whole_number("--seed", seed, 0, 2**63 - 1)
    sampler = _sampler(recipe, seed, renderer)
    wanted = {
        "format": FORMAT, "version": VERSION, "samples": total, "digest": None,
        "postures": recipe.names, "recipe": recipe.to_dict(), "seed": seed, "renderer": renderer,
        "handfarm": RELEASE, "sampler": SAMPLER, "image": sampler.shape,
        "shard_samples": Layout.of(sampler.shape).shard_samples, "columns": COLUMNS,
    }  # fmt: skip
    file, exact = folder / METADATA, samples is not None
    record = _agreed(folder, file.read(), wanted, recipe, exact)
    present = {name for name, _ in folder.files() if name.startswith(RECEIPTS) or is_partial(name)}
    sampler.hands.check()
    _estimate(folder, record, sampler, sum(not is_partial(name) for name in present))

    found = file.read()  # Another command may have come meanwhile.
    record = _agreed(folder, found, wanted, recipe, exact)
    _save(file, found, _sealed(record))
    shards = Shards.of(folder, record)
    if renderer == "raster":
        crops = shards.samples * sampler.shape[0] * sampler.shape[1] / CROP_PX**2
        jobs = worth(jobs, crops / CROPS_A_SECOND)

    def each(function: Any, numbers: list[int], stage: str, *more: Recipe) -> Iterator[Any]:
        tasks, steps = [(shards, i, *more) for i in numbers], [len(shards.rows(i)) for i in numbers]
        return run_jobs(function, tasks, jobs=jobs, stage=stage, progress=progress, steps=steps)

    begun = [i for i in shards.numbers() if f"{RECEIPTS}{i}" in present]
    whole = {i for i, good in zip(begun, each(_is_whole, begun, "Checking"), strict=True) if good}
    todo = [i for i in shards.numbers() if i not in whole]
    list(each(_write_shard, todo, "Generating", recipe))
    # An unfinished corpus may hold shards that a killed run never synced.
    shards.sync(shards.numbers() if record["digest"] is None else todo)
    _finish(shards, recipe.names, jobs)
    _owned(folder).remove(filter(is_partial, present))
    return Corpus.open(folder)
