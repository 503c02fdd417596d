"""The maps as estimators, on vectors that are no hands."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_swiss_roll
from sklearn.manifold import Isomap
from sklearn.utils.estimator_checks import parametrize_with_checks

from handfarm.recognize.index.search import LEAF, as_exemplars, nearest
from handfarm.train.isosom.embedding import embed, neighbour_graph
from handfarm.train.isosom.estimators import ISOSOM, HierarchicalISOSOM
from handfarm.train.isosom.growth import interpolate
from handfarm.train.isosom.som import best_units, fit_som

pytestmark = pytest.mark.slow

SEEDED = settings(max_examples=25, deadline=None, derandomize=True)
BOTH = pytest.mark.parametrize(
    "make",
    [lambda **given: ISOSOM((14, 14), **given), lambda **given: HierarchicalISOSOM(**given)],
    ids=["flat", "hierarchical"],
)


def rng(seed=0):
    return np.random.default_rng(seed)


@parametrize_with_checks([ISOSOM((4, 4)), HierarchicalISOSOM(max_units=3, samples_per_unit=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@SEEDED
@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 9), st.integers(1, 12))
def test_nearest_agrees_with_sorting_all_distances(seed, size, dimensions, count):
    points, others = rng(seed).normal(size=(2, size, dimensions))
    rows, squares = nearest(points, as_exemplars(others), count)
    truth = cdist(points, others, "sqeuclidean")
    assert_array_equal(rows, truth.argsort(axis=1)[:, :count])
    assert_allclose(squares, np.sort(truth)[:, :count], atol=1e-9)


def test_a_swiss_roll_is_unrolled():
    points, turn = make_swiss_roll(3000, random_state=0)
    arc = (turn * np.hypot(1, turn) + np.arcsinh(turn)) / 2
    places = ISOSOM(n_components=2).fit(points).embedding_
    assert procrustes(np.column_stack([arc, points[:, 1]]), places)[2] < 0.005


@pytest.mark.parametrize(("landmarks", "most"), [(800, 1e-9), (200, 0.01)])
def test_the_embedding_agrees_with_scikit_learns(landmarks, most):
    points = make_swiss_roll(800, noise=0.05, random_state=1)[0]
    theirs = Isomap(n_neighbors=10, n_components=2).fit_transform(points)
    ours = embed(points, 2, 10, landmarks, rng())
    assert procrustes(theirs, ours)[2] <= most
    assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.05)


@SEEDED
@given(st.integers(0, 999), st.integers(1, 80))
def test_pieces_are_joined_by_their_shortest_edges(seed, size):
    points = rng(seed).normal(size=(size, 3))
    graph = neighbour_graph(points, 1)
    assert connected_components(graph)[0] == 1
    # From one neighbour each, joining by shortest edges gives the minimum spanning tree.
    wanted = minimum_spanning_tree(cdist(points, points)).sum()
    assert (graph.sum() - graph.diagonal().sum()) / 2 == pytest.approx(wanted)


def test_the_som_is_ordered_and_quantises_about_as_k_means_does():
    points = rng().uniform(0, [3, 2], (6000, 2))
    units = fit_som(points, (8, 12), 10, rng())
    rows, columns = np.indices((8, 12)).reshape(2, -1)
    assert abs(spearmanr(units[:, 0], columns)[0]) > 0.98
    assert abs(spearmanr(units[:, 1], rows)[0]) > 0.98
    least = KMeans(96, random_state=0).fit(points).inertia_
    assert best_units(points, units)[1].sum() < 1.1 * least


def test_interpolation_recovers_a_linear_map():
    places, wanted, linear = (
        rng().uniform(size=(4000, 2)),
        [[0.3, 0.6], [0.5, 0.2]],
        rng().random((2, 7)),
    )
    found = interpolate(np.array(wanted), places, places @ linear, 20)
    assert_allclose(found, wanted @ linear, atol=1e-3)


@BOTH
def test_either_part_of_a_vector_gives_the_other(make):
    pose = rng().uniform(-1, 1, (3000, 2))
    features = 100 * np.sin(pose @ rng(1).normal(0, 0.7, (2, 12)))
    joined = np.hstack([features, pose])
    fitted = make(blocks=[("linear", 12), ("linear", 2)]).fit(joined[200:])
    is_feature = np.arange(14) < 12
    poses = fitted.retrieve(features[:200], is_feature).vectors[:, 0, 12:]
    assert abs(poses - pose[:200]).mean() < 0.06
    hidden = np.where(is_feature, np.nan, joined[:200])
    assert abs(fitted.retrieve(hidden, ~is_feature).vectors[:, 0, :12] - features[:200]).mean() < 5


@BOTH
def test_a_known_component_settles_what_the_features_leave_open(make):
    angle = rng().uniform(-1, 1, (2000, 1))
    fitted = make().fit(np.hstack([angle**2, angle]))
    assert np.ptp(fitted.retrieve([[0.5]], [1, 0], 12).vectors[0, :, 1]) > 1
    assert (fitted.retrieve([[0.5, -0.6]], [1, 1], 12).vectors[0, :, 1] < 0).all()


@BOTH
def test_angles_wrap_round_and_rotations_stay_rotations(make):
    angle = np.angle(np.exp(1j * rng().normal(np.pi, 0.2, 1500)))
    turns = Rotation.from_rotvec(angle[:, None] * [0.6, 0, 0.8]) * Rotation.from_rotvec(
        rng(1).normal(0, 0.3, (1500, 3))
    )
    joined = np.column_stack([angle, turns.as_matrix().reshape(-1, 9)])
    units = make(blocks=[("angle", 1, 0.01), ("rotation", 9)]).fit(joined).units_
    assert abs(units[:, 0]).min() > 2.3
    matrices = units[:, 1:].reshape(-1, 3, 3)
    assert_allclose(matrices @ matrices.mT - np.eye(3), 0, atol=1e-5)
    assert_allclose(np.linalg.det(matrices), 1, atol=1e-5)


@pytest.fixture(scope="module")
def blobs():
    points = make_blobs(6200, 10, centers=40, random_state=0)[0]
    return points[:6000], points[6000:], HierarchicalISOSOM(max_units=12).fit(points[:6000])


def test_descending_finds_what_searching_every_last_unit_does(blobs):
    _, queries, fitted = blobs
    last = np.flatnonzero(fitted.tree_.below == LEAF)
    assert_array_equal(last, np.unique(fitted.labels_))
    distances = cdist(queries, fitted.units_[last])
    assert np.mean(fitted.predict(queries) == last[distances.argmin(axis=1)]) >= 0.95
    everything = fitted.retrieve(queries[:3], n=10**9)
    assert_allclose(everything.distances, np.sort(distances[:3]), rtol=1e-5)


def test_the_tree_does_not_depend_on_jobs(blobs):
    points, _, fitted = blobs
    assert_array_equal(HierarchicalISOSOM(max_units=12, n_jobs=2).fit(points).units_, fitted.units_)


@pytest.mark.parametrize("rule", [{"max_error": 4.0}, {"min_snr_db": 12}])
def test_either_rule_stops_the_division_once_it_is_met(blobs, rule):
    points, _, whole = blobs
    fitted = HierarchicalISOSOM(max_units=12, **rule).fit(points)
    errors = np.linalg.norm(points - fitted.units_[fitted.labels_], axis=1)
    assert 12 < len(fitted.units_) < len(whole.units_) / 2
    assert errors.mean() <= rule.get("max_error", np.inf)
    assert 10 * np.log10(points.var(axis=0).sum() / np.mean(errors**2)) >= rule.get("min_snr_db", 0)


@BOTH
@pytest.mark.parametrize(
    "points",
    [
        np.ones((500, 4)),
        np.eye(3).repeat(300, axis=0),
        np.column_stack([np.arange(300), np.full(300, 7)]),
        np.array([[1.0, 2.0]]),
        rng().normal(size=(5, 3)),
        rng().normal(size=(400, 1)),
    ],
    ids=["one point", "duplicates", "constant", "one sample", "few", "one component"],
)
def test_awkward_samples_train(make, points):
    fitted = make().fit(points)
    assert np.isfinite(fitted.units_).all() and len(fitted.labels_) == len(points)
    assert -fitted.score(points) <= 0.8 * np.sqrt(points.var(axis=0).sum()) + 1e-5


@BOTH
def test_bad_queries_are_refused_with_the_cause(make):
    with pytest.raises(ValueError, match="NaN"):
        make().fit([[1, 2], [np.nan, 3]])
    with pytest.raises(ValueError, match="cover 3 components"):
        make(blocks=[("linear", 3)]).fit(np.eye(4))
    fitted = make().fit(np.eye(4))
    for query, mask, cause in (
        ([[1, np.nan, 0, 0]], None, "NaN"),
        ([[1, 2, 3]], None, r"shape \(1, 3\)"),
        ([[1, 2, 3, 4]], [False] * 4, "mask is empty"),
        ([[1, 2, 3, 4]], [True] * 3, "4 booleans"),
    ):
        with pytest.raises(ValueError, match=cause):
            fitted.retrieve(query, mask)


@pytest.mark.parametrize(("samples", "shape"), [(200_000, (30, 30)), (100, (10**5, 10**5))])
def test_too_large_a_flat_map_is_refused(samples, shape):
    with pytest.raises(ValueError, match="HierarchicalISOSOM"):
        ISOSOM(shape).fit(np.zeros((samples, 2)))


def changed(points, rows, by):
    points = points.copy()
    points[rows] += by
    return points


@BOTH
@pytest.mark.parametrize(
    ("change", "factor"),
    [
        (lambda points: changed(points, 0, 1e6), 1),
        (lambda points: changed(points, slice(10), -9999).astype(np.float32), 1),
        (lambda points: points + [1.7e9, 0, 0, 0, 0, 0], 1),
        (lambda points: (points * 1e-30).astype(np.float32), 1e-30),
        (lambda points: (points * 1e20).astype(np.float32), 1e20),
    ],
    ids=["outlier", "missing marks", "timestamp", "tiny", "huge"],
)
def test_outliers_offsets_and_units_leave_the_map_as_good(make, change, factor):
    points = make_blobs(1500, 6, centers=8, random_state=0)[0]
    fitted, usual = make().fit(odd := change(points)), -make().fit(points).score(points[10:])
    assert -fitted.score(odd[10:]) / factor == pytest.approx(usual, rel=0.12)
    assert np.mean(fitted.predict(odd) == fitted.labels_) > 0.7
