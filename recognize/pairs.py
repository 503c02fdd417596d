"""Postures of two hands, from each hand's own posture and where the two stand."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from ..core.arrays import Floats
from ..handmodel.pair import Pair
from .hand import Hand
from .model import Model
from .stated import stated
from .whole_joints import whole_joints

Pairs = dict[str, tuple[Pair, ...]]
Region = Callable[[Floats], bool]
"""Whether a palm's centre is where hands may form pairs."""

# The least score of each hand, and the least geometric mean of both, over the model's threshold.
# Two fair scores with the right places are surer than one good score alone. Of hands that had to be
# read apart, one is partly hidden, so there a sure hand makes up for an unsure one.
_LEAST, _LEAST_APART = (0.3, 0.3), (0.015, 0.15)
_SAME_MM = 100.0  # Two readings that are nearer than this are of one hand.
_MOST_HANDS = 8  # A joint stream may list any number.


class Apart(NamedTuple):
    """Two hands that touch, each read without the other."""

    hands: list[Hand]
    plain: bool  # Whether both are surely hands.


class _Found(NamedTuple):
    name: str
    score: float
    first: int
    second: int


def pairs_of(model: Model) -> Pairs:
    return stated(model, "pairs", Pair)


def _score(hand: Hand, names: tuple[str, ...]) -> float:
    return min(sum(score for name, score in hand.candidates if name in names), 1.0)


def _found(
    pairs: Pairs, hands: list[Hand], least: list[float], region: Region | None
) -> Iterator[_Found]:
    joints = [whole_joints(h) if not region or region(h.centre_mm) else None for h in hands]
    for i, k in permutations(range(len(hands)), 2):
        if (first := joints[i]) is None or (second := joints[k]) is None:
            continue
        for name, variants in pairs.items():
            for pair in variants:
                scores = _score(hands[i], pair.first), _score(hands[k], pair.second)
                mean = math.sqrt(math.prod(scores))
                if min(scores) > least[0] and mean > least[1] and pair.stands_so(first, second):
                    yield _Found(name, mean, i, k)


def _named(
    pairs: Pairs, hands: list[Hand], least: list[float], once: bool, region: Region | None
) -> list[Hand] | None:
    """None unless some two form a pair."""
    found = _found(pairs, hands[:_MOST_HANDS], least, region)
    named, taken = list(hands), set[int]()
    for pair in sorted(found, key=lambda pair: (-pair.score, hands[pair.first].centre_mm[0])):
        if taken.isdisjoint(both := (pair.first, pair.second)):
            taken.update(both)
            for i in both:
                shown = not (once and i == pair.second)
                named[i] = replace(
                    hands[i],
                    posture=pair.name if shown else None,
                    candidates=[(pair.name, pair.score)] * shown,
                    confidence=pair.score,
                    holding=hands[i].holding and False,  # What it holds is the other hand.
                )
    return named if taken else None


def paired(
    pairs: Pairs,
    hands: list[Hand],
    threshold: float,
    read_apart: Iterable[Apart] = (),
    *,
    once: bool,
    region: Region | None = None,
) -> list[Hand]:
    """The hands, of which two that form a pair have its name in place of their own postures.

    If none do, the other readings of two hands in `read_apart` are tried in turn. With `once`, only
    the first hand has the name and the second has none, so that one event results. If either could
    be the first, it is the one on the person's right, from one frame to the next.
    """
    if not pairs:
        return hands
    if named := _named(pairs, hands, [threshold * share for share in _LEAST], once, region):
        return named
    for both, plain in read_apart:
        least = [threshold * share for share in (_LEAST_APART if plain else _LEAST)]
        if two := _named(pairs, both, least, once, region):
            return two + [
                hand
                for hand in hands
                if all(math.dist(hand.centre_mm, own.centre_mm) > _SAME_MM for own in two)
            ]
    return hands
