"""Setting the networks' thresholds from generated scenes that they have not seen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, stacked
from ...core.frames.frame import Frame
from ...core.jobs.runner import Runner
from ...handmodel.skeleton import crop_centre
from ...recognize.finders.network.finding import Place, read_hand, searches
from ...recognize.finders.network.networks import Networks
from ...recognize.finders.network.thresholds import Thresholds
from ...render.recipe import Recipe
from .examples import FRAMES, samplers

_FIRST_INDEX = 2**40  # No training run gets this far.
_OPEN = Thresholds(look=-9.0, hopeless=-14.0, apart_mm=70.0)  # Hands that touch come this near.
_ON_HAND_MM, _OFF_HAND_MM = 50.0, 150.0  # Between these, a hand is misplaced or found twice.
# The shares of hands that the finder may pass over at its first look, and at its second.
_NOT_LOOKED_AT, _GIVEN_UP = 0.004, 0.002
_DROPPED_AS_FURTHER = 0.03  # The share that the descriptor alone may rule out as further hands.
# How many a frame: places read in vain, false first hands by each rule, and false further ones.
_IN_VAIN, _FALSE, _RARELY_FALSE = 0.15, 0.01, 0.003
_CHANCES = 3
_FALSE_HOLDING = 0.01  # of empty hands


def _trials(networks: Networks, frame: Frame, hands: Floats, holding: Floats) -> Iterator[Floats]:
    """For each place that a search gives: which look it was, the finder's odds, its distance to a
    hand, the descriptor's odds of a hand and of holding, and whether the hand does hold."""
    for look, (centres, odds) in enumerate(searches(networks, frame)):
        for centre, own in zip(centres, odds, strict=True):
            presence = held = _OPEN.look
            if look and (hand := read_hand(networks, frame, Place(centre))):
                centre, presence, held = crop_centre(hand.joints[0]), *hand.presence, *hand.holding
            apart = np.linalg.norm(hands - centre, axis=1)
            yield np.array([look, own, apart.min(), presence, held, holding[apart.argmin()]])


def _task(networks: Networks, recipe: Recipe, seed: int, task: int) -> tuple[Floats]:
    first = _FIRST_INDEX + task * sum(FRAMES.values())
    rows: list[Floats] = [np.empty((0, 6))]
    for count, frames in FRAMES.items():
        made = samplers(recipe, seed)[1].draw(np.arange(first, first := first + frames), count)
        for i, frame in enumerate(made.frames()):
            centres = np.array([hands.centre[i] for hands in made.hands] + [[0, 0, -1e4]])
            holding = np.array([hands.holding[i] for hands in made.hands] + [0.0])
            rows += [row[None] for row in _trials(networks, frame, centres, holding)]
    return (np.concatenate(rows),)


def _passed_by(values: Floats, count: float, least: float) -> float:
    """The level, not under `least`, that only `count` of the values exceed."""
    ranked = np.sort(np.append(values, [least] * (int(count) + 1)))
    return round(float(max(ranked[-int(count) - 1], least)), 2)


def thresholds_from(trials: Floats, frames: int) -> Thresholds:
    """`trials` has the rows that `_trials` gives, for so many frames."""
    second, odds, apart, presence, held, holds = trials.T
    true, false = apart < _ON_HAND_MM, (apart > _OFF_HAND_MM) & (second == 1)
    spare, both = (apart > _OPEN.apart_mm) & (second == 1), odds + presence

    def sparing(values: Floats, share: float, most: float) -> float:
        return -_passed_by(-values, share * len(values), -most)

    hopeless = sparing(odds[true & (second == 1)], _GIVEN_UP, 0)
    likely = _passed_by(odds[false], _IN_VAIN * frames, hopeless)
    hand = _passed_by(presence[false & (odds > likely)], _FALSE * frames, 0)
    empty = held[true & (presence > hand) & (holds == 0)]
    return Thresholds(
        look=sparing(odds[true & (second == 0)], _NOT_LOOKED_AT, 0),
        likely=likely,
        hopeless=hopeless,
        hand=hand,
        further_hand=sparing(presence[true & (second == 1)], _DROPPED_AS_FURTHER, hand),
        together=_passed_by(both[false], _FALSE * frames, hand),
        further_together=_passed_by(both[spare], _RARELY_FALSE * frames, hand),
        holding=_passed_by(empty, _FALSE_HOLDING * len(empty), _OPEN.look),
        chances=_CHANCES,
        apart_mm=_OPEN.apart_mm,
    )


def calibrate(
    networks: Networks, recipe: Recipe, seed: int, frames: int, runner: Runner
) -> Thresholds:
    """The thresholds that suit these networks, from about so many of the recipe's whole frames."""
    count, each = -(-frames // sum(FRAMES.values())), sum(FRAMES.values())
    tasks = [(replace(networks, thresholds=_OPEN), recipe, seed, task) for task in range(count)]
    (trials,) = stacked(runner.map(_task, tasks, "calibrating"))
    return thresholds_from(trials, count * each)
