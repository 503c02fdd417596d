"""Finding the posture that most of the frames agree on."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from .observations import Observation

DIFFERENT_MM = 42.0
"""Two hands show different postures if a fingertip lies this far from its place in the other."""


class Agreement(NamedTuple):
    hands: list[Observation]
    others: dict[str, str]  # for each frame that shows something else, the digit that differs most


def _tips(hands: list[Observation]) -> Floats:
    return np.array([hand.joints[sk.FINGERTIPS] for hand in hands])


def agree(frames: list[tuple[str, list[Observation]]]) -> Agreement:
    """The hand that the most frames resemble, and each frame's hand that is nearest to it.

    Every frame must have a hand. A tie goes to the earlier frame, and to its clearer hand.
    """
    every = _tips([hand for _, hands in frames for hand in hands])
    # For each frame: (every hand, the frame's own hands, digits).
    gaps = [np.linalg.norm(every[:, None] - _tips(hands), axis=-1) for _, hands in frames]
    nearest = np.column_stack([own.max(axis=2).min(axis=1) for own in gaps])
    typical = int(np.minimum(nearest, DIFFERENT_MM).sum(axis=1).round(3).argmin())
    agreement = Agreement([], {})
    for (source, hands), own in zip(frames, gaps, strict=True):
        misses = own[typical, best := own[typical].max(axis=1).argmin()]
        if misses.max() < DIFFERENT_MM:
            agreement.hands.append(hands[best])
        else:
            agreement.others[source] = sk.DIGITS[misses.argmax()]
    return agreement
