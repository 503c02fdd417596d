import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from handfarm.recognize.rejection.classifier import Classifier
from handfarm.train.rejection.perceptron import BATCH, PENALTY, UNITS, fit_perceptron


def rings(seed, count=2000):
    """Three classes that no straight line parts, and that overlap."""
    random = np.random.default_rng(seed)
    labels, ways = random.integers(3, size=count), random.normal(size=(count, 4))
    radii = 1 + labels + 0.3 * random.normal(size=count)
    return (ways * (radii / np.linalg.norm(ways, axis=1))[:, None]).astype("f4"), labels


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_it_learns_as_well_as_scikit_learn():
    (points, labels), (new, truth) = rings(0), rings(1)
    ours = Classifier(*fit_perceptron(points, labels, 3, [(30, 4e-3)], 0)).probabilities(new)
    peer = MLPClassifier(
        UNITS, alpha=PENALTY, batch_size=BATCH, learning_rate_init=4e-3, max_iter=30, random_state=0
    )
    theirs = peer.fit(points, labels).predict_proba(new)
    assert log_loss(truth, ours) == pytest.approx(log_loss(truth, theirs), rel=0.05)
    assert abs(ours - theirs).mean() < 0.03 and (ours.argmax(axis=1) == truth).mean() > 0.85


def test_a_class_with_no_points_is_never_given():
    points, labels = rings(0, 50)
    odds = Classifier(*fit_perceptron(points, labels, 4, [(3, 1e-3)], 0)).probabilities(9 * points)
    assert not odds[:, 3].any()
