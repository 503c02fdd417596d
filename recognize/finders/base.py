"""The interface of a finder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from ...core.arrays import Floats
from ...core.frames import Frame
from ..detection import Detection, HandCrops
from ..members import Members
from ..stages import Stages

MOST_HANDS = 4


class Finder(ABC):
    """Locates the hands in a frame, and crops them."""

    # The stages that follow it by default.
    descriptor: ClassVar[str]
    rejection: ClassVar[str]

    verifies: ClassVar[bool]
    """Whether all that it finds are hands. If not, rejection must tell them from other things."""
    gives_joints: ClassVar[bool]

    @abstractmethod
    def find(self, frame: Frame) -> list[Detection]:
        """The hands in a frame, likeliest first."""

    @abstractmethod
    def find_at(self, frame: Frame, centre_mm: Floats) -> Detection | None:
        """The hand that is expected near a point."""

    def read_at(self, frame: Frame, centre_mm: Floats) -> Detection | None:
        """Like `find_at`, but however faint the hand is, for a caller with other evidence of it."""
        return self.find_at(frame, centre_mm)

    def guesses(self, frame: Frame) -> list[Floats]:
        """Places that are worth a `read_at`, likeliest first, even those that `find` gives up."""
        return []

    def tracker(self) -> Callable[[Frame], list[Detection]]:
        """A `find` for the frames of one sequence, in order."""
        return self.find

    @abstractmethod
    def blank(self) -> HandCrops:
        """Crops with no hand in them, on which a descriptor can be tried."""

    def files(self) -> dict[str, bytes]:
        """What it stores in a model."""
        return {}

    def header(self) -> dict[str, Any]:
        """What it adds to a model's header."""
        return {}

    @classmethod
    @abstractmethod
    def load(cls, stages: Stages, members: Members, header: Mapping[str, Any]) -> Self:
        """Raises KeyError or ValueError unless the result can run."""
