import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from handfarm.recognize.index.exemplars import Exemplars
from handfarm.recognize.index.pose_maps import POSE, PoseMaps
from handfarm.recognize.index.search import LEAF, Tree, as_exemplars, descend


def clustered(random, count, axes):
    centres = random.normal(0, 4, (12, axes)) * np.geomspace(1, 0.01, axes)
    return (centres[random.integers(12, size=count)] + random.normal(size=(count, axes))).astype(
        "f4"
    )


@pytest.mark.parametrize("count, axes", [(1, 3), (7, 1), (128, 24), (129, 2), (5001, 24)])
def test_one_point_finds_the_nearest_of_all_exemplars(count, axes):
    random = np.random.default_rng(count)
    points = clustered(random, count, axes)
    points[count // 2 :: 3] = points[0]
    index = Exemplars(np.zeros(count, int), 25, as_exemplars(points))
    for query in *points[:3], *clustered(random, 20, axes), np.full(axes, 1e4):
        (rows,), (squares,) = index.nearest(query[None], 25)
        (every,) = cdist([query], points, "sqeuclidean")
        assert len(set(rows)) == min(count, 25)
        assert_allclose(squares, np.sort(every)[:25], rtol=1e-5)
        assert_allclose(squares, every[rows], rtol=1e-5)


@pytest.mark.parametrize("count", [1, 9, 100])
def test_maps_find_the_same_units_by_their_rounded_features(count):
    random, size = np.random.default_rng(count), 30
    parents = clustered(random, size, 40 + POSE)
    units = np.vstack([parents, *(p + random.normal(size=(size, 40 + POSE)) for p in parents)])
    maps = np.column_stack([np.arange(size + 1) * size, [5] * (size + 1), [6] * (size + 1)])
    tree = Tree(units.astype("f4"), maps, np.r_[1 : size + 1, [LEAF] * size**2])
    queries, scale = clustered(random, 50, 40), random.uniform(0.5, 2, 40 + POSE)
    rows, squares = PoseMaps(*tree, scale).nearest(queries, count)
    every = cdist(queries * scale[:40], units[size:, :40] * scale[:40], "sqeuclidean")
    assert_allclose(squares, np.sort(every)[:, :count], rtol=1e-5)
    assert_array_equal(rows, descend(tree, queries, scale[:40], count, size)[0])
