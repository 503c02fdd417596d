"""A moving gesture as a recipe states it: strokes, a twist, or a change of posture."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationError, model_validator

from ..core.settings import Range, Table, explain, one_of
from .alternatives import alternatives
from .posture import Posture

STROKES = {
    "left": (1, 0, 0),
    "right": (-1, 0, 0),
    "up": (0, -1, 0),
    "down": (0, 1, 0),
    "up-left": (1, -1, 0),
    "up-right": (-1, -1, 0),
    "down-left": (1, 1, 0),
    "down-right": (-1, 1, 0),
    "forward": (0, 0, -1),
    "back": (0, 0, 1),
}
"""Each straight stroke in the camera's axes. The words are as the person sees them."""
TURNS = {"clockwise": -1, "anticlockwise": 1}
"""The sign of each turn about the camera's z axis."""

MOST_STROKES, MOST_REPEATS, MOST_STEPS = 12, 6, 4
SIZE_RANGE_MM, SECONDS_RANGE = (20.0, 1000.0), (0.1, 6.0)

_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)


def _read_step(value: Any) -> str | tuple[Posture, ...]:
    if isinstance(value, str):
        return value.strip()
    tables = value if isinstance(value, list | tuple) and value else [value]
    try:
        return tuple(Posture.model_validate(own) for table in tables for own in alternatives(table))
    except ValidationError as error:
        raise ValueError(f"is not a name or a posture's table: {explain(error, 'it')}") from None


Step = Annotated[str | tuple[Posture, ...], PlainValidator(_read_step)]
"""One posture of a gesture: a posture's name, or its variants."""


class Gesture(Table):
    """One way of performing a moving gesture."""

    path: Annotated[
        tuple[Annotated[str, one_of((*STROKES, *TURNS), "a stroke")], ...],
        _LIST,
        Field(max_length=MOST_STROKES),
    ] = ()
    posture: Annotated[tuple[Step, ...], _LIST, Field(max_length=MOST_STEPS)] = ()
    twist: Annotated[str, one_of(TURNS, "a twist")] | None = None
    repeat: Annotated[int, Field(ge=1, le=MOST_REPEATS, strict=True)] = 1
    size_mm: Range | None = None
    seconds: Range | None = None
    mirror: bool = False  # Whether a left hand performs the mirror image, as in signing.

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not (self.path or self.twist or len(self.posture) > 1):
            raise ValueError(
                'does not move. Give a path, a twist or two postures, as in path = "left".'
            )
        if len(self.path) * self.repeat > MOST_STROKES:
            raise ValueError(f"has over {MOST_STROKES} strokes with its repeats. Shorten it.")
        if self.size_mm and not self.path:
            raise ValueError("has size_mm but no path. Drop it, or add a path.")
        for key, (least, most) in (("size_mm", SIZE_RANGE_MM), ("seconds", SECONDS_RANGE)):
            if (span := getattr(self, key)) and (span[0] < least or span[1] > most):
                raise ValueError(f"has {key} out of range. Keep it from {least:g} to {most:g}.")
        return self

    @property
    def steps(self) -> list[tuple[Posture, ...]]:
        """The variants of each posture in turn, once a recipe has looked up their names."""
        return [step for step in self.posture if not isinstance(step, str)]

    @property
    def strokes(self) -> tuple[str, ...]:
        """The path with its repeats written out."""
        return self.path * self.repeat

    def begins(self, other: "Gesture") -> bool:
        """Whether these strokes are the first of another gesture's.

        The last of several may be 45 degrees off, since a hand that will go on cuts the corner.
        """
        own, longer = self.strokes, other.strokes
        if not 0 < len(own) < len(longer) or own[:-1] != longer[: len(own) - 1]:
            return False
        last, theirs = own[-1], longer[len(own) - 1]
        return last == theirs or (
            len(own) > 1 and (last in theirs.split("-") or theirs in last.split("-"))
        )

    def undoes(self, other: "Gesture") -> bool:
        """Whether this is how a hand goes back after another gesture of one stroke or one twist."""
        if len(self.strokes) == len(other.strokes) == 1 and other.path[0] in STROKES:
            return STROKES.get(self.path[0]) == tuple(-x for x in STROKES[other.path[0]])
        twists = {self.twist, other.twist}
        return not (self.path or other.path) and twists == set(TURNS)
