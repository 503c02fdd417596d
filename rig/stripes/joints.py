"""How far each joint can be trusted to lie on one surface, and not across a depth edge."""

import numpy as np

from ...core.arrays import Floats, Ints, inlined, kernel
from .inference import Graph
from .segments import Segments

# The terms of a joint's log odds. They were fitted on simulated hands, and rounded.
# For segments side by side, with lengths in pitches and as logarithms:
_BESIDE, _OVERLAP, _SHORTER, _UNEVEN, _SPREAD, _CONTRAST = 3.5, 1.7, -0.6, -5.0, -4.0, -3.0
_LONGEST, _SUREST = 3.0, 4.0
# The contrast between the two pairs to either side. It keeps a wall from claiming a bright finger.
_WIDE_CONTRAST = -4.0
# For one segment below another. Their colours count again in inference, so the odds are lowered.
_BELOW, _LOOSE, _FADING, _HUE, _SAME_COLOUR = 4.5, -3.6, -1.3, -4.7, 0.7
_FAINT = 0.2  # Of the mean brightness. A fainter segment is more likely to be noise, or texture.


def weigh(segments: Segments, gains: Floats, row_pitches: float) -> Graph:
    """`gains` balance the channels, and a row of marks is so many pitches high."""
    _, colour, extent, joints, overlap, misfit, spread = segments
    trust, ranks, doubt = _trust(
        colour, gains, extent, joints, overlap, misfit, spread, row_pitches
    )
    return Graph(segments, trust, np.argsort(ranks, kind="stable"), doubt)


@inlined
def _contrast(one: float, other: float) -> float:
    return abs(one - other) / (one + other)


@kernel
def _trust(
    colour: Floats,
    gains: Floats,
    extent: Ints,
    joints: Ints,
    overlap: Floats,
    misfit: Floats,
    spread: Floats,
    row_pitches: float,
) -> tuple[Floats, Ints, Floats]:
    # A segment's brightness; the greater of that and its left neighbour's; and of its right one's.
    level, hue = np.empty((len(colour), 3), np.float32), np.empty_like(colour)
    for s in range(len(colour)):
        most = brightest = np.float32(1e-9)
        for c in range(3):
            most = max(most, abs(colour[s, c]))
            brightest = max(brightest, abs(colour[s, c]) * gains[c, c])
        for c in range(3):
            level[s, c], hue[s, c] = brightest, colour[s, c] / most
    for j in range(len(joints)):
        for side in range(2 if joints[j, 2] else 0):
            s, other = joints[j, 1 - side], joints[j, side]
            if 2 * overlap[j] > extent[s, 3] - extent[s, 2] + 1:
                level[s, 1 + side] = max(level[s, 1 + side], level[other, 0])
    trust, ranks = np.empty(len(joints), np.float32), np.empty(len(joints), np.uint8)
    for j in range(len(joints)):
        a, b = joints[j, 0], joints[j, 1]
        contrast = _contrast(level[a, 0], level[b, 0])
        if joints[j, 2]:
            shorter = min(extent[a, 3] - extent[a, 2], extent[b, 3] - extent[b, 2]) + 1
            odds = _BESIDE + _UNEVEN * np.sqrt(misfit[j]) + _SPREAD * spread[j]
            odds += _OVERLAP * min(np.log(np.float32(overlap[j] * row_pitches)), _LONGEST)
            odds += _SHORTER * min(np.log(np.float32(shorter * row_pitches)), _LONGEST)
            odds = min(odds + _CONTRAST * contrast, _SUREST)
            odds += _WIDE_CONTRAST * _contrast(level[a, 1], level[b, 2])
        else:
            odds = _BELOW + _LOOSE * misfit[j] + _FADING * contrast
            for c in range(3):
                odds += _HUE * abs(hue[a, c] - hue[b, c])
        ranks[j] = min(max(100 - 20 * odds, 0), 255)
        trust[j] = 1 / (1 + np.exp(np.float32((0 if joints[j, 2] else _SAME_COLOUR) - odds)))
    light = rows = 0.0
    for s in range(len(colour)):
        light += level[s, 0] * (extent[s, 3] - extent[s, 2])
        rows += extent[s, 3] - extent[s, 2]
    doubt = np.empty(len(colour), np.float32)
    for s in range(len(colour)):
        doubt[s] = 1 + (_FAINT * light / rows / level[s, 0]) ** 2
    return trust, ranks, doubt
