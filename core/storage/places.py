"""Places that hold bytes: a path on disk or an s3:// address, behind one small interface."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol

from ..errors import HandfarmError

SHARE_IT = "Use a folder that every worker sees under the same path, or an s3:// address"

_MAKE_ROOM = "Choose a place that is writable, or make room and run the command again"
_PARTIAL = re.compile(r"\.partial-[0-9a-f]{16}(\.[^.]+)?")
_SYNCS_AT_ONCE = 16  # A disk commits those that wait together.
_ADDRESS = re.compile(r"(?P<scheme>[a-z][a-z0-9+]+)://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_ADDRESS_AS_PATH = re.compile(r"s3:[/\\]", re.IGNORECASE)
_DESKTOP_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.directory|\.nfs\w+", re.I)


class Place(Protocol):
    """A file or a folder, which need not exist. It holds nothing open and may be passed to jobs."""

    def __truediv__(self, name: str) -> "Place": ...

    def beside(self, suffix: str) -> "Place":
        """The place with `suffix` added to this one's name."""

    def read(self, most_bytes: int | None = None) -> bytes | None:
        """The file's content or its start, or None if there is no such file."""

    def write(self, content: bytes, *, replace: bool = True, sync: bool = True) -> None:
        """Readers see all of it or none. Without `replace`, a file that is there already stays.

        Without `sync` it need not wait for the disk, and a power cut may damage the file.
        """

    def sync(self, names: Iterable[str]) -> None:
        """Wait until these files below this folder would outlast a power cut."""

    def delete(self, names: Iterable[str] = ("",)) -> None:
        """Remove these files below this folder, or else this file. A folder goes only if empty."""

    def files(self) -> Iterator[tuple[str, int]]:
        """The relative name and size of each file below this folder. A file lists itself as ""."""

    def free_bytes(self) -> int | None:
        """How much more fits here, if there is a limit."""


def place(path: "Place | str | Path") -> Place:
    """What a user's path or s3:// address stands for."""
    if not isinstance(path, str | os.PathLike):
        return path
    if address := _ADDRESS.fullmatch(os.fspath(path)):
        if address["scheme"].lower() != "s3":
            raise HandfarmError(
                f"{address['scheme']}:// addresses are not supported. Give a path or s3://."
            )
        from .s3 import InBucket

        return InBucket.parse(address["rest"])
    if _ADDRESS_AS_PATH.match(os.fspath(path)):  # It would become a folder named "s3:".
        raise HandfarmError(
            "an S3 address begins with s3://, and can name a corpus, a model, a work folder or a "
            "sweep. In Python, pass it as a str, since a Path drops one of its slashes."
        )
    return OnDisk(Path(os.path.realpath(path)), Path(path))


def is_partial(name: str) -> bool:
    """Whether a write that is under way, or was killed, left this file."""
    return bool(_PARTIAL.fullmatch(PurePosixPath(name).name))


def is_litter(name: str) -> bool:
    """Whether this file holds no data: a partial one, or one that a file browser left."""
    return is_partial(name) or bool(_DESKTOP_LITTER.fullmatch(PurePosixPath(name).name))


def partial_beside(path: Path) -> Path:
    """A hidden, unused name with the same folder and suffix."""
    return path.with_name(f".partial-{secrets.token_hex(8)}{path.suffix}")


@dataclass(frozen=True)
class OnDisk:
    path: Path  # absolute, for workers that were started elsewhere
    typed: Path = field(compare=False)  # as messages show it

    def __str__(self) -> str:
        return str(self.typed)

    def __reduce__(self) -> tuple[type, tuple[Path, Path]]:
        return OnDisk, (self.path, self.path)  # A task is the same however the path was typed.

    def __truediv__(self, name: str) -> "OnDisk":
        return OnDisk(self.path / name, self.typed / name)

    def beside(self, suffix: str) -> "OnDisk":
        return OnDisk(Path(f"{self.path}{suffix}"), Path(f"{self.path}{suffix}"))

    @contextmanager
    def _explained(self, verb: str, advice: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise HandfarmError(f"{self}: cannot {verb} it ({cause}). {advice}.") from error

    def read(self, most_bytes: int | None = None) -> bytes | None:
        with (
            self._explained("read", "Check the disk and your permissions"),
            suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError),
            self.path.open("rb") as file,
        ):
            return file.read(most_bytes)
        return None

    def write(self, content: bytes, *, replace: bool = True, sync: bool = True) -> None:
        with self._explained("write", _MAKE_ROOM):
            try:
                self._write(content, replace, sync)
            except FileNotFoundError:  # Another run has just cleared away partial files.
                self._write(content, replace, sync)

    def _write(self, content: bytes, replace: bool, sync: bool) -> None:
        partial = partial_beside(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                if sync:
                    os.fsync(file.fileno())
                elif sys.platform == "linux":  # This starts the writing, and does not wait for it.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            if not replace:
                with suppress(OSError):  # Either the file exists, or this disk has no hard links.
                    self.path.hardlink_to(partial)
            if replace or not self.path.exists():
                partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def sync(self, names: Iterable[str]) -> None:
        """File by file, since syncing a whole disk would stall all who share it."""
        paths = [self.path / name for name in names]
        if sys.platform != "win32":  # A file's name is kept in its folder.
            above = {self.path, *self.path.parents}
            paths += [*{folder for path in paths for folder in path.parents} - above, self.path]
        with self._explained("write", _MAKE_ROOM), ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
            shares = (paths[i::_SYNCS_AT_ONCE] for i in range(_SYNCS_AT_ONCE))
            list(threads.map(_sync, shares))

    def delete(self, names: Iterable[str] = ("",)) -> None:
        with self._explained("remove", "Check your permissions"):
            for path in (self.path / name for name in names):
                if path.is_dir():
                    with suppress(OSError):
                        path.rmdir()
                else:
                    path.unlink(missing_ok=True)

    def files(self) -> Iterator[tuple[str, int]]:
        with self._explained("list", "Check the disk and your permissions"):
            if self.path.is_file():
                yield "", self.path.stat().st_size
            else:
                yield from _walk(str(self.path))

    def free_bytes(self) -> int:
        with self._explained("reach", "Check the disk and your permissions"):
            holder = next(path for path in (self.path, *self.path.parents) if path.exists())
            return shutil.disk_usage(holder).free


def _sync(paths: list[Path]) -> None:
    for path in paths:
        # Some file systems cannot sync a folder.
        with suppress(OSError) if path.is_dir() else nullcontext():
            descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _walk(top: str) -> Iterator[tuple[str, int]]:
    """A link that leads nowhere, or to a folder that a link has led to before, counts as a file."""
    folders, followed = [(top, "")], {os.path.realpath(top)}
    while folders:
        folder, prefix = folders.pop()
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
            for entry in entries:
                follow = True
                if entry.is_symlink():
                    target = Path(os.path.realpath(entry))
                    follow = str(target) not in followed and target.exists()
                    followed |= {str(target)} if target.is_dir() else set()
                if entry.is_dir(follow_symlinks=follow):
                    folders.append((entry.path, f"{prefix}{entry.name}/"))
                else:
                    with suppress(FileNotFoundError):  # It was renamed meanwhile.
                        yield prefix + entry.name, entry.stat(follow_symlinks=follow).st_size
