"""The model file's header, as it must be for recognition to run."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr, field_validator

from .finders import FINDERS
from .stages import Stages


class _Provenance(BaseModel):
    """The keys that other code relies on."""

    recipe: dict[str, Any] | None = None
    samples: StrictInt = 0
    real_frames: StrictInt = 0


class Header(BaseModel):
    model_config = ConfigDict(defer_build=True)

    postures: list[Annotated[StrictStr, Field(min_length=1)]]
    threshold: Annotated[float, Field(ge=0, le=1, strict=True)]
    side: Literal["either", "right", "left"]
    provenance: _Provenance
    stages: Stages

    @field_validator("postures")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        if len(set(names)) < len(names):
            raise ValueError("one is named twice")
        return names

    @field_validator("stages", mode="before")
    @classmethod
    def _complete(cls, stored: Any) -> Stages:
        """Format 1 does not name the rejection, which was always the finder's default."""
        finder = FINDERS[stored.get("finder", Stages.finder)]
        return Stages(**{"rejection": finder.rejection} | stored)
