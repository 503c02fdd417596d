"""Writing a corpus: one job a shard, beside the target, and swapped in when it is whole."""

import json
import math
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from ..core.arrays import Array
from ..core.errors import HandfarmError, choices
from ..core.jobs import Progress, run_jobs, silent
from . import corpus as layout
from .corpus import Corpus
from .raster import Renderer, rasterise
from .recipe import Recipe, load_recipe
from .samples import CROP_PX, Sampler, Samples

RENDERERS = ("raster", "pyrender")
SAMPLES_A_POSTURE, FREE_SAMPLES = 2000, 20_000

# Smaller chunks and shards pay more for zarr's bookkeeping than for compression.
_CHUNK_PIXELS, _CHUNKS_A_BATCH, _CHUNKS_A_SHARD = 128 * CROP_PX**2, 2, 8
_LEAST_SAMPLE_BYTES = 500  # The labels alone.


def load_renderer(name: str) -> Renderer:
    """One of `RENDERERS`. pyrender is imported only when it is asked for."""
    if name not in RENDERERS:
        raise HandfarmError(f'"{name}" is not a renderer. Use {choices(RENDERERS)}.')
    if name == "raster":
        return rasterise
    from .gl import draw_with_gl

    return draw_with_gl


@dataclass(frozen=True)
class _Plan:
    """All that a job needs to make any sample."""

    recipe: str  # as JSON
    source: str
    seed: int
    renderer: str


@lru_cache(maxsize=1)
def _sampler(plan: _Plan) -> Sampler:
    recipe = Recipe.from_dict(json.loads(plan.recipe), plan.source)
    return Sampler(recipe, plan.seed, load_renderer(plan.renderer))


def _chunk_samples(sampler: Sampler) -> int:
    return max(1, _CHUNK_PIXELS // math.prod(sampler.shape))


def _columns(samples: Samples) -> dict[str, Array]:
    hands = samples.hands[0]
    return {
        "depth": samples.depth,
        "edges": samples.edges,
        "parts": samples.parts,
        "posture": hands.posture,
        "angles": hands.angles,
        "joints": hands.joints,
        "shape": hands.shapes.values,
        "side": hands.left,
        "camera": samples.lenses,
        "rotation": hands.rotation,
        "sensor": samples.sensor,
    }


def _draw(sampler: Sampler, rows: slice) -> dict[str, Array]:
    count, arrays = rows.stop - rows.start, {}
    for batch in layout.split(slice(0, count), _CHUNKS_A_BATCH * _chunk_samples(sampler)):
        drawn = sampler.draw(rows.start + np.arange(batch.start, batch.stop))
        for name, values in _columns(drawn).items():
            if name not in arrays:
                arrays[name] = np.empty((count, *values.shape[1:]), layout.ARRAYS[name])
            arrays[name][batch] = values
    return arrays


def _encode(name: str, values: Array, rows: slice, total: int, chunk: int) -> dict[str, Any]:
    """The files of an array of `total` samples that holds just these rows."""
    files: dict[str, Any] = {}
    shard = (chunk * _CHUNKS_A_SHARD, *values.shape[1:])
    # On noisy depth, zstd takes 1.7 times as long as LZ4 to save a quarter of the bytes.
    codec = BloscCodec(cname="lz4", shuffle="shuffle") if name == "depth" else ZstdCodec(level=1)
    zarr.create_array(
        MemoryStore(files),
        shape=(total, *shard[1:]),
        dtype=values.dtype,
        chunks=(chunk, *shard[1:]) if name in layout.IMAGES else shard,
        shards=shard if name in layout.IMAGES else None,
        compressors=[codec, Crc32cCodec()],
        attributes={"format": layout.FORMAT},
        config={"write_empty_chunks": True},
    )[rows] = values
    return {f"{name}/{key}": content.as_numpy_array() for key, content in files.items()}


def _save(folder: Path, key: str, content: Any) -> None:
    """zarr's own store does not sync, and its threads write on after Ctrl-C has cleaned up."""
    for parent in reversed(Path(key).parents):
        (folder / parent).mkdir(exist_ok=True)
    with (folder / key).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _write_shard(plan: _Plan, folder: Path, rows: slice, total: int) -> tuple[bytes, int]:
    """Give the samples' hashes and the bytes written. The first shard brings the metadata."""
    sampler, written = _sampler(plan), 0
    arrays = _draw(sampler, rows)
    for name, values in arrays.items():
        for key, content in _encode(name, values, rows, total, _chunk_samples(sampler)).items():
            if rows.start == 0 or not key.endswith(layout.METADATA):
                _save(folder, key, content)
                written += len(content)
    return layout.sample_hashes(arrays), written


def _refuse_foreign(output: Path, target: Path) -> None:
    if not target.exists():
        return
    if not target.is_dir() or (any(target.iterdir()) and not layout.is_corpus(target)):
        raise HandfarmError(
            f"{output}: this exists and is not a corpus that handfarm made. "
            "Choose another name, or move it away."
        )
    if foreign := layout.foreign_file(target):
        raise HandfarmError(
            f"{output}: this corpus also holds {foreign}, which handfarm did not write. "
            "Choose another name, or move that away."
        )
    if os.path.ismount(target) or Path.cwd().is_relative_to(target):
        raise HandfarmError(
            f"{output}: the current folder or a mount point cannot be replaced. "
            "Name a new folder inside it."
        )


def _refuse_too_large(output: Path, folder: Path, samples: int, bytes_each: int) -> None:
    needed, free = samples * bytes_each, shutil.disk_usage(folder).free
    if needed > free:
        raise HandfarmError(
            f"{output}: {samples:,} samples need over {needed // 10**6:,} MB, and the disk has "
            f"{free // 10**6:,} MB free. Give fewer --samples, or choose another disk."
        )


def _clear(work: Path, target: Path) -> None:
    """Remove a run's folder. If it stopped halfway through the swap, the old corpus returns."""
    if (work / "old").exists() and (work / "new").exists() and not target.exists():
        (work / "old").rename(target)
    shutil.rmtree(work, ignore_errors=True)


@contextmanager
def _replacing(output: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `output` if the block succeeds."""
    target = Path(os.path.realpath(output))
    prefix = f".partial-corpus-{zlib.crc32(os.fsencode(target.name)):08x}-"
    work = target.parent / f"{prefix}{secrets.token_hex(8)}"
    try:
        for litter in target.parent.glob(prefix + "[0-9a-f]" * 16):
            _clear(litter, target)
        _refuse_foreign(output, target)
        try:
            (work / "new").mkdir(parents=True)
            yield work / "new"
            _refuse_foreign(output, target)  # It may have appeared during a long run.
            if target.exists():
                target.rename(work / "old")
            (work / "new").rename(target)
        finally:
            _clear(work, target)
    except OSError as error:
        raise HandfarmError(
            f"{output}: cannot write the corpus ({error.strerror or error}). "
            "Choose a place that is writable, has room, and that no other run is writing."
        ) from error


def _whole_number(option: str, value: int, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value < 2**63:
        raise HandfarmError(f"{option} is {value!r}. Give a whole number from {least} to 2^63 - 1.")
    return int(value)


def generate(
    recipe: str | Path | Recipe,
    output: str | Path,
    *,
    samples: int | None = None,
    seed: int = 0,
    renderer: str = "raster",
    jobs: int | None = None,
    progress: Progress = silent,
) -> Corpus:
    """Render a recipe into the folder `output`, which may be new, empty or an older corpus.

    `samples` is the total: by default 2,000 a posture, or 20,000 free poses. The samples depend
    on the recipe, the seed and the renderer alone, so a smaller corpus is a prefix of a larger.
    """
    recipe, output = load_recipe(recipe), Path(output)
    default = SAMPLES_A_POSTURE * len(recipe.names) or FREE_SAMPLES
    total = _whole_number("--samples", default if samples is None else samples, 1)
    seed = _whole_number("--seed", seed, 0)
    plan = _Plan(json.dumps(recipe.to_dict()), recipe.source, seed, renderer)
    sampler = _sampler(plan)
    step = _chunk_samples(sampler) * _CHUNKS_A_SHARD

    with _replacing(output) as folder:
        _refuse_too_large(output, folder, total, _LEAST_SAMPLE_BYTES)
        sampler.hands.check()
        sampler.draw(range(4))  # The kernels compile here, once, and the workers load them.
        shards = layout.split(slice(0, total), step)

        def hashes(results: Iterable[tuple[bytes, int]]) -> Iterator[bytes]:
            size = 0
            for rows, (shard, written) in zip(shards, results, strict=True):
                size += written
                _refuse_too_large(output, folder, total - rows.stop, size // rows.stop)
                yield shard

        tasks = [(plan, folder, rows, total) for rows in shards]
        results = run_jobs(_write_shard, tasks, jobs=jobs, stage="Generating", progress=progress)
        attributes = {
            "samples": total,
            "shard_samples": step,
            "digest": layout.content_digest(recipe.names, hashes(results)),
            "postures": recipe.names,
            "recipe": recipe.to_dict(),
            "seed": seed,
            "renderer": renderer,
        }
        _save(folder, layout.METADATA, layout.commit_record(folder, attributes, len(shards)))
    return Corpus.open(output)
