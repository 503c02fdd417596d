"""Teaching one network from clips, each of which it sees through several trackers."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from ...core.arrays import Array, Floats
from ...handmodel.gesture import STROKES, Gesture
from ...recognize.motion.features import ABSENT, FEATURES, FeatureStream
from ...recognize.motion.network import Weights, forward
from ...render.motion.clips import Clips
from ...render.motion.faults import Stream, tracked_streams
from .descent import Optimiser, gradients

_STREAMS, _UNROLLED, _CLIPS_AT_ONCE = 32, 45, 48
CLIPS_A_STEP = 8
"""About how many clips' worth of ticks one step of training takes in."""
_LABEL, _WEIGHT, _KEPT = range(FEATURES, FEATURES + 3)  # The columns after an example's features.
_REPORTED_S, _AFTER_RETURN_S, _FADING_S, _PARTING_S = 0.55, 0.4, 0.5, 1.3
_WAIT_S, _STROKE_WAIT_S, _BEGINNING_WAIT_S = 0.16, 0.27, 0.42
_USUAL_S, _CUT_OFF_S = 0.6, 0.25  # A gesture still counts if only so much of its end is unseen.
_BRIEF_S = 8.0  # The longest visit that may be for one gesture alone.
_WARM_UP, _COOL_DOWN = 0.03, 0.7  # Shares of the steps.
_UNDER_WAY_WEIGHT = 0.6


def waits(gestures: Sequence[Sequence[Gesture]]) -> Floats:
    """How long after each gesture's end to report it: until it is clear that no more follows."""
    longer = [words for variants in gestures for words in variants if words.repeat == 1]

    def wait_s(words: Gesture) -> float:
        # Raising the hand is how any gesture may begin.
        if any(
            words.begins(other) or words.strokes == ("up",) != other.strokes for other in longer
        ):
            return _BEGINNING_WAIT_S if len(words.strokes) == 1 else _STROKE_WAIT_S
        single = len(words.strokes) == 1 and words.path[0] in STROKES
        return _STROKE_WAIT_S if single or not words.path else _WAIT_S

    return np.array([max(map(wait_s, variants)) for variants in gestures])


def example_of(stream: Stream, waits_s: Floats) -> Array:
    """A row for each tick: its features, which output is right, and how much that counts.

    A gesture counts as just completed until a moment after its return stroke, or until the end of
    a brief visit. That the hand came for nothing else is evidence too.
    """
    times, features = FeatureStream(in_pixels=stream.in_pixels).whole(stream.times, stream.joints)
    rows = np.zeros((len(times), _KEPT + 1), np.float32)
    rows[:, :FEATURES], rows[:, _WEIGHT], rows[1:, _KEPT] = features, 1, 1
    labels, weights, absent = rows[:, _LABEL], rows[:, _WEIGHT], features[:, ABSENT] > 0
    gone_s = times[~absent][-1] + 1e-3 if absent[-1:].any() and not absent.all() else np.inf
    for gesture, start_s, complete_s, end_s, settled_s in stream.spans.tolist():
        # A slow performer pauses for longer. Once the hand is gone there is nothing to wait for.
        slowness = min(max((complete_s - start_s) / _USUAL_S, 0.5), 1.7) ** 0.6
        wait_s = min(waits_s[int(gesture)] * slowness, max(gone_s - complete_s, -_CUT_OFF_S))
        until_s = max(end_s + wait_s + _REPORTED_S, settled_s + _AFTER_RETURN_S)
        if gone_s < min(until_s + _PARTING_S, stream.times[0] + _BRIEF_S):
            until_s = np.inf
        start, complete, until, faded = times.searchsorted(
            [start_s, complete_s + wait_s, until_s, until_s + _FADING_S]
        )
        labels[start:complete], labels[complete:until] = 1 + 2 * gesture, 2 + 2 * gesture
        weights[start:complete], weights[complete:until] = _UNDER_WAY_WEIGHT, 1
        weights[until:faded] = 0
    weights[-1:] = 0  # The next example clears its state.
    return rows


def _examples(clips: Clips, waits_s: Floats, seed: int) -> Iterator[Array]:
    """Without end: every clip once in some order, and then again through other trackers."""
    random = np.random.default_rng(seed)
    for first in count(0, len(clips)):
        order = random.permutation(len(clips))
        for rows in np.array_split(order, -(-len(clips) // _CLIPS_AT_ONCE)):
            for stream in tracked_streams(clips[rows], seed, first + rows):
                yield example_of(stream, waits_s)


def _batches(examples: Iterator[Array]) -> Iterator[Array]:
    """(ticks, streams, columns). Each stream of a batch goes on where it left off in the last."""
    lanes = [next(examples) for _ in range(_STREAMS)]
    while True:
        for n in range(_STREAMS):
            while len(lanes[n]) < _UNROLLED:
                lanes[n] = np.concatenate([lanes[n], next(examples)])
        yield np.stack([lane[:_UNROLLED] for lane in lanes], axis=1)
        lanes = [lane[_UNROLLED:] for lane in lanes]


def learn(optimiser: Optimiser, clips: Clips, waits_s: Floats, seed: int, steps: int) -> Weights:
    weights = optimiser.weights
    state = np.zeros((_STREAMS, len(weights.recurrent)), np.float32)
    for step, batch in zip(range(steps), _batches(_examples(clips, waits_s, seed)), strict=False):
        features, kept = np.ascontiguousarray(batch[..., :FEATURES]), batch[..., _KEPT, None]
        seen = forward(weights, features, state, kept)
        state, slopes, done = seen.states[-1], seen.probabilities, (step + 0.5) / steps
        slopes[*np.indices(slopes.shape[:2]), batch[..., _LABEL].astype(int)] -= 1
        slopes *= batch[..., _WEIGHT, None]
        pace = min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN)
        optimiser.step(gradients(weights, features, kept, seen, slopes), pace)
    return weights
