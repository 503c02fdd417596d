"""Why hands appear at an impossible size, or not at all: the unit, the focal length or distance.

A wrong unit scales a hand alike in all directions. A wrong focal length scales its outline and
leaves its relief. Either correction can restore the size, but only the right one restores the
shape, and the networks find a hand of the right shape more clearly.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...core.distances import DISTANCE_MM
from ...core.frames.cameras.fit import WHOLE_SIZES
from ...handmodel import skeleton as sk
from .findings import Problem
from .lenses import adult_factor, refocused, zoomed
from .placement import distance_problem
from .storage import BY_HAND_SIZE, BYTE_ORDER, swapped
from .trials import Trial
from .units import other_units, unit_of, unit_problem, with_unit

ADULT_SIZES = (0.78, 1.15)
_HUMAN_SIZES = (0.57, 1.25)  # from a small child's to 233 mm
_FOCAL_FACTORS = (1 / 6, 1 / 4, 1 / 2.7, 1 / 1.7, 1.6, 2.5, 4)  # Networks bridge these gaps.
_NEARER = (0.5, 0.3, 2.0)  # Scaling the depth and the focal length alike keeps a hand's size.
_USUAL_VIEW_DEG = (40, 125)
# What each takes from a trial's clarity.
_FOCAL_PENALTY, _DISTANCE_PENALTY, _VIEW_PENALTY = 0.25, 0.15, 0.4
_CLEARER = 0.3  # So much more clarity tells a wrong camera file from an unusual hand.
_LEAST_MERIT, _FEWEST = 0.25, 0.1  # the latter as a share of the frames


class _Cause(NamedTuple):
    trial: Trial  # in which the hands are sought
    growth: float  # of their size, by its change
    penalty: float
    corrected: Trial
    problem: Problem


def _view_penalty(trial: Trial) -> float:
    """Whole frames show how wide the camera's view would be. Crops do not."""
    shot = trial.shots[0]
    degrees = math.degrees(2 * math.atan(shot.size[0] / 2 / shot.camera.fx))
    usual = _USUAL_VIEW_DEG[0] < degrees < _USUAL_VIEW_DEG[1]
    return _VIEW_PENALTY * (shot.size in WHOLE_SIZES and not usual)


def _length(trial: Trial, growth: float) -> str:
    return f"Hands appear {trial.size / growth * sk.LENGTH_MM:,.0f} mm long"


def _wrong_units(stated: Trial) -> Iterator[_Cause]:
    for unit, penalty in other_units(stated).items():
        if (trial := with_unit(stated, unit)).hands:
            growth = unit / unit_of(stated)
            evidence = (
                f"{_length(trial, growth)}, and would then be {trial.size * sk.LENGTH_MM:.0f}."
            )
            problem = unit_problem(unit_of(stated), unit, evidence)
            yield _Cause(trial, growth, penalty + trial.oddness, trial, problem)


def _wrong_focal_length(stated: Trial) -> Iterator[_Cause]:
    trials = {k: stated.changed(partial(zoomed, factor=k)) for k in _FOCAL_FACTORS} | {1: stated}
    most = max(len(trial.hands) for trial in trials.values())
    factor = max(trials, key=lambda k: trials[k].clarity(most) - trials[k].oddness / 2)
    if not (trial := trials[factor]).hands:
        return
    for _ in range(2):  # A size is read best when it is near an adult's.
        trial = stated.changed(partial(zoomed, factor=(factor := adult_factor(trial, factor))))
    old, new = (own.shots[0].camera.fx for own in (stated, trial))
    usual = (
        "Depth that is aligned to colour needs the colour camera's."
        if factor > 1
        else "The frames may have been decimated, or the file may be the colour camera's."
    )
    text = (
        f"{_length(trial, 1 / factor)}, so the focal length of {old:g} pixels should be about "
        f"{new:.0f}. {usual} {BY_HAND_SIZE}"
    )
    yield _Cause(trial, 1 / factor, _FOCAL_PENALTY, trial, Problem("focal-length", text))


def _out_of_reach(stated: Trial) -> Iterator[_Cause]:
    for k in _NEARER:
        unit = unit_of(stated) * k
        trial = stated.changed(lambda s: replace(refocused(s.camera, k), depth_unit_mm=unit))  # noqa: B023
        if trial.hands:
            distance = trial.median(lambda hand: hand.distance_mm) / k
            if not DISTANCE_MM[0] <= distance <= DISTANCE_MM[1]:
                penalty = _DISTANCE_PENALTY + trial.oddness
                yield _Cause(trial, 1, penalty, stated, distance_problem(distance))


def _causes(stated: Trial) -> Iterator[_Cause]:
    yield from _wrong_units(stated)
    yield from _wrong_focal_length(stated)
    yield from _out_of_reach(stated)
    if all(shot.pixels.itemsize == 2 for shot in stated.shots):
        trial = stated.changed(swapped)
        yield _Cause(trial, 1, trial.oddness, trial, BYTE_ORDER)


def check_scale(stated: Trial) -> tuple[Trial, Problem] | None:
    frames, found = len(stated.shots), len(stated.hands)
    adult = ADULT_SIZES[0] <= stated.size <= ADULT_SIZES[1]
    if adult and stated.clarity(frames) > 1:
        return None
    causes = [c for c in _causes(stated) if len(c.trial.hands) > _FEWEST * frames]
    most = max([found, *(len(cause.trial.hands) for cause in causes)])

    def merit(cause: _Cause) -> float:
        return cause.trial.clarity(most) - cause.penalty - _view_penalty(cause.corrected)

    if not (best := max(causes, key=merit, default=None)) or merit(best) < _LEAST_MERIT:
        return None
    gain, size = best.trial.clarity(most) - stated.clarity(most), best.trial.size / best.growth
    if 2 * found < most:
        likely = gain > _CLEARER
    elif _HUMAN_SIZES[0] <= size <= _HUMAN_SIZES[1]:
        likely = gain > _CLEARER and not ADULT_SIZES[0] <= size <= ADULT_SIZES[1]
    else:
        likely = gain > -_CLEARER
    return (best.corrected, best.problem) if likely else None
