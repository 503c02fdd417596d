"""The files that a recipe is made of, as they are now. They are only ever read."""

import os
import stat
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..core.storage.files import MAX_TOML_BYTES
from ..core.storage.text import read_text
from ..render.recipe.loading import MAX_INCLUDES

_NAMING_KEYS = ("include", "recipe", "glove", "file", "mesh", "objects")
_INCLUDING_KEYS = _NAMING_KEYS[:2]


class Saved(NamedTuple):
    """Two are equal unless a file has been changed, removed or created between them."""

    texts: dict[Path, str]  # the recipe, and then those that it includes
    stamps: dict[Path, tuple[int, int, int] | None]  # those and the other files that they name


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116
            return status.st_size, status.st_mtime_ns, status.st_ino
    return None


def _names(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for own, item in value.items():
            yield from _names(item, own.strip().casefold())
    elif isinstance(value, list):
        for item in value:
            yield from _names(item, key)
    elif isinstance(value, str) and key in _NAMING_KEYS:
        yield key, value.strip()


@lru_cache(maxsize=MAX_INCLUDES)
def _named_in(text: str) -> set[tuple[str, str]]:
    """A recipe with mistakes names files too, and one that is missing may be what mends it."""
    try:
        return set(_names(tomllib.loads(text)))
    except (tomllib.TOMLDecodeError, RecursionError):
        return set()


def saved(recipe: Path) -> Saved:
    """Recipes are compared by their text, since some disks keep a file's time only to 2 s."""
    now, waiting, seen = Saved({}, {}), [recipe], set[str]()
    while waiting and len(now.texts) < MAX_INCLUDES:
        path = waiting.pop(0)
        stamp = now.stamps[path] = _stamp(path)
        if not stamp or stamp[0] > MAX_TOML_BYTES or os.path.realpath(path) in seen:
            continue
        seen.add(os.path.realpath(path))
        with suppress(OSError, ValueError):
            now.texts[path] = read_text(path)
        for key, name in sorted(_named_in(now.texts.get(path, ""))):
            if key in _INCLUDING_KEYS:
                waiting.append(path.parent / name)
            else:
                now.stamps[path.parent / name] = _stamp(path.parent / name)
    return now
