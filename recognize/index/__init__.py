"""Indexes: the third stage, which finds a vector's nearest neighbours among the training data."""

from .base import Index
from .exemplars import Exemplars
from .maps import MapIndex

__all__ = ["INDEXES", "Index"]

INDEXES: dict[str, type[Index]] = {"eigenspace": Exemplars, "isosom": MapIndex}
