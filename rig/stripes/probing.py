"""What a few rows of a picture tell about the camera and projector that made it."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from .colours import NAT, balancing, colour_cells, fit_unmixing
from .marks import Marks
from .matching import match_rows, spacing

_ROWS = 12
_JITTERS, _LEAST_JITTER = 4.0, 0.08  # Gaps may differ by so many times their median difference.
_TOLERANCE = 1.4, 2.0  # Above what a finger's curve gives, and at most a missing stripe's.
_STEADY_PRIOR = 20.0  # So many marks without a shift are added to those seen.


class Probe(NamedTuple):
    unmixing: Floats  # (3, 3) from the camera's colours to the projector's
    shifts: Floats  # (places,) pixels by which its colour displaces each of the pattern's marks
    jitter: float  # the share by which neighbouring gaps may differ on a flat surface
    tolerance: float  # the factor by which they may differ on any


def _shifts(bends: Floats, triples: Array, colours: Floats) -> Floats:
    """Lenses bend each channel differently, and bright stripes spread into dark ones.

    On a smooth surface, `bends`, the second differences of x about the places `triples`, are
    those of the shifts. What all marks share cannot be seen, and is left to the calibration.
    """
    mix = colours / abs(colours).sum(axis=1, keepdims=True)
    mix -= mix.mean(axis=0)
    terms = mix[triples - 1] - 2 * mix[triples] + mix[triples + 1]
    by_channel = np.linalg.solve(terms.T @ terms + _STEADY_PRIOR * np.eye(3), terms.T @ bends)
    return np.asarray(mix @ by_channel, np.float32)


def probe(marks: Marks, colours: Floats, table: Array) -> Probe:
    """Match some rows on a first guess, and learn from the marks that are sure even so."""
    even = np.linspace(0, len(marks.x), _ROWS + 2)[1:-1]
    rows = np.unique(np.searchsorted(marks.starts, even, side="right") - 1)
    chosen = np.concatenate([np.arange(*marks.starts[y : y + 2]) for y in rows])
    starts = np.concatenate([[0], np.diff(marks.starts)[rows].cumsum()])
    x, seen = marks.x[chosen], marks.colour[chosen]
    guess, steps = balancing(seen, colours), spacing(x, _TOLERANCE[1])
    places, margins = match_rows(
        starts, steps, colour_cells(seen, guess), table, np.arange(len(rows))
    )
    sure, gaps = margins > 2 * NAT, np.diff(x)
    successive = sure[1:] & sure[:-1] & (np.diff(places) == 1) & (gaps > 0)
    inner = successive[1:] & successive[:-1]
    bends, sizes = np.diff(gaps)[inner], gaps[1:][inner]
    jitter = max(_JITTERS * float(np.median(np.append(abs(bends) / sizes, 0))), _LEAST_JITTER)
    smooth = abs(bends) < jitter * sizes
    return Probe(
        fit_unmixing(seen[sure], colours[places[sure]], guess),
        _shifts(bends[smooth], places[1:-1][inner][smooth], colours),
        jitter,
        float(np.clip(1 + 2 * jitter, *_TOLERANCE)),
    )
