"""A corpus's record: what is to be generated, and whether a folder may be used for that."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ..core.errors import HandfarmError
from ..core.storage.owned import Owned
from ..core.storage.places import SHARE_IT, Place
from ..core.version import RELEASE
from .corpus.layout import FORMAT, METADATA, VERSION
from .corpus.reader import is_corpus, read_record
from .corpus.shards import (
    RECEIPTS,
    Shards,
    plan_id,
    seal,
    unseal,
)
from .recipe import Recipe
from .samples import SAMPLER
from .series import Origin, Series
from .stored import COLUMNS

Record = dict[str, Any]


def current_record(shards: Shards) -> Record:
    """The corpus's record, if it is still this command's."""
    return _record_of(shards, (shards.folder / METADATA).read())


@lru_cache(maxsize=1)  # Every task asks twice.
def _record_of(shards: Shards, content: bytes | None) -> Record:
    if (record := read_record(folder := shards.folder, content)) is None:
        raise HandfarmError(f"{folder}: the output folder is not there. {SHARE_IT}.")
    if shards not in Shards.of(folder, record):
        raise HandfarmError(
            f"{folder}: another command is writing a different corpus here. "
            "Let it finish, or choose another name."
        )
    return record


def owned_corpus(folder: Place) -> Owned:
    return Owned(folder, "corpus", METADATA)


def _refuse_other(folder: Place, other: str) -> HandfarmError:
    return HandfarmError(
        f"{folder}: this corpus was made with {other}. Choose another name, or delete it."
    )


def _every_series(record: Record) -> list[Record]:
    return [record, *record.get("series", {}).values()]


def _arrays(record: Record) -> list[Any]:
    return [series.get("arrays") for series in _every_series(record)]


def _rows(record: Record) -> int:
    """In all its series, each of which grows with the number of samples that is asked for."""
    return sum(series["samples"] for series in _every_series(record))


def agreed_record(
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
            owned_corpus(folder).check(known=is_corpus)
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
    if _arrays(old) != _arrays(wanted):
        raise _refuse_other(folder, "other arrays than this release writes")
    if _rows(wanted) == _rows(old) or (_rows(wanted) < _rows(old) and not exact):
        return old
    if old["digest"] is not None and _rows(wanted) < _rows(old):
        raise HandfarmError(
            f"{folder}: this corpus holds {old['samples'] or _rows(old):,} samples already. "
            "Give that many `samples=` or more, or choose another name."
        )
    return old | {"samples": wanted["samples"], "series": wanted["series"], "digest": None}


def save_if_changed(file: Place, old: bytes | None, new: bytes) -> None:
    if new != old:
        file.write(new, replace=old is not None)  # Of two that found none, the first wins.


def sealed_record(record: Record) -> bytes:
    return seal(record, zarr_format=3, node_type="group")


def new_record(origin: Origin, series: Sequence[Series]) -> Record:
    main, *further = series
    listed = {own.layout.series: {"samples": own.rows, **own.layout.to_json()} for own in further}
    return {
        "format": FORMAT, "version": VERSION, "samples": main.rows, "digest": None,
        "postures": origin.recipe.names, "recipe": origin.recipe.to_dict(), "seed": origin.seed,
        "renderer": origin.renderer, "handfarm": RELEASE, "sampler": SAMPLER,
        "image": main.layout["depth"].row, **main.layout.to_json(), "series": listed,
        "files": {file.path: file.sha256 for file in origin.recipe.settings.files},
        "columns": COLUMNS,
    }  # fmt: skip
