"""Striped pictures as frames for recognition."""

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, kernel
from ...core.frames.reader import Frame, FrameError
from ...core.imaging.undistortion import undistorted
from ..optics.devices import Rig
from ..stream import frame_or_error
from .decoder import Decoder

_REACH_RAD = 0.002  # About half the way from one line to the next.


@kernel
def _widen(bits: Array, reach: int) -> None:
    """Give each 0 the least other value within `reach` pixels. Positive floats sort as bits do."""
    height, width = bits.shape
    one, rows = np.uint32(1), 2 * reach + 1
    # Less 1, no reading wraps round to the largest number.
    padded = np.full(width + 2 * reach, np.uint32(0xFFFFFFFF))
    least = np.full((rows + 1, width), np.uint32(0xFFFFFFFF))
    for y in range(height + reach):
        across, middle = least[y % rows], padded[reach:]
        for x in range(width):
            middle[x] = np.uint32(bits[y, x] - one) if y < height else padded[0]
            across[x] = middle[x]
        for shift in range(rows):
            shifted = padded[shift:]
            for x in range(width):
                across[x] = min(across[x], shifted[x])
        if y >= reach:
            around, row = least[rows], bits[y - reach]
            for k in range(rows):
                other = least[k]
                for x in range(width):
                    around[x] = min(around[x], other[x]) if k else other[x]
            for x in range(width):
                row[x] = row[x] if row[x] else np.uint32(around[x] + one)


class StripeReader:
    """Decodes a rig's pictures, and widens each surface into the gaps beside it.

    Readings stop at a finger's outermost lines, so it comes out thinner than any depth camera shows
    it. Widening nearly halves the letters that are misread in simulation.
    """

    def __init__(self, rig: Rig) -> None:
        self._decode, self._camera = Decoder(rig).decode, rig.camera
        self._reach = max(round(_REACH_RAD * rig.camera.pinhole.fx), 1)

    def __call__(
        self, picture: Bytes, name: str = "", white: Bytes | None = None
    ) -> Frame | FrameError:
        """The frame of a striped BGR picture. One taken under `white` light gives its colour."""
        frame = frame_or_error(self._decode, picture, name)
        if isinstance(frame, FrameError):
            return frame
        _widen(frame.depth.view(np.uint32), self._reach)
        if white is None:
            return frame
        rgb = cv2.cvtColor(white, cv2.COLOR_BGR2RGB)
        colour, _ = undistorted(rgb, self._camera.pinhole, self._camera.distortion)
        return Frame(name, frame.depth, frame.camera, colour=colour, cleaned=True)
