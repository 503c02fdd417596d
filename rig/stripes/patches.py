"""Telling identified stripes from chance, which fits any three or four to some place."""

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints, kernel
from .inference import Graph

_LEAST_STRIPES = 3
_LEAST_TRUST = 0.2  # A joint that is less likely binds no patch together.


def patch_evidence(graph: Graph, table: Floats, cells: Ints, places: Array) -> Floats:
    """For each segment, the log likelihood ratio of its patch's colours, or 0 if that is narrow.

    A patch is held together by the joints that its places agree with. Each of its stripes counts
    once, however many segments show it.
    """
    roots = _patches(graph.segments.joints, graph.trust, places)
    return _evidence(roots, graph.segments.extent, graph.doubt, table, cells, places)


def share_of_joints(graph: Graph, chosen: Bools) -> float:
    """The share of what seem to be neighbouring stripes that is between `chosen` segments."""
    segments, trust, _, doubt = graph
    return _share(segments.joints, segments.overlap, trust, doubt, chosen)


@kernel
def _patches(joints: Ints, trust: Floats, places: Array) -> Ints:
    """For each segment, the first one of its patch."""
    roots = np.empty(len(places), np.uint32)
    for s in range(len(places)):
        roots[s] = s
    for j in range(len(joints)):
        a, b = joints[j, 0], joints[j, 1]
        if places[a] >= 0 and places[b] - places[a] == joints[j, 2] and trust[j] > _LEAST_TRUST:
            one, two = roots[a], roots[b]
            while roots[one] != one or roots[two] != two:
                one, two = roots[one], roots[two]
            roots[a] = roots[b] = roots[one] = roots[two] = min(one, two)
    for s in range(len(places)):
        roots[s] = roots[roots[s]]
    return roots


@kernel
def _evidence(
    roots: Ints, extent: Ints, doubt: Floats, table: Floats, cells: Ints, places: Array
) -> Floats:
    # For each patch: its first and last place, its rows, and their evidence.
    patches, evidence = np.zeros((len(places), 4)), np.zeros(len(places))
    for s in range(len(places)):
        if places[s] >= 0:
            root, rows = roots[s], extent[s, 3] - extent[s, 2]
            patches[root, 0] = min(patches[root, 0], places[s]) if root != s else places[s]
            patches[root, 1] = max(patches[root, 1], places[s])
            patches[root, 2] += rows
            patches[root, 3] += rows * np.log(table[cells[s], places[s]] / doubt[s])
    for s in range(len(places)):
        root = roots[s]
        stripes = patches[root, 1] - patches[root, 0] + 1
        if places[s] >= 0 and stripes >= _LEAST_STRIPES:
            evidence[s] = stripes * patches[root, 3] / patches[root, 2]
    return evidence


@kernel
def _share(joints: Ints, overlap: Floats, trust: Floats, doubt: Floats, chosen: Bools) -> float:
    some, every = 0.0, 1e-9
    for j in range(len(joints)):
        weight = trust[j] * overlap[j] * (joints[j, 2] > 0) / doubt[joints[j, 0]]
        every += weight
        some += weight * (chosen[joints[j, 0]] & chosen[joints[j, 1]])
    return some / every
