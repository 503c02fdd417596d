"""Users' files: read as they were saved, and written whole and never over what is not ours."""

import os
import re
import tempfile
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import HandfarmError
from .owned import foreign
from .places import OnDisk, partial_beside, place
from .text import read_text

MAX_TOML_BYTES = 1 << 20
_HEADER_BYTES = 1 << 16  # This much of a file's start shows whether handfarm wrote it.
# tomllib's time and memory grow with the square of the number of a key's dotted parts.
_DEEP_KEY = re.compile(r"""(\.[ \t]*+([\w-]++|"(\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){32}""")
_ADVICE = {
    "Invalid value": 'Write words in straight quotes, as "bent", and other values as 0.5 or true',
    "Expected ']": 'Put a name with spaces or accents in quotes, as in [postures."peace sign"]',
    "Cannot declare": "Give a table once, or each of a posture's variants in double brackets",
    "": "Correct that line",
}
_MIXED_ENCODINGS = "it has NUL bytes, as when PowerShell's >> adds UTF-16 text to a UTF-8 file"


def read_toml(path: Path, source: str, what: str) -> dict[str, Any]:
    """`source` names the file in messages, and `what` is a noun, such as "recipe"."""
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise HandfarmError(f"{source}: is over 1 MB. Give a {what}'s TOML file.")
        text = read_text(path)
        if "\0" in text:
            raise ValueError(_MIXED_ENCODINGS)
        if _DEEP_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except RecursionError:
        raise HandfarmError(
            f"{source}: nests far deeper than a {what}. Give a TOML file."
        ) from None
    except tomllib.TOMLDecodeError as error:
        advice = next(words for start, words in _ADVICE.items() if str(error).startswith(start))
        raise HandfarmError(f"{source}: is not valid TOML: {error}. {advice}.") from None
    except OSError as error:
        raise HandfarmError(f"{source}: {error.strerror}. Give a {what}'s TOML file.") from None
    except ValueError as error:
        raise HandfarmError(f"{source}: cannot be read ({error}). Save it as UTF-8 TOML.") from None


@contextmanager
def fetched(path: str | Path, most_bytes: int | None = None) -> Iterator[Path]:
    """The file as a path on this disk: itself, or a temporary copy of (the start of) one in S3."""
    if isinstance(source := place(path), OnDisk):
        yield Path(path)
        return
    with tempfile.TemporaryDirectory(prefix="handfarm-") as folder:
        copy = Path(folder, Path(path).name)
        if (content := source.read(most_bytes)) is not None:
            place(copy).write(content)
        yield copy


def refuse_foreign(path: str | Path, is_ours: Callable[[Path], bool], what: str) -> None:
    """Raise unless `path` is free or is a file that `is_ours`. `what` is a noun, such as "model".

    A long command calls this first, so that it fails before its work and not after.
    """
    try:
        with fetched(path, _HEADER_BYTES) as file:
            taken = file.exists() and not (file.is_file() and is_ours(file))
            holder = next((folder for folder in file.parents if folder.exists()), Path())
            blocked = not holder.is_dir()
    except OSError as error:
        raise _unwritable(path, what, error) from error
    if taken:
        raise foreign(place(path), what)
    if blocked:
        raise HandfarmError(f"{path}: {holder} is a file, not a folder. Choose another place.")


def refuse_inputs(outputs: Iterable[str | Path], inputs: Iterable[str | Path]) -> None:
    """Raise if a command would write over a file that it reads, even one that is ours."""
    read = set(map(_identity, inputs)) - {None}
    for output in outputs:
        if _identity(output) in read:
            raise HandfarmError(f"{output}: this is also an input. Write to another place.")


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for each of a file's names."""
    with suppress(OSError):
        return (status := Path(path).stat()).st_dev, status.st_ino
    return None


@contextmanager
def replacing(path: str | Path, is_ours: Callable[[Path], bool], what: str) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds.

    It is hidden and has the same suffix. A link is written through, and `path` may be in S3.
    """
    refuse_foreign(path, is_ours, what)
    target = place(path)
    near = target.path.parent if isinstance(target, OnDisk) else Path(tempfile.gettempdir())
    partial = partial_beside(near / Path(path).name)
    try:
        near.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        refuse_foreign(path, is_ours, what)  # It may have appeared during a long write.
        if isinstance(target, OnDisk):
            partial.replace(target.path)
        else:
            target.write(partial.read_bytes())
    except OSError as error:
        raise _unwritable(path, what, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _unwritable(path: str | Path, what: str, error: OSError) -> HandfarmError:
    return HandfarmError(
        f"{place(path)}: cannot write the {what} ({error.strerror or error}). "
        "Choose a place that is writable and has room."
    )
