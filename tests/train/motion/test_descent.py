import numpy as np
import pytest

from handfarm.recognize.motion.features import FEATURES
from handfarm.recognize.motion.network import Weights, forward
from handfarm.train.motion.descent import MEMORY, gradients, random_layers, with_new_outputs

RANDOM = np.random.default_rng(0)
WEIGHTS = with_new_outputs(random_layers(RANDOM), RANDOM, 2)
INPUTS = RANDOM.standard_normal((7, 3, FEATURES)).astype(np.float32)
RIGHT = np.eye(5, dtype=np.float32)[RANDOM.integers(5, size=(7, 3))]
KEPT = np.ones((7, 3, 1), np.float32)
KEPT[4, 1] = RIGHT[3, 1] = 0  # One stream starts afresh, and loses the tick before.
COUNTED = RIGHT.sum(axis=-1, keepdims=True)
STATE = np.zeros((3, MEMORY), np.float32)


def plain_probabilities(w):
    """The textbook equations, in double precision."""
    state, found = STATE.astype(float), []
    for row, kept in zip(INPUTS.astype(float), KEPT, strict=True):
        state = state * kept
        given = np.split(np.maximum(row @ w.entry + w.entry_bias, 0) @ w.gates + w.gates_bias, 3, 1)
        recalled = np.split(state @ w.recurrent, 3, 1)
        reset, update = (1 / (1 + np.exp(-given[k] - recalled[k])) for k in (0, 1))
        state = update * state + (1 - update) * np.tanh(given[2] + reset * recalled[2])
        scores = np.exp(np.maximum(state @ w.head + w.head_bias, 0) @ w.output + w.output_bias)
        found.append(scores / scores.sum(axis=1, keepdims=True))
    return np.array(found)


def test_the_network_follows_the_textbook():
    found = forward(WEIGHTS, INPUTS, STATE, KEPT).probabilities
    assert COUNTED * found == pytest.approx(COUNTED * plain_probabilities(WEIGHTS), abs=1e-4)


@pytest.mark.parametrize("name", Weights._fields)
def test_gradients_match_finite_differences(name):
    seen = forward(WEIGHTS, INPUTS, STATE, KEPT)
    slopes = COUNTED * seen.probabilities - RIGHT
    slope = getattr(gradients(WEIGHTS, INPUTS, KEPT, seen, slopes), name)
    step = 1e-7 * np.random.default_rng(1).standard_normal(slope.shape)
    ahead, behind = (
        -(RIGHT * np.log(plain_probabilities(WEIGHTS._replace(**{name: moved})))).sum()
        for moved in (getattr(WEIGHTS, name) + step, getattr(WEIGHTS, name) - step)
    )
    assert (slope * step).sum() == pytest.approx((ahead - behind) / 2, rel=0.01)
