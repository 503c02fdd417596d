"""The spread of a cloud of points. numpy's own takes ten times as long for so few."""

import numpy as np

from ....core.arrays import Floats, kernel


@kernel
def weighted_moments(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of (n, 3) points."""
    total, mean, scatter = weights.sum(), np.zeros(3), np.zeros((3, 3))
    for n in range(len(points)):
        for i in range(3):
            mean[i] += weights[n] * points[n, i] / total
    for n in range(len(points)):
        for i in range(3):
            for j in range(3):
                scatter[i, j] += weights[n] * (points[n, i] - mean[i]) * (points[n, j] - mean[j])
    return mean, scatter / total


def moments(points: Floats) -> tuple[Floats, Floats]:
    return weighted_moments(points, np.ones(len(points)))
