"""Gradients of the detector's network, and the optimiser that follows them."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array, summing_kernel
from ...recognize.motion.features import FEATURES, TICK_HZ
from ...recognize.motion.network import Activations, Weights

WIDTH, MEMORY = 128, 128
_LONGEST_MEMORY_S = 2.5
_OUTPUT_RATE, _BIAS_SHARE, _DECAY, _MOMENTUM = 0.006, 0.2, 0.02, 0.9
_MATRICES = ("entry", "gates", "recurrent", "head")


def _matrix(random: np.random.Generator, rows: int, columns: int, gain: float) -> Array:
    return random.normal(0, gain / rows**0.5, (rows, columns))


def with_new_outputs(
    layers: Sequence[Array], random: np.random.Generator, gestures: int
) -> Weights:
    """A network of these hidden layers, which has yet to learn what its gestures are."""
    bias = np.full(1 + 2 * gestures, -np.log(2.0 * gestures))
    bias[0] = 0
    output = _matrix(random, len(layers[-1]), len(bias), 0.1)
    return Weights._make(array.astype(np.float32) for array in (*layers, output, bias))


def random_layers(random: np.random.Generator) -> list[Array]:
    """The hidden layers, in the order of `Weights`, before any training."""
    # The units start with memories of many lengths (Tallec and Ollivier 2018).
    gates_bias = np.zeros((3, MEMORY))
    gates_bias[1] = np.linspace(-1, np.log(_LONGEST_MEMORY_S * TICK_HZ), MEMORY)
    return [
        _matrix(random, FEATURES, WIDTH, 1.2), np.zeros(WIDTH),
        _matrix(random, WIDTH, 3 * MEMORY, 1), gates_bias.ravel(),
        _matrix(random, MEMORY, 3 * MEMORY, 0.7),
        _matrix(random, MEMORY, WIDTH, 1.4), np.zeros(WIDTH),
    ]  # fmt: skip


@summing_kernel
def _recur_back(gates: Array, recalled: Array, before: Array, slope: Array, carried: Array) -> None:
    """Replace one tick's `gates` and `recalled` by the loss's slopes with respect to them.

    `slope` and `carried` add up to that of the new state. `slope` is left as the part that passes
    straight to the old one.
    """
    one, memory = np.float32(1), before.shape[1]
    for n in range(len(before)):
        reset, update, new = gates[n, :memory], gates[n, memory:], gates[n, 2 * memory :]
        old, total, extra, last = recalled[n, 2 * memory :], slope[n], carried[n], before[n]
        for i in range(memory):
            total[i] += extra[i]
        for i in range(memory):
            kept, value = update[i], new[i]
            update[i] = total[i] * (last[i] - value) * kept * (one - kept)
            new[i] = total[i] * (one - kept) * (one - value * value)
            total[i] *= kept
        for i in range(memory):
            opened = reset[i]
            reset[i] = new[i] * old[i] * opened * (one - opened)
            old[i] = new[i] * opened
        for i in range(2 * memory):
            recalled[n, i] = gates[n, i]


def _rows(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


def gradients(
    weights: Weights, features: Array, kept: Array, seen: Activations, slopes: Array
) -> Weights:
    """Backpropagate the loss's `slopes` with respect to the output scores. This uses up `seen`."""
    slopes, head, entry = _rows(slopes), _rows(seen.head), _rows(seen.entry)
    at_head = slopes @ weights.output.T
    at_head *= head > 0
    at_states = (at_head @ weights.head.T).reshape(seen.states[1:].shape)
    carried, backwards = np.zeros_like(seen.states[0]), np.ascontiguousarray(weights.recurrent.T)
    for t in reversed(range(len(features))):
        _recur_back(seen.gates[t], seen.recalled[t], seen.states[t], at_states[t], carried)
        np.matmul(seen.recalled[t], backwards, out=carried)
        carried += at_states[t]
        carried *= kept[t]
    at_gates = _rows(seen.gates)
    at_entry = at_gates @ weights.gates.T
    at_entry *= entry > 0
    ones = np.ones(len(slopes), np.float32)
    return Weights(
        _rows(features).T @ at_entry, ones @ at_entry,
        entry.T @ at_gates, ones @ at_gates, _rows(seen.states[:-1]).T @ _rows(seen.recalled),
        _rows(seen.states[1:]).T @ at_head, ones @ at_head,
        head.T @ slopes, ones @ slopes,
    )  # fmt: skip


def _orthogonalised(matrix: Array) -> Array:
    """Newton-Schulz steps, which bring all singular values near to one."""
    x = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(5):
        square = x @ x.T
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    return np.asarray(x)


class Optimiser:
    """Muon (Jordan et al. 2024) for the hidden matrices, and Adam for the rest."""

    def __init__(self, weights: Weights, rate: float) -> None:
        """`rate` is the top learning rate of the hidden matrices."""
        self.weights, self._rate, self._steps = weights, rate, 0
        self._means = [np.zeros_like(array) for array in weights]
        self._squares = [np.zeros_like(array) for array in weights]

    def step(self, slopes: Weights, pace: float) -> None:
        """`pace` is the share of the top learning rate to use."""
        self._steps += 1
        norm = float(np.sqrt(sum(np.vdot(slope, slope) for slope in slopes))) + 1e-12
        parts = zip(Weights._fields, self.weights, slopes, self._means, self._squares, strict=True)
        for name, array, slope, mean, square in parts:
            slope /= norm
            mean += (1 - _MOMENTUM) * (slope - mean)
            if name in _MATRICES:
                rate = pace * self._rate
                array *= 1 - rate * _DECAY
                ahead = _orthogonalised(mean + (1 - _MOMENTUM) * (slope - mean))
                array -= rate * (array.shape[1] / array.shape[0]) ** 0.5 * ahead
            else:
                square += max(0.01, 1 / self._steps) * (slope * slope - square)
                top = _OUTPUT_RATE if name.startswith("output") else _BIAS_SHARE * self._rate
                array -= pace * top * mean / (np.sqrt(square) + 1e-8)
