from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans

from handfarm.core.jobs.cache import Cache
from handfarm.core.jobs.runner import Runner
from handfarm.core.storage.places import place
from handfarm.recognize.descriptors.learned import Learned
from handfarm.recognize.index.pose_maps import POSE
from handfarm.recognize.index.space import Space
from handfarm.train.exemplars import Means, fit_exemplars
from handfarm.train.features.batches import Batch, Features
from handfarm.train.features.extractor import Metric


@pytest.mark.parametrize("parts", [1, 7, 400])
def test_means_are_one_step_of_k_means_however_the_points_arrive(parts):
    points, means = np.random.default_rng(0).normal(size=(300, 5)).astype("f4"), Means(20, 5)
    for part in np.array_split(points, parts):
        means.add(part)
    peer = KMeans(20, init=points[:20], max_iter=1).fit(points)
    assert_allclose(means.points(), peer.cluster_centers_, atol=1e-5)


def test_many_renders_are_averaged_and_few_renders_and_real_frames_are_kept(tmp_path):
    random, cache, most = (
        np.random.default_rng(0),
        Cache.open(place(tmp_path)),
        Learned.most_exemplars,
    )
    real, few, many = (random.normal(size=(n, 4)).astype("f2") for n in (most + 9, 30, 9 * most))
    posed = np.zeros(POSE)
    batches = Batch.of(real, 0), Batch.of(many + 9, 0, pose=posed), Batch.of(few, 1, pose=posed)
    features = Features.of([cache.put(batch.arrays()) for batch in batches], 2, Runner(1))
    training = SimpleNamespace(extractor=SimpleNamespace(descriptor=Learned()))
    index = fit_exemplars(training, Metric(Space(np.zeros(4), np.eye(4)), 25), features)
    assert np.bincount(index.labels).tolist() == [len(real) + most, len(few)]
    for kept, label in (real, 0), (few, 1):
        rows, squares = index.nearest(kept.astype("f4"), 1)
        assert squares.max() < 1e-4 and (index.labels[rows] == label).all()
    to_means, to_seeds = index.nearest(many + np.float32(9), 1)[1], many[most:, None] - many[:most]
    assert to_means[most:].mean() < 0.8 * (to_seeds.astype("f4") ** 2).sum(2).min(1).mean()
