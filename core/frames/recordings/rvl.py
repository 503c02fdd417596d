"""RVL, the run-length and variable-length depth codec of Wilson (2017), as ROS stores it.

The stream alternates a count of empty pixels, a count of readings, and those readings as zigzag
differences. Each number is a series of nibbles: three bits of it, lowest first, under a bit that
says whether more follow. Nibbles fill little-endian 32-bit words from the top.
"""

import numpy as np

from ...arrays import Array, kernel

_MOST_BITS = 30
_EMPTY, _READINGS, _VALUES = range(3)  # What the next number is.


@kernel
def _decode(words: Array, pixels: Array) -> int:
    """Fill zeroed `pixels`, and give how many of them the stream accounts for."""
    at, left, value, number, shift, expected = 0, 0, 0, 0, 0, _EMPTY
    for word in words:
        for place in range(28, -1, -4):
            nibble = (int(word) >> place) & 15
            number |= (nibble & 7) << shift
            shift += 3
            if nibble & 8:
                if shift > _MOST_BITS:
                    return -1
                continue
            if expected == _VALUES:
                value += (number >> 1) ^ -(number & 1)
                pixels[at] = value
                at, left = at + 1, left - 1
                expected = _VALUES if left else _EMPTY
            elif expected == _EMPTY:
                at, expected = at + number, _READINGS
            else:
                left, expected = number, _VALUES if number else _EMPTY
            number, shift = 0, 0
            if at + left > len(pixels):
                return -1
            if at == len(pixels):
                return at
    return at


def decode_rvl(data: bytes, width: int, height: int) -> Array:
    """(height, width) 16-bit values. Raises `ValueError` if the stream does not fill them."""
    pixels = np.zeros(width * height, np.uint16)
    if _decode(np.frombuffer(data, "<u4", len(data) // 4), pixels) != len(pixels):
        raise ValueError("its RVL data are damaged")
    return pixels.reshape(height, width)
