"""Keeping a model and `check`'s findings up to date with the newest recipe that loads."""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from ..core.errors import HandfarmError
from ..core.jobs.progress import Progress
from ..recognize.model import Model
from ..render.recipe import Recipe
from ..rig.defaults import Say
from .worker import Outdated, Worker

_WAKE_S = 0.2  # On Windows, Ctrl-C does not end a wait.


class Checked(NamedTuple):
    text: str
    flagged: list[str]  # the names that it finds fault with


def _train(recipe: Recipe, jobs: int | None, progress: Progress) -> bytes:
    from ..train.fit import train

    return train(recipe, jobs=jobs, progress=progress).to_bytes()


def _check(recipe: Recipe, jobs: int | None, progress: Progress) -> Checked:
    from ..train.check.run import check

    findings = check(recipe, jobs=jobs, progress=progress)
    confused = [name for pair in findings.confusable for name in pair]
    return Checked(str(findings), [*confused, *(one.posture for one in findings.unreachable)])


@dataclass(frozen=True, eq=False)
class State:
    """How far the work on one recipe has come."""

    recipe: Recipe | None = None
    doing: tuple[str, int, int] | None = None  # a stage, with its steps done and in all
    current: bool = False  # whether the model is this recipe's, with all its gestures
    checked: Checked | None = None
    mistakes: tuple[str, ...] = ()


class Trainer:
    """Works on a thread while it is entered. An edit ends the work on the recipe before it.

    Postures come first, as they take seconds. Until its new gestures have been learned, a model
    keeps the old ones.
    """

    def __init__(self, jobs: int | None, say: Say) -> None:
        self.state = State()
        self.model: Model | None = None
        self._jobs, self._say = jobs, say
        self._news, self._ended = threading.Condition(), False
        self._wanted: Recipe | None = None
        self._quick, self._slow = Worker(patient=True), Worker(patient=False)
        self._thread = threading.Thread(target=self._work, name="trainer", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._news:
            self._ended = True
            self._news.notify_all()
        while self._thread.is_alive():
            self._quick.kill()
            self._thread.join(_WAKE_S)
        self._quick.kill()
        self._slow.kill()

    def follow(self, recipe: Recipe) -> None:
        """One that differs only in its comments needs no work, unless the work on it failed."""
        with self._news:
            if recipe != self._wanted or self.state.mistakes:
                self._wanted, self.state = recipe, State(recipe, ("Starting", 0, 1))
                self._news.notify_all()

    def newest(self, after: Model | None = None) -> Model:
        """Waits for the first model, or for one that is newer than `after`."""
        with self._news:
            while self.model is None or self.model is after:
                self._news.wait(_WAKE_S)
            return self.model

    def _work(self) -> None:
        done = None
        while True:
            with self._news:
                while self._wanted is done and not self._ended:
                    self._news.wait()
                if self._ended or (done := self._wanted) is None:
                    return
            with suppress(Outdated):
                self._catch_up(done)

    def _catch_up(self, recipe: Recipe) -> None:
        trained = True
        if not recipe.gestures_alone:
            trained = self._trained(recipe, self._quick, replace(recipe, gestures={}))
        with suppress(HandfarmError):  # Training meets the same mistakes.
            self._note(recipe, checked=self._call(recipe, self._slow, _check, recipe, "Checking"))
        if trained and recipe.gestures:
            self._trained(recipe, self._slow, recipe)
        self._note(recipe, doing=None)

    def _trained(self, recipe: Recipe, worker: Worker, part: Recipe) -> bool:
        try:
            content = self._call(recipe, worker, _train, part)
        except HandfarmError as error:
            self._note(recipe, mistakes=error.args)
            for message in error.args:
                self._say("error", message)
            return False
        model, whole = Model.read(io.BytesIO(content), recipe.source), part == recipe
        old = self.model.gestures if self.model else None
        if not whole and old and set(old.names) <= set(recipe.gestures):
            model = replace(model, gestures=old)
        with self._news:
            self.model = model
            self._note(recipe, current=whole)
        counts = f"postures {len(part.postures)}, gestures {len(part.gestures)}"
        self._say("model", f"{recipe.source} is trained: {counts}.")
        return True

    def _call(
        self,
        recipe: Recipe,
        worker: Worker,
        function: Callable[..., Any],
        part: Recipe,
        title: str = "",
    ) -> Any:
        def progress(stage: str, done: int, total: int) -> None:
            self._note(recipe, doing=(title or stage, done, total))

        def outdated() -> bool:
            return self._ended or self._wanted is not recipe

        if outdated():
            raise Outdated
        progress("Starting", 0, 1)
        return worker.call(function, part, self._jobs, progress=progress, outdated=outdated)

    def _note(self, recipe: Recipe, **news: Any) -> None:
        with self._news:
            if self.state.recipe is recipe:
                self.state = replace(self.state, **news)
            self._news.notify_all()
