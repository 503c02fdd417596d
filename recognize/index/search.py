"""Nearest neighbours: exactly among exemplars, or by descending a tree of maps."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, kernel, summing_kernel

LEAF, UNUSED = -1, -2
"""What lies below a unit that has no map of its own: samples, or not even those."""

_PRODUCTS_AT_ONCE, _QUERIES_AT_ONCE = 1 << 20, (64, 1024)
_FAR = 3e38


@kernel
def _keep(rows: Ints, values: Floats, row: int, value: float) -> None:
    """Put a value below the last of some ascending `values` in its place."""
    i = len(values) - 1
    while i and values[i - 1] > value:
        rows[i], values[i] = rows[i - 1], values[i - 1]
        i -= 1
    rows[i], values[i] = row, value


@kernel
def _least(table: Floats, groups: Ints, own: Ints, rows: Ints, values: Floats) -> None:
    for n in range(len(table)):
        line, bound = table[n], values[n, -1]
        for j in range(len(line)):
            if line[j] < bound and not (len(groups) and groups[j] == own[n]):
                _keep(rows[n], values[n], j, line[j])
                bound = values[n, -1]


def as_exemplars(points: Floats) -> Floats:
    """(N, d) points in a form that one matrix product ranks by their distance to a query."""
    exemplars = np.empty((points.shape[1] + 1, len(points)), points.dtype)
    exemplars[:-1], exemplars[-1] = points.T, np.einsum("ij,ij->i", points, points) / 2
    return exemplars


def nearest(
    points: Floats, exemplars: Floats, count: int, apart: tuple[Ints, Ints] | None = None
) -> tuple[Ints, Floats]:
    """For (n, d) points, the (n, count) nearest exemplars in order, and squared distances.

    `apart` gives a group to each exemplar and each point. A point's own group is passed over.
    """
    count = min(count, exemplars.shape[1])
    rows = np.zeros((len(points), count), np.intp)
    halves = np.full(rows.shape, _FAR, np.result_type(points, exemplars))
    groups, own = apart or np.empty((2, 0), np.intp)
    step = int(np.clip(_PRODUCTS_AT_ONCE // exemplars.shape[1], *_QUERIES_AT_ONCE))
    for start in range(0, len(points), step):
        batch = slice(start, start + step)
        asked = np.column_stack([-points[batch], np.ones_like(points[batch, 0])])
        # For one point, waking the threads of BLAS takes longer than the product.
        table = np.einsum("ij,jk->ik", asked, exemplars) if len(asked) == 1 else asked @ exemplars
        if count == 1 and not apart:
            rows[batch, 0] = table.argmin(axis=1)
            halves[batch] = np.take_along_axis(table, rows[batch], axis=1)
        else:
            _least(table, groups, own[batch], rows[batch], halves[batch])
    lengths = np.einsum("ij,ij->i", points, points)[:, None]
    return rows, np.maximum(2 * halves.astype(float) + lengths, 0)


class Tree(NamedTuple):
    """Maps whose units may have maps below them. A flat map is a tree of one."""

    units: Floats  # (M, D): each map's in turn, row by row, from the top map's
    maps: Ints  # (K, 3) each map's first unit, rows and columns
    below: Ints  # (M,) the map below each unit, LEAF or UNUSED


@summing_kernel
def _apart(unit: Floats, query: Floats, weights: Floats) -> float:
    total = np.float32(0)
    for i in range(len(query)):
        gap = weights[i] * (unit[i] - query[i])
        total += gap * gap
    return total  # type: ignore[return-value]


@kernel
def _descend(
    units: Floats, maps: Ints, below: Ints, queries: Floats, weights: Floats, beam: int, count: int
) -> tuple[Ints, Floats]:
    rows, squares = np.full((len(queries), count), -1), np.full((len(queries), count), _FAR)
    start, stop = 0, len(weights)
    while start < stop - 1 and not weights[start]:
        start += 1
    while stop > start + 1 and not weights[stop - 1]:
        stop -= 1
    weights = weights[start:stop]
    for n in range(len(queries)):
        query, visit = queries[n, start:stop], np.zeros(1, np.int64)
        while visit[0] >= 0:
            chosen, nearness = np.full(beam, -1), np.full(beam, _FAR)
            for k in visit:
                for unit in range(maps[k, 0], maps[k, 0] + maps[k, 1] * maps[k, 2] * (k >= 0)):
                    if below[unit] != UNUSED:
                        square = _apart(units[unit, start:stop], query, weights)
                        if below[unit] == LEAF and square < squares[n, -1]:
                            _keep(rows[n], squares[n], unit, square)
                        elif below[unit] != LEAF and square < nearness[-1]:
                            _keep(chosen, nearness, below[unit], square)
            visit = chosen
    return rows, squares


def descend(
    tree: Tree, queries: Floats, weights: Floats, count: int, beam: int
) -> tuple[Ints, Floats]:
    """The (n, count) nearest last units to (n, d) queries in order, and squared distances.

    Only the first d components count, each multiplied by its weight, and queries hold no NaN. The
    `beam` nearest units of each level are followed, or more if those lead to too few.
    """
    queries = np.ascontiguousarray(queries, tree.units.dtype)
    weights = weights.astype(tree.units.dtype)
    while True:
        rows, squares = _descend(*tree, queries, weights, beam, count)
        if (found := np.count_nonzero(rows.min(axis=0, initial=0) >= 0)) == count:
            return rows, squares
        if beam >= len(tree.maps):
            return rows[:, :found], squares[:, :found]
        beam *= 2


def votes(rows: Ints, squares: Floats, labels: Ints, classes: int) -> Floats:
    """(n, classes) shares of the `nearest` exemplars, the nearer weighing more."""
    weights = 1 / (squares + 1e-6)
    shares = np.zeros((len(rows), classes))
    np.add.at(shares, (np.arange(len(rows))[:, None], labels[rows]), weights)
    return np.asarray(shares / weights.sum(axis=1, keepdims=True))
