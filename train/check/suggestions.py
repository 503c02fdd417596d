"""Changes, in a recipe's own words, that make a posture possible or tell two apart."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
from pydantic import ValidationError

from ...core.errors import choices
from ...handmodel.posture import Posture
from ...render.hands import HandSampler
from ...render.recipe import Recipe
from .changes import (
    Change,
    better_views,
    nearest_shapes,
    other_directions,
    other_shapes,
    with_change,
)
from .confusion import Examples, PostureSpace, Variants, draw_examples, error

CONFUSABLE = 0.05
"""A pair is flagged if this share of its hands would be taken for the other posture."""

_SEPARATED, _HANDS, _TRIES, _NEIGHBOURS = 0.03, 48, 8, 3
_GLANCE, _GLANCE_SLACK = 16, 0.05
_CLASHING = 0.15  # Of a variant's hands.
_EASY = 0.4  # The share of tries that form a posture which is offered.


@dataclass(frozen=True)
class Suggestion:
    """Either words to give to every variant of some postures, or variants to drop from one."""

    postures: tuple[str, ...]
    change: Change = field(default_factory=dict)
    drop: tuple[int, ...] = ()  # counted from 1

    def __str__(self) -> str:
        names = choices((f'"{name}"' for name in self.postures), "and")
        if self.drop:
            numbers = choices(map(str, self.drop), "and")
            return f"drop variant{'s' * (len(self.drop) > 1)} {numbers} of {names}"
        words = (f"{key} = {json.dumps(value)}" for key, value in self.change.items())
        return f"give {names} {choices(words, 'and')}"


def _changed(recipe: Recipe, variants: Variants, change: Change) -> Variants | None:
    """The variants with other words, unless those conflict or are hard to form."""
    try:
        changed = tuple(with_change(variant, change) for variant in variants)
    except ValidationError:
        return None
    sampler = HandSampler(replace(recipe, postures={"": changed}))
    reshaped = not change.keys() <= {"palm", "pointing", "tilt"}
    return None if reshaped and not sampler.possible(32, _EASY).all() else changed


def _alike(first: Variants, second: Variants, tilt: float) -> bool:
    """Whether a change of words has left the hands as they were."""

    def meaning(posture: Posture) -> object:
        own = posture.tilts(tilt)
        spread = posture.spread if posture.fingers.count("curled") < 3 else None
        return posture.fingers, posture.thumb, spread, own, posture.orientations().tolist()

    return list(map(meaning, first)) == list(map(meaning, second))


def reachable(recipe: Recipe, name: str, posture: Posture) -> list[Suggestion]:
    """The smallest change of each kind by which hands could form this variant."""
    suggestions = []
    for changes in nearest_shapes(posture):
        formed = (change for change in changes if _changed(recipe, (posture,), change))
        suggestions += [Suggestion((name,), change) for change in islice(formed, 1)]
    return suggestions


class Separator:
    """Tries changes on new renders, against the other of a pair and the postures nearest by."""

    def __init__(self, recipe: Recipe, space: PostureSpace) -> None:
        self._recipe, self._space = recipe, space
        self._examples = cache(self._render)  # A posture may be in several pairs.

    def _render(
        self, name: str, change: tuple[tuple[str, Any], ...], count: int
    ) -> Examples | None:
        """The posture's hands after the change, or None if that cannot be made."""
        recipe, variants = self._recipe, self._recipe.postures[name]
        if not (changed := _changed(recipe, variants, dict(change))):
            return None
        if _alike(changed, variants, recipe.settings.views.usual_tilt):
            return self._space.examples[name]
        earlier = self._examples(name, change, _GLANCE) if count > _GLANCE else None
        return draw_examples(recipe.settings, name, changed, count, earlier)

    def _after(self, suggestion: Suggestion, count: int) -> dict[str, Examples]:
        """New hands of those postures that a suggestion changes, if it can be given to all."""
        made = {
            name: self._examples(name, tuple(suggestion.change.items()), count)
            for name in suggestion.postures
        }
        new = {
            k: examples
            for k, examples in made.items()
            if examples and examples is not self._space.examples[k]
        }
        return new if all(made.values()) else {}

    def _apart(self, pair: tuple[str, str], new: Mapping[str, Examples], slack: float) -> bool:
        space = self._space
        first, second = (new.get(name, space.examples[name]) for name in pair)
        return error(space.margins(first, second)) < _SEPARATED + slack and all(
            error(space.margins(examples, space.examples[other])) < CONFUSABLE + slack
            for examples in new.values()
            for other in space.nearest(examples, _NEIGHBOURS, without=pair)
        )

    def _first(
        self, pair: tuple[str, str], suggestions: Iterable[Suggestion]
    ) -> Iterator[Suggestion]:
        """The first suggestion that works. A glance at a few hands rules out most that do not."""
        possible = (suggestion for suggestion in suggestions if self._after(suggestion, _GLANCE))
        for suggestion in islice(possible, _TRIES):
            if self._apart(pair, self._after(suggestion, _GLANCE), _GLANCE_SLACK) and self._apart(
                pair, new := self._after(suggestion, _HANDS), 0
            ):
                yield replace(suggestion, postures=tuple(new))
                return

    def _dropping(
        self, pair: tuple[str, str], numbers: Mapping[str, list[int]]
    ) -> Iterator[Suggestion]:
        space = self._space
        for name, other in pair, pair[::-1]:
            own, theirs = space.examples[name], space.examples[other]
            wrong = space.margins(own, theirs)[0] < 0
            kinds = own.variants[: len(wrong)]
            drop = [k for k in np.unique(kinds).tolist() if wrong[kinds == k].mean() > _CLASHING]
            kept = own.rows(np.flatnonzero(~np.isin(own.variants, drop)))
            if drop and len(kept.variants) and error(space.margins(kept, theirs)) < _SEPARATED:
                yield Suggestion((name,), drop=tuple(numbers[name][k] for k in drop))

    def suggestions(
        self, pair: tuple[str, str], numbers: Mapping[str, list[int]], *, hidden: bool
    ) -> list[Suggestion]:
        """At most one of each kind. The first of the pair is changed before the second.

        `numbers` are the variants' in the recipe. Better views are tried for a `hidden` difference.
        """
        found = list(islice(self._dropping(pair, numbers), 1))
        turning = not self._recipe.settings.views.sphere  # A view sphere overrides directions.
        variants = {name: self._recipe.postures[name] for name in pair}
        if hidden and turning:
            views = better_views([*variants[pair[0]], *variants[pair[1]]])
            found += self._first(pair, (Suggestion(pair, change) for change in views))
        for changes in [other_shapes] + [other_directions] * (turning and not found):
            each = ([Suggestion((k,), c) for c in changes(own)] for k, own in variants.items())
            found += self._first(pair, filter(None, chain(*zip_longest(*each))))
        return found
