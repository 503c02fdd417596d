"""Which of the pattern's stripes each segment shows, by belief propagation.

A segment's colour leaves many places in the pattern open. A joint says that the segment below has
the same place, or that the one to the right has the next, but it may be false. The likeliest joints
form a forest, on which the probability of each place is exact. So a slanting finger is identified
by all the stripes that cross it, though no one row shows enough of them.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel, summing_kernel
from .segments import Segments

UNKNOWN, LEFT_OUT = -1, -2
"""What a segment may have instead of a place."""

_LEAST = 1e-12  # Smaller probabilities would soon be denormal, which is slow.
_SPARE = 16  # Zeros around each segment's beliefs, so that they can be shifted.
# A neighbour lies at much the same depth, so places that are near its own are likelier.
_NEAR_PLACES, _NEAR = 5, 4.0
# A stripe is seldom seen twice in a row. Rows are looked up in groups of so many.
_TAKEN, _GROUP = 0.05, 4


class Graph(NamedTuple):
    segments: Segments
    trust: Floats  # (j,) the probability that each joint lies on one surface
    order: Ints  # (j,) the joints, from the likeliest
    doubt: Floats  # (s,) how much likelier each segment's look is for no stripe than for any


def infer(
    graph: Graph, table: Floats, stripes: int, cells: Ints, places: Array, sure: float
) -> None:
    """Fill in the UNKNOWN `places` for which one is more probable than `sure`.

    Each segment's colour is one of the `cells` of the `likelihood_table`.
    """
    segments, trust, order, _ = graph
    forest = nodes, *_ = _forest(segments.joints, order, places)
    beliefs = _priors(nodes, table, cells, segments.extent, places)
    _heed_known(beliefs, nodes, segments.joints, trust, places, stripes)
    _propagate(beliefs, forest, trust, stripes, sure, places)


@kernel
def _forest(joints: Ints, order: Ints, places: Array) -> tuple[Ints, Ints, Ints, Ints]:
    """Kruskal's forest of the UNKNOWN segments, with each one listed before its parent.

    Gives the segments; their parents' positions in that list, or -1; how many places each is
    ahead of its parent; and the joints between the two.
    """
    count, work = len(places), np.zeros((8, len(places)), np.int64)
    groups, degrees, mixed, positions = work[0], work[1], work[2], work[3]
    for s in range(count):
        groups[s] = s
    for j in order:
        a, b = joints[j, 0], joints[j, 1]
        if places[a] == UNKNOWN and places[b] == UNKNOWN:
            one, two = groups[a], groups[b]
            while groups[one] != one or groups[two] != two:
                one, two = groups[one], groups[two]
            groups[a] = groups[b] = groups[one] = groups[two] = min(one, two)
            if one != two:
                for end in (a, b):
                    degrees[end] += 1
                    mixed[end] ^= j  # When one joint is left, this is it.
    nodes, parents, shifts, links, n = work[4], work[5], work[6], work[7], 0
    for first in range(count):
        s = first
        while places[s] == UNKNOWN and 0 <= degrees[s] <= 1:
            j = mixed[s]
            nodes[n], parents[n], links[n], positions[s] = s, -1, j, n
            if degrees[s]:
                a, b, step = np.int64(joints[j, 0]), np.int64(joints[j, 1]), np.int64(joints[j, 2])
                parents[n], shifts[n] = a + b - s, step if s == b else -step
                degrees[parents[n]] -= 1
                mixed[parents[n]] ^= j
            degrees[s] = -1
            s, n = parents[n] if parents[n] >= 0 else s, n + 1
    for k in range(n):
        parents[k] = positions[parents[k]] if parents[k] >= 0 else -1
    return nodes[:n], parents[:n], shifts[:n], links[:n]


@kernel
def _priors(nodes: Ints, table: Floats, cells: Ints, extent: Ints, places: Array) -> Floats:
    """For each of `nodes`, after a spare row, the odds of each place by colour and by vacancy."""
    lanes, last = table.shape[1], 0
    for s in range(len(places)):
        last = max(last, extent[s, 3])
    free = np.ones((last // _GROUP + 1, lanes), np.float32)
    for s in range(len(places)):
        if places[s] >= 0:
            for y in range((extent[s, 2] + 1) // _GROUP + 1, (extent[s, 3] - 1) // _GROUP):
                free[y, places[s]] = _TAKEN
    beliefs = np.zeros((len(nodes) + 1, lanes + _SPARE), np.float32)
    for n in range(len(nodes)):
        top, bottom, own = extent[nodes[n], 2], extent[nodes[n], 3], beliefs[n + 1]
        upper, lower = (
            free[(3 * top + bottom) // 4 // _GROUP],
            free[(top + 3 * bottom) // 4 // _GROUP],
        )
        likely = table[cells[nodes[n]]]
        for p in range(lanes):
            own[p] = likely[p] * min(upper[p], lower[p])
    return beliefs


@kernel
def _heed_known(
    beliefs: Floats, nodes: Ints, joints: Ints, trust: Floats, places: Array, stripes: int
) -> None:
    """Favour the places that known neighbours suggest. They share errors, so the best counts."""
    positions, factors = np.empty(len(places), np.int64), np.empty((0, stripes), np.float32)
    for n in range(len(nodes)):
        positions[nodes[n]] = n
    for j in range(len(joints)):
        a, b, step = joints[j, 0], joints[j, 1], np.int64(joints[j, 2])
        if min(places[a], places[b]) == UNKNOWN and max(places[a], places[b]) >= 0:
            if not len(factors):
                factors = np.ones((len(nodes), stripes), np.float32)
            n = positions[a if places[a] < 0 else b]
            place = places[b] - step if places[a] < 0 else places[a] + step
            reach = _NEAR_PLACES if step else 0
            for p in range(max(place - reach, 0), min(place + reach + 1, stripes)):
                factor = _NEAR + (p == place) * stripes * trust[j] / (1 - trust[j])
                if factor > factors[n, p]:
                    beliefs[n + 1, p] *= factor / factors[n, p]
                    factors[n, p] = factor


@summing_kernel
def _propagate(
    rows: Floats,
    forest: tuple[Ints, Ints, Ints, Ints],
    trust: Floats,
    stripes: int,
    sure: float,
    places: Array,
) -> None:
    """Pass beliefs up each tree and down again. Flat, unsigned indices let the loops vectorise."""
    nodes, parents, shifts, joints = forest
    index, stride, beliefs = np.uint64, rows.shape[1], rows.reshape(-1)
    lanes, size, least = index(stride - _SPARE), np.float32(stripes), np.float32(_LEAST)
    totals, others = np.empty(len(nodes), np.float32), np.zeros(stride, np.float32)
    one, enough = np.float32(1), np.float32(sure)
    for n in range(len(nodes)):
        own, total = index((n + 1) * stride), np.float32(0)
        for p in range(lanes):
            total += beliefs[own + p]
        totals[n] = total
    for n in range(len(nodes)):
        up, total = parents[n], np.float32(0)
        if up >= 0:
            mine, above = index((n + 1) * stride + shifts[n]), index((up + 1) * stride)
            held = trust[joints[n]] * size / (totals[n] * totals[up])
            broken = (one - trust[joints[n]]) / totals[up]
            for p in range(lanes):
                value = max(beliefs[above + p] * (held * beliefs[mine + p] + broken), least)
                beliefs[above + p] = value
                total += value
            totals[up] = total
    for n in range(len(nodes) - 1, -1, -1):
        held, broken, total = np.float32(0), one / totals[n], np.float32(0)
        if parents[n] >= 0:  # What the parent would believe without this segment.
            mine, above = index((n + 1) * stride + shifts[n]), index((parents[n] + 1) * stride)
            held, broken = trust[joints[n]] * size / totals[n], one - trust[joints[n]]
            for p in range(lanes):
                value = beliefs[above + p] / (held * beliefs[mine + p] + broken)
                others[p + index(2)] = value
                total += value
            broken *= total / totals[n]
        own, shifted, found = index((n + 1) * stride), index(2 - shifts[n]), np.int32(0)
        for p in range(lanes):
            value = max(beliefs[own + p] * (held * others[p + shifted] + broken), least)
            beliefs[own + p] = value
            found = max(found, np.int32(np.int32(p) + 1) if value > enough else np.int32(0))
        places[nodes[n]] = found - 1 if found <= stripes else UNKNOWN  # The table is padded.
