"""Nearest neighbours: exactly among exemplars, or by descending a tree of maps.

The kernels of all three searches are in this file because they share `_keep`.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints, bare_kernel, inlined, kernel, summing_kernel

LEAF, UNUSED = -1, -2
"""What lies below a unit that has no map of its own: samples, or not even those."""

_PRODUCTS_AT_ONCE, _QUERIES_AT_ONCE = 1 << 20, (64, 1024)
_FAR = 3e38
_BOX_POINTS, _LANES = 128, 16  # A box holds at most the first, and a multiple of the second.
_SPARE = 4  # So many more units than are wanted, and an eighth more, are measured exactly.


@inlined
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


class Boxes(NamedTuple):
    """Exemplars in the leaves of a k-d tree, so that a query passes over most of them."""

    points: Floats  # (B, d, size)
    rows: Ints  # (B, size) of each point among the exemplars, or -1 for one that fills a box
    low: Floats  # (d, B) each box's corners
    high: Floats

    @classmethod
    def of(cls, exemplars: Floats) -> "Boxes":
        axes, total = exemplars[:-1].astype(np.float32, copy=False), exemplars.shape[1]
        count = 1 << ((total - 1) // _BOX_POINTS).bit_length()
        rows = np.arange(count * _LANES * -(-total // (count * _LANES)))[None]
        while len(rows) < count:
            widest = axes[:, rows[:, :: rows.shape[1] // _LANES] % total].var(axis=2).argmax(axis=0)
            halves = axes[widest[:, None], rows % total].argpartition(rows.shape[1] // 2)
            rows = np.take_along_axis(rows, halves, 1).reshape(2 * len(rows), -1)
        points = axes.take(rows % total, axis=1)
        corners = points.min(axis=2), points.max(axis=2)
        return cls(points.swapaxes(0, 1).copy(), np.where(rows < total, rows, -1), *corners)

    def nearest(self, point: Floats, count: int) -> tuple[Ints, Floats]:
        """`nearest` for one (d,) point. There must be `count` exemplars."""
        rows, squares = np.zeros((1, count), np.intp), np.full((1, count), _FAR)
        room = np.zeros(len(self.rows), np.float32), np.empty(self.rows.shape[1], np.float32)
        _search_boxes(*self, np.ascontiguousarray(point, np.float32), *room, rows[0], squares[0])
        return rows, squares


@bare_kernel
def _search_boxes(
    points: Floats, own: Ints, low: Floats, high: Floats, query: Floats,
    bounds: Floats, near: Floats, rows: Ints, squares: Floats,
) -> None:  # fmt: skip
    for i in range(len(query)):
        along = query[i]
        for box in range(len(bounds)):
            gap = max(low[i, box] - along, along - high[i, box], np.float32(0))
            bounds[box] += gap * gap
    first = 0
    for box in range(len(bounds)):
        first = box if bounds[box] < bounds[first] else first
    for step in range(len(bounds)):
        box = first ^ step  # Its sibling comes next, then its cousins.
        if bounds[box] < squares[-1]:
            for j in range(len(near)):
                near[j] = 0
            for i in range(len(query)):
                along = query[i]
                for j in range(len(near)):
                    near[j] += (points[box, i, j] - along) * (points[box, i, j] - along)
            for j in range(len(near)):
                if near[j] < squares[-1] and own[box, j] >= 0:
                    _keep(rows, squares, own[box, j], near[j])


class Tree(NamedTuple):
    """Maps whose units may have maps below them. A flat map is a tree of one."""

    units: Floats  # (M, D): each map's in turn, row by row, from the top map's
    maps: Ints  # (K, 3) each map's first unit, rows and columns
    below: Ints  # (M,) the map below each unit, LEAF or UNUSED


class Rounded(NamedTuple):
    """Units' leading components in 8 bits, so that a descent reads far less memory."""

    units: Array  # (M, d) in steps
    steps: Floats  # (d,)

    @classmethod
    def of(cls, units: Floats) -> "Rounded":
        steps = np.maximum(abs(units).max(axis=0) / 127, 1e-12)
        return cls(np.rint(units / steps).astype(np.int8), steps)


@summing_kernel
def _apart(units: Array, unit: int, start: int, query: Floats, weights: Floats) -> float:
    total = np.float32(0)
    for i in range(len(query)):
        gap = weights[i] * (units[np.uint64(unit), np.uint64(start + i)] - query[i])
        total += gap * gap
    return total  # type: ignore[return-value]


@kernel
def _descend(
    units: Floats, maps: Ints, below: Ints, rough: Array, steps: Floats,
    queries: Floats, weights: Floats, beam: int, count: int,
) -> tuple[Ints, Floats, int]:  # fmt: skip
    """Also gives the fewest units that a query found."""
    rows, squares = np.full((len(queries), count), -1), np.full((len(queries), count), _FAR)
    start, stop, found = 0, len(weights), count
    while start < stop - 1 and not weights[start]:
        start += 1
    while stop > start + 1 and not weights[stop - 1]:
        stop -= 1
    weights, steps, near = weights[start:stop], steps[start:stop], np.empty(0)
    scaled, heavier, kept = steps.copy(), steps.copy(), count + count // 8 + _SPARE
    for n in range(len(queries)):
        query, visit = queries[n, start:stop], np.full(1, 0)
        for i in range(len(query)):
            scaled[i], heavier[i] = query[i] / steps[i], weights[i] * steps[i]
        leaves, closeness = np.full(kept, -1), np.full(kept, _FAR)
        while visit[0] >= 0:
            chosen, nearness = np.full(beam, -1), np.full(beam, _FAR)
            for k in visit:
                first, size = maps[k, 0], maps[k, 1] * maps[k, 2] * (k >= 0)
                near = near if len(near) >= size else np.empty(size)
                for j in range(size):  # With no branch here, reads from memory overlap.
                    near[j] = _apart(rough, first + j, start, scaled, heavier)
                for j in range(size):
                    if near[j] < closeness[-1] and below[first + j] == LEAF:
                        _keep(leaves, closeness, first + j, near[j])
                    elif below[first + j] >= 0 and near[j] < nearness[-1]:
                        _keep(chosen, nearness, below[first + j], near[j])
            visit = chosen
        for unit in leaves:
            square = _apart(units, unit, start, query, weights) if unit >= 0 else _FAR
            if square < squares[n, -1]:
                _keep(rows[n], squares[n], unit, square)
        while found and rows[n, found - 1] < 0:
            found -= 1
    return rows, squares, found


def descend(
    tree: Tree, queries: Floats, weights: Floats, count: int, beam: int, by: Rounded | None = None
) -> tuple[Ints, Floats]:
    """The (n, count) nearest last units to (n, d) queries in order, and squared distances.

    Only the first d components count, each multiplied by its weight, and queries hold no NaN. The
    `beam` nearest units of each level are followed, or more if those lead to too few. The way down
    may go `by` rounded units, but the distances are exact.
    """
    queries = np.ascontiguousarray(queries, tree.units.dtype)
    weights = np.ascontiguousarray(weights, tree.units.dtype)
    by = by or Rounded(tree.units, np.ones_like(weights))
    while True:
        rows, squares, found = _descend(*tree, *by, queries, weights, beam, count)
        if found == count:
            return rows, squares
        if beam >= len(tree.maps):
            return rows[:, :found], squares[:, :found]
        beam *= 2


def votes(rows: Ints, squares: Floats, labels: Ints, classes: int) -> Floats:
    """(n, classes) shares of the `nearest` exemplars, the nearer weighing more."""
    cells = labels[rows] + np.arange(0, len(rows) * classes, classes)[:, None]
    sums = np.bincount(cells.ravel(), 1 / (squares.ravel() + 1e-6), len(rows) * classes)
    shares = sums.reshape(-1, classes)
    return np.asarray(shares / np.add.reduce(shares, 1, keepdims=True))
