"""Giving each mark its place in the pattern."""

import math

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints, kernel
from .colours import balancing, colour_cells, fit_unmixing
from .inference import LEFT_OUT, UNKNOWN, infer
from .joints import weigh
from .marks import Marks
from .patches import patch_evidence, share_of_joints
from .segments import find_segments

_PROBED_SHARE, _LEAST_PROBED = 0.01, 300  # Of the marks.
_PROBE_SURE, _SURE = 0.95, 0.6  # The probability that a place needs.
# The log evidence that a patch needs, beyond the log of the pattern's length: to be beyond doubt,
# to stand alone, and to stand once its neighbours have narrowed the choice.
_PLAIN, _ALONE, _HELPED = 5.0, 2.0, -1.0


def identify_marks(
    marks: Marks, colours: Floats, table: Floats, pitch_px: float, band: int, caution: float
) -> tuple[Array, float]:
    """Each mark's place among the pattern's `colours`, or -1, and the share that is beyond doubt.

    A few rows are identified on a first guess at the camera's colours, and give a better one.
    Each patch of stripes needs `caution` more log evidence than usual.
    """
    segments = find_segments(marks, pitch_px)
    seen, stripes = segments.colour, len(colours)
    probed = _probed(marks.starts, segments.of_mark, len(seen))
    if not len(some := seen[probed]):
        return np.full(len(marks.x), UNKNOWN, np.int16), 0.0
    guess = balancing(some, colours)
    graph = weigh(segments, guess, band / pitch_px)
    places = np.where(probed, np.int16(UNKNOWN), np.int16(LEFT_OUT))
    infer(graph, table, stripes, colour_cells(seen, guess), places, _PROBE_SURE)
    known = places >= 0
    cells = colour_cells(seen, fit_unmixing(seen[known], colours[places[known]], guess))
    places[:] = UNKNOWN
    for least in _ALONE, _HELPED:
        infer(graph, table, stripes, cells, places, _SURE)
        evidence = patch_evidence(graph, table, cells, places) - math.log(stripes)
        places[evidence < least + caution] = UNKNOWN
    share = share_of_joints(graph, evidence > _PLAIN)
    return _of_marks(places, segments.of_mark, segments.extent, segments.joints, band == 1), share


@kernel
def _probed(starts: Ints, of_mark: Ints, count: int) -> Bools:
    """Which segments cross a few rows, that are spread evenly among the marks."""
    probed, n = np.zeros(count + 1, np.bool_), len(of_mark)
    filled = 0
    for y in range(len(starts) - 1):
        filled += starts[y + 1] > starts[y]
    rows, taken = max(int(max(_PROBED_SHARE, _LEAST_PROBED / n) * filled), 2), 0
    for y in range(len(starts) - 1):
        if starts[y + 1] * rows > (taken + 0.5) * n:
            taken += 1
            for i in range(starts[y], starts[y + 1]):
                probed[of_mark[i]] = True
    return probed[:count]


@kernel
def _of_marks(places: Array, of_mark: Ints, extent: Ints, joints: Ints, trim: bool) -> Array:
    """Blur carries a stripe a row on to the next surface, and `trim` leaves that row out."""
    known, found = np.full(len(places) + 1, UNKNOWN, np.int16), np.empty(len(of_mark), np.int16)
    for s in range(len(places)):
        known[s] = places[s]
    for i in range(len(found)):
        found[i] = known[of_mark[i]]
    for s in range(len(places) if trim else 0):
        found[extent[s, 0]] = found[extent[s, 1]] = UNKNOWN
    for j in range(len(joints)):
        upper, lower = joints[j, 0], joints[j, 1]
        if joints[j, 2] == 0 and places[upper] == places[lower]:
            found[extent[upper, 1]] = found[extent[lower, 0]] = places[upper]
    return found
