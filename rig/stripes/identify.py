"""Which of the pattern's marks each mark in a picture is.

Some rows are matched against the pattern, as a hidden Markov model in which stripes may be hidden,
false or out of order. What is learned there is carried up and down each stripe, and so reaches
fingers, which are too narrow to show a unique run of colours.
"""

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel
from .colours import NAT

NONE = -1
# Costs and margins, as evidence.
_BEGIN = 4 * NAT  # Of a run, beside the log of the number of places at which it could begin.
_SKIP = 4 * NAT  # Of one or two hidden marks.
_FALSE = 4 * NAT  # Of a false mark within a run.
_EVEN, _UNEVEN = NAT // 2, 3 * NAT  # The most that spacing says for and against a step.
_SURE = 3 * NAT // 2
_FIRMEST_LINK = 8 * NAT
_WRONG_COLOUR = -2 * NAT
_NEVER = -8000
_PAD = 3


@kernel
def _spacing(x: Floats, steps: Array, skips: Array) -> None:
    """The evidence that mark i follows mark i - 1 directly, and that it follows but one."""
    for i in range(1, len(x)):
        gap, nearest, double = x[i] - x[i - 1], np.float32(9), np.float32(9)
        for k in (i - 1, i + 1):
            if 0 < k < len(x):
                other = x[k] - x[k - 1]
                nearest = min(nearest, max(gap, other) / min(gap, other))
                double = min(double, max(gap, other + other) / min(gap, other + other))
        steps[i] = max(min(_EVEN - 4 * NAT * (nearest - 1.15), _EVEN), -_UNEVEN)
        skips[i] = -_SKIP // 2 if double < 1.25 else -_SKIP


@kernel
def _advance(
    before: Array, way: int, own: Array, step: int, skip: int, fresh: int, base: int, out: Array
) -> int:
    """One step of the best scores by place, along the pattern (`way` 1) or back (-1).

    `before` and `out` are padded. Scores are taken less `base`. Gives the best of `out`.
    """
    same, one = before[_PAD:], before[_PAD - way :]
    two, three, new = before[_PAD - 2 * way :], before[_PAD - 3 * way :], out[_PAD:]
    short = np.int16
    a, b, c = short(step - base), short(skip - base), short(-_SKIP - base)
    d, e, best = short(fresh - base), short(-_FALSE - base), short(_NEVER)
    for j in range(len(own)):
        value = max(short(one[j] + a), short(two[j] + b), short(three[j] + c), d)
        new[j] = max(short(value + own[j]), short(same[j] + e))
        best = max(best, new[j])
    return int(best)


@kernel
def match_rows(
    starts: Ints, xs: Floats, cells: Ints, table: Array, rows: Ints
) -> tuple[Array, Array]:
    """For each mark of `rows`, its likeliest place, and the margin over any other or none."""
    places, margins = np.full(len(xs), NONE, np.int16), np.zeros(len(xs), np.int16)
    count, longest = table.shape[1], np.diff(starts).max() + 1
    begin, short = _BEGIN + int(NAT * np.log(count)), np.int16
    ahead = np.full((longest + 1, count + 2 * _PAD), _NEVER, np.int16)
    back = np.full((2, count + 2 * _PAD), _NEVER, np.int16)
    nothing, belief = ahead[longest], np.empty(count, np.int16)
    steps, skips = np.zeros(longest + 1, np.int64), np.zeros(longest + 1, np.int64)
    numbers = np.arange(count).astype(np.int16)
    for y in rows:
        first, n = starts[y], starts[y + 1] - starts[y]
        _spacing(xs[first : first + n], steps, skips)
        # Each mark's scores are relative to that of its being no stripe, which is thus 0.
        best = 0
        for i in range(n):
            before, own, base = (
                ahead[i - 1] if i else nothing,
                table[cells[first + i]],
                max(best, 0),
            )
            best = _advance(before, 1, own, steps[i], skips[i], base - begin, base, ahead[i])
        best = 0
        for i in range(n - 1, -1, -1):
            after, own = back[(i + 1) % 2] if i < n - 1 else nothing, table[cells[first + i]]
            base = max(best, 0)
            best = _advance(
                after, -1, own, steps[i + 1], skips[i + 1], base - begin, base, back[i % 2]
            )
            left, right, top = ahead[i, _PAD:], back[i % 2, _PAD:], short(_NEVER)
            for j in range(count):
                belief[j] = short(short(left[j] + right[j]) - own[j])
                top = max(top, belief[j])
            if top + begin <= 0:
                continue
            place, second = short(0), short(-begin)
            for j in range(count):
                place = max(place, numbers[j] if belief[j] == top else short(0))
            belief[place] = _NEVER
            for j in range(count):
                second = max(second, belief[j])
            if own[place] > _WRONG_COLOUR:
                places[first + i], margins[first + i] = place, top - second
    return places, margins


@kernel
def link_rows(starts: Ints, xs: Floats, colours: Floats, pitch_px: float) -> tuple[Ints, Array]:
    """Each mark's continuation in the row above, or NONE, and the evidence that it is one."""
    above, firmness = np.full(len(xs), NONE, np.int32), np.zeros(len(xs), np.int16)
    slopes = np.zeros(len(xs), np.float32)
    reach = np.float32(0.4 * pitch_px)
    per_bend = np.float32(5 / pitch_px)
    for y in range(1, len(starts) - 1):
        k, last = starts[y - 1], starts[y] - 1
        if k > last:
            continue
        for i in range(starts[y], starts[y + 1]):
            while k < last and xs[k] + xs[k + 1] < 2 * xs[i]:
                k += 1
            slope = xs[i] - xs[k]
            if abs(slope) < reach:
                change = size = np.float32(0)
                for c in range(3):
                    change += abs(colours[i, c] - colours[k, c])
                    size += abs(colours[i, c]) + abs(colours[k, c])
                doubt = per_bend * abs(slope - slopes[k]) + np.float32(1.5) * change / size
                slopes[i] = slope
                if doubt < 1:
                    above[i], firmness[i] = k, _FIRMEST_LINK * (1 - doubt)
    return above, firmness


@kernel
def _weigh(place: int, margin: int, other: int, other_margin: int) -> tuple[int, int]:
    """Join two opinions. Rows share their errors, so agreement adds nothing."""
    if place == other:
        return place, max(margin, other_margin)
    return (place if margin > other_margin else other), abs(margin - other_margin)


@kernel
def spread(
    places: Array, margins: Array, above: Ints, firmness: Array, cells: Ints, table: Array
) -> Array:
    """Every mark's place, or NONE where it is unsure, from those of the matched rows."""
    down, down_margins = places.copy(), margins.copy()
    for i in range(len(places)):
        k = above[i]
        if k != NONE and down[k] != NONE and table[cells[i], down[k]] > _WRONG_COLOUR:
            carried = min(down_margins[k], firmness[i])
            down[i], down_margins[i] = _weigh(places[i], margins[i], down[k], carried)
    up, up_margins = np.full(len(places), NONE, np.int16), np.zeros(len(places), np.int16)
    for i in range(len(places) - 1, -1, -1):
        place, margin = _weigh(down[i], down_margins[i], up[i], up_margins[i])
        down[i] = place if margin >= _SURE else NONE
        place, margin = _weigh(places[i], margins[i], up[i], up_margins[i])
        k = above[i]
        if k != NONE and place != NONE and table[cells[k], place] > _WRONG_COLOUR:
            up[k], up_margins[k] = place, min(margin, firmness[i])
    return down
