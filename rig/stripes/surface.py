"""From identified marks to a surface: filling between neighbours, but not across a depth edge."""

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel

_UNEVEN = 1.45  # A gap that differs from both its neighbours by this factor holds a depth edge.
_OVERHANG = 0.25  # A surface is taken to go on for so much of a gap beyond its last mark.


@kernel
def join(starts: Ints, xs: Floats, places: Array, pitch_px: float) -> Array:
    """Whether each mark lies on one surface with the next in its row."""
    joined, pitches = np.zeros(len(xs), np.bool_), np.zeros(len(xs) + 2, np.float32)
    for y in range(len(starts) - 1):
        for i in range(starts[y], starts[y + 1] - 1):
            step = places[i + 1] - places[i]
            if places[i] >= 0 and step == 1:
                pitches[i + 1] = xs[i + 1] - xs[i]
    for i in range(len(xs)):
        before, here, after = pitches[i], pitches[i + 1], pitches[i + 2]
        most = max(before, after)
        most = most if most > 0 else np.float32(pitch_px)
        least = min(before if before > 0 else most, after if after > 0 else most)
        joined[i] = (here < np.float32(_UNEVEN) * most) & (np.float32(_UNEVEN) * here > least)
    return joined


@kernel
def fill(starts: Ints, xs: Floats, values: Floats, joined: Array, width: int) -> Floats:
    """(H, width): `values` interpolated between joined marks where both are above 0, else 0."""
    image = np.zeros((len(starts) - 1, width), np.float32)
    for y in range(len(image)):
        row = image[y]
        for i in range(starts[y], starts[y + 1] - 1):
            if joined[i] and values[i] > 0 and values[i + 1] > 0:
                left, right = xs[i], xs[i + 1]
                slope = (values[i + 1] - values[i]) / (right - left)
                overhang = np.float32(_OVERHANG) * (right - left)
                start = left if i and joined[i - 1] else max(left - overhang, np.float32(0))
                stop = right if joined[i + 1] else min(right + overhang, np.float32(width))
                for x in range(np.uint32(np.ceil(start)), np.uint32(np.ceil(stop))):
                    row[x] = values[i] + slope * (np.float32(x) - left)
    return image
