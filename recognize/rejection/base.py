"""The interface of a rejection stage."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

from ...core.arrays import Array, Floats
from ..index import Index
from ..members import Members


class Scores(NamedTuple):
    """Both run from 0 to 1. What a hand's scores lack of 1 stands for no posture."""

    postures: Floats  # (n, postures)
    confidence: Floats  # (n,) which is compared with the model's threshold


class Rejection(ABC):
    @abstractmethod
    def scores(self, index: Index, points: Floats, postures: int) -> Scores:
        """For (n, d) points of the eigenspace."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What it stores in a model."""

    @classmethod
    @abstractmethod
    def load(cls, members: Members, axes: int, postures: int) -> Self:
        """Raises KeyError or ValueError unless it fits an eigenspace with so many axes."""
