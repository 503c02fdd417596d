"""A pose as the 51 parameters of Guan and Turk 2007."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats
from . import skeleton as sk
from .kinematics import pose_frames

_JOINTS = [sk.JOINTS[1 + 4 * digit + i] for digit in range(5) for i in range(3)]
PARAMETERS = tuple(f"{name}_{axis}" for name in ("wrist", *_JOINTS, "view") for axis in "xyz")


def paper_parameters(angles: Floats, rotation: Floats) -> Floats:
    """(n, 51) radians, named by PARAMETERS, for (n, angles) and (n, 3, 3) `camera_from_hand`.

    Each three are a rotation vector: of the hand on the forearm, of each of a digit's three bones
    on the one before (the first on the palm), and of the hand before the camera. A joint's axes
    are the flat right hand's.
    """
    points = np.broadcast_to(sk.POINTS_MM, (len(angles), *sk.POINTS_MM.shape))
    frames = pose_frames(angles, points)[..., :3]
    bones = frames[:, sk.SEGMENT_FRAMES[:, 1:]]
    bones[:, :, 1:] = bones[:, :, :-1].mT @ bones[:, :, 1:]
    wrist = frames[:, [sk.FRAME["wrist_deviation"]]].mT
    turns = np.concatenate([wrist, bones.reshape(-1, 15, 3, 3), rotation[:, None]], axis=1)
    return np.reshape(Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec(), (-1, 51))
