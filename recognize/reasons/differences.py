"""How a hand differs from the nearest way to form a posture."""

from typing import Any

from ...handmodel.posture import SIDES, Posture
from .shapes import Shapes
from .shown import Shown
from .ways import Ways

_MOST = 3
_MINOR = 0.25  # So small a share of the largest difference is not worth telling.


class Expected:
    """What a posture's tables ask of a hand."""

    def __init__(self, tables: list[Any], usual_tilt: float | None) -> None:
        variants = tuple(map(Posture.model_validate, tables))
        self._shapes = Shapes(variants)
        self._ways = [Ways(variants, side, usual_tilt) for side in SIDES]

    def differences(self, hand: Shown) -> list[str]:
        """The largest first."""
        shapes, ways = self._shapes, self._ways[hand.is_left]
        (misses, gaps), turned = shapes.misses(hand), ways.misses(hand)
        row = int((misses.sum(axis=1) + turned[shapes.variant_of]).argmin())
        found = list(shapes.differences(hand, row, misses[row], gaps[row]))
        if turned[variant := shapes.variant_of[row]]:
            found.append(ways.difference(hand, variant))
        found.sort(reverse=True)
        return [text for size, text in found[:_MOST] if size > _MINOR * found[0].size]
