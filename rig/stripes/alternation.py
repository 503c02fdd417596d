"""Colour with depth: the projector alternates between its stripes and white light.

A camera's pictures lag behind the projector by an unknown time, and those that span a change show
some of each slide. So each slide is held for two pictures, and of every four the most striped one
gives the depth and the least striped one the colour. Nothing needs to be synchronised.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2

from ...core.arrays import Bytes

CYCLE = 4
"""Pictures in one turn of stripes and white."""
_WINDOW_PX = 15  # Wider than a stripe.
_WHITE = 0.6  # A white picture has less than this share of the striped one's contrast.


class Pair(NamedTuple):
    striped: Bytes
    white: Bytes | None  # None if no picture is free of stripes


def shows_white(pictures_taken: int) -> bool:
    """Whether the projector should show white after so many pictures."""
    return pictures_taken % CYCLE >= CYCLE // 2


def _contrast(picture: Bytes) -> float:
    """Fine detail in proportion to brightness, whichever way the stripes run."""
    detail = cv2.absdiff(picture, cv2.blur(picture, (_WINDOW_PX, _WINDOW_PX)))
    return sum(cv2.mean(detail)) / (sum(cv2.mean(picture)) + 1)


def best_pair(pictures: Sequence[Bytes]) -> Pair:
    """The purest striped picture and the purest white one, among those of one cycle."""
    contrasts = [_contrast(picture) for picture in pictures]
    least, most = min(contrasts), max(contrasts)
    white = pictures[contrasts.index(least)] if least < _WHITE * most else None
    return Pair(pictures[contrasts.index(most)], white)
