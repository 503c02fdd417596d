"""The figure that one performance of a path traces: its proportions, slant and size."""

import math
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import unit
from ...handmodel.gesture import STROKES, TURNS, Gesture
from .actor import Actor

_SWIPE_MM, _PUSH_MM, _FIGURE_MM = (150.0, 640.0), (100.0, 340.0), (90.0, 560.0)
_REPEATED_MM, _CIRCLE_MM, _FINGER_FIGURE_MM = (45.0, 340.0), (120.0, 560.0), (60.0, 380.0)
_CROSSING_SHARE = math.sqrt(0.5)  # A join this long makes two strokes cross at their middles.


def draw_size(actor: Actor, words: Gesture) -> float:
    """The longest side of the box around the figure, in millimetres."""
    if words.size_mm:
        return actor.log_uniform(*words.size_mm)
    return min(_usual_size(actor, words), actor.room_mm)


def _usual_size(actor: Actor, words: Gesture) -> float:
    if words.path[0] in TURNS and len(words.path) == 1:
        return actor.typical(*_CIRCLE_MM)
    if words.repeat > 1:
        return actor.typical(*_REPEATED_MM)
    if len(words.path) > 1:
        return actor.typical(*(_FINGER_FIGURE_MM if words.posture else _FIGURE_MM))
    if STROKES[words.path[0]][2]:
        return actor.typical(*_PUSH_MM)
    return actor.typical(*_SWIPE_MM) * (1 if STROKES[words.path[0]][0] else 0.76)


def _lengths(actor: Actor, steps: Floats) -> Floats:
    """How long each stroke is, as a multiple of its (n, 3) step on a grid.

    The words give only directions. People make strokes equal, or fit them into a box, close a
    figure that can be closed, and cross two strokes that a sharp diagonal joins.
    """
    sizes = np.sqrt((steps**2).sum(axis=1))
    lengths = np.ones(len(steps)) if actor.chance(0.6) else 1 / np.maximum(sizes, 1)
    if len(steps) < 3:
        return np.asarray(lengths)
    joins = [
        i + 1
        for i, ((before, join), (_, after)) in enumerate(pairwise(pairwise(steps)))
        if before @ after == 0 and before @ join < 0 and join @ after < 0
    ]
    if joins and actor.chance(0.85):
        lengths = 1 / np.maximum(sizes, 1)
        lengths[joins] *= _CROSSING_SHARE
    elif actor.chance(0.7):
        closed = lengths - np.linalg.lstsq(steps.T, lengths @ steps, rcond=None)[0]
        lengths = closed if closed.min() > 0.4 * lengths.min() else lengths
    return np.asarray(lengths)


def draw_plane(actor: Actor, *, diagonal_only: bool = False, single: bool = False) -> Floats:
    """(3, 3): how a figure is stretched, sheared and tilted, as row vectors are multiplied."""
    noise = actor.random.standard_normal(7).clip(-2.2, 2.2)
    lean, width = (0.21 if single else 0.13) * noise[0], math.exp(0.2 * noise[1])
    if diagonal_only and not single:  # A V or a zigzag is usually narrower than its words.
        width = actor.typical(0.24, 1.3)
    # A single stroke that swings from the elbow also goes a long way in depth. It comes forward
    # as it goes down, and sinks as it nears the midline.
    deep, lean = (1.7, lean + 0.06) if single else (1.0, lean)
    return np.array(
        [
            [width, width * (lean + 0.07 * noise[2]), width * 0.22 * deep * noise[3]],
            [-lean * (0.5 if single else 1), 1, deep * (0.26 * noise[4] - 0.12)],
            [0.18 * noise[5], 0.22 * noise[6], 1],
        ]
    )


def draw_strokes(actor: Actor, path: tuple[str, ...], size_mm: float) -> Floats:
    """(strokes, 3) mm: how far each stroke carries the fingertips. A circle's row is zero."""
    steps = np.array([STROKES.get(word, (0, 0, 0)) for word in path], float)
    if not steps.any():
        return steps
    jitter = np.exp(0.15 * actor.random.standard_normal((len(path), 1)).clip(-2, 2))
    if len(path) > 1 and actor.chance(0.25):  # The first or the last stroke is often cut short.
        jitter[-actor.index(2)] *= actor.uniform(0.55, 1)
    strokes = steps * _lengths(actor, steps)[:, None] * jitter
    if len(path) > 1:
        sizes = np.sqrt((strokes**2).sum(axis=1, keepdims=True))
        strokes += 0.08 * sizes * actor.random.standard_normal(strokes.shape).clip(-2, 2)
    diagonal_only = bool(steps[:, :2].all())
    strokes = strokes @ draw_plane(actor, diagonal_only=diagonal_only, single=len(path) == 1)
    return np.asarray(strokes * size_mm / np.ptp(corners(strokes), axis=0).max())


def corners(strokes: Floats) -> Floats:
    """(strokes + 1, 3): the ends of the strokes, starting from the origin."""
    return np.vstack([np.zeros(3), np.cumsum(strokes, axis=0)])


def main_axis(words: Gesture) -> Floats | None:
    """The line along which a repeated gesture goes to and fro, if it does."""
    if words.repeat == 1 or not words.path or words.path[0] in TURNS:
        return None
    return unit(STROKES[words.path[0]])
