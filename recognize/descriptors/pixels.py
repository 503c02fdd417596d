"""A small depth image of the hand as its descriptor."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Bytes, Floats
from ...core.imaging.crop import EMPTY, behind_mm
from ..detection import HandCrops
from .base import Descriptor

_BEHIND_MM = 70.0  # Anything further behind the centre is background.
_HEIGHTS = np.clip(1 - behind_mm(np.arange(256)) / _BEHIND_MM, 0, 2)
_HOLE = np.ones((3, 3), np.uint8)  # Narrower gaps in a crop are lost pixels, not background.
_LEAST_READ = 0.3  # of a descriptor's pixel


def pixel_vectors(crops: Bytes, size: int, *, filled: bool) -> Floats:
    """Depth pixels at `size` squared, fading out towards the border, where the forearm lies.

    A pixel that was not read is NaN or, if `filled`, takes a neighbour's depth.
    """
    line = np.linspace(-1, 1, size, dtype=np.float32)
    vectors = np.empty((len(crops), size, size), np.float32)
    for codes, vector in zip(crops, vectors, strict=True):
        read = codes > EMPTY
        heights = _HEIGHTS[np.where(read, codes, cv2.morphologyEx(codes, cv2.MORPH_CLOSE, _HOLE))]
        known = (read | (heights == 0) | filled).astype(np.float32)
        total, share = (
            cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)
            for image in (heights * known, known)
        )
        vector[:] = total / np.where(share > _LEAST_READ, share, np.nan)
    fade = np.clip(2.2 - 2 * np.hypot(line, line[:, None]), 0, 1)
    return np.asarray(vectors * fade).reshape(len(crops), -1)


@dataclass(frozen=True)
class Pixels(Descriptor):
    """`size` pixels along each side."""

    default_size, sizes = 32, range(8, 65)
    has_gaps = True

    def describe(self, hands: HandCrops) -> Floats:
        return pixel_vectors(hands.crops, self.size, filled=False)

    def describe_filled(self, hands: HandCrops) -> Floats:
        return pixel_vectors(hands.crops, self.size, filled=True)
