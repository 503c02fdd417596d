"""Segments: marks that lie one below another, and so are surely of one stripe on one surface.

A picture has some tens of marks for each segment, so identifying segments is little work. A
stripe may seem to run on over a depth edge, into another of its colour. Its neighbours then do not,
so a segment also ends where one of them begins.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, kernel
from .marks import Marks

# A link to the row above is broken by any of: a shift or a bend of so many pitches, or this much
# change of colour.
_REACH, _BEND, _CHANGE = 0.45, 0.35, 0.67
# This share of the last two ends a segment. Its second mark has more room, having no slope to keep.
_LOOSE, _FIRST_LOOSE = 0.3, 0.7
_UPSETTING, _LEAST_CUT = 0.5, 3  # This share also ends its neighbours, if they have so many rows.
_WIDEST = 2.5  # The widest gap between neighbours, in pitches.
_MOST_UNEVEN = 0.25
# A gap that is this uneven, and within this share of two pitches, is taken to hide a stripe.
_SKIPPING_UNEVEN, _SKIPPING_GAP = 0.2, 0.2


class Segments(NamedTuple):
    """A picture's s segments, and the j joints at which one meets another."""

    of_mark: Ints  # (n,) each mark's segment. That is s for a mark that stands alone.
    colour: Floats  # (s, 3) the mean of its marks'
    extent: Ints  # (s, 4) its first and last mark, and their rows
    joints: Ints  # (j, 3) a segment; one below it or to its right; and how many places later
    overlap: Floats  # (j,) the rows along which the two are neighbours, or 1 for one below
    misfit: Floats  # (j,) the mean `_unevenness` of the gap, or the looseness of the link
    spread: Floats  # (j,) pitches by which the gap changes from the first row to the last


def find_segments(marks: Marks, pitch_px: float) -> Segments:
    starts, x, colour = marks
    chained = _chain(starts, x, colour, _unevenness(starts, x, pitch_px), pitch_px)
    return Segments(*_without_lone_marks(*chained))


@kernel
def _unevenness(starts: Ints, xs: Floats, pitch_px: float) -> Floats:
    """How much the gap before each mark differs from the likest gap beside it, or -1 for no gap."""
    uneven, gaps = np.empty(len(xs), np.float32), np.zeros(len(xs) + 2, np.float32)
    before, here, after, following = gaps, gaps[1:], gaps[2:], xs[1:]
    widest, zero = np.float32(_WIDEST * pitch_px), np.float32(0)
    for i in range(len(xs) - 1):
        gap = following[i] - xs[i]
        after[i] = gap if gap < widest else zero
    for start in starts:
        here[start] = 0
    for i in range(len(xs)):
        gap = max(here[i], np.float32(1e-3))
        left = abs(gap - before[i]) / (gap + before[i])
        least = min(left, abs(gap - after[i]) / (gap + after[i]), np.float32(_MOST_UNEVEN))
        uneven[i] = least if here[i] > 0 else np.float32(-1)
    return uneven


@kernel
def _chain(
    starts: Ints, xs: Floats, colours: Floats, uneven: Floats, pitch_px: float
) -> tuple[Ints, Floats, Ints, Ints, Floats]:
    """Link each mark to the nearest one above. Colours, rows and misfits are left as sums."""
    n, index, one, unit = len(xs), np.uint64, np.uint64(1), np.float32(1)
    of_mark, extent = np.empty(n, np.uint32), np.empty((n, 4), np.uint32)
    # For each segment: its colour, its rows and its slope; its neighbour and the joint with that.
    totals, beside = np.empty((n, 5), np.float32), np.empty((n, 2), np.uint32)
    joints, sums = np.empty((2 * n, 3), np.uint32), np.empty((2 * n, 4), np.float32)
    reach, per_bend = np.float32(_REACH * pitch_px), np.float32(1 / (_BEND * pitch_px))
    per_pitch, upset, fresh = np.float32(1 / pitch_px), np.empty(n, np.bool_), False
    segments, count, left = index(0), index(0), index(0)
    for y in range(len(starts) - 1):
        k, start = index(starts[max(y - 1, 0)]), index(starts[y])
        for i in range(start, index(starts[y + 1])):
            while k + one < start and xs[k] + xs[k + one] < xs[i] + xs[i]:
                k += one
            slope, loose, s, most = xs[i] - xs[k], unit, index(0), np.float32(0)
            if k < start and abs(slope) < reach:
                s, change, size = index(of_mark[k]), np.float32(0), np.float32(1e-9)
                for c in range(3):
                    mine = colours[i, c] * totals[s, 3]
                    change += abs(mine - totals[s, c])
                    size += abs(mine) + abs(totals[s, c])
                loose = per_bend * abs(slope - totals[s, 4]) + change / (np.float32(_CHANGE) * size)
                most = np.float32(_LOOSE) if totals[s, 3] > unit else np.float32(_FIRST_LOOSE)
                if (upset[s] | (fresh & (uneven[i] >= 0))) & (totals[s, 3] >= _LEAST_CUT):
                    most = np.float32(0)
            else:
                slope = np.float32(0)
            fresh = bool(loose > np.float32(_UPSETTING))
            if fresh and uneven[i] >= 0:
                upset[left] = totals[left, 3] >= _LEAST_CUT
            if loose >= most:
                if loose < unit:
                    joints[count, 0], joints[count, 1], joints[count, 2] = s, segments, 0
                    sums[count, 0], sums[count, 1], sums[count, 2], sums[count, 3] = (
                        unit,
                        loose,
                        0,
                        0,
                    )
                    count += one
                s, segments = segments, segments + one
                extent[s, 0], extent[s, 2], beside[s, 0], upset[s] = i, y, n, False
                totals[s, 0] = totals[s, 1] = totals[s, 2] = totals[s, 3] = 0
            for c in range(3):
                totals[s, c] += colours[i, c]
            totals[s, 3] += unit
            of_mark[i], totals[s, 4], extent[s, 1], extent[s, 3] = s, slope, i, y
            if uneven[i] >= 0:
                gap = (xs[i] - xs[i - one]) * per_pitch
                if beside[s, 0] != left:
                    joints[count, 0], joints[count, 1], joints[count, 2] = left, s, 1
                    sums[count, 0], sums[count, 1], sums[count, 2] = 0, 0, gap
                    beside[s, 0], beside[s, 1] = left, count
                    count += one
                sums[beside[s, 1], 0] += unit
                sums[beside[s, 1], 1] += uneven[i]
                sums[beside[s, 1], 3] = gap
            left = s
    return of_mark, totals[:segments], extent, joints[:count], sums


@kernel
def _without_lone_marks(
    of_mark: Ints, totals: Floats, extent: Ints, joints: Ints, sums: Floats
) -> tuple[Ints, Floats, Ints, Ints, Floats, Floats, Floats]:
    """The fields of `Segments`. Most that `_chain` finds are one mark, of noise or at an edge."""
    numbers, count = np.empty(len(totals), np.uint32), 0
    for s in range(len(totals)):
        count += totals[s, 3] > 1
    colour, kept = np.empty((count, 3), np.float32), 0
    for s in range(len(totals)):
        numbers[s] = count
        if totals[s, 3] > 1:
            for c in range(3):
                colour[kept, c] = totals[s, c] / totals[s, 3]
            for c in range(4):
                extent[kept, c] = extent[s, c]
            numbers[s], kept = kept, kept + 1
    for i in range(len(of_mark)):
        of_mark[i] = numbers[of_mark[i]]
    measures, kept = np.empty((3, len(joints)), np.float32), 0
    overlap, misfit, spread = measures[0], measures[1], measures[2]
    for j in range(len(joints)):
        a, b = numbers[joints[j, 0]], numbers[joints[j, 1]]
        joints[kept, 0], joints[kept, 1], joints[kept, 2] = a, b, joints[j, 2]
        overlap[kept], misfit[kept] = sums[j, 0], sums[j, 1] / sums[j, 0]
        spread[kept] = abs(sums[j, 3] - sums[j, 2])
        half = (sums[j, 2] + sums[j, 3]) / 4
        if misfit[kept] > _SKIPPING_UNEVEN and abs(half - 1) < _SKIPPING_GAP:
            joints[kept, 2], misfit[kept] = 2, _SKIPPING_UNEVEN / 2 + abs(half - 1) / 2
        kept += (max(a, b) < count) & (a != b)
    return (
        of_mark,
        colour,
        extent[:count],
        joints[:kept],
        overlap[:kept],
        misfit[:kept],
        spread[:kept],
    )
