"""Checking a recipe before any corpus: what hands cannot form, and what a model would confuse."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from ...core.errors import HandfarmError, choices
from ...core.jobs.runner import Progress, check_jobs, here, silent
from ...render.hands import HandSampler
from ...render.recipe import Recipe, load_recipe
from .confusion import Looks, Survey, error, look, margins
from .suggestions import CONFUSABLE, Cure, Separator, reachable

Item = TypeVar("Item")
Result = TypeVar("Result")

# Hands of a posture: at first, where it is a suspect, and where its pair is still in doubt.
_FIRST_HANDS, _FIRST_IN_ALL = (32, 96), 800
_ROUNDS = {"Looking closer": 96, "Settling doubts": 256}
_NEIGHBOURS = 8  # Each posture is compared with so many of the nearest.
_SUSPECT, _DOUBT, _CLOSE = 0.04, (0.035, 0.2), 0.025
_ALIKE = 0.2  # From this error on, two postures may be meant as one.
_HIDDEN = 0.5  # Poses that differ err this much less often than their renders do.


@dataclass(frozen=True)
class Unreachable:
    """A variant that hands cannot form, counted from 1."""

    posture: str
    variant: int
    cures: list[Cure]


@dataclass(frozen=True)
class Pair:
    """Two postures, and the share of their hands that a model would take for the other."""

    postures: tuple[str, str]
    error: float
    hidden: bool  # Whether the hands do differ, in what these views and cameras show badly.
    cures: list[Cure]


@dataclass(frozen=True)
class Findings:
    """What `check` found. `pairs` has the confusable ones and the close ones, worst first."""

    recipe: Recipe
    unreachable: list[Unreachable]
    pairs: list[Pair]

    @property
    def confusable(self) -> list[tuple[str, str]]:
        return sorted(pair.postures for pair in self.pairs if pair.error >= CONFUSABLE)

    def to_json(self) -> dict[str, Any]:
        def plain(found: Unreachable | Pair) -> dict[str, Any]:
            return asdict(found) | {"cures": [asdict(c) | {"text": str(c)} for c in found.cures]}

        return {
            "confusable": [list(pair) for pair in self.confusable],
            "unreachable": list(map(plain, self.unreachable)),
            "pairs": list(map(plain, self.pairs)),
        }

    def _lines(self) -> Iterator[str]:
        for one in self.unreachable:
            several = len(self.recipe.postures[one.posture]) > 1
            yield f'"{one.posture}"{f", variant {one.variant}," * several} is unreachable.'
            yield "  The thumb cannot reach its place, or fingers would pass through each other."
            yield from _cure_lines(one.cures, "Change its degrees.")
        for pair in self.pairs[: len(self.confusable)]:
            first, second = pair.postures
            yield f'"{first}" and "{second}" are confusable: {pair.error:.0%} of hands.'
            if pair.hidden:
                yield "  They differ, but in what these views and cameras show badly."
            elif pair.error < _ALIKE:
                yield "  Some hands form the one much as others form the other."
            else:
                yield "  Hands form them alike. If they mean the same, keep only one."
            yield from _cure_lines(pair.cures, "No change of one word parts them: change several.")
        if close := self.pairs[len(self.confusable) :]:
            listed = ('"{}" and "{}" ({:.0%})'.format(*pair.postures, pair.error) for pair in close)
            yield f"Close, and likely to be worse on a real camera: {choices(listed, 'and')}."
        yield (
            f"{self.recipe.source}: postures {len(self.recipe.names)}, unreachable "
            f"{len({one.posture for one in self.unreachable})}, confusable pairs "
            f"{len(self.confusable)}. These are estimates from renders."
        )

    def __str__(self) -> str:
        return "\n".join(self._lines())


def _cure_lines(cures: list[Cure], otherwise: str) -> list[str]:
    lines = [f"  {' or' if i else 'Try'}: {cure}" for i, cure in enumerate(cures)]
    return lines or [f"  {otherwise}"]


def _each(
    pool: ThreadPoolExecutor,
    progress: Progress,
    stage: str,
    function: Callable[[Item], Result],
    items: Sequence[Item],
) -> dict[Item, Result]:
    results = {}
    for item, result in zip(items, pool.map(function, items), strict=True):
        results[item] = result
        progress(stage, len(results), len(items))
    return results


def _suspects(survey: Survey) -> list[tuple[str, str]]:
    """The pairs that few hands cannot clear: some are wrong, or a normal tail would be."""
    near = {
        (min(name, other), max(name, other))
        for name, looks in survey.looks.items()
        for other in survey.nearest(looks, _NEIGHBOURS, without=[name])
    }
    found = {(a, b): survey.margins(survey.looks[a], survey.looks[b]) for a, b in sorted(near)}
    return [
        k for k, own in found.items() if max(error(own), ndtr(-own.mean() / own.std())) > _SUSPECT
    ]


def _pairs(recipe: Recipe, numbers: dict[str, list[int]], each: Callable[..., Any]) -> list[Pair]:
    """A few hands of every posture pick the suspects, and more hands of those judge them."""
    settings, names = recipe.settings, recipe.names
    few = int(np.clip(_FIRST_IN_ALL // len(names), *_FIRST_HANDS))
    looks: dict[str, Looks] = {}

    def more(count: int, name: str) -> Looks:
        return look(settings, name, recipe.postures[name], count, looks.get(name))

    looks |= each("Rendering", partial(more, few), names)
    doubtful = suspects = _suspects(survey := Survey(looks))
    for stage, count in _ROUNDS.items():
        again = sorted({name for pair in doubtful for name in pair})
        looks |= each(stage, partial(more, count), again)
        survey = Survey(looks)
        shares = {(a, b): error(survey.margins(looks[a], looks[b])) for a, b in suspects}
        doubtful = [pair for pair, share in shares.items() if _DOUBT[0] < share < _DOUBT[1]]
    separator = Separator(recipe, survey)

    def judge(pair: tuple[str, str]) -> Pair:
        first, second = (looks[name] for name in pair)
        share = round(shares[pair], 3)
        hidden = error(margins(first.poses, second.poses)) < _HIDDEN * share
        # A user's own postures follow the included ones, and are the ones to change.
        later_first = pair if names.index(pair[0]) > names.index(pair[1]) else pair[::-1]
        cures = separator.cures(later_first, numbers, hidden=hidden) if share >= CONFUSABLE else []
        return Pair(pair, share, hidden, cures)

    pairs = each("Trying changes", judge, suspects).values()
    return sorted((pair for pair in pairs if pair.error >= _CLOSE), key=lambda pair: -pair.error)


def check(
    recipe: str | Path | Recipe, *, jobs: int | None = None, progress: Progress = silent
) -> Findings:
    """Find what hands cannot form and what the default model would confuse, with cures.

    `jobs` is the number of threads, on which the findings do not depend.
    """
    check_jobs(jobs)
    if not (recipe := load_recipe(recipe)).postures:
        raise HandfarmError(
            f"{recipe.source}: its poses are unlabelled. Use a recipe with postures."
        )
    possible, unreachable = iter(HandSampler(recipe).possible()), []
    numbers: dict[str, list[int]] = {}
    for name, variants in recipe.postures.items():
        for number, variant in enumerate(variants, 1):
            if next(possible):
                numbers.setdefault(name, []).append(number)
            else:
                unreachable.append(Unreachable(name, number, reachable(recipe, name, variant)))
    formed = {
        name: tuple(recipe.postures[name][k - 1] for k in own) for name, own in numbers.items()
    }
    if len(formed) < 2:
        return Findings(recipe, unreachable, [])
    # Threads, because kernels and networks release the interpreter, and processes start slowly.
    with threadpool_limits(1), ThreadPoolExecutor(here(jobs)) as pool:
        pairs = _pairs(replace(recipe, postures=formed), numbers, partial(_each, pool, progress))
    return Findings(recipe, unreachable, pairs)
