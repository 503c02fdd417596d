"""Which of a folder's files handfarm wrote. All code that deletes or replaces files asks this.

A folder is never removed because of its name. Files go one by one, once shown to be ours.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from ..errors import HandfarmError
from .places import Place, is_litter, is_partial

ANY_CONTENT = ""
"""In place of a checksum: the file stays ours if it is damaged."""


def foreign(path: Place, what: str, advice: str = "Choose another name") -> HandfarmError:
    return HandfarmError(
        f"{path}: this exists and is not a {what} that handfarm made. {advice}, or move it away."
    )


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Owned:
    """A folder that handfarm writes in. `what` is a noun for messages, such as "sweep".

    One that is to be ours alone is claimed while it is empty. One that we share with the user has
    our files recorded in its `mark`. In both, `names` matches those that nobody else would choose.
    """

    folder: Place
    what: str
    mark: str
    names: str = ""

    def is_marked(self) -> bool:
        return (self.folder / self.mark).read() is not None

    def check(
        self, advice: str = "Choose another name", known: Callable[[Place], bool] | None = None
    ) -> None:
        """Raise unless the folder is free or ours. `known` checks a mark that others write too."""
        # The mark is read last, as an identical command may have begun meanwhile.
        free = all(is_litter(name) or self._named(name) for name, _ in self.folder.files())
        if not (free or (known(self.folder) if known else self.is_marked())):
            raise foreign(self.folder, self.what, advice)

    def claim(self, advice: str = "Choose another name") -> None:
        """Make the folder ours, or go on with one that is."""
        if not self.is_marked():
            self.check(advice)
            self.record({})

    def recorded(self) -> dict[str, str]:
        """The checksum of each file that the mark lists."""
        with suppress(ValueError, LookupError, TypeError):
            return dict(json.loads((self.folder / self.mark).read() or b"")["files"])
        return {}

    def record(self, files: Mapping[str, str]) -> None:
        """List all our files, with their checksums. A new one is listed before it is written."""
        facts = {"about": f"handfarm keeps a {self.what} here.", "files": files}
        (self.folder / self.mark).write(json.dumps(facts, indent=1).encode() + b"\n")

    def _named(self, name: str) -> bool:
        return bool(name and re.fullmatch(self.names, name))

    def owns(self, name: str) -> bool:
        if is_partial(name) or self._named(name):
            return True
        if (wanted := self.recorded().get(name)) in (None, ANY_CONTENT):
            return wanted is not None
        return wanted == checksum((self.folder / name).read() or b"")

    def check_file(self, name: str) -> None:
        """Raise if `write` would refuse this name."""
        if any((self.folder / name).files()) and not self.owns(name):
            raise foreign(self.folder / name, f"file of a {self.what}", "Choose another folder")

    def write(self, name: str, content: bytes) -> None:
        """Add a file, or replace one that is still as we wrote it."""
        self.check_file(name)
        self.remove([name])
        self.record(self.recorded() | {name: checksum(content)})
        (self.folder / name).write(content, replace=False)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of these files that are ours."""
        self.folder.delete(filter(self.owns, names))

    def clear(self) -> None:
        """Remove all our files, and the folder too unless somebody else has put one in it."""
        self.remove([name for name, _ in self.folder.files()])
        left = [name for name, _ in self.folder.files()]
        if all(name == self.mark or (is_litter(name) and "/" not in name) for name in left):
            self.folder.delete([*left, ""])
