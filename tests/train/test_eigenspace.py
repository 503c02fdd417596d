import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from handfarm.recognize.index.space import completed
from handfarm.train.eigenspace import Eigenspace
from handfarm.train.moments import Moments


def blobs(seed, count=300):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    return (random.normal(size=(count, 8)) + random.normal(size=(3, 8))[labels]) @ random.normal(
        size=(8, 8)
    ), labels


@parametrize_with_checks([Eigenspace()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(4))
def test_distances_are_mahalanobis_distances_among_principal_components(seed):
    vectors, labels = blobs(seed)
    space = Eigenspace(5, n_neighbors=7, shrinkage=0).fit(vectors, labels)
    components = PCA(5).fit(vectors)
    reduced = components.transform(vectors)
    within = np.mean([np.cov(reduced[labels == k].T, bias=True) for k in range(3)], axis=0)
    points = space.transform(vectors[:20])
    expected = cdist(reduced[:20], reduced[:20], "mahalanobis", VI=np.linalg.inv(within))
    assert cdist(points, points) == pytest.approx(expected, abs=1e-6)

    queries = vectors[:40] + 0.5
    peer = KNeighborsClassifier(
        7,
        weights=lambda d: d**-2,
        metric="mahalanobis",
        metric_params={"VI": np.linalg.inv(within)},
    )
    odds = peer.fit(reduced, labels).predict_proba(components.transform(queries))
    assert space.predict_proba(queries) == pytest.approx(odds, abs=1e-4)


def test_moments_of_shards_give_the_basis_of_the_whole():
    vectors, labels = blobs(0)
    moments = Moments.of(vectors[:70], labels[:70], 3) + Moments.of(vectors[70:], labels[70:], 3)
    parts, whole = Eigenspace(5).fit_basis(moments, float), Eigenspace(5).fit(vectors, labels)
    assert parts.transform(vectors)[:, :2] == pytest.approx(whole.transform(vectors)[:, :2])


def low_rank(seed, count=400):
    random = np.random.default_rng(seed)
    mixing = np.random.default_rng(9).normal(size=(6, 80)) * np.arange(1, 7)[:, None]
    return random.normal(size=(count, 6)) @ mixing + 0.05 * random.normal(size=(count, 80)) + 3


def test_equation_8_is_the_distance_between_whitened_principal_components():
    vectors = low_rank(0)
    ours = Eigenspace(5, within=False).fit(vectors, np.arange(400) % 3).transform(vectors)
    theirs = PCA(5, whiten=True).fit_transform(vectors) * np.sqrt(400 / 399)
    np.testing.assert_allclose(abs(ours), abs(theirs), atol=1e-6)


@pytest.mark.parametrize("seed", range(1, 4))
def test_projection_uses_only_the_numbers_that_were_read(seed):
    space = Eigenspace(6, within=False).fit(low_rank(0), np.arange(400) % 3)
    (whole,), lost = low_rank(seed, 1), np.random.default_rng(seed).random(80) < 0.4
    (filled,) = completed(np.where(lost, np.nan, whole)[None], space.mean_, space.loadings_)
    fit = np.linalg.lstsq(space.loadings_[~lost], (whole - space.mean_)[~lost])[0]
    np.testing.assert_allclose(filled[lost], (space.mean_ + space.loadings_ @ fit)[lost], atol=0.02)
    np.testing.assert_allclose(filled, whole, atol=0.3)
