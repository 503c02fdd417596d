"""A small recurrent network: a dense layer, a gated recurrent unit (Cho et al. 2014), two more.

For each tick it gives the probability that the hand is idle, that each gesture is under way, and
that each has just been completed.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, summing_kernel

UNDER_WAY, COMPLETED = slice(1, None, 2), slice(2, None, 2)
"""Where each gesture's probabilities are among the outputs. The first output is for idling."""


class Weights(NamedTuple):
    """All are float32. Along the last axis of `gates` lie the reset, update and new state."""

    entry: Array  # (features, width)
    entry_bias: Array
    gates: Array  # (width, 3 * memory)
    gates_bias: Array
    recurrent: Array  # (memory, 3 * memory)
    head: Array  # (memory, width)
    head_bias: Array
    output: Array  # (width, 1 + 2 * gestures)
    output_bias: Array


class Activations(NamedTuple):
    """Each is (ticks, streams, ...). Training needs them all."""

    entry: Array
    gates: Array  # after their non-linearities
    recalled: Array  # the last state times the recurrent weights
    states: Array  # with the state before the first tick in front
    head: Array
    probabilities: Array


@summing_kernel
def _tanh(x: Any) -> Any:
    """A Padé approximant, within 1e-4, which vectorises where the library's does not."""
    x = min(max(x, np.float32(-4.9)), np.float32(4.9))
    s = x * x
    above = np.float32(135135) + s * (np.float32(17325) + s * (np.float32(378) + s))
    below = np.float32(135135) + s * (
        np.float32(62370) + s * (np.float32(3150) + s * np.float32(28))
    )
    return x * above / below


@summing_kernel
def _recur(gates: Array, recalled: Array, before: Array, after: Array) -> None:
    half, memory = np.float32(0.5), before.shape[1]
    for n in range(len(before)):
        own, past = gates[n], recalled[n]
        for i in range(2 * memory):
            own[i] = half + half * _tanh(half * (own[i] + past[i]))
        reset, update, new, old = own[:memory], own[memory:], own[2 * memory :], past[2 * memory :]
        for i in range(memory):
            new[i] = _tanh(new[i] + reset[i] * old[i])
        for i in range(memory):
            after[n, i] = new[i] + update[i] * (before[n, i] - new[i])


def _dense(inputs: Array, weights: Array, bias: Array) -> Array:
    outputs = inputs.reshape(-1, len(weights)) @ weights
    outputs += bias
    return np.asarray(outputs.reshape(*inputs.shape[:-1], -1))


def forward(
    weights: Weights, features: Array, state: Array, kept: Array | None = None
) -> Activations:
    """Run over (ticks, streams, features), from a (streams, memory) state.

    `kept` is (ticks, streams, 1), and 0 where a stream starts afresh. The tick before is then lost.
    """
    entry = _dense(features, weights.entry, weights.entry_bias)
    np.maximum(entry, 0, out=entry)
    gates = _dense(entry, weights.gates, weights.gates_bias)
    recalled, states = np.empty_like(gates), np.empty((len(features) + 1, *state.shape), np.float32)
    states[0] = state
    for t in range(len(features)):
        if kept is not None:
            states[t] *= kept[t]
        np.matmul(states[t], weights.recurrent, out=recalled[t])
        _recur(gates[t], recalled[t], states[t], states[t + 1])
    head = _dense(states[1:], weights.head, weights.head_bias)
    np.maximum(head, 0, out=head)
    scores = _dense(head, weights.output, weights.output_bias)
    scores = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return Activations(entry, gates, recalled, states, head, scores / scores.sum(-1, keepdims=True))
