"""Kohonen's self-organising map, trained in batches."""

import numpy as np
from scipy.sparse import csc_array

from ...core.arrays import Floats, Ints
from ...recognize.index.search import as_exemplars, nearest
from .embedding import middle

_LAST_RADIUS = 0.3  # in steps of the lattice
_FIRST_SAMPLES_A_UNIT, _FIRST_AXES = 2, 40


def best_units(points: Floats, units: Floats) -> tuple[Ints, Floats]:
    """The nearest unit to each of (n, D) points, and its squared distance."""
    centre = middle(points)
    rows, squares = nearest(points - centre, as_exemplars(units - centre), 1)
    return rows[:, 0], squares[:, 0]


def _spread(deviations: Floats, shape: tuple[int, int]) -> Floats:
    """A lattice along the first two of some principal axes."""
    axes = np.diag(np.sqrt(3) * deviations)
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


def _means(points: Floats, best: Ints, shape: tuple[int, int], radius: float) -> Floats:
    """Kohonen's batch rule: each unit moves to the mean of its own and its neighbours' points."""
    ones, count = np.ones(len(points), points.dtype), shape[0] * shape[1]
    members = csc_array((ones, best, np.arange(len(points) + 1)), (count, len(points)))
    totals = np.column_stack([members @ points, np.bincount(best, minlength=count)])
    sums = _smoothed(totals.astype(points.dtype), shape, radius)
    return sums[:, :-1] / sums[:, -1:]


def fit_som(
    points: Floats, shape: tuple[int, int], epochs: int, random: np.random.Generator
) -> Floats:
    """The (rows * columns, D) units, row by row, of a map of (n, D) points.

    While the radius is wide, a few samples along a few principal axes order the map as well as all.
    """
    order, centre = random.permutation(len(points)), middle(points)
    fewest, points = min(_FIRST_SAMPLES_A_UNIT * shape[0] * shape[1], len(points)), points - centre
    first = points[order[: max(fewest, 1000)]]
    first -= first.mean(axis=0)
    variances, axes = (
        part[..., ::-1][..., :_FIRST_AXES] for part in np.linalg.eigh(first.T @ first)
    )
    coarse = (points @ np.ascontiguousarray(axes))[order]
    deviations = np.sqrt(np.maximum(variances, 0) / len(first))
    units: Floats = _spread(deviations, shape).astype(points.dtype)
    radii = np.geomspace(
        _LAST_RADIUS, max(max(shape) / 4, _LAST_RADIUS), max(epochs - 1, 1)
    ).tolist()
    for radius, size in zip(
        radii[::-1], np.geomspace(len(points), fewest, len(radii))[::-1], strict=True
    ):
        some = coarse[: round(size)]
        best = nearest(some, as_exemplars(units), 1)[0][:, 0]
        units = _means(some, best, shape, radius)
    units = _means(points, best[order.argsort()], shape, _LAST_RADIUS)
    if epochs > 1:
        units = _means(
            points, nearest(points, as_exemplars(units), 1)[0][:, 0], shape, _LAST_RADIUS
        )
    return np.asarray(units + centre)
