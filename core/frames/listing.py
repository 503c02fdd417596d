"""Finding the depth frames among the files and folders that a user names."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from ..errors import HandfarmError, choices
from ..imaging.pictures import is_our_picture
from ..settings import clipped
from .formats import FORMATS, SUFFIXES, Listing, depth_shape, frames_in
from .names import in_order, other_files, other_folders, stream_of
from .pixels import RECORDINGS, split_part

Paths = str | Path | Iterable[str | Path]
_FILES_TRIED = 3  # A stream's first file may be damaged.
_log = logging.getLogger(__name__)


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


def _other_streams(top: Path, files: Iterable[Path]) -> set[Path]:
    """Those of the `files` under `top` that are infrared, colour or the like, beside depth."""
    names, inner = defaultdict[Path, list[str]](list), defaultdict[Path, set[str]](set)
    for _, (first, *rest) in groupby(files, lambda path: str(path).removesuffix(path.name)):
        names[first.parent] += [path.name for path in (first, *rest)]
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


def _depth_shapes(files: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    """The files of the streams that hold depth, each with the shape of its stream's frames."""
    streams = defaultdict[tuple[Path, str], list[Path]](list)
    for path in files:
        streams[path.parent, stream_of(path.name)].append(path)
    shapes: dict[Path, tuple[int, ...]] = {}
    for stream in streams.values():
        if shape := next(filter(None, map(depth_shape, stream[:_FILES_TRIED])), None):
            shapes |= dict.fromkeys(stream, shape)
    return shapes


def _not_frames(files: Sequence[Path]) -> set[Path]:
    """Files in formats that have other uses, where they are copies of frames or hold no depth."""
    if all(FORMATS[s.lower()].listing is Listing.ALWAYS for s in {path.suffix for path in files}):
        return set()
    by_listing = defaultdict[Listing, list[Path]](list)
    for path in files:
        by_listing[FORMATS[path.suffix.lower()].listing].append(path)
    images = _depth_shapes(by_listing[Listing.ALWAYS])
    stems, shapes = {path.with_suffix("") for path in images}, set(images.values())
    new = (path for path in by_listing[Listing.IF_DEPTH] if path.with_suffix("") not in stems)
    # Beside depth images, an array of another size is a table of results or the like.
    frames = {path for path, shape in _depth_shapes(new).items() if shape in shapes or not images}
    if not (images or frames):
        return set()  # With no other depth, reading them names their faults.
    return set(by_listing[Listing.IF_DEPTH]) - frames | set(by_listing[Listing.IF_ALONE])


def _without(files: list[Path], others: set[Path]) -> list[Path]:
    return [path for path in files if path not in others] if others else files


def _files_with(top: Path, suffixes: Sequence[str]) -> list[Path]:
    return [
        path
        for path in files_under(top)
        if (suffix := path.suffix.lower()) in suffixes
        and not (suffix == ".png" and is_our_picture(path, in_colour=True))
    ]


def has_depth_images(top: Path) -> bool:
    """Whether there is depth under a folder in any format that has no other use."""
    suffixes = [suffix for suffix, form in FORMATS.items() if form.listing is Listing.ALWAYS]
    return bool(_depth_shapes(_files_with(top, suffixes)))


def _no_frames(top: Path, suffixes: Sequence[str] | None) -> HandfarmError:
    if not suffixes and (recordings := _files_with(top, RECORDINGS)):
        return HandfarmError(
            f"{top}: there are no frames here, and folders are not searched for recordings. Give "
            f"{recordings[0]} itself to `handfarm recognize`, `rig run` or `rig record`."
        )
    return HandfarmError(
        f"{top}: there are no frames here. Add {choices(suffixes or SUFFIXES)} files"
        + ("." if suffixes else ", or name each text table itself.")
    )


def _frames_under(top: Path, suffixes: Sequence[str] | None) -> list[Path]:
    files = _files_with(top, suffixes or SUFFIXES)
    if suffixes:
        return files
    others = _not_frames(files)
    others |= _other_streams(top, _without(files, others))
    if others:
        _log.info(
            "%s: left out %d %s not among its depth frames, such as %s.",
            top, len(others), "files that are" if len(others) > 1 else "file that is",
            min(others).relative_to(top),
        )  # fmt: skip
    return _without(files, others)


def find_frames(inputs: Paths, suffixes: Sequence[str] | None = None) -> list[Path]:
    """The named files, and the depth frames under the named folders, in natural order.

    A stack gives a path for each of its frames, such as `stack.npy#0`. With `suffixes`, a folder
    gives all such files as they are, of whichever stream.
    """
    frames: list[Path] = []
    for path in map(Path, [inputs] if isinstance(inputs, str | Path) else inputs):
        if not (
            found := [path] if split_part(path).file.is_file() else _frames_under(path, suffixes)
        ):
            raise _no_frames(path, suffixes)
        frames += found if suffixes else [frame for file in found for frame in frames_in(file)]
    return frames
