"""Which of a hand's joints the camera sees."""

import numpy as np

from ..core.arrays import Bools
from ..core.camera import project
from ..handmodel import skeleton as sk
from ..handmodel.mesh import FOREARM_PART, PALM_PART, PARTS
from .samples import Samples

_UNDER_SKIN_MM = 45.0  # Further from the joint, a reading is of another hand or is false.


def _own_parts() -> Bools:
    """(joints, parts): the skin that lies over each joint."""
    own = np.zeros((len(sk.JOINTS), len(PARTS)), bool)
    own[sk.WRIST, FOREARM_PART] = own[[sk.WRIST, *sk.CHAINS[:, 1]], PALM_PART] = True
    segments = PALM_PART + 1 + np.arange(15).reshape(5, 3)
    own[sk.CHAINS[:, 1:-1], segments] = own[sk.CHAINS[:, 2:], segments] = True
    return own


_OWN_PARTS = _own_parts()


def visible_joints(samples: Samples, hand: int = 0) -> Bools:
    """(n, 21): whether the joint's pixel has a reading, and shows the skin over that joint."""
    joints, (height, width) = samples.hands[hand].joints, samples.depth.shape[1:]
    pixels = np.rint(project(samples.lenses[:, None], joints)).astype(int)
    inside = np.clip(pixels, 0, (width - 1, height - 1))
    at = np.arange(len(joints))[:, None], inside[..., 1], inside[..., 0]
    own = _OWN_PARTS[np.arange(len(sk.JOINTS)), samples.parts[at]]
    near = abs(samples.depth[at] - joints[..., 2]) < _UNDER_SKIN_MM
    return np.asarray(own & near & (inside == pixels).all(axis=-1))
