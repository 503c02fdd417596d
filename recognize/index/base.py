"""The interface of an index."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints
from ..members import INTEGERS, Members, require
from .pose_maps import PoseMaps

_MOST_NEIGHBOURS = 10_000


class HeldOut(NamedTuple):
    points: Floats
    squares: Floats  # the squared distances from each to its nearest among the rest


@dataclass(frozen=True, eq=False)
class Index(ABC):
    """Labelled points in the eigenspace."""

    labels: Ints  # the posture of each
    neighbours: int  # how many vote

    needs_poses: ClassVar[bool] = False
    """Whether it trains only on samples whose poses are known."""

    @property
    def pose_maps(self) -> PoseMaps | None:
        """The maps from which poses can be retrieved, if it has any."""
        return None

    @abstractmethod
    def nearest(self, points: Floats, count: int) -> tuple[Ints, Floats]:
        """For (n, d) points, the (n, count) nearest of its own, and their squared distances."""

    def held_out(self, fold: Bools, most: int, count: int) -> HeldOut | None:
        """Up to `most` training samples of a fold, as queries of the rest. None if it cannot."""
        return None

    def arrays(self) -> dict[str, Array]:
        """What it stores in a model."""
        return {"labels": self.labels, "neighbours": np.asarray(self.neighbours)}

    @classmethod
    @abstractmethod
    def load(cls, members: Members, axes: int, postures: int) -> Self:
        """Raises KeyError or ValueError unless it fits an eigenspace with so many axes."""


def load_voters(members: Members, count: int, postures: int) -> tuple[Ints, int]:
    """An index's `labels` and `neighbours`."""
    neighbours = int(members.array("neighbours", INTEGERS))
    require(0 < neighbours <= _MOST_NEIGHBOURS, "neighbours")
    labels = members.array("labels", INTEGERS, count)
    require(labels.min() >= 0 and labels.max() < postures, "labels")
    return labels, neighbours
