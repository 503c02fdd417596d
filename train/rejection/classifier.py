"""Fitting the classifier that rejects: a small network that also sees hands in no posture."""

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Ints, stacked
from ...recognize.index import Index
from ...recognize.index.space import Space
from ...recognize.rejection.classifier import Classifier
from ..features.batches import Features
from ..training import Training
from .fitted import Fitted
from .negatives import describe_negatives
from .perceptron import BATCH, fit_perceptron

_MOST_EXAMPLES = 100_000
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
    repeat = min(
        -(-_LEAST_STEPS * BATCH // (len(inputs) * sum(e for e, _ in _EPOCHS_AND_RATES))), 20
    )
    plan = [(epochs * repeat, rate) for epochs, rate in _EPOCHS_AND_RATES]
    classifier = Classifier(*fit_perceptron(inputs, targets, postures + 1, plan, seed))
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
