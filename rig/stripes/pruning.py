"""Removing unreliable readings: where colours clip, at outlines, and under a wrong RIG."""

import cv2
import numpy as np

from ...core.arrays import Array, Bools, Bytes, Floats, Ints, bare_kernel, kernel
from .surface import Stripes

_CLIPPED = 250  # JPEG blurs the limit.
_HARMLESS_SHARE = 0.25  # So much may clip in the channels that are on, and hide nothing.
_SAMPLE_ROWS = 24
_MARKS_PER_SHARE = 40  # Beyond that, a run needs a mark for each fortieth.
_AROUND = 6  # Pitches to each side of a run's middle, in which the share is counted.

_BEHIND_MM = 120  # Further than a palm lies behind its fingers.
_CELL, _REACH_CELLS = 1.6, 2  # A cell's side is in pitches.

_LEAST_RUNS = 20  # Of joined marks.
_LEAST_DEEP = 0.05  # A RIG that gives depth to a smaller share of them is wrong.
_CURVED = 0.15  # A change of slope beyond what noise gives a flat wall.
_MOST_HOLLOW, _HOLLOW_PER_ROUND = 0.1, 15  # A share of the runs, and a ratio to those that bulge.


def misplacement(stripes: Stripes, nearness: Floats, focal_px: float) -> str | None:
    """What a RIG does to a picture, if that shows that its projector stands elsewhere.

    Most mistakes leave no ray meeting its stripe. The inverse of the right transform is a valid
    rig too, lit from the other side: it turns the scene inside out, and bends walls into troughs.
    """
    runs, deep, hollow, bulging = _count_runs(stripes.x, stripes.joined, nearness, focal_px)
    if runs < _LEAST_RUNS:
        return None if nearness.any() else "gives them no depth"
    if deep < _LEAST_DEEP * runs:
        return "gives them no depth"
    if hollow > max(_LEAST_RUNS / 2, _MOST_HOLLOW * deep, _HOLLOW_PER_ROUND * bulging):
        return "makes every surface hollow"
    return None


@bare_kernel
def _count_runs(
    xs: Floats, joined: Bools, nearness: Floats, focal_px: float
) -> tuple[int, int, int, int]:
    """Runs of five joined marks or more: all, those with depth, the hollow and the bulging."""
    runs = deep = hollow = bulging = first = 0
    for last in range(len(joined)):
        if joined[last]:
            continue
        if last - first >= 4:
            # Along a row, a plane's nearness is linear. A room's corner bends only half of a run.
            least, slope, signs = nearness[first], 0.0, 0
            for k in range(4):
                a, b = first + k * (last - first) // 4, first + (k + 1) * (last - first) // 4
                least, before = min(least, nearness[b]), slope
                slope = focal_px * (nearness[b] - nearness[a]) / max(xs[b] - xs[a], 1.0)
                curved = _CURVED * nearness[(first + last) // 2]
                signs += k % 2 * (int(slope - before > curved) - int(before - slope > curved))
            runs, deep = runs + 1, deep + (least > 0)
            hollow += least > 0 and signs == 2
            bulging += least > 0 and signs == -2
        first = last + 1
    return runs, deep, hollow, bulging


def overexposure(picture: Bytes) -> float:
    """How much of a picture clips, from 0 for none to 1 for enough to hide its stripes."""
    rows = picture[:: len(picture) // _SAMPLE_ROWS + 1]
    return min(np.count_nonzero(rows >= _CLIPPED) / (rows.size * _HARMLESS_SHARE), 1)


@bare_kernel
def drop_clipped(
    rows: Bytes, band: int, starts: Ints, xs: Floats, joined: Bools, pitch_px: float
) -> None:
    """Unjoin the runs that are short for how much clips around them. `rows` are flat.

    Clipping hides some stripes and recolours others, so a few may fit a wrong place by chance.
    """
    enough, reach = _MARKS_PER_SHARE * (1 - _HARMLESS_SHARE), int(_AROUND * pitch_px)
    for y in range(len(starts) - 1):
        row, first, brightest = rows[y * band], starts[y], np.uint8(0)
        for x in range(len(row)):
            brightest = max(brightest, row[x])
        for last in range(first, starts[y + 1] if brightest >= _CLIPPED else first):
            if joined[last]:
                continue
            marks = last + 1 - first
            if 1 < marks < enough:
                middle, clipped = int(xs[first] + xs[last]) // 2, 0
                around = row[3 * max(middle - reach, 0) : 3 * (middle + reach)]
                for x in range(len(around)):
                    clipped += around[x] >= _CLIPPED
                if marks < _MARKS_PER_SHARE * (clipped / len(around) - _HARMLESS_SHARE):
                    for i in range(first, last):
                        joined[i] = False
            first = last + 1


@kernel
def _nearest(bits: Array, side: int, tall: int) -> Array:
    """The greatest value in each cell. Positive floats sort as their bits do."""
    height, width = bits.shape
    cells = np.zeros((-(-height // tall), -(-width // side)), np.uint32)
    most = np.zeros(cells.shape[1] * side, np.uint32)
    for j in range(len(cells)):
        for x in range(width):
            most[x] = 0
        for y in range(j * tall, min((j + 1) * tall, height)):
            for x in range(width):
                most[x] = max(most[x], bits[y, x])
        for k in range(side):
            for i in range(cells.shape[1]):
                cells[j, i] = max(cells[j, i], most[np.uint64(i * side + k)])
    return cells


@kernel
def _trim(nearness: Floats, least: Floats, side: int, tall: int, rim: int) -> None:
    height, width = nearness.shape
    floor, zero = np.empty(least.shape[1] * side, np.float32), np.float32(0)
    # How many rows each column has been read for. The picture's own edges are no outline.
    read = np.full(width, rim, np.int32)
    for y in range(height + rim):
        if y % tall == 0 and y < height:
            for k in range(side):
                for i in range(least.shape[1]):
                    floor[np.uint64(i * side + k)] = least[y // tall, i]
        row, earlier = nearness[min(y, height - 1)], nearness[max(y - rim, 0)]
        for x in range(width):
            read[x] = np.int32(read[x] + 1) * np.int32(row[x] > floor[x])
        for x in range(width if y >= rim else 0):
            earlier[x] *= np.float32(1) if read[x] > 2 * rim else zero


def trim_outlines(nearness: Floats, pitch_px: float, band: int, rim_rows: int) -> None:
    """Clear what may belong to another surface, in a picture of 1 / depth with upright stripes.

    A surface's edge is dark, so the stripes of what lies behind seem to run on into it. Those go,
    and so do its own first and last `rim_rows`, which may be filled across a gap to a neighbour.
    """
    side = round(_CELL * pitch_px)
    tall = max(round(side / band), 1)
    cells = _nearest(nearness.view(np.uint32), side, tall).view(np.float32)
    nearest: Array = cv2.dilate(cells, np.ones((2 * _REACH_CELLS + 1,) * 2, np.uint8))
    _trim(nearness, nearest / (1 + _BEHIND_MM * nearest), side, tall, rim_rows)
