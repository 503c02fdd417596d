"""How recognition will come upon a rendered hand: a little off centre, and often tightly cut."""

import numpy as np

from ..core.arrays import Array, Bytes, Floats
from ..core.camera import project
from ..core.crop import HAND_CUBE, crop
from ..core.draws import Draws
from ..handmodel.skeleton import crop_centre

_TIGHT_SHARE, _ZOOM_SD = 0.35, 0.05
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
    """One crop of each (n, H, W) image, with its centre, `camera_from_view` and zoom.

    A zoom stands for a wrong focal length: the hand looks that much larger across the view.
    """
    windows, centres = tight_windows(draws, lenses, joints, _TIGHT_SHARE), aim(draws, joints)
    zooms = np.exp(_ZOOM_SD * draws.normal().clip(-2.5, 2.5))
    warps = np.eye(3) / np.column_stack([zooms, zooms, np.ones(len(zooms))])[:, None]
    crops, turns = zip(
        *(
            crop(*cut(depth[i], lenses[i], windows[i]), centres[i, None], HAND_CUBE, warps[i])
            for i in range(len(depth))
        ),
        strict=True,
    )
    return np.concatenate(crops), centres, np.concatenate(turns), zooms
