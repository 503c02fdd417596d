"""Writing a file whole or not at all, and never over something that is not ours."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import HandfarmError


def refuse_foreign(path: Path, is_ours: Callable[[Path], bool], what: str) -> None:
    """Raise unless `path` is free or is a file that `is_ours`. `what` is a noun, such as "model".

    A long command calls this first, so that it fails before its work and not after.
    """
    try:
        foreign = path.exists() and not (path.is_file() and is_ours(path))
        holder = next((folder for folder in path.parents if folder.exists()), Path())
    except OSError as error:
        raise _unwritable(path, what, error) from error
    if foreign:
        raise HandfarmError(
            f"{path}: this exists and is not a {what} that handfarm made. "
            "Choose another name, or move it away."
        )
    if not holder.is_dir():
        raise HandfarmError(f"{path}: {holder} is a file, not a folder. Choose another place.")


@contextmanager
def replacing(path: Path, is_ours: Callable[[Path], bool], what: str) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds.

    It is hidden, lies beside `path` and has the same suffix. A link is written through.
    """
    refuse_foreign(path, is_ours, what)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".partial-{secrets.token_hex(8)}{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        refuse_foreign(path, is_ours, what)  # It may have appeared during a long write.
        partial.replace(target)
    except OSError as error:
        raise _unwritable(path, what, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _unwritable(path: Path, what: str, error: OSError) -> HandfarmError:
    return HandfarmError(
        f"{path}: cannot write the {what} ({error.strerror or error}). "
        "Choose a place that is writable and has room."
    )
