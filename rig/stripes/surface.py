"""From identified marks to a surface: filling between neighbours, but not across a depth edge."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Bytes, Floats, Ints, inlined, kernel
from ...core.lanes import LANES, counting, floats, store_within, where

_WIDEST = 2.5  # The widest gap on one surface, in usual pitches.
_CURVING = 2.0  # A gap may change by so many times the change before it.
_STEP_JITTERS = 2.5  # On a flat surface, a gap that is off by so many jitters holds a step.
_OVERHANG = 0.18  # In gaps: the middle of a line, which surely lies on its surface.
# A surface loses so much of a gap if one that is this much nearer lies within so many gaps.
_CUT, _NEARER, _CUTTING_GAPS = 0.27, 1.01, 3.5


class Stripes(NamedTuple):
    """A picture's n identified marks, turned so that the pattern runs from left to right."""

    starts: Ints  # (H + 1,): row y has the marks from starts[y] to starts[y + 1]
    x: Floats  # (n,)
    places: Array  # (n,) index into the pattern's marks
    joined: Bools  # (n,) whether the mark lies on one surface with the next
    picture: Bytes  # (H, W, 3) in which they were found


@kernel
def _identified(
    starts: Ints, xs: Floats, places: Array, shifts: Floats, pitch: float
) -> tuple[Ints, Floats, Array]:
    """The marks that have a place, and one to spare. A stripe with two peaks becomes one mark."""
    kept_starts, n, one = np.zeros_like(starts), np.uint64(0), np.uint64(1)
    x, kept = np.empty(len(xs) + 1, np.float32), np.empty(len(xs) + 1, np.int16)
    for y in range(len(starts) - 1):
        last = -1
        for i in range(np.uint64(starts[y]), np.uint64(starts[y + 1])):
            if places[i] < 0:
                continue
            true = max(xs[i] - shifts[np.uint16(places[i])], np.float32(0))
            if places[i] == last and true - x[n - one] < pitch:
                x[n - one] = (x[n - one] + true) / 2
            else:
                x[n], kept[n], last = true, places[i], places[i]
                n += one
        kept_starts[y + 1] = n
    x[n], kept[n] = 0, -1
    return kept_starts, x[: n + one], kept[: n + one]


@inlined
def _follows(gap: Any, near: Any, far: Any, jitter: Any, most: Any) -> Any:
    """Whether a gap continues the two on one side of it, of which an absent one is 0."""
    trend = abs(near - far) if near < most * far or far == 0 else np.float32(0)
    allowed = jitter * near + np.float32(_CURVING) * trend
    return (abs(gap - near) < allowed) & (gap < most * near) & (near < most * gap)


@kernel
def join(
    starts: Ints,
    xs: Floats,
    places: Array,
    shifts: Floats,
    pitch_px: float,
    jitter: float,
    tolerance: float,
) -> tuple[Ints, Floats, Array, Bools]:
    """The marks of `Stripes`. A depth edge shows as a gap that continues neither side.

    Successive stripes may lie on two surfaces, with a shadow between them, so order is no proof.
    One missing mark is bridged if the gaps on both sides leave just its room.
    """
    starts, x, places = _identified(starts, xs, places, shifts, pitch_px)
    n, zero, usual = len(x) - 1, np.float32(0), np.float32(pitch_px)
    gaps, joined = np.zeros(n + 4, np.float32), np.empty(n, np.bool_)
    before, here, after, beyond = gaps[1:], gaps[2:], gaps[3:], gaps[4:]
    next_x, next_place = x[1:], places[1:]
    for i in range(n):
        step = next_place[i] - places[i]
        gap = (next_x[i] - x[i]) / np.float32(max(step, 1))
        here[i] = gap if (step > 0) & (step <= 2) & (gap < np.float32(_WIDEST) * usual) else zero
    before[starts] = 0
    share, most = np.float32(jitter), np.float32(tolerance)
    spread = np.float32(1 + _STEP_JITTERS * jitter)
    for i in range(n):
        left = _follows(here[i], before[i], gaps[i], share, most)
        right = _follows(here[i], after[i], beyond[i], share, most)
        alone = (max(before[i], after[i]) == 0) & _follows(here[i], usual, zero, share, most)
        direct = (next_place[i] - places[i] == 1) | (left & right)
        # A step that cuts a stripe upsets two gaps, which then agree with each other.
        low, high = min(gaps[i], beyond[i]), max(gaps[i], beyond[i])
        odd = (here[i] * spread < low) | (here[i] > spread * high)
        stepped = odd & (high - low < share * low)
        joined[i] = (left | right | alone) & direct & ~stepped
    return starts, x[:n], places[:n], joined


@inlined
def _overhang(nearness: Any, other_nearness: Any, gaps_away: Any) -> Any:
    """How many gaps a surface goes on beyond its last mark. A nearer one may have cut that mark."""
    if other_nearness > _NEARER * nearness and gaps_away < _CUTTING_GAPS:
        return np.float32(-_CUT)
    return np.float32(min(_OVERHANG, gaps_away / 2) if gaps_away > 0 else _OVERHANG)


@kernel
def fill(
    starts: Ints, xs: Floats, joined: Bools, nearness: Floats, values: Floats, width: int
) -> Floats:
    """(H, width): `values` interpolated between joined marks where both are above 0, else 0."""
    image = np.zeros((len(starts) - 1, width), np.float32)
    one, zero = np.uint64(1), np.float32(0)
    for y in range(len(image)):
        first, end, before = np.uint64(starts[y]), np.uint64(starts[y + 1]), False
        for i in range(first, end):
            after = i + one
            if joined[i] and min(values[i], values[after]) > 0:
                left, right, value = xs[i], xs[after], values[i]
                gap, start, stop = right - left, left, right
                slope = (values[after] - value) / gap
                if not before:
                    k = i - one if i > first else i
                    start -= gap * _overhang(nearness[i], nearness[k], (left - xs[k]) / gap)
                if not joined[after]:
                    k = min(after + one, end - one)
                    stop += gap * _overhang(nearness[after], nearness[k], (xs[k] - right) / gap)
                x, stop = np.int32(np.ceil(max(start, zero))), min(stop, np.float32(width))
                while (
                    np.float32(x) < stop
                ):  # The zeros beyond the gap are written over by the next.
                    at = floats(counting(x))
                    store_within(image, (y, x), where(at < stop, value + slope * (at - left), zero))
                    x += np.int32(LANES)
            before = joined[i]
    return image
