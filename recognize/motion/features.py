"""From a hand's joints at any times to a row of numbers for each fifteenth of a second.

The rows mean the same whichever joints a tracker lacks, whatever its frame rate, and whatever the
size of the hand, since distances are in units of the hand's own finger length. One function serves
training, with whole clips, and detection, with a frame at a time. The kernels share a file because
numba's cache does not follow calls into another.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Floats, kernel
from ...handmodel import skeleton as sk

TICK_HZ, FEATURES = 15, 80
ABSENT = -4
"""The feature that is above zero while the hand is out of view."""
LONGEST_GAP_S = 0.5
"""A hand that is unseen for longer starts afresh."""

_HALF_TICK_S = 0.5 / TICK_HZ
_BRIDGED_S = 0.17  # A shorter gap is filled in. In a longer one the hand counts as absent.
_NEW_S = 2.0  # How fast the feature fades that says the hand is new.
_USUAL_DISTANCE = 7.0  # In finger lengths. It turns the growth of a hand in pixels into depth.
_MEAN_S, _MEAN_TRAVEL = (0.25, 1.0, 4.0), (1.0, 3.5)  # The memories of running mean positions.
_REACH = np.cumsum(np.column_stack([np.zeros(5), sk.LINKS_MM]), axis=1)
_REACH /= _REACH[1:, -1].mean()

# The points that stand for a hand: each digit's base and tip, and the mean of the middle joints.
_BASE, _TIP, _MIDDLE, _POINTS = 0, 5, 10, 11
_INDEX, _LITTLE = 1, 4
# Pairs of points whose distance tells the hand's shape, each with its usual value and a gain.
_SPANS = np.array(
    [(_TIP + finger, _BASE + finger, 0.75, 4) for finger in range(1, 5)]
    + [(_TIP + finger, _BASE, 1, 2.5) for finger in range(1, 5)]
    + [(_TIP, _TIP + 1, 0.7, 3), (_TIP, _TIP + 2, 0.7, 2.5), (_TIP, _BASE + 4, 0.9, 3)]
    + [(_TIP + 1, _TIP + 2, 0.5, 3), (_TIP + 3, _TIP + 4, 0.4, 3), (_TIP + 1, _TIP + 4, 0.8, 3)]
)
_CHANGING = (0, 1, 3, 4, 5, 8)  # The spans whose recent change is a feature too.
_SEEN_S, _NEXT_S, _HALVES, _SIZE, _AGE_S, _NO_KNUCKLES = range(6)


class _State(NamedTuple):
    numbers: Floats  # as listed above: two times, a count of half ticks, the finger length, ...
    last: Floats  # (points, 3) at the last frame with a hand
    now: Floats  # (points, 3) at this half tick
    before: Floats  # (points, 3) at the last tick
    centre: Floats  # (3,) in the tracker's units
    place: Floats  # (3,) in finger lengths, from where the hand was first seen
    halfway: Floats  # (3,) the fingertips at the last half tick
    means: Floats  # (5, 3) running means of the fingertips' position
    spans: Floats  # running means of the changing spans


@kernel
def _distance(points: Floats, a: int, b: int) -> float:
    x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return float(np.sqrt(x * x + y * y + z * z))


@kernel
def _knuckles(points: Floats, i: int) -> float:
    return float(points[1, i] + points[2, i] + points[3, i] + points[4, i]) / 4


@kernel
def _fingertips(points: Floats, i: int) -> float:
    tips = 2 * points[_TIP + _INDEX, i] + points[_TIP + 2, i] + points[_TIP + _LITTLE, i]
    return float(tips + _knuckles(points, i)) / 5


@kernel
def _copy(source: Floats, target: Floats) -> None:
    """A slice assignment would do, but takes seconds to compile."""
    for p in range(_POINTS):
        for i in range(3):
            target[p, i] = source[p, i]


@kernel
def _key_points(joints: Floats, known: Bools, reach: Floats, points: Floats) -> float:
    """Fill in `points`, and give the hand's finger length, or 0 if too little of it is known."""
    measured, expected, some = 0.0, 0.0, int(np.argmax(known))
    points[_MIDDLE] = 0.0
    for digit in range(5):
        root, first, second, previous, end = 1 + 4 * digit, some, some, some, -1
        for j in range(root + (digit == 0), root + 4):  # Many trackers lack the thumb's base.
            if known[j]:
                if end >= 0 and digit:
                    measured += _distance(joints, j, end)
                    expected += reach[digit, j - root] - reach[digit, end - root]
                first, second = (j, j) if end < 0 else (first, j if second == first else second)
                previous, end = (j if end < 0 else end), j
        end = some = some if end < 0 else end  # A digit with no joint sits on the one before.
        beyond = 0.8 * (end < root + 3)  # A missing tip lies on from the last bone.
        for i in range(3):
            points[_BASE + digit, i] = joints[first, i]
            points[_TIP + digit, i] = joints[end, i] + beyond * (
                joints[end, i] - joints[previous, i]
            )
            points[_MIDDLE, i] += joints[second, i] / 5
    return measured / expected if expected else 0.0


@kernel
def _normalise(state: _State, points: Floats, size: float, step_s: float, pixels: bool) -> None:
    """Put `points` in finger lengths, about a place that moves as the hand has."""
    numbers, fresh = state.numbers, state.numbers[_SIZE] == 0
    numbers[_AGE_S] += step_s
    before, memory_s = (
        size if fresh else numbers[_SIZE],
        0.12 if pixels else min(numbers[_AGE_S], 3.0),
    )
    size = numbers[_SIZE] = before + (size - before) * step_s / (step_s + memory_s)
    for i in range(3):
        centre = 0.0
        for p in range(_POINTS):
            centre += points[p, i] / _POINTS
        if pixels and i == 2:
            state.place[i] -= _USUAL_DISTANCE * np.log(size / before)
        elif not fresh:
            state.place[i] += (centre - state.centre[i]) / size
        state.centre[i] = centre
        for p in range(_POINTS):
            points[p, i] = (points[p, i] - centre) / size + state.place[i]


@kernel
def _squash(row: Floats, at: int, knee: float, gain: float) -> None:
    """Compress the length of the vector `at` this place, so that slow and quick ones both tell."""
    scale = gain / np.sqrt(np.sqrt(row[at] ** 2 + row[at + 1] ** 2 + row[at + 2] ** 2) + knee)
    for i in range(3):
        row[at + i] *= scale


@kernel
def _describe_movement(state: _State, row: Floats) -> None:
    """35 features: how the hand and its parts move and turn, and where it has been lately."""
    now, before, spread = state.now, state.before, 1e-3
    for i in range(3):
        row[i] = row[15 + i] = row[20 + i] = 0.0
        for p in range(_POINTS):
            row[i] += (now[p, i] - before[p, i]) / _POINTS
            row[20 + i] += now[p, i] / _POINTS  # The centre, until the turn is known.
        for n, p in enumerate((_BASE + 2, _TIP + _INDEX, _TIP + _LITTLE)):
            row[3 + 3 * n + i] = now[p, i] - before[p, i] - row[i] * (n == 2)
        row[12 + i] = 2 * (_fingertips(now, i) - state.halfway[i])
    for p in range(_POINTS):
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            row[15 + i] += (now[p, j] - row[20 + j]) * (now[p, k] - before[p, k] - row[k])
            row[15 + i] -= (now[p, k] - row[20 + k]) * (now[p, j] - before[p, j] - row[j])
            spread += (now[p, i] - row[20 + i]) ** 2
    travel = np.sqrt(row[0] ** 2 + row[1] ** 2 + row[2] ** 2)
    row[18] = 0.6 * np.log(travel + 0.02) + 1.3
    row[19] = 3 * (row[6] ** 2 + row[7] ** 2 + row[8] ** 2) ** 0.25 - 1
    for i in range(3):
        row[15 + i] /= spread
    for at in range(0, 18, 3):
        _squash(row, at, 0.04, 2.2)
    for m in range(5):
        share = 1 / (1 + _MEAN_S[m] * TICK_HZ) if m < 3 else travel / (travel + _MEAN_TRAVEL[m - 3])
        for i in range(3):
            state.means[m, i] += share * (_fingertips(now, i) - state.means[m, i])
            row[20 + 3 * m + i] = _fingertips(now, i) - state.means[m, i]
        _squash(row, 20 + 3 * m, 0.5, 1.5)


@kernel
def _describe_hand(state: _State, spans: Floats, row: Floats) -> None:
    """41 features: which way the hand is held, its shape, and how that has been changing."""
    now = state.now
    for i in range(3):
        for n, p in enumerate((_TIP, _TIP + _INDEX, _TIP + 2, _TIP + _LITTLE, _BASE)):
            row[3 * n + i] = 1.5 * (now[p, i] - _knuckles(now, i))
        row[15 + i] = 3 * (now[_MIDDLE, i] - _knuckles(now, i))
        row[18 + i] = 2 * (now[_BASE + _INDEX, i] - now[_BASE + _LITTLE, i])
    for n in range(len(spans)):
        row[21 + n] = spans[n, 3] * (
            _distance(now, int(spans[n, 0]), int(spans[n, 1])) - spans[n, 2]
        )
    for n, span in enumerate(_CHANGING):
        share = 0.3 if state.numbers[_HALVES] > 2 else 1.0
        state.spans[n] += share * (row[21 + span] - state.spans[n])
        row[35 + n] = 1.5 * (row[21 + span] - state.spans[n])


@kernel
def _advance(
    state: _State,
    times: Floats,
    joints: Floats,
    known: Bools,
    pixels: bool,
    reach: Floats,
    spans: Floats,
    rows: Floats,
) -> int:
    """Take in frames, write a row for each tick that they complete, and give how many."""
    numbers, points, count = state.numbers, np.empty((_POINTS, 3)), 0
    for f in range(len(times)):
        size, fresh = _key_points(joints[f], known[f], reach, points), numbers[_SIZE] == 0
        if size > 0:
            if fresh:
                numbers[_SEEN_S] = numbers[_NEXT_S] = times[f]
            _normalise(state, points, size, max(times[f] - numbers[_SEEN_S], 1e-3), pixels)
            numbers[_NO_KNUCKLES] = not known[f, 5] and not known[f, 9]
            if fresh:
                _copy(points, state.last)
                _copy(points, state.before)
        elif fresh or times[f] - numbers[_SEEN_S] < _BRIDGED_S:
            continue
        else:
            _copy(state.last, points)
        while numbers[_NEXT_S] <= times[f] + 1e-3 and count < len(rows):
            share = (numbers[_NEXT_S] - numbers[_SEEN_S]) / (times[f] - numbers[_SEEN_S] + 1e-6)
            for p in range(_POINTS):
                for i in range(3):
                    state.now[p, i] = state.last[p, i] + min(share, 1.0) * (
                        points[p, i] - state.last[p, i]
                    )
            numbers[_NEXT_S] += _HALF_TICK_S
            numbers[_HALVES] += 1
            if numbers[_HALVES] % 2:
                for i in range(3):
                    state.halfway[i] = _fingertips(state.now, i)
                    for m in range(5 if numbers[_HALVES] == 1 else 0):
                        state.means[m, i] = state.halfway[i]
                continue
            row, count = rows[count], count + 1
            _describe_movement(state, row)
            _describe_hand(state, spans, row[35:])
            row[ABSENT] = 2.0 * (size == 0)
            row[-3] = 2 * np.exp(-numbers[_HALVES] * _HALF_TICK_S / _NEW_S)
            row[-2], row[-1] = pixels, numbers[_NO_KNUCKLES]
            _copy(state.now, state.before)
        if size > 0:
            numbers[_SEEN_S] = times[f]
            _copy(points, state.last)
    return count


class FeatureStream:
    """The features of one hand, from when it comes into view."""

    def __init__(self, *, in_pixels: bool = False) -> None:
        points, vector = (_POINTS, 3), (3,)
        shapes = (6,), points, points, points, vector, vector, vector, (5, 3), (len(_CHANGING),)
        self.in_pixels, self._state = in_pixels, _State._make(map(np.zeros, shapes))

    def push(self, times: Floats, joints: Array) -> Array:
        """(ticks, FEATURES) for (frames, 21, 3) joints, which are NaN where they are not seen."""
        numbers, joints = self._state.numbers, np.ascontiguousarray(joints, np.float32)
        seconds = times[-1] - (numbers[_NEXT_S] if numbers[_SIZE] else times[0])
        rows = np.empty((max(int(seconds * TICK_HZ), 0) + 2, FEATURES), np.float32)
        known = ~np.isnan(joints[..., 0])
        return rows[
            : _advance(self._state, times, joints, known, self.in_pixels, _REACH, _SPANS, rows)
        ]

    def whole(self, times: Floats, joints: Array) -> tuple[Floats, Array]:
        """As `push`, but with the time of each row in front."""
        rows, numbers = self.push(times, joints), self._state.numbers
        last_s = numbers[_NEXT_S] - (1 + numbers[_HALVES] % 2) * _HALF_TICK_S
        return last_s - np.arange(len(rows))[::-1] / TICK_HZ, rows
