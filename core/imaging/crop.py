"""The hand crop: a small metric picture from a virtual camera turned towards a point.

Training and recognition both see depth only through this.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .. import lanes
from ..arrays import Array, Bytes, Floats, bare_kernel, inlined
from ..lanes import LANES, Lanes
from ..transforms import length, rotation_towards

OUTSIDE, EMPTY, CENTRE = 0, 1, 128
"""Codes: past the border; no reading or behind the cube; at the centre. Nearer is higher."""


class Cube(NamedTuple):
    pixels: int  # a multiple of 16
    side_mm: float


HAND_CUBE = Cube(96, 236.0)
SEARCH_CUBE = Cube(32, 400.0)
_Sums = tuple[Lanes, Lanes, Lanes, Lanes]  # The weight and the weighted depth of two surfaces.


def behind_mm(codes: Array) -> Floats:
    """How far behind a hand crop's centre each code lies."""
    return np.asarray((CENTRE - codes.astype(np.float32)) * np.float32(HAND_CUBE.side_mm / 254))


@inlined
def _nearer(nearest: Lanes, tap: Lanes) -> Lanes:
    return lanes.where(tap > 0, lanes.minimum(tap, nearest), nearest)


@inlined
def _added(sums: _Sums, tap: Lanes, weight: Lanes, limit: Lanes) -> _Sums:
    """A tap counts for the front surface or, if it is beyond `limit`, for the one behind."""
    front = lanes.where((tap > 0) & (tap <= limit), weight, 0)
    back = lanes.where(tap > limit, weight, 0)
    return sums[0] + front, sums[1] + front * tap, sums[2] + back, sums[3] + back * tap


@bare_kernel
def _resample(
    depth: Floats, lens: Floats, turns: Floats, ranges: Floats, side: float, gain: float,
    codes: Bytes,
) -> None:  # fmt: skip
    """Each code is the mean of those of four taps that lie on the surface with more weight."""
    (height, width), (count, pixels, _) = depth.shape, codes.shape
    fx, fy, cx, cy, pitch, zero = lens[0], lens[1], lens[2], lens[3], side / pixels, lanes.filled(0)
    for n in range(count):
        turn, distance = turns[n], ranges[n]
        # Where the frame is much finer than the crop, the four taps move apart to average it.
        apart = lanes.maximum(lanes.filled(0.25 * pitch * fx / distance - 0.5), 0)
        for i in range(pixels):
            v = (i - (pixels - 1) / 2) * pitch
            x0 = turn[0, 1] * v + turn[0, 2] * distance
            y0 = turn[1, 1] * v + turn[1, 2] * distance
            z0 = turn[2, 1] * v + turn[2, 2] * distance
            for j in range(0, pixels, LANES):
                u = (lanes.floats(lanes.counting(j)) - (pixels - 1) / 2) * pitch
                nearness = 1 / lanes.maximum(turn[2, 0] * u + z0, 1e-3)
                x = fx * (turn[0, 0] * u + x0) * nearness + cx
                y = fy * (turn[1, 0] * u + y0) * nearness + cy
                left = lanes.ints(lanes.clip(x - apart, 0, width - 1))
                right = lanes.ints(lanes.clip(x + apart + 1, 0, width - 1))
                top = lanes.ints(lanes.clip(y - apart, 0, height - 1)) * width
                bottom = lanes.ints(lanes.clip(y + apart + 1, 0, height - 1)) * width
                p, q = lanes.gather(depth, top + left), lanes.gather(depth, top + right)
                r, s = lanes.gather(depth, bottom + left), lanes.gather(depth, bottom + right)
                nearest = _nearer(_nearer(_nearer(_nearer(zero + 1e9, p), q), r), s)
                near = nearest * nearness <= 1 + side / (2 * gain * distance)
                code = zero + EMPTY
                if lanes.bits(near):
                    a, b, limit = x - lanes.floor(x), y - lanes.floor(y), nearest + (14 + 2 * pitch)
                    sums = _added((zero, zero, zero, zero), p, (1 - a) * (1 - b), limit)
                    sums = _added(_added(sums, q, a * (1 - b), limit), r, (1 - a) * b, limit)
                    front, front_sum, back, back_sum = _added(sums, s, a * b, limit)
                    z = lanes.where(front > back, front_sum, back_sum) / lanes.maximum(front, back)
                    read = CENTRE + 0.5 - (z * nearness - 1) * (distance * 254 * gain / side)
                    read = lanes.clip(read, EMPTY, 255)
                    code = lanes.where(near & (front + back >= 0.5), read, code)
                inside = (x >= -0.5) & (x < width - 0.5) & (y >= -0.5) & (y < height - 0.5)
                lanes.store(codes, (n, i, j), lanes.ints(lanes.where(inside, code, OUTSIDE)))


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
    centres = np.asarray(centres, float)
    turns, out = rotation_towards(centres), np.empty((len(centres), *[cube.pixels] * 2), np.uint8)
    across, down, gain = zoom if isinstance(zoom, np.ndarray) and zoom.ndim else [float(zoom)] * 3
    views = (turns if warps is None else turns @ warps) / (across, down, 1)
    _crop_into(out, depth, lens, views, length(centres), cube, gain)
    return out, turns


def crop_each(
    images: Iterable[tuple[Array, Floats]], centres: Floats, cube: Cube, zooms: Floats
) -> tuple[Bytes, Floats]:
    """One `crop` of each of n depth images with their lenses, by (n, 3) centres and zooms."""
    turns, out = rotation_towards(centres), np.empty((len(centres), *[cube.pixels] * 2), np.uint8)
    views, ranges = turns.copy(), length(centres)
    views[..., :2] /= zooms[:, None, :2]
    for i, (depth, lens) in enumerate(images):
        own = slice(i, i + 1)
        _crop_into(out[own], depth, lens, views[own], ranges[own], cube, zooms[i, 2])
    return out, turns


def _crop_into(
    out: Bytes, depth: Array, lens: Floats, views: Floats, ranges: Floats, cube: Cube, gain: float
) -> None:
    depth, lens = np.ascontiguousarray(depth, np.float32), np.ascontiguousarray(lens, float)
    if not depth.size:
        out.fill(OUTSIDE)
        return
    _resample(depth, lens, views, ranges, cube.side_mm, float(gain), out)
