"""What the gaps between identified marks tell about the camera and projector that made them."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel

_SAMPLES = 1000
_JITTERS, _LEAST_JITTER = 4.0, 0.08  # Gaps may differ by so many times their median difference.
_TOLERANCE = 1.4, 2.0  # Above what a finger's curve gives, and at most a missing stripe's.
_ALL = np.ones(3)
_STEADY_PRIOR = 20 * np.eye(3)  # So many marks without a shift are added to those seen.


class Spacing(NamedTuple):
    pitch_px: float  # the median gap, or 0 if there is none
    shifts: Floats  # (places,) pixels by which its colour displaces each of the pattern's marks
    jitter: float  # the share by which neighbouring gaps may differ on a flat surface
    tolerance: float  # the factor by which they may differ on any


@kernel
def _triples(xs: Floats, places: Array) -> tuple[Floats, Floats, Ints]:
    """Of some marks between their two neighbours: the gap, how much it changes, and the place."""
    gaps, bends = np.empty(_SAMPLES, np.float32), np.empty(_SAMPLES, np.float32)
    middles, n = np.empty(_SAMPLES, np.int64), 0
    for i in range(1, len(xs) - 1, len(xs) // _SAMPLES + 1):
        before, after = xs[i] - xs[i - 1], xs[i + 1] - xs[i]
        successive = 0 < places[i] == places[i - 1] + 1 == places[i + 1] - 1
        if successive and min(before, after) > 0:
            gaps[n], bends[n], middles[n] = after, after - before, places[i]
            n += 1
    return gaps[:n], bends[:n], middles[:n]


def _median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0


def _shifts(bends: Floats, middles: Ints, colours: Floats) -> Floats:
    """Lenses bend each channel differently, and bright stripes spread into dark ones.

    On a smooth surface, `bends`, the second differences of x about the places `middles`, are
    those of the shifts. What all marks share cannot be seen, and is left to the calibration.
    """
    mix = colours / (abs(colours) @ _ALL)[:, None]
    mix -= mix.sum(axis=0) / len(mix)
    terms = (mix[:-2] - 2 * mix[1:-1] + mix[2:]).take(middles - 1, axis=0)
    by_channel = cv2.invert(terms.T @ terms + _STEADY_PRIOR)[1] @ (bends @ terms)
    return np.asarray(mix @ by_channel, np.float32)


def measure_spacing(xs: Floats, places: Array, colours: Floats) -> Spacing:
    """From marks, their places or -1, and the colours of the pattern's marks."""
    gaps, bends, middles = _triples(xs, places)
    changes = abs(bends) / gaps
    jitter = max(_JITTERS * _median(changes), _LEAST_JITTER)
    smooth = changes < jitter
    shifts = _shifts(bends[smooth], middles[smooth], colours)
    tolerance = min(max(1 + 2 * jitter, _TOLERANCE[0]), _TOLERANCE[1])
    return Spacing(_median(gaps), shifts, jitter, tolerance)
