"""A colour camera, through OpenCV, with its automatic settings held still."""

import math
import re
from typing import Self

import cv2
import numpy as np

from ..core.arrays import Bytes
from ..core.errors import HandfarmError
from ..core.frames.pixels import quiet_opencv

_SETTLING_FRAMES = 30
# The values of CAP_PROP_AUTO_EXPOSURE for automatic and manual: V4L2's menu, or else a switch.
_V4L2_MODES, _OTHER_MODES = (3, 1), (1, 0)


class CameraLost(HandfarmError):
    """The camera stopped giving frames."""


class Webcam:
    """The camera with this number or device path, at `size` (width, height) if that is given.

    `exposure` is in the driver's own unit. By default the camera chooses it, once, in `lock`.
    """

    def __init__(
        self,
        device: int | str = 0,
        size: tuple[int, int] | None = None,
        exposure: float | None = None,
    ) -> None:
        self._name, self._exposure, self._locked = f"camera {device}", exposure, False
        numbered = re.fullmatch(r"\d{1,9}", str(device))  # OpenCV takes 32 bits.
        with quiet_opencv():
            self._capture = cv2.VideoCapture(int(device) if numbered else str(device))
        if not self._capture.isOpened():
            raise HandfarmError(
                f"{self._name}: there is no such camera, or it is in use. Plug it in, or give "
                "another number."
            )
        self._modes = _V4L2_MODES if self._capture.getBackendName() == "V4L2" else _OTHER_MODES
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        for side, length in zip(sides, size or (), strict=False):
            self._capture.set(side, length)
        width, height = (int(self._capture.get(side)) for side in sides)
        if size not in (None, (width, height)):
            self.close()
            raise HandfarmError(
                f"{self._name}: it gives {width}x{height}, not {'x'.join(map(str, size or ()))}. "
                "Choose another camera, or calibrate at a size that this one has."
            )

    def lock(self) -> list[str]:
        """Let the camera adapt to what it now sees, then hold it. Gives what it could not hold."""
        capture, self._locked = self._capture, True
        self._automatic()
        for _ in range(_SETTLING_FRAMES):
            self.read()
        exposure = capture.get(cv2.CAP_PROP_EXPOSURE) if self._exposure is None else self._exposure
        manual = capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, self._modes[1])
        taken = capture.set(cv2.CAP_PROP_EXPOSURE, exposure)
        # A driver may say yes, and yet clamp the value or round it to a whole number.
        exact = math.isclose(capture.get(cv2.CAP_PROP_EXPOSURE), exposure, rel_tol=0.05, abs_tol=1)
        held = {
            "exposure": manual and taken and exact,
            "white balance": capture.set(cv2.CAP_PROP_AUTO_WB, 0),
        }
        focus = capture.get(cv2.CAP_PROP_FOCUS)
        # A camera that refuses has a fixed focus. Media Foundation also takes the 0 as the focus.
        if capture.set(cv2.CAP_PROP_AUTOFOCUS, 0) and capture.getBackendName() == "MSMF":
            capture.set(cv2.CAP_PROP_FOCUS, focus)
        return [name for name, done in held.items() if not done]

    def _automatic(self) -> None:
        self._capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, self._modes[0])
        self._capture.set(cv2.CAP_PROP_AUTO_WB, 1)

    def read(self) -> Bytes:
        """Wait for the next (H, W, 3) BGR frame."""
        got, picture = self._capture.read()
        if not got:
            raise CameraLost(f"{self._name}: it stopped giving frames. Check its cable.")
        return np.asarray(picture, np.uint8)

    def close(self) -> None:
        """Release the camera. Its settings outlast us, so they go back to automatic."""
        if self._locked:
            self._automatic()
        self._capture.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
