"""A posture as a recipe states it: words or degrees for the digits, and directions."""

import itertools
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, model_validator

from ..core.arrays import Bools, Floats
from ..core.settings import Range, Table, one_of, read_word
from ..core.transforms import rotation_from_yz
from . import skeleton as sk

FINGER_WORDS = ("straight", "bent", "curved", "hooked", "curled", "any")
THUMB_WORDS = ("across", "out", "alongside", "opposed", "any")
SPREAD_WORDS = ("together", "apart", "crossed", "any")
PLACE_WORDS = ("tip", "nail", "middle", "first", "base")
EDGE_WORDS = ("up", "down", "camera", "away", "any")
SIDES = ("right", "left")
USUAL_TILT = 45.0
WRIST_WORDS = {"straight": (-15.0, 15.0), "flexed": (35.0, 75.0), "extended": (-68.0, -35.0)}
"""Degrees of flexion."""
# The hand's axis that lies nearest to the thumb.
_THUMB_AXES = {"out": 0, "alongside": 1, "opposed": 2}
_ACROSS = ("side", *SIDES)

_UP, _DOWN, _TO_CAMERA, _AWAY = (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)
_SIDES = ((1, 0, 0), (-1, 0, 0))
_ALL = (_UP, _DOWN, _TO_CAMERA, _AWAY, *_SIDES)
DIRECTIONS: dict[str, tuple[tuple[int, int, int], ...]] = {
    "camera": (_TO_CAMERA,),
    "away": (_AWAY,),
    "side": _SIDES,
    "left": _SIDES[:1],  # as the person sees it
    "right": _SIDES[1:],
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
Tilt = Annotated[float, Field(ge=0, le=90)]
Direction = Annotated[str, one_of(DIRECTIONS, "a direction")]


class FingerDegrees(Table):
    """A joint left out is straight, except that `dip` follows `pip`."""

    mcp: Range = (0.0, 0.0)
    pip: Range = (0.0, 0.0)
    dip: Range | None = None
    spread: Range | None = None


class ThumbTable(Table):
    """The thumb in degrees from its seat, or placed by a finger, or both."""

    touches: Annotated[
        tuple[Finger, ...],
        BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
        Field(min_length=1, max_length=4),
    ] = ()
    gap_mm: Range | None = None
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
        if self.gap_mm and not self.touches:
            raise ValueError('has gap_mm but no finger. Add touches = "index", for example.')
        if self.gap_mm and not 0 <= self.gap_mm[0] <= self.gap_mm[1] <= 100:
            raise ValueError("has gap_mm out of range. Keep it from 0 to 100.")
        if len(set(self.touches)) < len(self.touches):
            raise ValueError("touches a finger twice. Name each once.")
        if len(self.touches) > 1 and self.at != "tip":
            raise ValueError('can touch several fingers only at their tips. Drop "at".')
        return self


class WristDegrees(Table):
    """An angle that is left out follows the view."""

    flexion: Range | None = None
    deviation: Range | None = None


class Tilts(Table):
    """Degrees about the camera's x, y and z axes. One that is left out is the recipe's."""

    pitch: Tilt | None = None
    yaw: Tilt | None = None
    roll: Tilt | None = None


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


Wrist = Annotated[str | WristDegrees, _word_or(WristDegrees, tuple(WRIST_WORDS), "a wrist's bend")]
_ONE_TILT: TypeAdapter[float] = TypeAdapter(Tilt, config={"allow_inf_nan": False})


def _read_tilt(value: Any) -> float | Tilts:
    is_table = isinstance(value, dict | Tilts)
    return Tilts.model_validate(value) if is_table else _ONE_TILT.validate_python(value)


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
    thumb_pointing: Direction | None = None
    wrist: Wrist | None = None
    side: Annotated[str, one_of(("either", *SIDES), "a side")] = "either"
    tilt: Annotated[float | Tilts, PlainValidator(_read_tilt)] | None = None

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
            if value and f"{digit}_{joint}" in sk.ANGLE
        }

    def wrist_degrees(self) -> dict[str, tuple[float, float]]:
        """The wrist's stated ranges, by angle name."""
        if isinstance(self.wrist, str):
            return {"wrist_flexion": WRIST_WORDS[self.wrist]}
        return {f"wrist_{joint}": span for joint, span in self.wrist or () if span}

    def tilts(self, usual: float) -> list[float]:
        """How far it may turn about the camera's x, y and z axes, in degrees."""
        own = dict(self.tilt).values() if isinstance(self.tilt, Tilts) else [self.tilt] * 3
        return [usual if degrees is None else degrees for degrees in own]

    @property
    def thumb_axis(self) -> int:
        """The hand's axis that `thumb_pointing` directs."""
        return _THUMB_AXES.get(self.thumb, 0) if isinstance(self.thumb, str) else 0

    @property
    def is_lateral(self) -> bool:
        """Whether it says left or right, so that its mirror image is another posture."""
        return any(
            word in SIDES for word in (self.side, self.palm, self.pointing, self.thumb_pointing)
        )

    @property
    def sides(self) -> tuple[str, ...]:
        """The hands that may form it. Three directions may leave only one."""
        if not self.is_lateral:
            return SIDES
        stated = SIDES if self.side == "either" else (self.side,)
        return tuple(side for side in stated if len(self.orientations(side)))

    def orientations(self, side: str | None = None) -> Floats:
        """(k, 3, 3): each `camera_from_hand` of a right hand that the directions allow.

        For the left `side` they are yet to be mirrored. By default it is the first of `sides`.
        """
        allowed, side = _SQUARE, side or (*self.sides, "right")[0]
        swapped = dict(zip(SIDES, SIDES[::-1], strict=True)) if side == "left" else {}

        def facing(axis: int, ways: Any) -> Bools:
            return np.asarray((allowed[:, :, axis] @ np.transpose(ways) > 0.5).any(axis=1))

        stated = [*enumerate((self.thumb_edge, self.pointing, self.palm))]
        for axis, word in [*stated, (self.thumb_axis, self.thumb_pointing)]:
            if word:
                allowed = allowed[facing(axis, DIRECTIONS[swapped.get(word, word)])]

        def keep(fits: Bools) -> bool:
            """What is stated binds. A default applies only if it leaves a way to hold the hand."""
            nonlocal allowed
            allowed = allowed[fits] if fits.any() else allowed
            return bool(fits.any())

        def prefer(axis: int, *ways: tuple[int, int, int]) -> bool:
            return keep(facing(axis, ways))

        if self.thumb_pointing not in (None, "any"):  # The hand may be turned about its thumb.
            if not self.pointing:
                prefer(1, _UP, _TO_CAMERA, *_SIDES)
            return np.asarray(allowed)
        if not self.palm and self.pointing in SIDES:  # An arm points across itself with any palm.
            keep(facing(0, [_UP]) | facing(2, [_TO_CAMERA, _DOWN]))
        elif not self.palm:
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
        for name, (least, most) in (self.degrees() | self.wrist_degrees()).items():
            hinge = sk.HINGES[sk.ANGLE[name]]
            if least < hinge.low_deg or most > hinge.high_deg:
                raise ValueError(
                    f"is impossible: {name.replace('_', '.')} goes past the joint's limits. "
                    f"Keep it from {hinge.low_deg} to {hinge.high_deg} degrees."
                )
        if self.spread == "crossed" and "curled" in self.fingers[:2]:
            raise ValueError('cannot cross curled fingers. Make index and middle "straight".')
        if self.thumb_edge and self.pointing in (None, "up", "down") and self.palm not in _ACROSS:
            raise ValueError(
                'has thumb_edge, which goes with palm = "side", or with pointing = "side", '
                '"camera" or "away". Drop it or add one.'
            )
        if self.thumb_pointing and self.thumb not in _THUMB_AXES:
            raise ValueError(
                'has thumb_pointing, which goes with thumb = "out", "alongside" or "opposed". '
                "Drop it or add one."
            )
        if not (self.sides and len(self.orientations())):
            keys = "palm", "pointing", "thumb_edge", "thumb_pointing", *["side"] * self.is_lateral
            words = {key: getattr(self, key) for key in keys if key in self.model_fields_set}
            stated = " and ".join(f'{key} = "{word}"' for key, word in words.items() if word)
            raise ValueError(f"is impossible: {stated} conflict. Change or drop one.")
        return self
