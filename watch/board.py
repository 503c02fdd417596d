"""The page's own routes: its files, and all that it says about the recipe."""

import secrets
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import as_flags
from ..rig.outputs.server import Reply, Server
from .editing import Editing, Version
from .gallery import Gallery
from .lines import place_of
from .trainer import Trainer

_PAGE = Path(__file__).parent / "page"
_FILES = {"/": "index.html"} | {
    f"/{n}": n for n in ("watch.css", "watch.js", "cards.js", "listing.js")
}
_ABSENT_S = 3.0  # A page that has not asked for so long has been closed.


def _file(name: str, _query: str) -> Reply:
    return Reply.of_file(_PAGE / name)


class Board:
    def __init__(
        self, server: Server, editing: Editing, gallery: Gallery, trainer: Trainer
    ) -> None:
        self.live = False  # whether there is a source to show
        self._editing, self._gallery, self._trainer = editing, gallery, trainer
        self._lock, self._asked_s = threading.Lock(), -float("inf")
        self._described: tuple[Version, tuple[str, ...]] | None = None
        self._revision, self._description = "", dict[str, Any]()
        for path, name in _FILES.items():
            server.route(f"GET {path}", partial(_file, name))
        server.route("GET /recipe", self._answer)

    @property
    def is_open(self) -> bool:
        """Whether a browser has the page open."""
        return time.monotonic() < self._asked_s + _ABSENT_S

    def _describe(self, version: Version, mistakes: tuple[str, ...]) -> dict[str, Any]:
        recipe = self._editing.path
        texts = {recipe: ""} | version.texts
        places = [place_of(message, recipe, texts) for message in mistakes]
        files = [
            {
                "name": str(file),
                "lines": text.removesuffix("\n").split("\n"),
                "mistakes": [
                    {"line": own.line, "text": as_flags(own.text)}
                    for own in places
                    if own.file == file
                ],
            }
            for file, text in texts.items()
        ]
        return {
            "name": recipe.name,
            "files": files,
            "cards": self._gallery.cards,
            "stale": bool(version.mistakes and self._gallery.cards),
        }

    def state(self, shown: str = "") -> dict[str, Any]:
        """It has `recipe`, which is long, only if its `revision` is not the one `shown`."""
        version, work = self._editing.version, self._trainer.state
        mistakes = version.mistakes or work.mistakes
        with self._lock:
            if not (known := self._described) or known[0] is not version or known[1] != mistakes:
                self._described, self._revision = (version, mistakes), secrets.token_hex(4)
                self._description = self._describe(version, mistakes)
            revision, description = self._revision, self._description
        return {
            "revision": revision,
            "mistakes": len(mistakes),
            "doing": work.doing,
            "model": self._trainer.model
            and ("current" if work.current and not mistakes else "older"),
            "checked": work.checked._asdict() if work.checked and not version.mistakes else None,
            "live": self.live,
        } | ({} if shown == revision else {"recipe": description})

    def _answer(self, shown: str) -> Reply:
        self._asked_s = time.monotonic()
        return Reply.of_json(self.state(shown))
