"""What a finder hands on: crops for the descriptor, and whatever it knows of each hand's pose."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..core.arrays import Bools, Bytes, Floats
from ..core.frames import Frame
from .readings import Readings


def _no_network() -> Readings:
    raise ValueError("the descriptor needs a finder that has networks")


@dataclass(frozen=True, eq=False)
class HandCrops:
    """n hands as a descriptor sees them."""

    crops: Bytes  # (n, H, W) depth codes of `HAND_CUBE`
    readings: Callable[[], Readings] = _no_network  # Training runs the network only if asked.
    pointing: Floats = field(default_factory=partial(np.empty, (0, 3)))  # (n, 3) in each crop
    pose: Floats | None = None  # (n, k) numbers that the finder appends to every descriptor's
    colours: Bytes | None = None  # (n, H, W, 3) RGB of the same views, from a frame with colour


@dataclass(frozen=True, eq=False)
class Articulation:
    """What only a finder with networks can tell."""

    side: str
    joints_mm: Floats
    angles_deg: dict[str, float]
    visible: Bools | None
    holding: bool | None


@dataclass(frozen=True, eq=False)
class Detection:
    """One hand in a frame, in the camera's coordinates."""

    seen: HandCrops
    centre_mm: Floats
    rotation: Floats  # (3, 3) `camera_from_hand`
    crop_centre_mm: Floats
    articulation: Articulation | None = None

    def levelled(self, frame: Frame) -> "Detection":
        """In the axes of the level camera that would stand in the place of the frame's.

        The crops cannot be turned, so they and their centre stay as the frame shows them.
        """
        if not frame.pitch_deg:
            return self
        turn, known = frame.level_from_camera, self.articulation
        return replace(
            self,
            seen=replace(self.seen, readings=lambda: self.seen.readings().turned(turn)),
            centre_mm=turn @ self.centre_mm,
            rotation=turn @ self.rotation,
            articulation=known and replace(known, joints_mm=known.joints_mm @ turn.T),
        )
