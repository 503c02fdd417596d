"""The files under a folder of frames, and which of them are not its depth."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import HandfarmError
from ..settings import clipped
from .names import in_order, other_files, other_folders


def _listing(folder: Path) -> tuple[tuple[int, int], dict[str, bool]]:
    """What tells a folder from all others, and whether each of its entries is one too."""
    try:
        with os.scandir(folder) as listing:
            shown = (entry for entry in listing if not entry.name.startswith("."))
            # A broken link stays, to be reported. Opening a pipe would wait for ever.
            kept = (e for e in shown if e.is_file() or e.is_dir() or not Path(e).exists())
            entries = {entry.name: entry.is_dir() for entry in kept}
        facts = folder.stat()
    except OSError as error:
        raise HandfarmError(
            f"{clipped(str(folder), 200)}: {error.strerror}. Check the path."
        ) from error
    return (facts.st_dev, facts.st_ino or hash(folder.resolve())), entries  # Some drives have none.


def files_under(top: Path) -> Iterator[Path]:
    """Those that are not hidden, in natural order. Links are followed, unless they lead back up."""
    waiting: list[tuple[Path, bool, tuple[object, ...]]] = [(top, True, ())]
    while waiting:
        path, is_folder, above = waiting.pop()
        if not is_folder:
            yield path
            continue
        identity, entries = _listing(path)
        if identity not in above:
            above += (identity,)
            waiting += [(path / name, entries[name], above) for name in in_order(entries)[::-1]]


def other_streams(top: Path, files: Iterable[Path]) -> set[Path]:
    """Those of the `files` under `top` that are infrared, colour or the like, beside depth."""
    names, inner = defaultdict[Path, list[str]](list), defaultdict[Path, set[str]](set)
    for path in files:
        names[path.parent].append(path.name)
    for folder in names:
        while folder != top and folder.name not in inner[folder.parent]:
            inner[folder.parent].add(folder.name)
            folder = folder.parent
    apart = {parent / name for parent, some in inner.items() for name in other_folders(some)}
    others: set[Path] = set()
    for folder, some in names.items():
        whole = apart and not apart.isdisjoint([folder, *folder.parents])
        beside = some if whole else other_files(folder, some)
        others.update(folder / name for name in beside)
    return others
