"""A posture as a recipe states it: words or degrees for the digits, and directions."""

import itertools
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from ..core.arrays import Bools, Floats
from ..core.settings import Range, Table, one_of, read_word
from ..core.transforms import rotation_from_yz
from . import skeleton as sk

FINGER_WORDS = ("straight", "bent", "curved", "hooked", "curled", "any")
THUMB_WORDS = ("across", "out", "alongside", "opposed", "any")
SPREAD_WORDS = ("together", "apart", "crossed", "any")
PLACE_WORDS = ("tip", "nail", "middle", "first", "base")
EDGE_WORDS = ("up", "down", "camera", "away", "any")

_UP, _DOWN, _TO_CAMERA, _AWAY = (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)
_SIDES = ((1, 0, 0), (-1, 0, 0))
_ALL = (_UP, _DOWN, _TO_CAMERA, _AWAY, *_SIDES)
DIRECTIONS: dict[str, tuple[tuple[int, int, int], ...]] = {
    "camera": (_TO_CAMERA,),
    "away": (_AWAY,),
    "side": _SIDES,
    "up": (_UP,),
    "down": (_DOWN,),
    "any": _ALL,
}
_ACROSS_BODY = (1, 0, 0)  # for a right hand, as a camera that faces the person sees it
# The 24 ways to hold a right hand square to the camera.
_SQUARE = np.array(
    [rotation_from_yz(y, z) for y, z in itertools.product(_ALL, _ALL) if np.dot(y, z) == 0]
)

Finger = Annotated[str, one_of(sk.FINGERS, "a finger")]
Direction = Annotated[str, one_of(DIRECTIONS, "a direction")]


class FingerDegrees(Table):
    """A joint left out is straight, except that `dip` follows `pip`."""

    mcp: Range = (0.0, 0.0)
    pip: Range = (0.0, 0.0)
    dip: Range | None = None
    spread: Range | None = None


class ThumbTable(Table):
    """The thumb in degrees from its seat, or placed by a finger, or both."""

    touches: Finger | None = None
    at: Annotated[str, one_of(PLACE_WORDS, "a place on a finger")] = "tip"
    tucked: Annotated[str, one_of(sk.FINGERS[:3], "a finger to tuck under")] | None = None
    cmc: Range | None = None
    abduction: Range | None = None
    twist: Range | None = None
    spread: Range | None = None
    mcp: Range | None = None
    ip: Range | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.touches and self.tucked:
            raise ValueError("cannot both touch a finger and be tucked. Keep one.")
        if "at" in self.model_fields_set and not self.touches:
            raise ValueError('has "at" but no finger. Add touches = "index", for example.')
        return self


def _word_or(
    table: type[Table], words: tuple[str, ...], kind: str, hint: str = ""
) -> PlainValidator:
    def read(value: Any) -> Table | str:
        if isinstance(value, dict | table):
            return table.model_validate(value)
        try:
            return read_word(value, words, kind)
        except ValueError as error:
            raise ValueError(f"{error} {hint}".strip()) from None

    return PlainValidator(read)


FingerShape = Annotated[
    str | FingerDegrees, _word_or(FingerDegrees, FINGER_WORDS, "a finger shape")
]
_THUMB_TABLES = 'Or name a finger in a table: { touches = "index" } or { tucked = "middle" }.'
ThumbPlace = Annotated[
    str | ThumbTable, _word_or(ThumbTable, THUMB_WORDS, "a thumb position", _THUMB_TABLES)
]


class Posture(Table):
    """One way of forming a posture."""

    index: FingerShape = "curled"
    middle: FingerShape = "curled"
    ring: FingerShape = "curled"
    little: FingerShape = "curled"
    spread: Annotated[str, one_of(SPREAD_WORDS, "a spread")] = "together"
    thumb: ThumbPlace = "across"
    palm: Direction | None = None
    pointing: Direction | None = None
    thumb_edge: Annotated[str, one_of(EDGE_WORDS, "a thumb edge")] | None = None
    tilt: Annotated[float, Field(ge=0, le=90)] | None = None

    @property
    def fingers(self) -> tuple[str | FingerDegrees, ...]:
        return self.index, self.middle, self.ring, self.little

    def degrees(self) -> dict[str, tuple[float, float]]:
        """The ranges given in degrees, by angle name."""
        return {
            f"{digit}_{joint}": value
            for digit, table in zip(sk.DIGITS, (self.thumb, *self.fingers), strict=True)
            if isinstance(table, Table)
            for joint, value in table
            if isinstance(value, tuple)
        }

    def orientations(self) -> Floats:
        """(k, 3, 3): each `camera_from_hand` of a right hand that the directions allow."""
        allowed = _SQUARE

        def facing(axis: int, ways: Any) -> Bools:
            return np.asarray((allowed[:, :, axis] @ np.transpose(ways) > 0.5).any(axis=1))

        for axis, word in enumerate((self.thumb_edge, self.pointing, self.palm)):
            allowed = allowed[facing(axis, DIRECTIONS[word or "any"])]

        def prefer(axis: int, *ways: tuple[int, int, int]) -> bool:
            """What is stated binds. A default applies only if it leaves a way to hold the hand."""
            nonlocal allowed
            allowed = allowed[fits] if (fits := facing(axis, ways)).any() else allowed
            return bool(fits.any())

        if not self.palm:
            prefer(2, _TO_CAMERA)
        if not self.pointing:
            prefer(1, _UP)
        sideways = self.pointing == "side" or (self.palm == "side" and self.pointing != "any")
        # "side" is two directions. The upright one is meant, or else the one across the body.
        if sideways and not self.thumb_edge and not prefer(0, _UP):
            prefer(1 if self.pointing == "side" else 2, _ACROSS_BODY)
        if self.pointing in ("camera", "away") and not (self.palm or self.thumb_edge):
            prefer(0, _UP, *_SIDES)
        return np.asarray(allowed)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for name, (least, most) in self.degrees().items():
            hinge = sk.HINGES[sk.ANGLE[name]]
            if least < hinge.low_deg or most > hinge.high_deg:
                raise ValueError(
                    f"is impossible: {name.replace('_', '.')} goes past the joint's limits. "
                    f"Keep it from {hinge.low_deg} to {hinge.high_deg} degrees."
                )
        if self.spread == "crossed" and "curled" in self.fingers[:2]:
            raise ValueError('cannot cross curled fingers. Make index and middle "straight".')
        if self.thumb_edge and self.pointing in (None, "up", "down") and self.palm != "side":
            raise ValueError(
                'has thumb_edge, which goes with palm = "side", or with pointing = "side", '
                '"camera" or "away". Drop it or add one.'
            )
        if not len(self.orientations()):
            words = {key: getattr(self, key) for key in ("palm", "pointing", "thumb_edge")}
            stated = " and ".join(f'{key} = "{word}"' for key, word in words.items() if word)
            raise ValueError(f"is impossible: {stated} conflict. Change or drop one.")
        return self
