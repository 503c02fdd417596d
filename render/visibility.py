"""Which of a hand's joints a sensor has read, which is what a network can learn from.

The labels in a corpus tell instead what is in sight, before the sensor model: see `labels`.
"""

import numpy as np

from ..core.arrays import Bools
from ..core.camera import project
from ..handmodel import skeleton as sk
from .labels import OWN_PARTS
from .samples import Samples

_UNDER_SKIN_MM = 45.0  # Further from the joint, a reading is of another hand or is false.


def visible_joints(samples: Samples, hand: int = 0) -> Bools:
    """(n, 21): whether the joint's pixel has a reading, and shows the skin over that joint."""
    joints, (height, width) = samples.hands[hand].joints, samples.depth.shape[1:]
    pixels = np.rint(project(samples.lenses[:, None], joints)).astype(int)
    inside = np.clip(pixels, 0, (width - 1, height - 1))
    at = np.arange(len(joints))[:, None], inside[..., 1], inside[..., 0]
    own = OWN_PARTS[np.arange(len(sk.JOINTS)), samples.parts[at]]
    near = abs(samples.depth[at] - joints[..., 2]) < _UNDER_SKIN_MM
    return np.asarray(own & near & (inside == pixels).all(axis=-1))
