"""Teaching one network from clips, each of which it sees through several trackers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...handmodel.gesture import STROKES, Gesture
from ...recognize.motion.features import ABSENT, FEATURES, TICK_HZ, FeatureStream
from ...recognize.motion.network import Weights, forward
from ...render.motion.clips import CLIP_S, Clips
from ...render.motion.faults import Stream, tracked_streams
from .descent import MEMORY, Optimiser, gradients, initial_weights

_TICKS, _STREAMS, _UNROLLED = round(CLIP_S * TICK_HZ), 24, 45
_REPORTED_S, _AFTER_RETURN_S, _FADING_S = 0.55, 0.4, 0.5
_WAIT_S, _STROKE_WAIT_S, _BEGINNING_WAIT_S = 0.11, 0.25, 0.4
_USUAL_S = 0.6
_WARM_UP, _COOL_DOWN = 0.03, 0.7  # Shares of the steps.
_UNDER_WAY_WEIGHT = 0.6


@dataclass(frozen=True, eq=False)
class Examples:
    features: Array  # (ticks, streams, FEATURES)
    labels: Ints  # (ticks, streams): which of the network's outputs is right
    weights: Array  # (ticks, streams)


def waits(gestures: Sequence[Sequence[Gesture]]) -> Floats:
    """How long after each gesture's end to report it: until it is clear that no more follows."""
    longer = [words for variants in gestures for words in variants if words.repeat == 1]

    def wait_s(words: Gesture) -> float:
        if any(words.begins(other) for other in longer):
            return _BEGINNING_WAIT_S if len(words.strokes) == 1 else _STROKE_WAIT_S
        return _STROKE_WAIT_S if len(words.strokes) == 1 and words.path[0] in STROKES else _WAIT_S

    return np.array([max(map(wait_s, variants)) for variants in gestures])


def _label(
    spans: Floats, waits_s: Floats, times: Floats, absent_s: Floats, labels: Ints, weights: Array
) -> None:
    """A gesture counts as just completed until a moment after its return stroke."""
    for gesture, start_s, complete_s, end_s, settled_s in spans.tolist():
        # A slow performer pauses for longer. Once the hand is gone there is nothing to wait for.
        wait_s = (
            waits_s[int(gesture)] * min(max((complete_s - start_s) / _USUAL_S, 0.5), 1.7) ** 0.6
        )
        gone_s = absent_s[absent_s > complete_s - 0.1]
        wait_s = min(wait_s, gone_s[0] - complete_s - 1e-3) if len(gone_s) else wait_s
        complete_s, end_s = complete_s + wait_s, end_s + wait_s
        until_s = max(end_s + _REPORTED_S, settled_s + _AFTER_RETURN_S)
        start, complete, until, faded = times.searchsorted(
            [start_s, complete_s, until_s, until_s + _FADING_S]
        )
        labels[start:complete], labels[complete:until] = 1 + 2 * gesture, 2 + 2 * gesture
        weights[start:complete], weights[complete:until] = _UNDER_WAY_WEIGHT, 1
        weights[until:faded] = 0


def examples_of(streams: list[Stream], waits_s: Floats) -> Examples:
    features = np.zeros((_TICKS, len(streams), FEATURES), np.float32)
    labels = np.zeros((_TICKS, len(streams)), np.int64)
    weights = np.zeros((_TICKS, len(streams)), np.float32)
    for n, stream in enumerate(streams):
        times, rows = FeatureStream(in_pixels=stream.in_pixels).whole(stream.times, stream.joints)
        count = min(len(rows), _TICKS)
        features[:count, n], weights[:count, n] = rows[:count], 1
        _label(
            stream.spans,
            waits_s,
            times[:count],
            times[rows[:, ABSENT] > 0],
            labels[:count, n],
            weights[:count, n],
        )
    return Examples(features, labels, weights)


def _batches(clips: Clips, waits_s: Floats, seed: int, count: int) -> Iterator[Examples]:
    random = np.random.default_rng(seed)
    passes = -(-count * _STREAMS // len(clips))
    order = np.concatenate([random.permutation(len(clips)) for _ in range(passes)])
    for batch in range(count):
        seen = np.arange(batch * _STREAMS, (batch + 1) * _STREAMS)
        yield examples_of(tracked_streams(clips[order[seen]], seed, seen), waits_s)


def learn(clips: Clips, waits_s: Floats, seed: int, passes: float) -> Weights:
    optimiser = Optimiser(initial_weights(np.random.default_rng(seed), len(waits_s)))
    weights, count = optimiser.weights, max(round(passes * len(clips) / _STREAMS), 1)
    for batch, examples in enumerate(_batches(clips, waits_s, seed, count)):
        done = (batch + 0.5) / count
        state = np.zeros((_STREAMS, MEMORY), np.float32)
        for first in range(0, _TICKS, _UNROLLED):
            ticks = slice(first, first + _UNROLLED)
            seen = forward(weights, examples.features[ticks], state)
            state, slopes = seen.states[-1], seen.probabilities
            slopes[*np.indices(slopes.shape[:2]), examples.labels[ticks]] -= 1
            slopes *= examples.weights[ticks, :, None]
            pace = min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN)
            optimiser.step(gradients(weights, examples.features[ticks], seen, slopes), pace)
    return weights
