"""The judge: a small classifier in the eigenspace that also knows hands in no posture."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ...core.arrays import Floats, Ints
from ...recognize.index.retrieval import judge

MOST_EXAMPLES = 100_000
_UNITS, _BATCH, _PENALTY = 192, 256, 0.3
_EPOCHS_AND_RATES = ((7, 2e-3), (3, 3e-4))
_LEAST_STEPS = 700  # A small corpus gets more epochs.
_KEPT_BACK = 6  # Every sixth negative is kept back to set the threshold.
_FALSE_SHARE, _THRESHOLDS = 0.1, (0.5, 0.9)


def fit_judge(
    points: Floats, labels: Ints, negatives: Floats, postures: int, seed: int
) -> tuple[Floats, Floats, float]:
    """The layers that `retrieval.judge` takes, and the threshold for rejection."""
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
    totals = 1 - judge(negatives[kept_back], hidden, output)[:, -1]
    threshold = np.quantile(totals, 1 - _FALSE_SHARE) if len(totals) else 0
    return hidden, output, float(np.clip(threshold, *_THRESHOLDS))
