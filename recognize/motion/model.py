"""The part of a model that detects moving gestures, and how it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictStr

from ...core.arrays import Array, Bools
from ..members import FLOATS, Members, as_members, require
from .features import FEATURES
from .network import Weights, forward

_KEY, _PREFIX, _MOST_NETWORKS = "gestures", "gesture_", 16


class _Header(BaseModel):
    model_config = ConfigDict(defer_build=True)

    names: Annotated[list[Annotated[StrictStr, Field(min_length=1)]], Field(min_length=1)]
    threshold: Annotated[float, Field(gt=0, le=1, strict=True)]
    side: Literal["either", "right", "left"]
    held_back: list[StrictStr]


@dataclass(frozen=True, eq=False)
class GestureModel:
    names: list[str]
    threshold: float  # The probability at which a completed gesture is reported.
    side: str  # The hand whose gestures are reported: either, right or left.
    held_back: list[str]  # The still postures that look like the beginning of a gesture.
    returns: Bools = field(repr=False)  # [a, b]: whether b is how a hand goes back after a
    networks: tuple[Weights, ...] = field(repr=False)  # Their probabilities are averaged.

    def fresh_states(self, streams: int = 1) -> list[Array]:
        return [np.zeros((streams, len(own.recurrent)), np.float32) for own in self.networks]

    def probabilities(self, features: Array, states: list[Array]) -> Array:
        """(ticks, streams, outputs) for (ticks, streams, FEATURES). It moves `states` on."""
        pairs = zip(self.networks, states, strict=True)
        runs = [forward(weights, features, state) for weights, state in pairs]
        states[:] = [run.states[-1] for run in runs]
        return np.asarray(sum(run.probabilities for run in runs) / np.float32(len(runs)))

    def header(self) -> dict[str, Any]:
        return {_KEY: {name: getattr(self, name) for name in _Header.model_fields}}

    def files(self) -> dict[str, bytes]:
        """The model file's members, which `load` reads."""
        layers = zip(Weights._fields, zip(*self.networks, strict=True), strict=True)
        stacked = {name: np.stack(arrays) for name, arrays in layers}
        return as_members(stacked | {"returns": self.returns.astype(np.uint8)}, _PREFIX)

    @classmethod
    def load(cls, members: Members, header: Mapping[str, Any]) -> Self | None:
        """None if the model has none. Raises KeyError or ValueError if it does not fit."""
        if _KEY not in header:
            return None
        stated, members = _Header.model_validate(header[_KEY]), replace(members, prefix=_PREFIX)
        count, memory, width = members.array("head", FLOATS, None, None, None).shape
        require(count <= _MOST_NETWORKS, f"{_PREFIX}head")
        gestures = len(stated.names)
        shapes = [
            (FEATURES, width), (width,), (width, 3 * memory), (3 * memory,), (memory, 3 * memory),
            (memory, width), (width,), (width, 1 + 2 * gestures), (1 + 2 * gestures,),
        ]  # fmt: skip
        layers = [
            np.ascontiguousarray(members.array(name, ("f4",), count, *shape))
            for name, shape in zip(Weights._fields, shapes, strict=True)
        ]
        returns = members.array("returns", ("u1",), gestures, gestures) > 0
        networks = tuple(map(Weights._make, zip(*layers, strict=True)))
        return cls(**dict(stated), returns=returns, networks=networks)
