"""What the classifier of postures sees of a tracked hand, and how that hand is held.

Shape is given by the distances between joints, and orientation by their heights and depths about
the hand's centre. A mirror changes neither, so no side is needed. Only a flat hand needs one, to
tell its palm from its back, and the features use it where the tracker gives it.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints, kernel
from ...handmodel import skeleton as sk
from .completion import completed

_PAIRS = np.column_stack(np.triu_indices(len(sk.JOINTS), 1))
_FIRST_JOINTS = sk.CHAINS[:, 1]
_BONES = np.array(
    [
        (first == sk.WRIST and second in _FIRST_JOINTS)
        or (second == first + 1 and second not in _FIRST_JOINTS)
        for first, second in _PAIRS
    ]
)
_REFERENCE_MM = np.linalg.norm(np.subtract(*sk.POINTS_MM[_PAIRS[_BONES].T]), axis=1).sum()
_SIZE_FROM_DISTANCES = _BONES / _REFERENCE_MM
_CENTRING = np.eye(len(sk.JOINTS)) - 1 / len(sk.JOINTS)
_UNIT_MM = 100.0
FEATURES = len(_PAIRS) + 3 * len(sk.JOINTS) + 3
SIGNS = {"right": 1.0, "left": -1.0, None: 0.0}


@dataclass(frozen=True, eq=False)
class Description:
    """Of n tracked hands."""

    vectors: Floats  # (n, FEATURES)
    joints: Floats  # (n, 21, 3) with none missing
    sizes: Floats  # (n,) in the joints' unit, for each mm of the reference hand
    rotations: Floats  # (n, 3, 3) `camera_from_hand`, were each a right hand
    rightness: Floats  # (n,) how far the digits lie before a right hand's palm, in mm


@kernel
def _distances(joints: Floats, pairs: Ints, distances: Floats) -> None:
    for n in range(len(joints)):
        for k in range(len(pairs)):
            a, b = joints[n, pairs[k, 0]], joints[n, pairs[k, 1]]
            distances[n, k] = np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@kernel
def _palms(joints: Floats, rotations: Floats, leads: Floats) -> None:
    """Each palm's axes, and how far the digits lie along its z axis."""
    for n in range(len(joints)):
        hand, axes = joints[n], rotations[n]
        for i in range(3):
            axes[i, 0], axes[i, 1] = hand[5, i] - hand[17, i], hand[9, i] - hand[0, i]
        for made, first, second in ((2, 0, 1), (0, 1, 2)):
            for i in range(3):
                j, k = (i + 1) % 3, (i + 2) % 3
                axes[i, made] = axes[j, first] * axes[k, second] - axes[k, first] * axes[j, second]
        for a in range(3):
            length = np.sqrt(axes[0, a] ** 2 + axes[1, a] ** 2 + axes[2, a] ** 2)
            for i in range(3):
                axes[i, a] = axes[i, a] / length if length > 1e-9 else 1.0 * (i == a)
        leads[n] = 0.0
        for i in range(3):
            lead = (hand[2, i] + hand[3, i] + hand[4, i]) / 3 - hand[0, i]
            for tip in range(8, 21, 4):
                lead += (hand[tip, i] + hand[tip - 1, i] - 2 * hand[tip - 3, i]) / 8
            leads[n] += lead * axes[i, 2]


def describe_joints(joints: Floats, in_pixels: Bools, signs: Floats) -> Description:
    """Describe (n, 21, 3) joints, in which NaN is a missing one. `signs` are (n,) of `SIGNS`."""
    count, whole = len(joints), np.ascontiguousarray(completed(joints), float)
    distances, rotations = np.empty((count, len(_PAIRS))), np.empty((count, 3, 3))
    _distances(whole, _PAIRS, distances)
    _palms(whole, rotations, leads := np.empty(count))
    sizes = distances @ _SIZE_FROM_DISTANCES + 1e-9
    lengths = np.concatenate([distances, (_CENTRING @ whole[:, :, 1:]).reshape(count, -1)], axis=1)
    parts = (
        lengths / (_UNIT_MM * sizes[:, None]),
        signs[:, None] * rotations[:, 1:, 2],
        0.5 * np.isnan(joints[:, :, 0]),
        in_pixels[:, None],
    )
    vectors = np.concatenate(parts, axis=1, dtype=np.float32)
    return Description(vectors, whole, sizes, rotations, leads / sizes)
