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
from ...core.jobs.runner import Progress, Runner, silent
from ...recognize.conditions import told_apart
from ...render.hands import HandSampler
from ...render.recipe import Recipe, load_recipe
from ..motion.overlaps import GestureFindings, check_gestures
from .confusion import Examples, PostureSpace, draw_examples, error, margins
from .suggestions import CONFUSABLE, Separator, Suggestion, reachable

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_ADVISED = 10
"""Changes are tried for so many of the worst pairs. Making them alters the rest anyway."""

# Hands of a posture: at first, where it is a suspect, and where its pair is still undecided.
_FIRST_HANDS, _FIRST_IN_ALL = (32, 96), 800
_ROUNDS = {"Rendering likely pairs": 96, "Rendering close pairs": 256}
_MOST_UNDECIDED = 16
_NEIGHBOURS = 8  # Each posture is compared with so many of the nearest.
_SUSPECT, _UNDECIDED, _CLOSE = 0.04, (0.035, 0.2), 0.025
_ALIKE = 0.2  # From this error on, two postures may be meant as one.
_HIDDEN = 0.5  # Poses that differ err this much less often than their renders do.


@dataclass(frozen=True)
class Unreachable:
    """A variant that hands cannot form, counted from 1."""

    posture: str
    variant: int
    suggestions: list[Suggestion]


@dataclass(frozen=True)
class Pair:
    """Two postures, and the share of their hands that a model would take for the other."""

    postures: tuple[str, str]
    error: float
    hidden: bool  # Whether the hands do differ, in a way that is hard to see from these views.
    suggestions: list[Suggestion]


@dataclass(frozen=True)
class Findings:
    """What `check` found. `pairs` has the confusable ones and the close ones, worst first."""

    recipe: Recipe
    unreachable: list[Unreachable]
    pairs: list[Pair]
    gestures: GestureFindings

    @property
    def confusable(self) -> list[tuple[str, str]]:
        """The pairs of postures, and of gestures, that a model would confuse."""
        postures = [pair.postures for pair in self.pairs if pair.error >= CONFUSABLE]
        return sorted([*postures, *self.gestures.confusable])

    def to_json(self) -> dict[str, Any]:
        def plain(found: Unreachable | Pair) -> dict[str, Any]:
            own = {key: value for key, value in asdict(found).items() if key != "suggestions"}
            return own | {"cures": [asdict(s) | {"text": str(s)} for s in found.suggestions]}

        return {
            "confusable": [list(pair) for pair in self.confusable],
            "unreachable": list(map(plain, self.unreachable)),
            "pairs": list(map(plain, self.pairs)),
        } | ({"begins": list(map(list, self.gestures.beginnings))} if self.recipe.gestures else {})

    def _lines(self) -> Iterator[str]:
        for one in self.unreachable:
            several = len(self.recipe.postures[one.posture]) > 1
            yield f'"{one.posture}"{f", variant {one.variant}," * several} is unreachable.'
            yield "  The thumb cannot reach its place, or fingers would pass through each other."
            yield from _suggestion_lines(one.suggestions, "Change its degrees.")
        confused = len(self.confusable) - len(self.gestures.confusable)
        for pair in self.pairs[: min(confused, MOST_ADVISED)]:
            first, second = pair.postures
            yield f'"{first}" and "{second}" are confusable: {pair.error:.0%} of hands.'
            if pair.hidden:
                yield "  The hands do differ, but the difference is hard to see from these views."
            elif pair.error < _ALIKE:
                yield "  The two overlap: some people's hands would look the same in both."
            else:
                yield "  They look the same. If they also mean the same, keep only one."
            yield from _suggestion_lines(
                pair.suggestions, "No small change separates them. Choose another shape for one."
            )
        if others := self.pairs[MOST_ADVISED:confused]:
            yield f"Also confusable: {_listed(others)}."
            yield "  Mend those above and check again, to have changes tried for these."
        if close := self.pairs[confused:]:
            yield f"Close, and likely to be worse on a real camera: {_listed(close)}."
        yield from self.gestures.lines()
        moving = f", gestures {len(self.recipe.gestures)}" if self.recipe.gestures else ""
        yield (
            f"{self.recipe.source}: postures {len(self.recipe.names)}{moving}, unreachable "
            f"{len({one.posture for one in self.unreachable})}, confusable pairs "
            f"{len(self.confusable)}. These are estimates from renders."
        )

    def __str__(self) -> str:
        return "\n".join(self._lines())


def _listed(pairs: list[Pair]) -> str:
    return choices(
        ('"{}" and "{}" ({:.0%})'.format(*own.postures, own.error) for own in pairs), "and"
    )


def _suggestion_lines(suggestions: list[Suggestion], otherwise: str) -> list[str]:
    lines = [f"  {' or' if i else 'Try'}: {suggestion}" for i, suggestion in enumerate(suggestions)]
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


def _suspects(space: PostureSpace) -> list[tuple[str, str]]:
    """The pairs that few hands cannot clear: some are wrong, or a normal tail would be."""
    near = {
        (min(name, other), max(name, other))
        for name, examples in space.examples.items()
        for other in space.nearest(examples, _NEIGHBOURS, without=[name])
    }
    found = {(a, b): space.margins(space.examples[a], space.examples[b]) for a, b in sorted(near)}
    return [
        k for k, own in found.items() if max(error(own), ndtr(-own.mean() / own.std())) > _SUSPECT
    ]


def _undecided(shares: dict[tuple[str, str], float]) -> list[tuple[str, str]]:
    """The pairs to measure with more hands.

    A recipe with many sure faults will be changed and checked again, so it gets only a few.
    """
    pairs = [pair for pair, share in shares.items() if _UNDECIDED[0] < share < _UNDECIDED[1]]
    if sum(share >= _UNDECIDED[1] for share in shares.values()) < MOST_ADVISED:
        return pairs
    return sorted(pairs, key=lambda pair: abs(shares[pair] - CONFUSABLE))[:_MOST_UNDECIDED]


def _pairs(recipe: Recipe, numbers: dict[str, list[int]], each: Callable[..., Any]) -> list[Pair]:
    """A few hands of every posture pick the suspects, and more hands of those measure them."""
    settings, names = recipe.settings, recipe.names
    few = int(np.clip(_FIRST_IN_ALL // len(names), *_FIRST_HANDS))
    examples: dict[str, Examples] = {}

    def more(count: int, name: str) -> Examples:
        return draw_examples(settings, name, recipe.postures[name], count, examples.get(name))

    examples |= each("Rendering", partial(more, few), names)
    alike = _suspects(space := PostureSpace(examples))
    undecided = [(a, b) for a, b in alike if not told_apart(recipe.postures[a], recipe.postures[b])]
    shares: dict[tuple[str, str], float] = {}
    for stage, count in _ROUNDS.items():
        again = sorted({name for pair in undecided for name in pair})
        examples |= each(stage, partial(more, count), again)
        space = PostureSpace(examples)
        shares |= {(a, b): error(space.margins(examples[a], examples[b])) for a, b in undecided}
        undecided = _undecided(shares)
    shares = {pair: round(share, 3) for pair, share in shares.items()}
    listed = sorted((pair for pair in shares if shares[pair] >= _CLOSE), key=lambda k: -shares[k])
    separator = Separator(recipe, space)

    def examine(pair: tuple[str, str]) -> Pair:
        first, second = (examples[name] for name in pair)
        hidden = error(margins(first.poses, second.poses)) < _HIDDEN * shares[pair]
        if shares[pair] < CONFUSABLE or pair not in listed[:MOST_ADVISED]:
            return Pair(pair, shares[pair], hidden, [])
        # A user's own postures follow the included ones, and are the ones to change.
        later_first = pair if names.index(pair[0]) > names.index(pair[1]) else pair[::-1]
        suggestions = separator.suggestions(later_first, numbers, hidden=hidden)
        return Pair(pair, shares[pair], hidden, suggestions)

    return list(each("Trying changes", examine, listed).values())


def check(
    recipe: str | Path | Recipe, *, jobs: int | None = None, progress: Progress = silent
) -> Findings:
    """Find what hands cannot form and what the default model would confuse, with suggestions.

    `jobs` is the number of threads, on which the findings do not depend.
    """
    runner = Runner(jobs, progress)
    if not (recipe := load_recipe(recipe)).vocabulary:
        raise HandfarmError(
            f"{recipe.source}: its poses are unlabelled. Use a recipe with postures."
        )
    gestures = check_gestures(recipe)
    possible, unreachable = iter(HandSampler(recipe.with_a_posture()).possible()), []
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
        return Findings(recipe, unreachable, [], gestures)
    # Threads, because kernels and networks release the interpreter, and processes start slowly.
    with threadpool_limits(1), ThreadPoolExecutor(runner.processes) as pool:
        pairs = _pairs(replace(recipe, postures=formed), numbers, partial(_each, pool, progress))
    return Findings(recipe, unreachable, pairs, gestures)
