"""Fitting one hidden layer by Adam, as scikit-learn's `MLPClassifier` does.

That takes three times as long, and takes Ctrl-C for the end of its training.
"""

from collections.abc import Iterable

import numpy as np

from ...core.arrays import Floats, Ints

UNITS, BATCH = 192, 256
PENALTY = 0.3
"""On half the sum of the squared weights, beside the sum of a batch's losses."""
_MOMENTUM, _MEMORY = 0.9, 0.999
_LEAST_LOGIT = -40.0  # Far below it lie numbers that are slow to multiply.


def _layers(numbers: Floats, inputs: int) -> tuple[Floats, Floats]:
    """The hidden layer and the output layer as views, each with its bias as its last row."""
    split = (inputs + 1) * UNITS
    return numbers[:split].reshape(-1, UNITS), numbers[split:].reshape(UNITS + 1, -1)


def _set_slopes(
    slopes: tuple[Floats, Floats], layers: tuple[Floats, Floats], points: Floats, labels: Ints
) -> None:
    """Of the batch's summed cross-entropy. `points` end with a 1."""
    hidden, output = layers
    units = points @ hidden
    np.maximum(units, 0, out=units)
    logits = output[:-1].T @ units.T + output[-1, :, None]
    errors = np.exp(np.maximum(logits - logits.max(axis=0), _LEAST_LOGIT))
    errors /= errors.sum(axis=0)
    errors[labels, np.arange(len(labels))] -= 1
    slopes[1][:-1], slopes[1][-1] = units.T @ errors.T, errors.sum(axis=1)
    blame = errors.T @ output[:-1].T
    blame *= units > 0
    np.matmul(points.T, blame, out=slopes[0])


def fit_perceptron(
    points: Floats,
    labels: Ints,
    classes: int,
    epochs_and_rates: Iterable[tuple[int, float]],
    seed: int,
) -> tuple[Floats, Floats]:
    """The (d + 1, UNITS) and (UNITS + 1, classes) layers. A class with no point is never given."""
    random, (count, inputs) = np.random.default_rng(seed), points.shape
    points = np.column_stack([points, np.ones(count, np.float32)]).astype(np.float32, copy=False)
    weights = random.uniform(-1, 1, (inputs + 1) * UNITS + (UNITS + 1) * classes).astype("f4")
    slope, penalties = np.empty_like(weights), np.full_like(weights, PENALTY)
    layers, slopes = _layers(weights, inputs), _layers(slope, inputs)
    for layer, penalty in zip(layers, _layers(penalties, inputs), strict=True):
        layer *= (6 / (sum(layer.shape) - 1)) ** 0.5  # Glorot and Bengio 2010
        penalty[-1] = 0
    layers[1][-1, np.bincount(labels, minlength=classes) == 0] = -1e4
    for epochs, rate in epochs_and_rates:
        mean, square = np.zeros_like(weights), np.zeros_like(weights)
        orders = (random.permutation(count) for _ in range(epochs))
        batches = (order[i : i + BATCH] for order in orders for i in range(0, count, BATCH))
        for step, rows in enumerate(batches, 1):
            _set_slopes(slopes, layers, points[rows], labels[rows])
            slope += penalties * weights
            slope *= 1 / len(rows)
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _MEMORY) * (slope * slope - square)
            pace = rate * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
            weights -= pace * mean / (np.sqrt(square) + 1e-8)
    return layers
