"""Filling in the joints that a tracker lacks.

Each missing joint is a weighted sum of those that are there, with the weights that fit the hand
model best over its whole range of motion. The same weights serve x, y and z and add up to 1, so
the result moves, turns, mirrors and scales with the hand, in any unit.
"""

from functools import cache, lru_cache

import numpy as np

from ...core.arrays import Floats
from ...core.draws import Draws
from ...handmodel import skeleton as sk
from ...handmodel.kinematics import reference_joints

_POSES, _NOISE_MM = 512, 2.5
_BITS = 1 << np.arange(len(sk.JOINTS))


@cache
def _covariance() -> Floats:
    """(21, 21) between the joints, along any one axis."""
    draws = Draws.of(0, np.arange(_POSES))
    # Joints are near their limits more often than not, and those of the fingers move together.
    shares = np.sin(draws.uniform(0, np.pi / 2, len(sk.ANGLES))) ** 2
    closing = np.sin(draws.uniform(0, np.pi / 2, 4)) ** 2
    for angles, tie in ((sk.MCP, 0.6), (sk.PIP, 0.8), (sk.DIP, 0.7)):
        shares[:, angles] += tie * (closing - shares[:, angles])
    joints = reference_joints(sk.LIMITS[0] + shares * np.ptp(sk.LIMITS, axis=0))
    return np.asarray(np.einsum("nia,nja->ij", joints, joints) / (3 * _POSES))


@lru_cache(maxsize=1024)
def _weights(missing_bits: int) -> Floats:
    """(21, 21): every joint as a sum of those that are present (ordinary kriging)."""
    known = np.flatnonzero(missing_bits & _BITS == 0)
    system, wanted = np.ones((len(known) + 1,) * 2), np.ones((len(known) + 1, len(_BITS)))
    system[:-1, :-1] = _covariance()[known][:, known] + _NOISE_MM**2 * np.eye(len(known))
    system[-1, -1], wanted[:-1] = 0, _covariance()[known]
    weights = np.zeros((len(_BITS),) * 2)
    weights[:, known] = np.linalg.solve(system, wanted)[:-1].T
    weights[known] = np.eye(len(_BITS))[known]
    return weights


def completed(joints: Floats) -> Floats:
    """(n, 21, 3) joints with their rows of NaN filled in. Each hand needs a few that are known."""
    missing = np.isnan(joints)
    if not missing.any():
        return joints
    joints, patterns = np.where(missing, 0.0, joints), missing[:, :, 0] @ _BITS
    if len(joints) == 1:
        return _weights(int(patterns[0])) @ joints
    order = np.argsort(patterns, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(patterns[order])) + 1):
        joints[rows] = _weights(int(patterns[rows[0]])) @ joints[rows]
    return joints
