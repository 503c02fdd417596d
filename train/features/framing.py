"""How recognition will come upon a rendered hand: a little off centre, and often tightly cut."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Bytes, Floats
from ...core.camera import project
from ...core.draws import Draws
from ...core.imaging.crop import HAND_CUBE, crop_each
from ...handmodel.skeleton import crop_centre, hand_size

TIGHT_SHARE = 0.35
_PADDED_SHARE = 0.3  # Of tight windows: the image goes on around them, with no readings.
_ZOOM_SD, _STRETCH_SD = 0.04, np.array([0.03, 0.03, 0.11])
_FLATTER = np.array([1, 1, 0.96])
_MARGIN_MM = (-6.0, 45.0)  # Around the joints, which lie about 10 mm under the skin.
_MOST_CUT = 0.5  # The share of a hand's extent that a border may take.
_AIM_MM = (2.0, 11.0)  # The range of standard deviations of the finder's error.
_EVERYTHING = np.array([0, 0, 1e4, 1e4])


class Window(NamedTuple):
    """The pixels of an image that are kept, with both ends."""

    left: int
    top: int
    right: int
    bottom: int
    padded: bool

    def cut(self, depth: Array, lens: Floats) -> tuple[Array, Floats]:
        inside = np.s_[self.top : self.bottom + 1, self.left : self.right + 1]
        if not self.padded:
            return depth[inside], lens - [0, 0, self.left, self.top]
        kept = np.zeros_like(depth)
        kept[inside] = depth[inside]
        return kept, lens

    def holds(self, pixels: Floats) -> Bools:
        first, last = (self.left, self.top), (self.right, self.bottom)
        return np.asarray(((pixels >= first) & (pixels <= last)).all(axis=-1))


def draw_windows(
    draws: Draws, lenses: Floats, joints: Floats, tight: float, at_border: float = 0.0
) -> list[Window]:
    """A tight box for the share `tight` of the hands, and a border through `at_border` of them."""
    pixels = project(lenses[:, None], joints)
    per_mm = lenses[:, :1] / crop_centre(joints)[:, 2:]
    margins = (_MARGIN_MM[0] + np.ptp(_MARGIN_MM) * draws.uniform(0, 1, 4) ** 1.5) * per_mm
    margins[:, 3:] *= draws.uniform(1, 2.5, 1)
    bounds, inwards = np.hstack([pixels.min(axis=1), pixels.max(axis=1)]), np.array([1, 1, -1, -1])
    is_tight = draws.chance(tight)
    boxes = np.where(is_tight[:, None], bounds - inwards * margins, _EVERYTHING)
    through = bounds + inwards * np.tile(np.ptp(pixels, axis=1), 2) * draws.uniform(0, _MOST_CUT, 1)
    side = (draws.integers(4, 1) == np.arange(4)) & draws.chance(at_border, 1)
    boxes = np.clip(np.rint(np.where(side, through, boxes)), 0, 1e4).astype(int)
    padded = is_tight & draws.chance(_PADDED_SHARE) & ~side.any(axis=1)
    return list(map(Window, *boxes.T.tolist(), padded.tolist()))


class Framing(NamedTuple):
    """How n hands are cropped.

    A hand looks larger by its zoom along each axis of the view. Besides bringing it to the
    reference hand's size, that stands for a wrong focal length, a camera that flattens relief, and
    builds that the population lacks.
    """

    windows: list[Window]
    centres: Floats
    zooms: Floats

    @classmethod
    def draw(
        cls,
        draws: Draws,
        windows: list[Window],
        joints: Floats,
        scaled: Bools | bool,
        slip: Floats | float = 1.0,
        misjudged: Floats | float = 1.0,
    ) -> "Framing":
        """Hands that are `scaled` get the reference size.

        `slip` widens the error of the aim, and `misjudged` that of the size.
        """
        error = (draws.uniform(*_AIM_MM) * slip)[:, None] * draws.normal(3)
        normal = draws.normal(4).clip(-2.5, 2.5)
        normal[:, 3] *= misjudged
        stretch = np.exp(_ZOOM_SD * normal[:, 3:] * [1, 1, 0] + _STRETCH_SD * normal[:, :3])
        size = np.where(scaled, hand_size(joints), 1)[:, None]
        return cls(windows, crop_centre(joints) + error * size, _FLATTER * stretch / size)

    def crops(self, depth: Array, lenses: Floats) -> tuple[Bytes, Floats]:
        """One crop of each (n, H, W) image, and its `camera_from_view`."""
        images = map(Window.cut, self.windows, depth, lenses)
        return crop_each(images, self.centres.astype(float), HAND_CUBE, self.zooms)
