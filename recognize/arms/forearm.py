"""Telling the hand from the forearm (section 4), by a mixture of two Gaussians."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...core.arrays import Bools, Floats

_HAND_SHARE = 1 / 3  # of the arm's length
_ITERATIONS, _MOST_POINTS = 6, 600
VARIANCE_FLOOR_MM2 = 1.0  # Added to every variance, so that no covariance is singular.

_FIST_MM, _HAND_MM = 95.0, 160.0  # From a hand's end to its wrist: the least, and the usual.
_WRIST_MM = 62.0  # From the palm's centre.
_SLEEVE, _SOFT_MM = 0.12, 2.0  # Width lost by each mm down the arm; widths this close share a vote.
_ELBOW_WAY = np.array([0.0, 0.85, 0.5])  # An elbow usually hangs below and behind the hand.
_USUAL_MM = 45.0  # That counts as much as an end that is joined to something over this length.


class Mixture(NamedTuple):
    """The hand's Gaussian, then the forearm's."""

    priors: Floats  # (2,)
    means: Floats  # (2, 3)
    covariances: Floats  # (2, 3, 3)

    def hand_odds(self, points: Floats) -> Floats:
        """The log odds that each of (n, 3) points belongs to the hand."""
        offsets = points - self.means[:, None]
        squares = np.einsum("kni,kni->kn", offsets @ np.linalg.inv(self.covariances), offsets)
        scales = np.log(self.priors) - np.linalg.slogdet(self.covariances)[1] / 2
        return np.asarray(scales[0] - scales[1] - (squares[0] - squares[1]) / 2)


def refine(mixture: Mixture, points: Floats, iterations: int) -> Mixture:
    """Expectation-maximisation."""
    for _ in range(iterations):
        hand = expit(mixture.hand_odds(points))
        shares = np.stack([hand, 1 - hand]) + 1e-12
        totals = shares.sum(axis=1)
        means = shares @ points / totals[:, None]
        offsets = points - means[:, None]
        scatter = (offsets * shares[..., None]).swapaxes(1, 2) @ offsets / totals[:, None, None]
        mixture = Mixture(totals / totals.sum(), means, scatter + VARIANCE_FLOOR_MM2 * np.eye(3))
    return mixture


def start(points: Floats, way: Floats, hand_share: float = _HAND_SHARE) -> Mixture:
    """The paper's start, for an arm whose principal axis runs along `way` towards the hand."""
    centre, covariance = points.mean(axis=0), np.cov(points.T)
    along, shares = (points - centre) @ way, np.array([hand_share, 1 - hand_share])
    means = centre + (shares[::-1] * [along.max(), along.min()])[:, None] * way
    lengthwise = way @ covariance @ way * np.outer(way, way)
    covariances = covariance + (shares**2 - 1)[:, None, None] * lengthwise
    return Mixture(shares, means, covariances + VARIANCE_FLOOR_MM2 * np.eye(3))


def towards_hand(points: Floats, joins: Floats) -> Floats:
    """The principal axis of an arm's (n, 3) points, leading to its free end.

    `joins` is how many mm of outline each point shares with another cluster or the image's border.
    """
    way = np.linalg.eigh(np.cov(points.T))[1][:, 2]
    along = (points - points.mean(axis=0)) @ way
    joined = joins @ along / abs(along).max() + _USUAL_MM * way @ _ELBOW_WAY
    return np.asarray(-way if joined > 0 else way)


def hand_points(points: Floats, way: Floats, inside: Floats) -> tuple[Bools, Floats]:
    """Which of an arm's points are the hand's, and the palm's centre.

    `way` leads to the hand's end, and `inside` is each point's distance from the outline in mm.
    """
    behind_tip = (points @ way).max() - points @ way
    few = points[:: -(-len(points) // _MOST_POINTS)]
    share = np.clip(_HAND_MM / behind_tip.max(), _HAND_SHARE, 0.85)
    mixture = refine(start(few, way, share), few, _ITERATIONS)
    hand = (behind_tip < _FIST_MM) | (mixture.hand_odds(points) > 0)

    # The palm holds the widest disc (Deimel and Schroeter 1998), though a sleeve may be as wide.
    width = np.where(hand, inside - _SLEEVE * np.maximum(behind_tip - _FIST_MM / 2, 0), -np.inf)
    palm = np.average(points, 0, np.exp((width - width.max()) / _SOFT_MM))
    # The mixture's border often lies well down the forearm of a fist.
    above_wrist = (points - palm) @ way + _WRIST_MM
    return (above_wrist > 0) & (hand | (above_wrist > _WRIST_MM / 3)), palm
