"""Isomap (Tenenbaum and others 2000), by landmarks where large (de Silva and Tenenbaum 2003)."""

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from ...core.arrays import Floats, Ints
from ...recognize.index.search import as_exemplars, nearest

_FEW = 101
_NEGLIGIBLE = 1e-13  # Of the largest eigenvalue: an axis with less holds rounding errors alone.


def middle(points: Floats) -> Floats:
    """The median of a few of (n, D) points. Products about it stay exact beside an outlier."""
    some = points[:: len(points) // _FEW + 1]
    return np.asarray(np.partition(some, len(some) // 2, axis=0)[len(some) // 2])


def _graph(size: int, starts: Ints, ends: Ints, squares: Floats) -> csr_array:
    # A sparse matrix would forget an edge of no length, such as that between duplicates.
    graph = csr_array((np.sqrt(squares) + 1e-30, (starts, ends)), shape=(size, size))
    return graph.maximum(graph.T)


def neighbour_graph(points: Floats, neighbours: int) -> csr_array:
    """The lengths of the edges from each of (n, D) points to its nearest, in one piece.

    While there are several, each piece but the largest gains its shortest edge to another.
    """
    everyone, exemplars = np.arange(len(points)), as_exemplars(points)
    ends, squares = nearest(points, exemplars, neighbours + 1)  # A point finds itself too.
    graph = _graph(len(points), everyone.repeat(ends.shape[1]), ends.ravel(), squares.ravel())
    while (found := connected_components(graph, directed=False))[0] > 1:
        pieces = found[1].astype(np.intp)
        starts = everyone[pieces != np.bincount(pieces).argmax()]
        ends, squares = nearest(points[starts], exemplars, 1, (pieces, pieces[starts]))
        order = np.argsort(squares[:, 0], kind="stable")
        best = order[np.unique(pieces[starts[order]], return_index=True)[1]]
        graph = graph.maximum(_graph(len(points), starts[best], ends[best, 0], squares[best, 0]))
    return graph


def embed(
    points: Floats, dimensions: int, neighbours: int, landmarks: int, random: np.random.Generator
) -> Floats:
    """(n, dimensions) places whose distances follow the paths between (n, D) points.

    Up to `landmarks` points this is classical MDS. Beyond, so many of them place the rest.
    """
    graph = neighbour_graph(points - middle(points), neighbours)
    marks = np.sort(random.permutation(len(points))[:landmarks])
    squares = dijkstra(graph, indices=marks)
    squares *= squares
    squares -= squares[:, marks].mean(axis=1, keepdims=True)
    products = (squares[:, marks].mean(axis=0) - squares[:, marks]) / 2
    values, axes = (part[..., ::-1][..., :dimensions] for part in scipy.linalg.eigh(products))
    real = np.flatnonzero(values > _NEGLIGIBLE * values[0] + 1e-50)
    axes = axes[:, real] * np.sign(axes[abs(axes[:, real]).argmax(axis=0), real])
    places = np.zeros((len(points), dimensions), points.dtype)
    places[:, real] = squares.T @ (axes / (-2 * np.sqrt(values[real])))
    return np.asarray(places - middle(places))
