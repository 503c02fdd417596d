"""The interface of a descriptor."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.arrays import Array, Floats
from ..detection import HandCrops


@dataclass(frozen=True)
class Descriptor(ABC):
    """Turns hands into vectors. A subclass defines `describe`, and overrides what differs."""

    size: int = 0  # the `size` option of training

    finders: ClassVar[tuple[str, ...]] = ("network", "clusters")
    """Those that it works with. The first is its default."""
    default_size: ClassVar[int] = 0
    sizes: ClassVar[range] = range(1)
    reduced: ClassVar[bool] = True
    """Whether its vectors are reduced to principal components."""
    has_gaps: ClassVar[bool] = False
    """Whether `describe` gives NaN for numbers that it could not read."""
    reads_edges: ClassVar[bool] = False
    """Whether it defines `describe_edges`."""
    reads_view: ClassVar[bool] = False
    """Whether its vectors hold the hand's rotation, mirrored into a right hand's."""

    # How to compare its vectors.
    neighbours: ClassVar[int] = 15
    axes: ClassVar[int] = 64  # of the eigenspace, along which those neighbours are sought
    # Of one posture's renders. More are averaged, which only the classifier's rejection allows.
    most_exemplars: ClassVar[int | None] = None
    shrinkage: ClassVar[float] = 1.0  # as `Eigenspace` takes it
    pose_weight: ClassVar[float] = 2.0  # of the numbers that a finder appends
    negative_margin: ClassVar[float] = 3.0  # how far from a posture a negative must be, to be seen

    @abstractmethod
    def describe(self, hands: HandCrops) -> Floats:
        """(n, D) vectors."""

    def describe_filled(self, hands: HandCrops) -> Floats:
        """The same with no gaps, as training needs them."""
        return self.describe(hands)

    def describe_edges(self, edges: Array) -> Floats:
        """The (D,) vector of a picture of depth edges."""
        raise NotImplementedError

    def vectors(self, hands: HandCrops, *, filled: bool = False) -> Floats:
        """The descriptor's numbers, followed by any of the finder's."""
        own = self.describe_filled(hands) if filled else self.describe(hands)
        return own if hands.pose is None else np.hstack([own, hands.pose], dtype=np.float32)
