"""Following stripes up and down from the rows that were matched.

This reaches the fingers, which are too narrow to show a unique run of colours. Each mark holds a
place in the pattern (-1 for none) and a margin: the evidence for it, in eighths of a logarithm.
"""

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel

_SURE = 16  # What a run's last mark has, if both its colour and its gap fit.
_SETTLED = 40  # A mark with this margin needs no help from beside it.
_FAINT, _WRONG_COLOUR = 4, -16
_LONGEST_RUN = 5
# A link is broken by any of: a shift or a bend of so many pitches, or this much change of colour.
_FIRMEST_LINK, _REACH, _BEND, _CHANGE = 64, 0.4, 0.2, 0.67
# Every few rows, a short run may take a place so near that of the last surface, at this cost.
_RESUME_EVERY, _NEAR_PLACES, _NEAR_COST = 4, 5, 30

Opinions = tuple[Array, Array]
"""Places and margins."""
Clues = tuple[Floats, Array, Ints, Array]
"""The marks' x in pitches, their `spacing` and `colour_cells`, and the evidence table."""


@kernel
def link_rows(
    starts: Ints, xs: Floats, colours: Floats, pitch_px: float
) -> tuple[Ints, Ints, Array]:
    """Each mark's continuations above and below, or -1, and the evidence for the one above."""
    above, below = np.full(len(xs), -1, np.int32), np.full(len(xs), -1, np.int32)
    firmness, slopes = np.zeros(len(xs), np.int16), np.zeros(len(xs), np.float32)
    reach, one = np.float32(_REACH * pitch_px), np.uint64(1)
    per_bend, per_change = np.float32(1 / (_BEND * pitch_px)), np.float32(1 / _CHANGE)
    for y in range(1, len(starts) - 1):
        k, start = np.uint64(starts[y - 1]), np.uint64(starts[y])
        if k == start:
            continue
        for i in range(start, np.uint64(starts[y + 1])):
            while k + one < start and xs[k] + xs[k + one] < xs[i] + xs[i]:
                k += one
            slope = xs[i] - xs[k]
            if abs(slope) < reach:
                change = size = np.float32(0)
                for c in range(3):
                    change += abs(colours[i, c] - colours[k, c])
                    size += abs(colours[i, c]) + abs(colours[k, c])
                mismatch = per_bend * abs(slope - slopes[k]) + per_change * change / size
                slopes[i] = slope
                if mismatch < 1:
                    above[i], below[k] = k, i
                    firmness[i] = np.float32(_FIRMEST_LINK) * (np.float32(1) - mismatch)
    return above, below, firmness


@kernel
def _weigh(place: int, margin: int, other: int, other_margin: int) -> tuple[int, int]:
    """Join two opinions. Rows share their errors, so agreement adds nothing."""
    joined = max(margin, other_margin) if place == other else abs(margin - other_margin)
    return (place if margin > other_margin else other), joined


@kernel
def _run(clues: Clues, margins: Array, i: int, way: int, stop: int, place: int) -> tuple[int, int]:
    """The evidence for, and length of, the best run of unsettled marks from mark i at `place`."""
    _, steps, cells, table = clues
    total, best, length = np.int64(0), np.int64(0), 0
    for n in range(min((stop - i) * way, _LONGEST_RUN)):
        k, own = i + n * way, place + n * way
        if not 0 <= own < table.shape[1] or margins[k] >= _SETTLED:
            break
        total += table[cells[k], own] + (steps[k + (way < 0)] if n else 0)
        if total > best:
            best, length = total, n + 1
        elif total <= best + _WRONG_COLOUR:
            break
    return int(best), length


@kernel
def _grow(clues: Clues, opinions: Opinions, uncertain: Ints, first: int, end: int) -> None:
    """Pass places on sideways. Stripes cross a slanting finger, so no one of them is enough."""
    (places, margins), steps = opinions, clues[1]
    for way, stop in ((1, end), (-1, first - 1)):
        for n in range(len(uncertain)):
            i = uncertain[n if way > 0 else len(uncertain) - 1 - n]
            if first <= i - way < end and margins[i - way] >= max(_SURE, margins[i] + 1):
                place, step = places[i - way] + way, steps[i + (way < 0)]
                if step <= _WRONG_COLOUR:
                    continue
                evidence = step + _run(clues, margins, i, way, stop, place)[0]
                margin = min(evidence, margins[i - way])
                if margin > _FAINT:
                    places[i], margins[i] = _weigh(places[i], margins[i], place, margin)


@kernel
def _resume(clues: Clues, opinions: Opinions, leads: Floats, first: int, end: int) -> None:
    """Identify short runs, such as a finger behind a thumb, by the surface last seen there.

    It lies at much the same depth, which leaves few places to choose from. `leads` remembers, for
    each pitch across the picture, how far the places there were ahead of the pitches.
    """
    (places, margins), pitches, steps = opinions, clues[0], clues[1]
    for i in range(first, end):
        column = int(pitches[i])
        if margins[i] < _SURE and steps[i + 1] >= 0 and margins[min(i + 2, end - 1)] < _SURE:
            expected, place, length, best, rival = round(leads[column] + pitches[i]), 0, 0, 0, 0
            for option in range(expected - _NEAR_PLACES, expected + _NEAR_PLACES + 1):
                evidence, count = _run(clues, margins, i, 1, end, option)
                rival = max(rival, min(best, evidence))
                if evidence > best:
                    place, length, best = option, count, evidence
            margin = best - max(rival, _NEAR_COST)
            if margin >= _SURE:
                for n in range(length):
                    places[i + n], margins[i + n] = place + n, min(margin, _SETTLED - 1)
        elif margins[i] >= _SETTLED:
            leads[column] = places[i] - pitches[i]


@kernel
def _sweep(
    starts: Ints, clues: Clues, matched: Opinions, links: Ints, firmness: Array, downwards: bool
) -> Opinions:
    """Carry opinions from row to row."""
    opinions = places, margins = matched[0].copy(), matched[1].copy()
    pitches, _, cells, table = clues
    height, uncertain = len(starts) - 1, np.empty(np.diff(starts).max(), np.int64)
    leads = np.full(int(pitches.max()) + 1, -1e4, np.float32)
    for row in range(height):
        y, count = row if downwards else height - 1 - row, 0
        for i in range(np.uint64(starts[y]), np.uint64(starts[y + 1])):
            last = np.uint64(links[i])
            if links[i] >= 0 and margins[last] > 0:
                place, carried = places[last], firmness[i if downwards else last]
                carried = min(carried, margins[last])
                if table[cells[i], np.uint16(place)] > _WRONG_COLOUR:
                    places[i], margins[i] = _weigh(places[i], margins[i], place, carried)
            uncertain[count] = i
            count += margins[i] < _SETTLED
        _grow(clues, opinions, uncertain[:count], starts[y], starts[y + 1])
        if row % _RESUME_EVERY == 0:
            _resume(clues, opinions, leads, starts[y], starts[y + 1])
    return opinions


@kernel
def _decide(down: Opinions, up: Opinions, above: Ints, below: Ints) -> Array:
    places, sure = np.empty_like(down[0]), np.empty_like(down[0])
    for i in range(len(places)):
        place, margin = _weigh(down[0][i], down[1][i], up[0][i], up[1][i])
        sure[i] = place if margin >= _SURE else -1
    # Blur carries a stripe beyond its end, on to the next surface, so its last rows are left out.
    for i in range(len(places)):
        whole = min(above[i], below[i]) >= 0 and sure[above[i]] == sure[i] == sure[below[i]]
        places[i] = sure[i] if whole else -1
    return places


def follow(starts: Ints, clues: Clues, matched: Opinions, links: tuple[Ints, Ints, Array]) -> Array:
    """Every mark's place, or -1 where it is unsure, from `match_rows` and `link_rows`."""
    above, below, firmness = links
    down = _sweep(starts, clues, matched, above, firmness, True)
    return _decide(down, _sweep(starts, clues, matched, below, firmness, False), above, below)
