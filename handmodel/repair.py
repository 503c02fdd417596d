"""Making a hand of angles that came from arithmetic, such as the mean of two poses."""

import numpy as np

from ..core.arrays import Bools, Floats
from . import contact
from . import skeleton as sk
from .kinematics import Problem, solve
from .perturb import MOBILITY, OVERLAP_MM, PRESSED
from .population import Shapes

_OPENINGS = 0.0, 0.1, 0.2, 0.4, 1.0  # The flat hand is valid.


def _parted(angles: Floats) -> tuple[Floats, Bools]:
    count, hand = len(angles), Shapes.reference()
    angles, (low, high) = np.clip(angles, *sk.LIMITS), sk.LIMITS[:, None].repeat(count, axis=1)
    # Knuckles may only open, which leaves the fingers' spread within its limits.
    high[:, sk.MCP] = angles[:, sk.MCP]
    low[:, sk.SPREAD], high[:, sk.SPREAD] = sk.spread_limits(np.maximum(angles[:, sk.MCP], 0))
    ends, radii = contact.capsules(hand)
    radii[:, :4] *= PRESSED[0]
    problem = Problem(
        hand.points[:, sk.PIVOTS].repeat(count, axis=0),
        low,
        high,
        np.zeros_like(angles),
        np.tile(MOBILITY, (count, 1)),
        np.full((count, 2), -1),
        np.zeros((count, 2, 3)),
        ends.repeat(count, axis=0),
        radii.repeat(count, axis=0),
        contact.CAPSULE_FRAMES,
        contact.PAIRS,
    )
    angles, overlap, _ = solve(np.clip(angles, low, high), problem)
    return angles, overlap <= OVERLAP_MM


def valid_angles(angles: Floats) -> Floats:
    """The nearest (n, angles) within the joints' limits at which no digit is inside another."""
    valid, todo = np.array(angles, float), np.arange(len(angles))
    for opening in _OPENINGS:
        valid[todo], parted = _parted(angles[todo].astype(float) * (1 - opening))
        if not len(todo := todo[~parted]):
            break
    return valid
