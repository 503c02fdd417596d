"""The part of a model that detects moving gestures, and how it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Array, Bools
from .features import FEATURES
from .network import Weights, forward

PREFIX = "gesture_"
"""How the names of its arrays begin, among those of the model."""


@dataclass(frozen=True, eq=False)
class GestureModel:
    names: list[str]
    threshold: float  # The probability at which a completed gesture is reported.
    held_back: list[str]  # The still postures that look like the beginning of a gesture.
    returns: Bools = field(repr=False)  # [a, b]: whether b is how a hand goes back after a
    networks: tuple[Weights, ...] = field(repr=False)  # Their probabilities are averaged.

    def fresh_states(self, streams: int = 1) -> list[Array]:
        return [np.zeros((streams, len(own.recurrent)), np.float32) for own in self.networks]

    def probabilities(self, features: Array, states: list[Array]) -> Array:
        """(ticks, streams, outputs) for (ticks, streams, FEATURES). It moves `states` on."""
        runs = [
            forward(own, features, state) for own, state in zip(self.networks, states, strict=True)
        ]
        states[:] = [run.states[-1] for run in runs]
        return np.asarray(sum(run.probabilities for run in runs) / np.float32(len(runs)))

    def header(self) -> dict[str, Any]:
        return {"names": self.names, "threshold": self.threshold, "held_back": self.held_back}

    def arrays(self) -> dict[str, Array]:
        layers = zip(Weights._fields, zip(*self.networks, strict=True), strict=True)
        stacked = {name: np.stack(arrays) for name, arrays in layers} | {"returns": self.returns}
        return {PREFIX + name: array for name, array in stacked.items()}

    @classmethod
    def of(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "GestureModel":
        """Raises KeyError, TypeError or ValueError if what was stored does not fit together."""
        layers = [
            np.ascontiguousarray(arrays[PREFIX + name], np.float32) for name in Weights._fields
        ]
        networks = tuple(map(Weights._make, zip(*layers, strict=True)))
        model = cls(**header, returns=arrays[PREFIX + "returns"].astype(bool), networks=networks)
        model._validate()
        return model

    def _validate(self) -> None:
        texts = isinstance(self.names, list) and isinstance(self.held_back, list)
        if not texts or not all(isinstance(name, str) for name in self.names + self.held_back):
            raise ValueError("the gestures' names are not text")
        if not (self.names and self.networks and 0 < self.threshold <= 1):
            raise ValueError("the gestures have no names, no network or no threshold")
        first, count = self.networks[0], len(self.names)
        width, memory = first.entry_bias.size, first.recurrent.size // max(first.gates_bias.size, 1)
        shapes = [(FEATURES, width), (width,), (width, 3 * memory), (3 * memory,)]
        shapes += [(memory, 3 * memory), (memory, width), (width,)]
        shapes += [(width, 1 + 2 * count), (1 + 2 * count,), (count, count)]
        if [array.shape for array in (*first, self.returns)] != shapes:
            raise ValueError("the gestures' arrays do not fit each other")
        if not all(np.abs(array).max() < 1e6 for own in self.networks for array in own):
            raise ValueError("the gestures' weights are out of range")
