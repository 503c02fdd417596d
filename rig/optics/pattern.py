"""The projected pattern: coloured stripes, which adjoin or have black between them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Bytes, Floats

COLOURS = "KBGCRMYW"
"""A letter's place here has blue as its lowest bit, then green, then red."""
MOST_STRIPES = 1024
_LINE_COLOURS = "RGBCMY"  # White is left out: on skin it passes for yellow.
_CAMERA_PITCH_PX, _LEAST_PITCH_PX, _LEAST_LINES, _MOST_LINES = 5, 4, 16, 256


@dataclass(frozen=True)
class Pattern:
    """Stripe i is centred on the projector's column `first_column + i * pitch`.

    In a `horizontal` pattern, the projector's rows stand for its columns.
    """

    colours: str
    first_column: float
    pitch: float
    gaps: bool
    horizontal: bool = False

    @property
    def bgr(self) -> Floats:
        """(stripes, 3): 1 where a channel is on, else 0."""
        codes = np.array([COLOURS.index(letter) for letter in self.colours])
        return np.asarray(codes[:, None] >> np.arange(3) & 1, float)

    def marks(self) -> tuple[Floats, Floats]:
        """What a camera can locate: the lines, or else the edges between stripes.

        Gives their (n,) columns and (n, 3) colours. An edge's colour is the change across it.
        """
        columns = self.first_column + self.pitch * np.arange(len(self.colours), dtype=float)
        if self.gaps:
            return columns, self.bgr
        return columns[1:] - self.pitch / 2, np.diff(self.bgr, axis=0)


def default_pattern(width: int, magnification: float) -> Pattern:
    """Lines for a projector of this width, a pixel of which spans `magnification` of a camera's.

    They are as close as the camera can resolve, neighbours differ, and no four recur.
    """
    pitch = max(round(_CAMERA_PITCH_PX / magnification), _LEAST_PITCH_PX, -(-width // _MOST_LINES))
    pitch = min(pitch, width // _LEAST_LINES)
    colours, seen = "RGB", Counter[str]()
    while len(colours) < width // pitch:
        # The rarest continuation, so that short runs recur as seldom as they can.
        options = [colours[-3:] + letter for letter in _LINE_COLOURS if letter != colours[-1]]
        best = min(options, key=lambda run: [seen[run[start:]] for start in range(4)])
        seen.update(best[start:] for start in range(4))
        colours += best[-1]
    return Pattern(colours, (pitch // 2 - 1) / 2 + pitch // 4, pitch, gaps=True)


def pattern_picture(pattern: Pattern, width: int, height: int) -> Bytes:
    """(height, width, 3) BGR. A line is about half a pitch wide."""
    if pattern.horizontal:
        upright = pattern_picture(replace(pattern, horizontal=False), height, width)
        return np.ascontiguousarray(upright.swapaxes(0, 1))
    half = pattern.pitch / 2
    if pattern.gaps:  # Its sides fall between pixels, if its centre allows that.
        offset = (pattern.first_column + 0.5) % 1
        half = max(np.floor(half / 2 + offset + 0.5) - offset, 0.5)
    centres = pattern.first_column + pattern.pitch * np.arange(len(pattern.colours))
    cover = np.clip(half + 0.5 - abs(np.arange(width)[:, None] - centres), 0, 1)
    row = np.rint(255 * np.minimum(cover @ pattern.bgr, 1)).astype(np.uint8)
    return np.repeat(row[None], height, axis=0)
