"""How recognition will come upon a rendered hand: a little off centre, and often tightly cut."""

import numpy as np

from ..core.arrays import Array, Bytes, Floats
from ..core.camera import project
from ..core.crop import HAND_CUBE, crop
from ..core.draws import Draws
from ..handmodel.skeleton import crop_centre

TIGHT_SHARE = 0.35
_ZOOM_SD, _STRETCH_SD = 0.045, np.array([0.03, 0.03, 0.1])
_FLATTER = np.array([1, 1, 0.95])
_MARGIN_MM = (-6.0, 45.0)  # Around the joints, which lie about 10 mm under the skin.
_AIM_MM = (2.0, 11.0)  # The range of standard deviations of the finder's error.


def tight_windows(draws: Draws, lenses: Floats, joints: Floats, share: float) -> Array:
    """(n, 4) left, top, right and bottom: for `share` of the hands a tight box, else everything."""
    pixels = project(lenses[:, None], joints)
    per_mm = lenses[:, :1] / crop_centre(joints)[:, 2:]
    margins = (_MARGIN_MM[0] + np.ptp(_MARGIN_MM) * draws.uniform(0, 1, 4) ** 1.5) * per_mm
    margins[:, 3:] *= draws.uniform(1, 2.5, 1)
    boxes = np.hstack([pixels.min(axis=1) - margins[:, :2], pixels.max(axis=1) + margins[:, 2:]])
    boxes = np.where(draws.chance(share, 1), boxes, [0, 0, 1e4, 1e4])
    return np.asarray(np.clip(np.rint(boxes), 0, 1e4).astype(int))


def cut(depth: Array, lens: Floats, window: Array) -> tuple[Array, Floats]:
    left, top, right, bottom = window
    return depth[top : bottom + 1, left : right + 1], lens - [0, 0, left, top]


def aim(draws: Draws, joints: Floats) -> Floats:
    """(n, 3) centres as the finder would give them."""
    return crop_centre(joints) + draws.uniform(*_AIM_MM, 1) * draws.normal(3)


def hand_crops(
    draws: Draws, depth: Array, lenses: Floats, joints: Floats
) -> tuple[Bytes, Floats, Floats, Floats]:
    """One crop of each (n, H, W) image, with its centre, `camera_from_view` and (n, 3) zoom.

    The hand looks larger by the zoom along each axis of the view. That stands for a wrong focal
    length, a camera that flattens relief, and builds that the population lacks.
    """
    windows, centres = tight_windows(draws, lenses, joints, TIGHT_SHARE), aim(draws, joints)
    normal = draws.normal(4).clip(-2.5, 2.5)
    zooms = _FLATTER * np.exp(_ZOOM_SD * normal[:, 3:] * [1, 1, 0] + _STRETCH_SD * normal[:, :3])
    warps = np.eye(3) / (zooms ** [1, 1, 0])[:, None]
    framed = map(cut, depth, lenses, windows)
    made = (
        crop(*f, centres[i, None], HAND_CUBE, warps[i], zooms[i, 2]) for i, f in enumerate(framed)
    )
    crops, turns = zip(*made, strict=True)
    return np.concatenate(crops), centres, np.concatenate(turns), zooms
