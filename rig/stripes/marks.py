"""Marks: where each row of a picture crosses a line, or an edge between two stripes.

Both are peaks, of brightness or of the change in colour, so from here on the two kinds of pattern
are treated alike.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats, Ints, kernel
from ..optics.photos import noise_level

# Lengths, in pitches.
_SMOOTHING = 0.14  # The Gaussian's sigma.
_CHANGE = 0.17  # An edge's colours are compared so far to each side.
_FLANK, _SHARPENING = 0.4, 0.6  # This share of what lies so far away is taken off.
_CREST, _VALLEY = 0.2, 0.65  # A peak is the highest so far around, and has valleys so near.

_NOISE_PROMINENCE = 4.0  # A peak stands so many sigmas above its valleys,
_FAINTEST = 2.5  # and so many grey levels, which rounding and JPEG can add to a clean picture.


class Marks(NamedTuple):
    """A picture's n marks, row by row from left to right."""

    starts: Ints  # (H + 1,): row y has the marks from starts[y] to starts[y + 1]
    x: Floats  # (n,)
    colour: Floats  # (n, 3) grey levels: above the gaps beside a line, or across an edge


def find_marks(bgr: Bytes, pitch_px: float, gaps: bool, band: int = 1) -> Marks:
    """The marks of upright stripes that lie within a factor of about two of `pitch_px` apart.

    Each `band` of so many of the picture's rows gives one row of marks, along its middle.
    """
    sigma = _SMOOTHING * pitch_px
    length = 2 * max(round(2 * sigma), 1) + 1
    across: Array = cv2.getGaussianKernel(length, sigma, cv2.CV_32F).ravel()
    down: Array = cv2.getGaussianKernel(length + (length - band) % 2, sigma, cv2.CV_32F).ravel()
    noise = noise_level(bgr) * float(across @ across) * (1 if gaps else np.sqrt(2))
    floor = max(_NOISE_PROMINENCE * noise, _FAINTEST)
    return Marks(*_scan(bgr.reshape(len(bgr), -1), band, across, down, pitch_px, gaps, floor))


@kernel
def _smooth(rows: Bytes, top: int, taps: Floats, down: Floats, padded: Floats, out: Floats) -> None:
    """A blurred row, from the rows that begin at `top`. Its three channels are interleaved."""
    radius, size, last = len(taps) // 2, len(out), len(rows) - 1
    inner = padded[3 * radius :]
    for k in range((len(down) + 1) // 2):
        other = len(down) - 1 - k
        above, below = rows[min(max(top + k, 0), last)], rows[min(max(top + other, 0), last)]
        tap = down[k] / np.float32(1 + (k == other))
        for i in range(size):
            pair = tap * np.float32(np.int32(above[i]) + np.int32(below[i]))
            inner[i] = inner[i] + pair if k else pair
    for i in range(3 * radius):
        padded[i], inner[size + i] = inner[i % 3], inner[size - 3 + i % 3]
    for i in range(size):
        out[i] = taps[radius] * inner[i]
    for k in range(1, radius + 1):
        left, right, tap = padded[3 * (radius - k) :], inner[3 * k :], taps[radius + k]
        for i in range(size):
            out[i] += tap * (left[i] + right[i])


@kernel
def _strength(colours: Floats, flank: int, sharp: Floats, signal: Floats) -> None:
    """The signal whose peaks are marks, from a flat row of colours or of their changes.

    Each channel loses its flanks, which would drown a faint neighbour in another channel.
    """
    inner, centre, after = sharp[3 * flank :], colours[3 * flank :], colours[6 * flank :]
    for i in range(len(after)):
        sides = np.float32(_SHARPENING / 2) * (abs(colours[i]) + abs(after[i]))
        inner[i] = max(abs(centre[i]) - sides, np.float32(0))
    for i in range(len(signal)):
        b, g, r = sharp[3 * i], sharp[3 * i + 1], sharp[3 * i + 2]
        signal[i] = np.sqrt(b * b + g * g + r * r)


@kernel
def _peaks(signal: Floats, pitch_px: float, floor: float, work: Floats, found: Ints) -> int:
    """Count the peaks that stand `floor` above both sides, and put their pixels in `found`."""
    valley, crest = max(round(_VALLEY * pitch_px), 2), max(round(_CREST * pitch_px), 1)
    size, here, previous = len(signal) - 2 * valley, signal[valley:], signal[valley - 1 :]
    # Each pass writes to another row: in place it would be a masked store, which is slow.
    lowest, rival = signal, work[2]
    for k in range(1, valley):
        after, lower = signal[k:], work[k % 2]
        for i in range(len(after)):
            lower[i] = min(lowest[i], after[i])
        lowest = lower
    right = lowest[valley + 1 :]
    for i in range(size):
        rival[i] = max(lowest[i], right[i]) + np.float32(floor)
    for k in range(1, crest + 1):
        before, after, higher = signal[valley - k :], signal[valley + k :], work[1 + (k + 1) % 2]
        for i in range(size):
            higher[i] = max(rival[i], before[i], after[i])
        rival = higher
    # No two peaks adjoin, so pixels go in pairs. A branch would be mispredicted at every stripe.
    for i in range(size // 2):
        even = (here[2 * i] >= rival[2 * i]) & (here[2 * i] > previous[2 * i])
        odd = (here[2 * i + 1] >= rival[2 * i + 1]) & (here[2 * i + 1] > here[2 * i])
        found[i] = (2 * i + valley + odd) * (even | odd)
    count = np.uint64(0)
    for i in range(size // 2):
        found[count] = at = found[i]
        count += np.uint64(at > 0)
    return int(count)


@kernel
def _scan(
    rows: Bytes, band: int, taps: Floats, down: Floats, pitch_px: float, gaps: bool, floor: float
) -> tuple[Ints, Floats, Floats]:
    height, width = -(-len(rows) // band), rows.shape[1] // 3
    flank, reach = max(round(_FLANK * pitch_px), 1), max(round(_CHANGE * pitch_px), 1)
    starts, most = np.zeros(height + 1, np.int64), min(int(3 * width / pitch_px), width // 2)
    xs, colours = np.empty(height * most, np.float32), np.empty((height * most, 3), np.float32)
    padded, found = np.empty(3 * (width + len(taps)), np.float32), np.empty(width, np.int64)
    flat, work = np.zeros((3, 3 * width), np.float32), np.empty((4, width), np.float32)
    row, change, sharp, signal = flat[0], flat[1], flat[2], work[3]
    n, one, furthest = np.uint64(0), np.uint64(1), max(round(_VALLEY * pitch_px), 2)
    for y in range(height):
        _smooth(rows, y * band + (band - len(down)) // 2, taps, down, padded, row)
        middle, right = change[3 * reach :], row[6 * reach :]
        for i in range(0 if gaps else len(right)):
            middle[i] = right[i] - row[i]
        _strength(row if gaps else change, flank, sharp, signal)
        count = min(_peaks(signal, pitch_px, floor, work, found), most)
        for k in range(count):
            x, at = found[k], np.uint64(found[k])
            rise, fall = signal[at] - signal[at - one], signal[at] - signal[at + one]
            xs[n] = np.float32(x) + np.float32(0.5) * (rise - fall) / (rise + fall)
            # A line's gaps lie half way to its neighbours.
            left = x - (min((x - found[k - 1] + 1) // 2, furthest) if k else furthest)
            right_gap = x + (min((found[k + 1] - x) // 2, furthest) if k + 1 < count else furthest)
            for c in range(3):
                if gaps:
                    gap = min(row[np.uint64(3 * left + c)], row[np.uint64(3 * right_gap + c)])
                    colours[n, c] = row[np.uint64(3 * x + c)] - gap
                else:
                    colours[n, c] = change[np.uint64(3 * x + c)]
            n += one
        starts[y + 1] = n
    return starts, xs[:n], colours[:n]
