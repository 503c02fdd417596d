"""The finder of the range-data paper, which needs no network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np

from ....core.arrays import Bytes, Floats
from ....core.camera import Camera, project
from ....core.frames import Frame
from ....core.imaging.crop import HAND_CUBE
from ...detection import Detection, HandCrops
from ...members import Members, require
from ...stages import Stages
from ..base import Finder
from .hands import cut_out_hands
from .pose import Sighting, compensated, redraw, sight

PCAS = ("a", "b", "c")
"""The paper's variants: captures enriched with new views, synthetic views, or compensated pose."""

POSE_FEATURES = 7
"""How many numbers it appends to a descriptor's: the way that a hand points, and its extent.

Compensation erases the first, and the second tells a fist from a head or an elbow.
"""

# A generated hand's extent, and twice its deviation: a unit counts as a turn of 60 degrees does.
_USUAL_MM, _EXTENT_MM = np.array([100, 12, 26, 39]), np.array([17, 8, 8, 9])


def _pointing(hand: Sighting, rotations: Floats) -> tuple[Floats, Floats]:
    """Where the fingers point in the crop after each rotation, and the pose features."""
    ways = rotations @ (hand.rotation[:, 1] @ hand.turn)
    extents = np.tile((hand.extent - _USUAL_MM) / _EXTENT_MM, (len(ways), 1))
    return ways, np.hstack([ways, extents])


def moved_crops(hand: Sighting, rotations: Floats, shifts: Floats) -> HandCrops:
    """The hand after each of k rigid motions, as `redraw` takes them."""
    ways, pose = _pointing(hand, rotations)
    return HandCrops(redraw(hand, rotations, shifts), pointing=ways, pose=pose)


def _colour_crop(picture: Bytes, camera: Camera, hand: Sighting) -> Bytes:
    """A frame's colour picture in the view of the hand's crop."""
    pixels = HAND_CUBE.pixels
    grid = (np.indices((pixels, pixels))[::-1] - (pixels - 1) / 2) * HAND_CUBE.side_mm / pixels
    points = np.dstack([*grid, np.full((pixels, pixels), np.linalg.norm(hand.centre))])
    x, y = np.moveaxis(project(camera.lens, points @ hand.turn.T).astype(np.float32), 2, 0)
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR), np.uint8)


@dataclass(frozen=True)
class ClusterFinder(Finder):
    pca: str | None = None

    descriptor, rejection = "pixels", "distance"
    verifies = gives_joints = False

    def crops(self, hand: Sighting) -> HandCrops:
        ways, pose = _pointing(hand, np.eye(3)[None])
        picture = compensated(hand) if self.pca == "c" else hand.crop
        return HandCrops(picture[None], pointing=ways, pose=pose)

    def _detection(self, frame: Frame, hand: Sighting) -> Detection:
        seen = self.crops(hand)
        if frame.colour is not None and self.pca != "c":  # That variant redraws the hand.
            seen = replace(seen, colours=_colour_crop(frame.colour, frame.camera, hand)[None])
        return Detection(seen, hand.palm, hand.rotation, hand.centre)

    def find(self, frame: Frame) -> list[Detection]:
        return [self._detection(frame, sight(hand)) for hand in cut_out_hands(frame)]

    def find_at(self, frame: Frame, centre_mm: Floats) -> Detection | None:
        found = self.find(frame)
        return min(found, key=lambda d: np.square(d.crop_centre_mm - centre_mm).sum(), default=None)

    def blank(self) -> HandCrops:
        crops = np.ones((1, HAND_CUBE.pixels, HAND_CUBE.pixels), np.uint8)
        return HandCrops(crops, pointing=np.eye(3)[:1], pose=np.zeros((1, POSE_FEATURES)))

    @classmethod
    def load(cls, stages: Stages, members: Members, header: Mapping[str, Any]) -> Self:
        require(stages.pca in (None, *PCAS), "stages")
        return cls(stages.pca)
