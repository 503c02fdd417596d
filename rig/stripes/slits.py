"""Finding the pixels that were filled across a slit or a crease, such as between two fingers.

Successive lines may lie on its two sides, as evenly spaced as on one surface. But the picture shows
it: lines grow dim or end there, what lies between them is in shadow, and a hole is often near.
"""

import cv2
import numpy as np

from ...core.arrays import Array, Bytes, Floats, kernel

# The terms of a pixel's score, in the contrast of the lines around it: how much dimmer its line is,
# how much more the picture changes down it, and how much darker it is than the usual gap. The last
# is for the share of hole around it. They were fitted on simulated hands, and rounded.
_DIM, _CHANGING, _DARK, _HOLE = 2.5, 4.0, 12.5, 5.5
_MOST = 2.4  # On simulated hands this clears one pixel in fifteen, and nearly halves the rms error.
_UNBROKEN = 1.5  # So many times as much is allowed where all around is read.
_FLATTEST = 5.0  # Grey levels of contrast.


def clear_slits(image: Floats, bgr: Bytes, pitch_px: float) -> None:
    """Set them to 0 in an `image` of readings, given the picture of upright lines on black."""

    def window(across: float, down: float) -> tuple[int, int]:
        return 2 * round(across * pitch_px / 2 - 0.4) + 1, 2 * round(down * pitch_px / 2 - 0.4) + 1

    def box(across: float, down: float) -> Bytes:
        return np.ones(window(across, down)[::-1], np.uint8)

    light, change = _light(bgr.reshape(len(bgr), -1), max(round(pitch_px / 5), 1))
    read = (image > 0).view(np.uint8) * np.uint8(255)
    around: list[Array] = [
        cv2.erode(light, box(1, 0)),
        cv2.dilate(light, box(1, 0)),
        cv2.dilate(change, box(0.6, 0.6)),
    ]
    own: Array = cv2.merge([*(each & read for each in around), read])
    usual: Array = cv2.blur(own, window(3, 3))
    enclosed = cv2.morphologyEx(read, cv2.MORPH_BLACKHAT, box(2.2, 2.2), borderValue=(0,))
    hole: Array = cv2.blur(enclosed, window(0.6, 1.4))
    _clear(image.reshape(-1), light.ravel(), own.ravel(), usual.ravel(), hole.ravel())


@kernel
def _light(rows: Bytes, reach: int) -> tuple[Bytes, Bytes]:
    """Each pixel's brightest channel, and the most that any changes from `reach` above to below."""
    height, width = len(rows), rows.shape[1] // 3
    light, change = np.empty((height, width), np.uint8), np.empty((height, width), np.uint8)
    steps = np.empty(3 * width, np.uint8)
    for y in range(height):
        above, row, below = rows[max(y - reach, 0)], rows[y], rows[min(y + reach, height - 1)]
        for i in range(len(steps)):
            steps[i] = max(above[i], below[i]) - min(above[i], below[i])
        for x in range(width):
            light[y, x] = max(row[3 * x], row[3 * x + 1], row[3 * x + 2])
            change[y, x] = max(steps[3 * x], steps[3 * x + 1], steps[3 * x + 2])
    return light, change


@kernel
def _clear(readings: Floats, light: Bytes, own: Bytes, usual: Bytes, hole: Bytes) -> None:
    """`own` has a pixel's gap, line, change and reading, and `usual` their means around it."""
    single = np.float32
    for i in range(len(readings)):
        scale = single(255) / max(single(usual[4 * i + 3]), single(1))
        gap, line = scale * single(usual[4 * i]), scale * single(usual[4 * i + 1])
        score = single(_DIM) * (line - single(own[4 * i + 1]))
        score += single(_CHANGING) * (single(own[4 * i + 2]) - scale * single(usual[4 * i + 2]))
        score += single(_DARK) * max(gap - single(light[i]), single(0))
        room = single(_MOST) - single(_HOLE / 255) * single(hole[i])
        room *= single(_UNBROKEN) if usual[4 * i + 3] == 255 else single(1)
        readings[i] *= single(score < room * max(line - gap, single(_FLATTEST)))
