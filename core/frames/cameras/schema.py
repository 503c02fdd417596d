"""Validating a camera under handfarm's own keys, into which every dialect is translated."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ValidationError, model_validator

from ...camera import LEAST_FOCAL_PX
from ...errors import choices
from ...settings import Table, explain
from ..mount import ROTATIONS_DEG, STEEPEST_DEG, Mount
from .description import CameraFile
from .values import COEFFICIENT_COUNTS, Settings, number, shown

EXAMPLE = '{"fx": 580, "fy": 580}'


def _number(value: Any) -> float:
    try:
        return number("", value)
    except ValueError as error:
        raise ValueError(str(error).lstrip()) from error


def _focal(value: float) -> float:
    if value < LEAST_FOCAL_PX:
        raise ValueError(f"is {value:g}. Give it in pixels, as in {EXAMPLE}.")
    return value


def _side(value: Any) -> int:
    if (pixels := _number(value)) < 1 or pixels % 1:
        raise ValueError(f"is {pixels:g}. Give a whole number above 0.")
    return int(pixels)


def _unit(value: float) -> float:
    if value <= 0:
        raise ValueError(f"is {value:g}. Give the millimetres in one step, above 0.")
    return value


def _distortion(value: Any) -> tuple[float, ...]:
    if not isinstance(value, list) or len(value) not in (0, *COEFFICIENT_COUNTS):
        raise ValueError(
            f"is {shown(value)}. Give a list of {choices(map(str, COEFFICIENT_COUNTS))} numbers: "
            "k1, k2, p1, p2, k3 and so on."
        )
    coefficients = tuple(number("has an entry that", entry) for entry in value)
    return coefficients if any(coefficients) else ()


def _rotation(value: Any) -> int:
    if (degrees := _number(value)) not in ROTATIONS_DEG:
        raise ValueError(
            f"is {degrees:g}. Give {choices(map(str, ROTATIONS_DEG))}: the degrees by which the "
            "image must be turned clockwise to be upright."
        )
    return int(degrees)


def _pitch(value: float) -> float:
    if abs(value) > STEEPEST_DEG:
        raise ValueError(
            f"is {value:g}. Give the degrees by which the camera looks down, from -90 to 90."
        )
    return value


def _flag(value: Any) -> Any:
    if not isinstance(value, str | int):
        raise ValueError(f"is {shown(value)}. Give true or false.")
    return value


_Number = Annotated[float, BeforeValidator(_number)]
_Side = Annotated[int, BeforeValidator(_side)]
_Flag = Annotated[bool, BeforeValidator(_flag)]


class _Camera(Table):
    fx: Annotated[_Number, AfterValidator(_focal)]
    fy: Annotated[_Number, AfterValidator(_focal)]
    width: _Side | None = None
    height: _Side | None = None
    cx: _Number | None = None
    cy: _Number | None = None
    distortion: Annotated[tuple[float, ...], BeforeValidator(_distortion)] = ()
    fisheye: _Flag = False
    depth_unit_mm: Annotated[_Number, AfterValidator(_unit)] | None = None
    byte_swapped: _Flag = False
    rotation: Annotated[int, BeforeValidator(_rotation)] = 0
    pitch: Annotated[_Number, AfterValidator(_pitch)] = 0.0
    mirrored: _Flag = False
    range: _Flag = False

    @model_validator(mode="after")
    def _four_for_a_fisheye(self) -> Self:
        if self.fisheye and len(self.distortion) > 4:
            raise ValueError(
                f"has {len(self.distortion)} distortion coefficients, but a fisheye lens has 4. "
                "Give k1, k2, k3 and k4."
            )
        return self


OWN_KEYS = tuple(_Camera.model_fields)


def validated(settings: Settings) -> CameraFile:
    """Raises `ValueError` for the first fault."""
    stated = {key: value for key, value in settings.items() if value is not None}
    try:
        fields = dict(_Camera.model_validate(stated))
    except ValidationError as error:
        if (fault := error.errors()[0])["type"] == "missing":
            raise ValueError(
                f"{fault['loc'][0]} is missing. Give the focal lengths in pixels, as in {EXAMPLE}."
            ) from error
        raise ValueError(explain(error, "the camera")) from error
    mount = Mount(**{key: fields.pop(key) for key in vars(Mount())})
    return CameraFile(**fields, mount=mount)
