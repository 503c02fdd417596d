"""Kohonen's self-organising map, trained in batches."""

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from ...core.arrays import Floats, Ints
from ...recognize.search import as_exemplars, nearest

_LAST_RADIUS = 0.3  # in steps of the lattice
_FIRST_SAMPLES_A_UNIT = 2  # While the radius is wide a few samples order the map as well as all.
_WHOLE_EPOCHS = 2


def best_units(points: Floats, units: Floats) -> tuple[Ints, Floats]:
    """The nearest unit to each of (n, D) points, and its squared distance."""
    centre = units.mean(axis=0)
    rows, squares = nearest(points - centre, as_exemplars(units - centre), 1)
    return rows[:, 0], squares[:, 0]


def _spread(points: Floats, shape: tuple[int, int]) -> Floats:
    """A lattice along the first two principal axes of centred points."""
    variances, axes = scipy.linalg.eigh(points.T @ points / len(points))
    axes = (axes * np.sqrt(3 * np.maximum(variances, 0))).T[::-1]
    down, across = (np.linspace(-1, 1, size) * (size > 1) for size in shape)
    second = axes[1] if len(axes) > 1 else axes[0] / shape[1]
    return np.reshape(across[:, None] * axes[0] + down[:, None, None] * second, (-1, len(axes)))


def _smoothed(values: Floats, shape: tuple[int, int], radius: float) -> Floats:
    """For each unit, the sum of its neighbours' rows by a Gaussian of their distance."""
    down, across = (
        np.exp(-0.5 * np.minimum(np.subtract.outer(steps, steps) ** 2 / radius**2, 60))
        for steps in (np.arange(size, dtype=values.dtype) for size in shape)
    )
    lines = (down @ values.reshape(shape[0], -1)).reshape(*shape, -1)
    return np.reshape(across @ lines, values.shape)


def fit_som(
    points: Floats, shape: tuple[int, int], epochs: int, random: np.random.Generator
) -> Floats:
    """The (rows * columns, D) units, row by row, of a map of (n, D) points."""
    centre, count = points.mean(axis=0), shape[0] * shape[1]
    ones = np.ones((len(points), points.shape[1] + 1), points.dtype)
    ones[:, :-1] = points[random.permutation(len(points))] - centre
    fewest = min(_FIRST_SAMPLES_A_UNIT * count, len(points))
    sizes = np.geomspace(fewest, len(points), max(epochs - _WHOLE_EPOCHS + 1, 1)).round()
    radii = np.geomspace(_LAST_RADIUS, max(max(shape) / 4, _LAST_RADIUS), epochs)[::-1]
    units = _spread(ones[: max(fewest, 1000), :-1], shape).astype(points.dtype)
    for epoch, radius in enumerate(radii.tolist()):
        some = ones[: int(sizes[epoch])] if epoch < len(sizes) - 1 else ones
        best = nearest(some[:, :-1], as_exemplars(units), 1)[0][:, 0]
        members = csr_array((some[:, -1], best, np.arange(len(some) + 1)), (len(some), count))
        sums = _smoothed(members.T @ some, shape, radius)
        units = sums[:, :-1] / sums[:, -1:]
    return np.asarray(units + centre)
