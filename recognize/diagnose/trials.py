"""Reading frames with a changed camera file, to see how clearly the networks then find hands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from ...core.frames.cameras.description import CameraFile
from ...core.frames.frame import Frame, make_frame
from ...handmodel import skeleton as sk
from ..finders.network.finding import find_hands
from ..finders.network.networks import Networks

ADULT_SIZE = 0.98  # over that of the reference hand
_CLEAR = 0.3
"""Rendered hands have a clarity of 1.6 to 3.5, and other things that pass for hands below 0."""


class Shot(NamedTuple):
    """A frame's stored pixels, and the camera file that is tried on them."""

    pixels: Array
    camera: CameraFile

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.pixels.shape
        return width, height

    def frame(self) -> Frame:
        return make_frame("", self.pixels, self.camera)


Change = Callable[[Shot], CameraFile]


class Sighting(NamedTuple):
    """The best hand in a frame."""

    shot: Shot
    clarity: float  # It falls as the relief is stretched or flattened, but hardly with the size.
    size: float
    joints: Floats  # (21, 3) in the frame's own axes
    rotation: Floats  # (2, 3): where the fingers point and the palm faces

    @property
    def distance_mm(self) -> float:
        return float(sk.crop_centre(self.joints)[2])


@cache
def _networks() -> Networks:
    """Those that ship, since a model may have none, or some that cannot tell a hand's size."""
    return Networks.load()


def _sightings(shots: list[Shot]) -> Iterator[Sighting]:
    for shot in shots:
        for hand in find_hands(_networks(), shot.frame())[:1]:
            clarity = float(hand.presence[0] / 8 - hand.uncertainty.mean())
            if clarity > _CLEAR:
                yield Sighting(shot, clarity, float(hand.size[0]), hand.joints[0], hand.axes[0])


@dataclass(frozen=True, eq=False)
class Trial:
    shots: list[Shot]

    def changed(self, change: Change) -> "Trial":
        return Trial([Shot(shot.pixels, change(shot)) for shot in self.shots])

    @cached_property
    def hands(self) -> list[Sighting]:
        return list(_sightings(self.shots))

    def clarity(self, among: int) -> float:
        """The mean over so many frames, which are taken to show a hand."""
        return sum(hand.clarity for hand in self.hands) / max(among, 1)

    def median(self, measure: Callable[[Sighting], float]) -> float:
        return float(np.median(list(map(measure, self.hands))))

    @property
    def size(self) -> float:
        """The hands' usual size. With no hand it is an adult's."""
        return self.median(lambda hand: hand.size) if self.hands else ADULT_SIZE

    @property
    def oddness(self) -> float:
        """What the hands' size takes from their clarity. Adults' sizes vary by about a tenth."""
        return min(7 * float(np.log(self.size / ADULT_SIZE)) ** 2, 0.8)
