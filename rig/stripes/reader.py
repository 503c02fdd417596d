"""Striped pictures as frames for recognition."""

import cv2

from ...core.arrays import Bytes
from ...core.frames.frame import Frame
from ...core.frames.pixels import FrameError
from ...core.imaging.undistortion import undistorted
from ..optics.devices import Rig
from ..stream import frame_or_error
from .decoder import Decoder

_COARSE_RAD = 0.002  # A little finer than a hand's crop at 1 m, and half the way to the next line.


class StripeReader:
    """Decodes a rig's pictures as finely as recognition needs, and widens each surface.

    Readings stop at a finger's outermost lines, so it would otherwise come out thinner than any
    depth camera shows it.
    """

    def __init__(self, rig: Rig) -> None:
        coarse_px = max(round(_COARSE_RAD * rig.camera.pinhole.fx), 1)
        self._decode, self._camera = Decoder(rig, coarse_px=coarse_px).decode, rig.camera

    def __call__(
        self, picture: Bytes, name: str = "", white: Bytes | None = None
    ) -> Frame | FrameError:
        """The frame of a striped BGR picture. One taken under `white` light gives its colour."""
        frame = frame_or_error(self._decode, picture, name)
        if isinstance(frame, FrameError) or white is None:
            return frame
        rgb = cv2.cvtColor(white, cv2.COLOR_BGR2RGB)
        colour, _ = undistorted(rgb, self._camera.pinhole, self._camera.distortion)
        return Frame(name, frame.depth, frame.camera, colour=colour, cleaned=True)
