"""The files that a recipe names, each known by its hash."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from ...core.errors import HandfarmError
from ...core.settings import Table, clipped


def _content(path: Path, where: str, most_mb: int, advice: str) -> bytes:
    try:
        if not path.is_file():
            raise HandfarmError(f"{where}: no such file. {advice}.")
        if path.stat().st_size > most_mb << 20:
            raise HandfarmError(f"{where}: is over {most_mb} MB. Give a smaller file.")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise HandfarmError(f"{where}: cannot be read ({error}). Check the path.") from None


class UserFile(Table):
    """A file's path and, once the recipe is loaded, its hash. Files with one hash are equal."""

    path: str
    sha256: str | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFile) and (
            (self.sha256 or self.path) == (other.sha256 or other.path)
        )

    def __hash__(self) -> int:
        return hash(self.sha256)

    def __str__(self) -> str:
        return clipped(self.path, 100)

    @property
    def suffix(self) -> str:
        return Path(self.path).suffix.casefold()

    def found(self, folder: Path, source: str, most_mb: int) -> Self:
        """With its whole path and its hash. One that has a hash already is not opened."""
        if self.sha256:
            return self
        path = folder / self.path.strip()
        advice = "Give its path from the recipe's folder"
        digest = hashlib.sha256(_content(path, f"{source}, {self}", most_mb, advice)).hexdigest()
        return self.model_copy(update={"path": str(path.absolute()), "sha256": digest})

    def read(self, most_mb: int) -> bytes:
        advice = "Put it back. On a cluster, every worker must see it under this path"
        content = _content(Path(self.path), str(self), most_mb, advice)
        if self.sha256 not in (None, hashlib.sha256(content).hexdigest()):
            raise HandfarmError(
                f"{self}: has changed since the recipe was loaded or its corpus was made. "
                "Put the earlier file back, or generate a new corpus."
            )
        return content


def _from_path(value: Any) -> Any:
    if isinstance(value, UserFile):
        return dict(value)
    if not isinstance(value, str | Path | dict):
        raise ValueError('should name a file, in quotes: "folder/name".')
    return value if isinstance(value, dict) else {"path": str(value)}


File = Annotated[UserFile, BeforeValidator(_from_path)]
"""A path as a recipe gives it, or the table of a path and a hash that a corpus records."""
