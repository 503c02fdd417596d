"""Following a recipe's files: each version that is saved is loaded, or its mistakes are placed."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from ..core.errors import HandfarmError
from ..render.recipe import BUILT_IN, Recipe, load_recipe
from ..rig.defaults import Say
from .files import Saved, saved

LOOK_S = 0.05


class Version(NamedTuple):
    texts: dict[Path, str]  # of the recipe and of those that it includes
    mistakes: tuple[str, ...]  # that keep it from loading


class Editing:
    """While it is entered, `on_recipe` gets each version that loads, beginning with the present."""

    def __init__(self, recipe: str | Path, on_recipe: Callable[[Recipe], None], say: Say) -> None:
        self.path = Path(recipe)
        if not os.path.isfile(recipe):  # noqa: PTH113  (Path's raises for a name that is too long)
            self.path = BUILT_IN[load_recipe(recipe).source]
        self.version = Version({}, ())
        self._on_recipe, self._say, self._stop = on_recipe, say, threading.Event()
        self._thread = threading.Thread(target=self._follow, name="recipe", daemon=True)

    def __enter__(self) -> Self:
        self._loaded = self._load(saved(self.path))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _load(self, files: Saved) -> Saved:
        mistakes: tuple[str, ...] = ()
        try:
            self._on_recipe(load_recipe(self.path))
        except HandfarmError as error:
            mistakes = error.args
        self.version = Version(files.texts, mistakes)
        for message in mistakes:
            self._say("error", message)
        return files

    def _follow(self) -> None:
        """An editor may empty or remove a file as it saves, so a change must last for two looks."""
        before = self._loaded
        while not self._stop.wait(LOOK_S):
            if (now := saved(self.path)) == before and now != self._loaded:
                self._loaded = self._load(now)
            before = now
