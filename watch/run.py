"""The `watch` command: the recipe's page, its trainer and the live source, run together."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ..core.errors import HandfarmError
from ..core.interrupts import until_interrupted
from ..core.jobs.runner import Runner
from ..recognize.model import Model
from ..render.recipe import Recipe
from ..rig.defaults import Say, logged
from ..rig.events import Event
from ..rig.loop import Step, run
from ..rig.outputs.monitor import Monitor
from ..rig.outputs.pace import Pace
from ..rig.outputs.server import Server
from ..rig.sources.options import SourceLike, SourceOptions, is_simulated
from .board import Board
from .editing import Editing
from .gallery import Gallery
from .trainer import Trainer
from .worker import Outdated

_LOOK_S = 0.2


def _ignore(*_: object) -> None:
    pass


class Watch:
    """While it is entered, it serves a recipe's page at `url` and trains each saved version."""

    def __init__(
        self, recipe: str | Path, *, port: int = 0, jobs: int | None = None, say: Say = logged
    ) -> None:
        if isinstance(recipe, Recipe):
            raise HandfarmError("a recipe in memory cannot be edited. Give its TOML file.")
        self._say, self._stack = say, ExitStack()
        self._trainer = Trainer(Runner(jobs).jobs, say)
        self._editing = Editing(recipe, self._take, say)
        self._server = Server(port)
        self._gallery, self._monitor = Gallery(self._server), Monitor(self._server)
        self._board = Board(self._server, self._editing, self._gallery, self._trainer)
        self.url = self._server.url

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for part in self._server, self._trainer, self._monitor, self._editing:
                stack.enter_context(part)
            self._stack = stack.pop_all()
        self._say("view", f"open {self.url} in a browser, and edit {self._editing.path}.")
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def model(self) -> Model | None:
        """That of the last version without mistakes, once one has been trained."""
        return self._trainer.model

    def _take(self, recipe: Recipe) -> None:
        self._gallery.show(recipe)
        self._trainer.follow(recipe)

    def _tell(self, kind: str, text: str) -> None:
        self._monitor.note(kind, text)
        self._say(kind, text)

    def read(
        self,
        source: SourceLike,
        on_event: Callable[[Event], object] = _ignore,
        options: SourceOptions | None = None,
    ) -> bool:
        """Show a source, as the newest model reads it. Gives false if Ctrl-C ended it.

        A recording or a simulated person begins again, whenever the page is open.
        """
        self._board.live, pace, live = True, Pace(_ignore, "", ""), False
        pace.attended, simulated = self._monitor.attended, is_simulated(source)
        newest = self._trainer.newest

        def show(step: Step) -> None:
            nonlocal live
            live = step.live
            pace.keep(step)
            self._monitor.show(step)
            if simulated and newest() is not known:
                raise Outdated  # The person begins again, with the new recipe.

        def send(event: Event) -> None:
            self._monitor.send(event)
            on_event(event)

        while True:
            known = newest() if simulated else None
            try:
                done = run(newest, source, send, on_step=show, options=options, say=self._tell)
            except Outdated:
                continue
            except HandfarmError as error:
                if not simulated:
                    raise
                # The posture that the simulated person lacks may be the next to be written.
                self._tell("error", str(error))
                newest(after=known)
                continue
            if live or not (done.finished and done.frames and isinstance(source, str | Path)):
                return done.finished
            while not self._board.is_open:
                time.sleep(_LOOK_S)


def watch(
    recipe: str | Path,
    source: SourceLike | None = None,
    on_event: Callable[[Event], object] = _ignore,
    *,
    port: int = 0,
    jobs: int | None = None,
    options: SourceOptions | None = None,
    say: Say = logged,
) -> None:
    """Serve a page that follows a recipe's file, until Ctrl-C. The file is never written.

    Each version that is saved is drawn, trained and checked. The newest model reads `source`, as
    in `run`. A version with a mistake leaves the model as it was.
    """
    if source is None and options is not None and options != SourceOptions():
        raise HandfarmError("the options of a camera need a source. Give one, or drop them.")
    with until_interrupted(), Watch(recipe, port=port, jobs=jobs, say=say) as page:
        if source is None or page.read(source, on_event, options):
            while True:
                time.sleep(_LOOK_S)
