import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from handfarm.train.eigenspace import Eigenspace, Moments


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
