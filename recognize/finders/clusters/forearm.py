"""Telling the hand from the forearm (section 4), by a mixture of two Gaussians."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ....core.arrays import Bools, Floats, kernel
from ....handmodel.skeleton import ELBOW_WAY
from .clouds import moments, weighted_moments

_HAND_SHARE = 1 / 3  # of the arm's length
_ITERATIONS, _MOST_POINTS = 6, 600
VARIANCE_FLOOR_MM2 = 1.0  # Added to every variance, so that no covariance is singular.
_FLOOR = VARIANCE_FLOOR_MM2 * np.eye(3)

_FIST_MM, _HAND_MM = 95.0, 160.0  # From a hand's end to its wrist: the least, and the usual.
_WRIST_MM = 62.0  # From the palm's centre.
_SLEEVE, _SOFT_MM = 0.12, 2.0  # Width lost by each mm down the arm; widths this close share a vote.
_USUAL_MM = (
    45.0  # The usual elbow counts as much as an end that is joined to something over this length.
)


class Mixture(NamedTuple):
    """The hand's Gaussian, then the forearm's."""

    priors: Floats  # (2,)
    means: Floats  # (2, 3)
    covariances: Floats  # (2, 3, 3)

    def hand_odds(self, points: Floats) -> Floats:
        """The log odds that each of (n, 3) points belongs to the hand."""
        return _odds(points, *self)


@kernel
def _odds(points: Floats, priors: Floats, means: Floats, covariances: Floats) -> Floats:
    odds = np.zeros(len(points))
    for k in range(2):
        # The covariance's Cholesky factor, by rows.
        c, sign = covariances[k], 1 - 2 * k
        xx = np.sqrt(c[0, 0])
        yx, zx = c[1, 0] / xx, c[2, 0] / xx
        yy = np.sqrt(c[1, 1] - yx * yx)
        zy = (c[2, 1] - zx * yx) / yy
        zz = np.sqrt(c[2, 2] - zx * zx - zy * zy)
        scale = np.log(priors[k] / (xx * yy * zz))
        for n in range(len(points)):
            x = (points[n, 0] - means[k, 0]) / xx
            y = (points[n, 1] - means[k, 1] - yx * x) / yy
            z = (points[n, 2] - means[k, 2] - zx * x - zy * y) / zz
            odds[n] += sign * (scale - (x * x + y * y + z * z) / 2)
    return odds


def refine(mixture: Mixture, points: Floats, iterations: int) -> Mixture:
    """Expectation-maximisation."""
    for _ in range(iterations):
        hand = expit(mixture.hand_odds(points))
        shares = np.array([hand, 1 - hand]) + 1e-12
        means, scatter = map(
            np.array, zip(*(weighted_moments(points, s) for s in shares), strict=True)
        )
        mixture = Mixture(shares.sum(axis=1) / len(points), means, scatter + _FLOOR)
    return mixture


def start(points: Floats, way: Floats, hand_share: float = _HAND_SHARE) -> Mixture:
    """The paper's start, for an arm whose principal axis runs along `way` towards the hand."""
    centre, covariance = moments(points)
    along, shares = (points - centre) @ way, np.array([hand_share, 1 - hand_share])
    means = centre + (shares[::-1] * [along.max(), along.min()])[:, None] * way
    lengthwise = way @ covariance @ way * np.outer(way, way)
    covariances = covariance + (shares**2 - 1)[:, None, None] * lengthwise
    return Mixture(shares, means, covariances + _FLOOR)


def towards_hand(points: Floats, joins: Floats) -> Floats:
    """The principal axis of an arm's (n, 3) points, leading to its free end.

    `joins` is how many mm of outline each point shares with another cluster or the image's border.
    """
    centre, covariance = moments(points)
    way = np.linalg.eigh(covariance)[1][:, 2]
    along = (points - centre) @ way
    joined = joins @ along / abs(along).max() + _USUAL_MM * way @ ELBOW_WAY
    return np.asarray(-way if joined > 0 else way)


def hand_points(points: Floats, way: Floats, inside: Floats) -> tuple[Bools, Floats]:
    """Which of an arm's points are the hand's, and the palm's centre.

    `way` leads to the hand's end, and `inside` is each point's distance from the outline in mm.
    """
    behind_tip = (along := points @ way).max() - along
    few = points[:: -(-len(points) // _MOST_POINTS)].copy()
    share = np.clip(_HAND_MM / behind_tip.max(), _HAND_SHARE, 0.85)
    mixture = refine(start(few, way, share), few, _ITERATIONS)
    hand = (behind_tip < _FIST_MM) | (mixture.hand_odds(points) > 0)

    # The palm holds the widest disc (Deimel and Schroeter 1998), though a sleeve may be as wide.
    width = np.where(hand, inside - _SLEEVE * np.maximum(behind_tip - _FIST_MM / 2, 0), -np.inf)
    palm = weighted_moments(points, np.exp((width - width.max()) / _SOFT_MM))[0]
    # The mixture's border often lies well down the forearm of a fist.
    above_wrist = along - palm @ way + _WRIST_MM
    return (above_wrist > 0) & (hand | (above_wrist > _WRIST_MM / 3)), palm
