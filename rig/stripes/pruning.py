"""Removing unreliable readings: where colours clip, at outlines, and under a wrong RIG."""

import cv2
import numpy as np

from ...core.arrays import Array, Bools, Bytes, Floats, Ints, kernel
from .surface import Stripes

_CLIPPED = 250  # JPEG blurs the limit.
_HARMLESS_SHARE = 0.25  # So much may clip in the channels that are on, and hide nothing.
_MARKS_PER_SHARE = 40  # Beyond that, a run needs a mark for each fortieth.
_AROUND = 6  # Pitches to each side of a run's middle, in which the share is counted.

_BEHIND_MM = 120  # Further than a palm lies behind its fingers.
_CELL, _REACH_CELLS = 1.6, 2  # A cell's side is in pitches.

_RUNS, _LEAST_RUNS = 256, 20  # Of joined marks: how many are sampled, and the least needed.
_LEAST_DEEP = 0.05  # A RIG that gives depth to a smaller share of them is wrong.
_CURVED = 0.15  # A change of slope beyond what noise gives a flat wall.
_MOST_HOLLOW, _HOLLOW_PER_ROUND = 0.1, 15  # A share of the runs, and a ratio to those that bulge.


def misplacement(stripes: Stripes, nearness: Floats, focal_px: float) -> str | None:
    """What a RIG does to a picture, if that shows that its projector stands elsewhere.

    Most mistakes leave no ray meeting its stripe. The inverse of the right transform is a valid
    rig too, lit from the other side: it turns the scene inside out, and bends walls into troughs.
    """
    ends = np.flatnonzero(~stripes.joined)
    runs = np.flatnonzero(np.diff(ends) > 4)
    runs = runs[:: len(runs) // _RUNS + 1, None]
    first, last = ends[runs] + 1, ends[runs + 1]
    quarters = first + np.arange(5) * (last - first) // 4
    deep = quarters[nearness[quarters].all(axis=1)]
    if len(runs) < _LEAST_RUNS:
        return None if nearness.any() else "gives them no depth"
    if len(deep) < _LEAST_DEEP * len(runs):
        return "gives them no depth"
    # Along a row, a plane's nearness is linear. A room's corner bends only one half of a run.
    near = nearness[deep]
    slopes = focal_px * np.diff(near) / np.maximum(np.diff(stripes.x[deep]), 1) / near[:, 2:3]
    bends = np.diff(slopes)[:, ::2]
    hollow, bulging = ((sign * bends > _CURVED).all(axis=1).sum() for sign in (1, -1))
    if hollow > max(_LEAST_RUNS / 2, _MOST_HOLLOW * len(deep), _HOLLOW_PER_ROUND * bulging):
        return "makes every surface hollow"
    return None


def overexposed(picture: Bytes) -> bool:
    """Whether enough of a picture clips to hide its stripes."""
    return bool(np.mean(picture[::8] >= _CLIPPED) > _HARMLESS_SHARE)


@kernel
def drop_clipped(rows: Bytes, starts: Ints, xs: Floats, joined: Bools, pitch_px: float) -> None:
    """Unjoin the runs that are short for how much clips around them. `rows` are flat.

    Clipping hides some stripes and recolours others, so a few may fit a wrong place by chance.
    """
    enough, reach = _MARKS_PER_SHARE * (1 - _HARMLESS_SHARE), int(_AROUND * pitch_px)
    for y in range(len(rows)):
        row, first, brightest = rows[y], starts[y], np.uint8(0)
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
                    joined[first:last] = False
            first = last + 1


@kernel
def _nearest(bits: Array, side: int) -> Array:
    """The greatest value in each square cell. Positive floats sort as their bits do."""
    height, width = bits.shape
    cells = np.zeros((-(-height // side), -(-width // side)), np.uint32)
    most = np.zeros(cells.shape[1] * side, np.uint32)
    for j in range(len(cells)):
        most[:] = 0
        for y in range(j * side, min((j + 1) * side, height)):
            for x in range(width):
                most[x] = max(most[x], bits[y, x])
        for k in range(side):
            for i in range(cells.shape[1]):
                cells[j, i] = max(cells[j, i], most[np.uint64(i * side + k)])
    return cells


@kernel
def _trim(nearness: Floats, least: Floats, side: int, rim: int) -> None:
    height, width = nearness.shape
    floor, zero = np.empty(least.shape[1] * side, np.float32), np.float32(0)
    # How many rows each column has been read for. The picture's own edges are no outline.
    read = np.full(width, rim, np.int32)
    for y in range(height + rim):
        if y % side == 0 and y < height:
            for k in range(side):
                for i in range(least.shape[1]):
                    floor[np.uint64(i * side + k)] = least[y // side, i]
        row, earlier = nearness[min(y, height - 1)], nearness[max(y - rim, 0)]
        for x in range(width):
            read[x] = np.int32(read[x] + 1) * np.int32(row[x] > floor[x])
        for x in range(width if y >= rim else 0):
            earlier[x] *= np.float32(1) if read[x] > 2 * rim else zero


def trim_outlines(nearness: Floats, pitch_px: float, rim_rows: int) -> None:
    """Clear what may belong to another surface, in a picture of 1 / depth with upright stripes.

    A surface's edge is dark, so the stripes of what lies behind seem to run on into it. Those go,
    and so do its own first and last `rim_rows`, which may be filled across a gap to a neighbour.
    """
    side = round(_CELL * pitch_px)
    cells = _nearest(nearness.view(np.uint32), side).view(np.float32)
    nearest: Array = cv2.dilate(cells, np.ones((2 * _REACH_CELLS + 1,) * 2, np.uint8))
    _trim(nearness, nearest / (1 + _BEHIND_MM * nearest), side, rim_rows)
