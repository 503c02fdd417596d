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


def _gaps(first: list[Observation], second: list[Observation]) -> Floats:
    """(first, second, digits) between the fingertips, less what their errors may explain."""
    (tips, unsure), (other_tips, other_unsure) = (
        (np.array([h.joints[sk.FINGERTIPS] for h in own]), np.array([h.unsure_mm for h in own]))
        for own in (first, second)
    )
    apart = np.linalg.norm(tips[:, None] - other_tips, axis=-1)
    return np.asarray(np.maximum(apart - unsure[:, None] - other_unsure, 0))


def agree(frames: list[tuple[str, list[Observation]]]) -> Agreement:
    """The hand that the most frames resemble, and each frame's hand that is nearest to it.

    Every frame must have a hand. A tie goes to the earlier frame.
    """
    # Only each frame's clearest can be the one: a hand at rest would resemble itself best.
    clearest = [hands[0] for _, hands in frames]
    gaps = [_gaps(clearest, hands) for _, hands in frames]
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
