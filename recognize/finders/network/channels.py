"""What a network sees of a crop: its depth, where that is known, and its slopes.

They are made here, as bytes, so that a network's first layer can run in 8 bits too. Training has
the same in `train.learn.networks`, for PyTorch.
"""

import numpy as np

from ....core import lanes
from ....core.arrays import Bytes, Ints, bare_kernel, inlined
from ....core.imaging.crop import CENTRE, EMPTY, OUTSIDE

ZERO, STEEPEST = 128, 10
"""The byte that stands for 0, and the most codes a pixel that a slope counts."""
UNITS = 48, 48, 60, 60
"""For each channel, how far above `ZERO` lies the byte that stands for 1."""
_KNOWN_STEP, _SLOPE_STEP = UNITS[1], 2 * UNITS[2] // STEEPEST
_ZEROS = int(np.full(4, ZERO, np.uint8).view(np.int32)[0])


@inlined
def _clipped(values: lanes.Lanes, low: int, high: int) -> lanes.Lanes:
    return lanes.minimum(lanes.maximum(values, low), high)


@bare_kernel
def _fill(crops: Bytes, out: Ints) -> None:
    """Each word of `out` is a pixel's four bytes."""
    count, height, width = crops.shape
    for n in range(count):
        for y in range(height):
            for x in range(0, width, lanes.LANES):
                own = lanes.load(crops, (n, y, x))
                right = lanes.load_within(crops, (n, y, x + 1))
                right = lanes.where(lanes.counting(x + 1) < width, right, own)
                below = lanes.load(crops, (n, y + (y + 1 < height), x))
                across = _SLOPE_STEP * _clipped(right - own, -STEEPEST, STEEPEST)
                down = _SLOPE_STEP * _clipped(below - own, -STEEPEST, STEEPEST)
                known = _KNOWN_STEP * (_clipped(own, OUTSIDE, EMPTY + 1) - EMPTY)
                word = lanes.where(own > EMPTY, own - CENTRE, 0) + 256 * (
                    known + 256 * (across + 256 * down)
                )
                lanes.store(out, (n, y + 1, x + 1), word + _ZEROS)


def channels_of(crops: Bytes) -> Bytes:
    """(n, pixels + 2, pixels / 2 + 1, 8): a border of zeros, and each two pixels' channels.

    ONNX Runtime convolves pairs of pixels in two thirds of the time of single ones.
    """
    count, side = len(crops), crops.shape[1] + 2
    out = np.full((count, side, side), _ZEROS, np.int32)
    _fill(np.ascontiguousarray(crops), out)
    return out.view(np.uint8).reshape(count, side, side // 2, 8)
