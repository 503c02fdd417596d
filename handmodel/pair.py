"""A posture of two hands as a recipe states it: each hand's own posture, and where they stand."""

from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, model_validator

from ..core.arrays import Floats
from ..core.settings import Table, one_of
from . import skeleton as sk
from .posture import DIRECTIONS

PLACES = {
    "above": DIRECTIONS["up"],
    "below": DIRECTIONS["down"],
    "left": DIRECTIONS["left"],
    "right": DIRECTIONS["right"],
    "beside": DIRECTIONS["side"],
    "before": DIRECTIONS["camera"],
    "behind": DIRECTIONS["away"],
    "any": DIRECTIONS["any"],
}
"""The ways from the second hand's palm to the first's."""

TOUCHING_MM, FURTHEST_MM = 45.0, 400.0
"""Between bones: the flesh of both hands, and the errors of both hands' joints."""
_WITHIN = 0.55  # The cosine of the angle by which a place may be off. Some axis is always nearer.

_EACH = np.eye(len(sk.JOINTS))
_DIGITS = [np.vstack([_EACH[c[1:]], (_EACH[c[1:-1]] + _EACH[c[2:]]) / 2]) for c in sk.CHAINS]
_PALM = np.vstack([s * _EACH[sk.CHAINS[1:, 1]] + (1 - s) * _EACH[sk.WRIST] for s in (0.3, 0.65, 1)])
PARTS: dict[str, Floats] = {
    "palm": _PALM,
    "fingertips": _EACH[sk.FINGERTIPS][1:],
    **dict(zip(sk.DIGITS, _DIGITS, strict=True)),
    "hand": np.vstack([_PALM, _EACH[[sk.WRIST]], *_DIGITS]),
}
"""(k, 21) weights that give points along each part from a hand's joints."""

Part = Annotated[str, one_of(PARTS, "a part of a hand")]
Words = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Names = Annotated[tuple[str, ...], Words, Field(min_length=1)]


class Pair(Table):
    """One way of forming a posture of two hands. Either hand may be the first."""

    first: Names
    second: Names
    where: Annotated[
        tuple[Annotated[str, one_of(PLACES, "a place")], ...], Words, Field(min_length=1)
    ] = ("any",)
    touching: StrictBool | None = None
    meet: tuple[Part, Part] = ("hand", "hand")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "meet" in self.model_fields_set and self.touching is None:
            raise ValueError("has meet, which goes with touching = true or false. Add one.")
        return self

    def stands_so(self, first: Floats, second: Floats) -> bool:
        """Whether hands with these (21, 3) joints stand as stated."""
        offset = sk.palm_centre(first) - sk.palm_centre(second)
        ways = np.array([way for word in self.where for way in PLACES[word]])
        if (ways @ offset).max() < _WITHIN * np.linalg.norm(offset):
            return False
        between = (PARTS[self.meet[0]] @ first)[:, None] - PARTS[self.meet[1]] @ second
        gap_mm = float(np.linalg.norm(between, axis=2).min())
        return gap_mm < FURTHEST_MM and self.touching in (None, gap_mm < TOUCHING_MM)
