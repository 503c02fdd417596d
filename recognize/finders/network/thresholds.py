"""The log odds at which the networks are believed, which are stored with those that they fit."""

import math
from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Thresholds:
    """The defaults are those of networks and models of format 1, which store none."""

    look: float = -4.0  # The finder's, for a second look. Below it the descriptor gives up too.
    likely: float = -2.5  # The finder's at that look.
    hopeless: float = -8.0  # No place is read below this.
    hand: float = 2.0  # The descriptor's.
    further_hand: float = 5.0  # A second hand is rarer than a head or an elbow, so needs more.
    together: float = 8.0  # With so much from both, a sure network outweighs an unsure one.
    further_together: float = -100.0  # What a further hand needs from both, when it is new.
    holding: float = 0.0
    chances: int = 1  # While no hand is found, so many places are read without being likely.
    apart_mm: float = 95.0  # Two hands' centres are no nearer than this.

    def __post_init__(self) -> None:
        if not all(type(odds) in (int, float) and math.isfinite(odds) for odds in astuple(self)):
            raise ValueError("a threshold is not a number")
