"""The hand crop: a small metric picture from a virtual camera turned towards a point.

Training and recognition both see depth only through this.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bytes, Floats, kernel
from ..transforms import rotation_towards

OUTSIDE, EMPTY, CENTRE = 0, 1, 128
"""Codes: past the border; no reading or behind the cube; at the centre. Nearer is higher."""


class Cube(NamedTuple):
    pixels: int
    side_mm: float


HAND_CUBE = Cube(96, 236.0)
SEARCH_CUBE = Cube(32, 400.0)


def behind_mm(codes: Array) -> Floats:
    """How far behind a hand crop's centre each code lies."""
    return np.asarray((CENTRE - codes.astype(np.float32)) * np.float32(HAND_CUBE.side_mm / 254))


@kernel
def _resample(
    depth: Floats, lens: Floats, turns: Floats, ranges: Floats, side: float, gain: float, out: Bytes
) -> None:
    height, width = depth.shape
    pixels = out.shape[1]
    pitch, far = side / pixels, np.float32(1e9)
    same_surface = np.float32(14 + 2 * pitch)
    columns, rows, scales = np.empty((3, pixels), np.float32)
    for n in range(len(out)):
        turn, distance = turns[n], ranges[n]
        # Where the frame is much finer than the crop, the four taps move apart to average it.
        apart = np.float32(max(0.25 * pitch * lens[0] / distance - 0.5, 0.0))
        for i in range(pixels):
            v = (i - (pixels - 1) / 2) * pitch
            x0 = turn[0, 1] * v + turn[0, 2] * distance
            y0 = turn[1, 1] * v + turn[1, 2] * distance
            z0 = turn[2, 1] * v + turn[2, 2] * distance
            for j in range(pixels):
                u = (j - (pixels - 1) / 2) * pitch
                nearness = 1 / max(turn[2, 0] * u + z0, 1e-3)
                columns[j] = lens[0] * (turn[0, 0] * u + x0) * nearness + lens[2]
                rows[j] = lens[1] * (turn[1, 0] * u + y0) * nearness + lens[3]
                scales[j] = distance * nearness
            for j in range(pixels):
                x, y = columns[j], rows[j]
                if not (-0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5):
                    out[n, i, j] = OUTSIDE
                    continue
                left, top = np.uint32(max(x - apart, 0)), np.uint32(max(y - apart, 0))
                right = np.uint32(min(x + apart + 1, width - 1))
                bottom = np.uint32(min(y + apart + 1, height - 1))
                taps = (
                    depth[top, left],
                    depth[top, right],
                    depth[bottom, left],
                    depth[bottom, right],
                )
                nearest = far
                for tap in taps:
                    nearest = min(nearest, tap if tap > 0 else far)
                if nearest * scales[j] > distance + side / (2 * gain):
                    out[n, i, j] = EMPTY
                    continue
                a, b = np.float64(x - np.floor(x)), np.float64(y - np.floor(y))
                weights = (1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b
                front = front_sum = back = back_sum = 0.0
                for k in range(4):
                    behind = taps[k] > nearest + same_surface
                    weight = weights[k] * ((taps[k] > 0) & (not behind))
                    front, front_sum = front + weight, front_sum + weight * taps[k]
                    weight = weights[k] * behind
                    back, back_sum = back + weight, back_sum + weight * taps[k]
                z = front_sum / front if front > back else back_sum / max(back, 1e-9)
                code = CENTRE + 0.5 - (z * scales[j] - distance) * (254 * gain / side)
                out[n, i, j] = min(max(code, EMPTY), 255) if front + back >= 0.5 else EMPTY


def crop(
    depth: Floats,
    lens: Floats,
    centres: Floats,
    cube: Cube,
    zoom: Floats | float = 1.0,
    warps: Floats | None = None,
) -> tuple[Bytes, Floats]:
    """Crop (H, W) depth in mm around (n, 3) centres.

    Returns (n, pixels, pixels) codes and each crop's (n, 3, 3) `camera_from_view`. Things look
    larger by `zoom`, which is one number or one for each axis of the view. The (n, 3, 3) `warps`
    make them look turned or stretched too, and are no part of that rotation.
    """
    turns = rotation_towards(np.asarray(centres, float))
    out = np.empty((len(centres), cube.pixels, cube.pixels), np.uint8)
    ranges = np.linalg.norm(np.asarray(centres, float), axis=1)
    depth, lens = np.ascontiguousarray(depth, np.float32), np.ascontiguousarray(lens, float)
    across, down, gain = zoom * np.ones(3)
    views = turns if warps is None else turns @ warps
    _resample(depth, lens, views / (across, down, 1), ranges, cube.side_mm, gain, out)
    return out, turns
