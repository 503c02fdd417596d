"""Marks: where each row of a picture crosses a line, or an edge between two stripes.

Both are peaks, of brightness or of the change in colour, so from here on the two kinds of pattern
are treated alike.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats, Ints, kernel
from ..photos import noise_level

_SMOOTHING = 0.14  # The Gaussian's sigma, in pitches.
_PROMINENCE = 0.02  # A peak stands this share of its height above the valleys beside it,
_NOISE_PROMINENCE = 4.0  # and this many times the smoothed noise.
_LEAST_NOISE = 0.7  # Grey levels: what rounding and JPEG add to a picture that seems clean.


class Marks(NamedTuple):
    """A picture's n marks, row by row from left to right."""

    starts: Ints  # (H + 1,): row y has the marks from starts[y] to starts[y + 1]
    x: Floats  # (n,)
    colour: Floats  # (n, 3) grey levels: above the gaps beside a line, or across an edge


def find_marks(bgr: Bytes, pitch_px: float, gaps: bool) -> Marks:
    """The marks of upright stripes that lie within a factor of about two of `pitch_px` apart."""
    sigma = _SMOOTHING * pitch_px
    taps: Array = cv2.getGaussianKernel(2 * max(round(2 * sigma), 1) + 1, sigma, cv2.CV_32F).ravel()
    noise = max(noise_level(bgr), _LEAST_NOISE) * float(taps @ taps) * np.sqrt(3)
    reach = 0 if gaps else max(round(pitch_px / 6), 1)
    rows = bgr.reshape(len(bgr), -1)
    return Marks(*_scan(rows, taps, reach, _NOISE_PROMINENCE * noise))


@kernel
def _smooth(rows: Bytes, y: int, taps: Floats, padded: Floats, out: Floats) -> None:
    """Row y of the blurred picture. A row is flat, with its three channels interleaved."""
    radius, size = len(taps) // 2, len(out)
    inner, centre = padded[3 * radius :], rows[y]
    for i in range(size):
        inner[i] = taps[radius] * np.float32(centre[i])
    for k in range(1, radius + 1):
        above, below, tap = rows[max(y - k, 0)], rows[min(y + k, len(rows) - 1)], taps[radius + k]
        for i in range(size):
            inner[i] += tap * (np.float32(above[i]) + np.float32(below[i]))
    for i in range(3 * radius):
        padded[i], inner[size + i] = inner[i % 3], inner[size - 3 + i % 3]
    for i in range(size):
        out[i] = taps[radius] * inner[i]
    for k in range(1, radius + 1):
        left, right, tap = padded[3 * (radius - k) :], inner[3 * k :], taps[radius + k]
        for i in range(size):
            out[i] += tap * (left[i] + right[i])


@kernel
def _peaks(signal: Floats, floor: float, turns: Ints, found: Ints) -> int:
    """Fill `found` with valley, peak, valley, ... valley, and count the peaks."""
    count, last = np.uint64(0), len(signal) - 1
    before, after, here = signal[:-2], signal[2:], signal[1:]
    for i in range(last - 1):  # Without a branch, which would be mispredicted at every turn.
        turns[count] = i + 1
        count += np.uint64((here[i] > before[i]) != (after[i] > here[i]))
    turns[count] = last
    peaks, rising, best = 0, False, np.uint32(0)
    extreme, least, share = signal[0], np.float32(floor), np.float32(_PROMINENCE)
    for k in range(count + np.uint64(1)):
        at = turns[k]
        value = signal[at]
        if rising:
            if value > extreme:
                best, extreme = at, value
            elif extreme - value > least + share * extreme:
                found[2 * peaks + 1], best, extreme, rising = best, at, value, False
                peaks += 1
        elif value < extreme:
            best, extreme = at, value
        elif value - extreme > least + share * value:
            found[2 * peaks], best, extreme, rising = best, at, value, True
    if not rising:
        found[2 * peaks] = best
    return peaks


@kernel
def _scan(rows: Bytes, taps: Floats, reach: int, floor: float) -> tuple[Ints, Floats, Floats]:
    """`reach` is 0 for lines. For edges, colours are compared so many pixels to each side."""
    height, width = len(rows), rows.shape[1] // 3
    starts, most = np.zeros(height + 1, np.int64), height * (width // max(len(taps) // 2, 2) + 1)
    xs, colours = np.empty(most, np.float32), np.empty((most, 3), np.float32)
    padded, row = np.empty(3 * (width + len(taps)), np.float32), np.empty(3 * width, np.float32)
    change, signal = np.zeros(3 * width, np.float32), np.empty(width, np.float32)
    turns, found = np.empty(width, np.uint32), np.empty(width + 2, np.uint32)
    one, three, n = np.uint32(1), np.uint32(3), np.uint64(0)
    for y in range(height):
        _smooth(rows, y, taps, padded, row)
        if reach:
            middle, right = change[3 * reach :], row[6 * reach :]
            for i in range(len(right)):
                middle[i] = right[i] - row[i]
            for i in range(width):
                b, g, r = change[3 * i], change[3 * i + 1], change[3 * i + 2]
                signal[i] = np.sqrt(b * b + g * g + r * r)
        else:
            for i in range(width):
                signal[i] = row[3 * i] + row[3 * i + 1] + row[3 * i + 2]
        for k in range(min(_peaks(signal, floor, turns, found), most // height)):
            left, at, right_valley = found[2 * k], found[2 * k + 1], found[2 * k + 2]
            rise, fall = signal[at] - signal[at - one], signal[at] - signal[at + one]
            xs[n] = np.float32(at) + np.float32(0.5) * (rise - fall) / (rise + fall)
            for c in (np.uint32(0), one, np.uint32(2)):
                if reach:
                    colours[n, c] = change[three * at + c]
                else:
                    gap = min(row[three * left + c], row[three * right_valley + c])
                    colours[n, c] = row[three * at + c] - gap
            n += one
        starts[y + 1] = n
    return starts, xs[:n], colours[:n]
