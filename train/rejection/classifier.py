"""Fitting the classifier that rejects: a small network that also sees hands in no posture."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Ints, stacked
from ...recognize.index import Index
from ...recognize.index.space import Space
from ...recognize.rejection.classifier import Classifier
from ..features.batches import Features
from ..training import Training
from .fitted import Fitted
from .negatives import describe_negatives

_MOST_EXAMPLES = 100_000
_UNITS, _BATCH, _PENALTY = 192, 256, 0.3
_EPOCHS_AND_RATES = ((7, 2e-3), (3, 3e-4))
_LEAST_STEPS = 700  # A small corpus gets more epochs.
_KEPT_BACK = 6  # Every sixth negative is kept back to set the threshold.
_FALSE_SHARE, _THRESHOLDS = 0.1, (0.5, 0.9)


def fit_layers(
    points: Floats, labels: Ints, negatives: Floats, postures: int, seed: int
) -> tuple[Classifier, float]:
    """The classifier for labelled points and negative ones, and the threshold for rejection."""
    kept_back = np.arange(len(negatives)) % _KEPT_BACK == _KEPT_BACK - 1
    inputs = np.concatenate([points, negatives[~kept_back]])
    targets = np.concatenate([labels, np.full(len(inputs) - len(labels), postures)])
    repeat = -(-_LEAST_STEPS * _BATCH // (len(inputs) * sum(e for e, _ in _EPOCHS_AND_RATES)))
    network = MLPClassifier(
        (_UNITS,),
        alpha=_PENALTY,
        batch_size=min(_BATCH, len(inputs)),
        warm_start=True,
        tol=0,
        random_state=np.random.RandomState(seed % 2**32),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for epochs, rate in _EPOCHS_AND_RATES:
            network.set_params(max_iter=epochs * min(repeat, 20), learning_rate_init=rate)
            network.fit(inputs, targets)
    hidden, last = map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))
    # With two classes scikit-learn gives the second one's logit alone.
    output = np.zeros((len(last), postures + 1), np.float32)
    output[-1, np.setdiff1d(np.arange(postures + 1), network.classes_)] = -1e4
    output[:, network.classes_[-last.shape[1] :]] = last
    classifier = Classifier(hidden, output)
    totals = 1 - classifier.probabilities(negatives[kept_back])[:, -1]
    threshold = np.quantile(totals, 1 - _FALSE_SHARE) if len(totals) else 0
    return classifier, float(np.clip(threshold, *_THRESHOLDS))


def _negatives(training: Training) -> list[Floats]:
    """Batches of vectors: near misses of the recipe's postures, and the dataset's none/."""
    found = []
    if generated := training.generated:
        found += describe_negatives(training, generated.groups)
    if dataset := training.dataset:
        renders, runner = training.renders_a_posture, training.runner
        batches = training.extractor.describe_frames(dataset.negatives, renders, runner)
        found += [batch.vectors for batch in batches]
    return found


def fit_classifier(training: Training, space: Space, index: Index, features: Features) -> Fitted:
    negatives = _negatives(training)
    training.runner.progress("Fitting", 0, 1)
    with threadpool_limits(1):
        projected = ((space.project(batch.vectors), batch.labels) for batch in features.batches())
        points, labels = (array[:_MOST_EXAMPLES] for array in stacked(projected, _MOST_EXAMPLES))
        misses = np.concatenate([points[:0], *map(space.project, negatives)])
        return Fitted(
            *fit_layers(points, labels, misses, len(training.postures), training.seed), {}
        )
