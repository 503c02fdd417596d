"""Matching one row's marks to the pattern, as a hidden Markov model.

A row holds runs of successive marks. Within a run some may be hidden or false; between runs the
order is free, because a finger may show the stripes that belong on either side of it.
"""

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel

# Costs, as evidence, in the eighths of `colours.NAT`.
_BEGIN = 32  # Of a run, beside the log of the number of places at which it could begin.
_AT_A_BREAK = 12  # So much less, where the spacing breaks.
_SKIP = 32  # Of one or two hidden marks.
_FALSE = 32  # Of a false mark within a run.
_EVEN, _UNEVEN = 4, -24  # The most that spacing says for and against a step.
_WRONG_COLOUR = -16
_NEVER, _PAD = -8000, 16


@kernel
def spacing(xs: Floats, tolerance: float) -> Array:
    """The evidence that each mark directly follows the one before, from the gaps to either side.

    Gaps on one surface differ by up to the factor `tolerance`. Across rows a gap is negative.
    """
    steps, gaps = np.full(len(xs) + 1, _UNEVEN, np.int16), np.zeros(len(xs) + 2, np.float32)
    before, here, after, following = gaps, gaps[1:], gaps[2:], xs[1:]
    for i in range(len(xs) - 1):
        after[i] = following[i] - xs[i]
    tiny, slope = np.float32(1e-3), np.float32(2 * _EVEN / (tolerance - 1))
    for i in range(len(xs)):
        gap, one, other = max(here[i], tiny), max(before[i], tiny), max(after[i], tiny)
        ratio = min(max(gap, one) / min(gap, one), max(gap, other) / min(gap, other))
        value = min(np.float32(2 * _EVEN) - slope * (ratio - np.float32(1)), np.float32(_EVEN))
        steps[i] = np.int16(max(value, np.float32(_UNEVEN))) if here[i] > 0 else np.int16(_UNEVEN)
    return steps


@kernel
def match_rows(
    starts: Ints, steps: Array, cells: Ints, table: Array, rows: Ints
) -> tuple[Array, Array]:
    """For each mark of `rows`, its likeliest place, and the margin over any other or none.

    The best scores by place are found from the left and from the right, each relative to that of
    the mark's being no stripe. All is indexed flat and unsigned, which lets the loops vectorise.
    """
    places, margins = np.full(len(cells), -1, np.int16), np.zeros(len(cells), np.int16)
    short, index = np.int16, np.uint64
    count, stride = index(table.shape[1]), table.shape[1] + _PAD
    longest, evidence = np.diff(starts).max(), table.ravel()
    begin = _BEGIN + int(8 * np.log(table.shape[1]))
    ahead = np.full((longest + 2) * stride, _NEVER, np.int16)
    behind, before = np.empty(stride, np.int16), np.empty(stride + _PAD, np.int16)
    one, two, three, pad = index(1), index(2), index(3), index(_PAD)
    numbers = np.arange(table.shape[1]).astype(np.int16)
    for y in rows:
        first, n = starts[y], starts[y + 1] - starts[y]
        for way in (0, 1):
            before[:], best, place = _NEVER, short(0), short(0)
            for k in range(n):
                i = n - 1 - k if way else k
                own, mine = index(cells[first + i]) * count, index(i * stride)
                step, base = steps[first + i + way], max(int(best), 0)
                fresh = short(_AT_A_BREAK - begin if step < _UNEVEN // 2 else -begin)
                next_, skip, false = short(step - base), short(-_SKIP - base), short(-_FALSE - base)
                near, far = (pad + one, pad + three) if way else (pad - one, pad - three)
                middle, best = pad + two if way else pad - two, short(_NEVER)
                for j in range(count):
                    hidden = short(max(before[middle + j], before[far + j]) + skip)
                    value = max(short(before[near + j] + next_), hidden, fresh)
                    value = short(value + evidence[own + j])
                    behind[j] = max(value, short(before[pad + j] + false))
                    best = max(best, behind[j])
                if not way:
                    for j in range(count):
                        ahead[mine + j] = before[pad + j] = behind[j]
                    continue
                # The place before the last one is usually best, so it is left out of the search.
                place, rival = short(max(int(place) - 1, 0)), short(-begin)
                for j in range(count):
                    before[pad + j] = behind[j]
                    behind[j] = short(short(behind[j] + ahead[mine + j]) - evidence[own + j])
                    rival = max(rival, behind[j] if numbers[j] != place else short(_NEVER))
                if rival > behind[place] and rival > -begin:
                    place, rival = short(behind[:count].argmax()), short(-begin)
                    for j in range(count):
                        rival = max(rival, behind[j] if numbers[j] != place else short(_NEVER))
                if behind[place] > rival and evidence[own + index(place)] > _WRONG_COLOUR:
                    places[first + i], margins[first + i] = place, behind[place] - rival
    return places, margins
