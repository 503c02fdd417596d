"""The last step to depth, in which surfaces may be widened into the gaps beside them."""

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints, bare_kernel, kernel
from ...core.lanes import LANES, load, load_within, store, store_within, where

_SHADOW_PLACES = 3  # A shadow hides no stripe, but a dim one to each side of it may be lost.
_SHADOW_MM = 10.0, 120.0  # The steps in depth within a hand.
_BULGE = 0.6  # Pitches by which the nearer surface goes on beyond its last mark.


@bare_kernel
def fill_shadows(
    image: Floats,
    starts: Ints,
    xs: Floats,
    places: Array,
    joined: Bools,
    nearness: Floats,
    pitch_px: float,
) -> None:
    """In a picture of 1 / depth, let a surface go on through the shadow that a finger casts on it.

    The stripes to either side of a shadow follow each other. A gap between fingers lets some by.
    """
    for y in range(len(image)):
        for i in range(starts[y] + 1, starts[y + 1] - 2):
            if joined[i] or not (joined[i - 1] and joined[i + 1]):
                continue
            left, right = nearness[i], nearness[i + 1]
            step_mm = abs(1 / left - 1 / right)
            if 0 < places[i + 1] - places[i] <= _SHADOW_PLACES and (
                _SHADOW_MM[0] < step_mm < _SHADOW_MM[1]
            ):
                start = int(xs[i] + _BULGE * pitch_px * (left > right) + 1)
                stop = int(xs[i + 1] - _BULGE * pitch_px * (right > left) + 1)
                for x in range(start, min(stop, image.shape[1])):
                    image[y, x] = image[y, x] or min(left, right)


@kernel
def widened_depth(nearness: Floats, band: int, reach: int, rows: int, height: int) -> Floats:
    """(height, W) depth, from 1 / depth that has one row for each `band` of those rows.

    A pixel with no reading takes the mean of those within `reach` pixels across, and within `rows`
    of their rows up and down.
    """
    bands, width = nearness.shape
    depth, one, zero = np.empty((bands * band, width), np.float32), np.float32(1), np.float32(0)
    columns = np.zeros((2, width + 2 * reach + LANES), np.float32)  # Sums and counts.
    for y in range(bands):
        for x in range(0, width, LANES):
            total = count = load_within(nearness, (y, x)) * zero
            for k in range(max(y - rows, 0), min(y + rows + 1, bands)):
                near = load_within(nearness, (k, x))
                total, count = total + near, count + where(near > zero, one, zero)
            store(columns, (0, x + reach), total)
            store(columns, (1, x + reach), count)
        for x in range(0, width, LANES):
            total, count = load(columns, (0, x)), load(columns, (1, x))
            for k in range(x + 1, x + 2 * reach + 1):
                total, count = total + load(columns, (0, k)), count + load(columns, (1, k))
            near = load_within(nearness, (y, x))
            total, count = where(near > zero, near, total), where(near > zero, one, count)
            for k in range(y * band, (y + 1) * band):
                store_within(depth, (k, x), where(total > zero, count / total, zero))
    return depth[:height]
