"""The hand crop: a small metric picture from a virtual camera turned towards a point.

Training and recognition both see depth only through this.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bytes, Floats, Ints, bare_kernel
from ..transforms import length, rotation_towards

OUTSIDE, EMPTY, CENTRE = 0, 1, 128
"""Codes: past the border; no reading or behind the cube; at the centre. Nearer is higher."""


class Cube(NamedTuple):
    pixels: int  # a multiple of 8
    side_mm: float


HAND_CUBE = Cube(96, 236.0)
SEARCH_CUBE = Cube(32, 400.0)
_BAND = 8  # rows


def behind_mm(codes: Array) -> Floats:
    """How far behind a hand crop's centre each code lies."""
    return np.asarray((CENTRE - codes.astype(np.float32)) * np.float32(HAND_CUBE.side_mm / 254))


@bare_kernel
def _resample(
    flat: Floats, height: int, width: int, lens: Floats, turns: Floats, ranges: Floats,
    side: float, gain: float, pixels: int, floats: Floats, places: Ints, codes: Bytes,
) -> None:  # fmt: skip
    """A band of rows at a time, in steps with no branches, so that all but one vectorise."""
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    pitch, far = side / pixels, np.float32(1e9)
    same_surface, band = np.float32(14 + 2 * pitch), _BAND * pixels
    columns, rows, scales, taps = floats[0], floats[1], floats[2], floats[3:]
    for start in range(0, len(codes), band):
        n, first = start // pixels // pixels, start // pixels % pixels
        turn, distance = turns[n], ranges[n]
        for i in range(_BAND):
            v = (first + i - (pixels - 1) / 2) * pitch
            x0, dx = turn[0, 1] * v + turn[0, 2] * distance, turn[0, 0]
            y0, dy = turn[1, 1] * v + turn[1, 2] * distance, turn[1, 0]
            z0, dz = turn[2, 1] * v + turn[2, 2] * distance, turn[2, 0]
            for j in range(pixels):
                u, at = (j - (pixels - 1) / 2) * pitch, np.uint64(i * pixels + j)
                nearness = 1 / max(dz * u + z0, 1e-3)
                columns[at] = fx * (dx * u + x0) * nearness + cx
                rows[at] = fy * (dy * u + y0) * nearness + cy
                scales[at] = distance * nearness
        # Where the frame is much finer than the crop, the four taps move apart to average it.
        apart = np.float32(max(0.25 * pitch * fx / distance - 0.5, 0.0))
        for k in range(band):
            left = np.int32(min(max(columns[k] - apart, 0), width - 1))
            right = np.int32(min(max(columns[k] + apart + 1, 0), width - 1))
            top = np.int32(min(max(rows[k] - apart, 0), height - 1)) * width
            bottom = np.int32(min(max(rows[k] + apart + 1, 0), height - 1)) * width
            places[0, k], places[1, k] = top + left, top + right
            places[2, k], places[3, k] = bottom + left, bottom + right
        for k in range(band):
            for corner in range(4):
                taps[corner, k] = flat[places[corner, k]]
        for k in range(band):
            x, y, nearest = columns[k], rows[k], far
            for corner in range(4):
                nearest = min(nearest, taps[corner, k] if taps[corner, k] > 0 else far)
            a, b = np.float64(x - np.floor(x)), np.float64(y - np.floor(y))
            front = front_sum = back = back_sum = 0.0
            for corner in range(4):
                tap = taps[corner, k]
                weight = (a if corner & 1 else 1 - a) * (b if corner & 2 else 1 - b)
                behind = tap > nearest + same_surface
                share = weight if (tap > 0) & (not behind) else 0.0
                front, front_sum = front + share, front_sum + share * tap
                share = weight if behind else 0.0
                back, back_sum = back + share, back_sum + share * tap
            z = (front_sum if front > back else back_sum) / max(front, back, 1e-9)
            code = CENTRE + 0.5 - (z * scales[k] - distance) * (254 * gain / side)
            read = (front + back >= 0.5) & (nearest * scales[k] <= distance + side / (2 * gain))
            code = min(max(code, EMPTY), 255) if read else EMPTY
            inside = (x >= -0.5) & (x < width - 0.5) & (y >= -0.5) & (y < height - 0.5)
            codes[np.uint64(start + k)] = np.int32(code if inside else OUTSIDE)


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
    room = np.empty((7, band := _BAND * cube.pixels), np.float32), np.empty((4, band), np.uint32)
    image = depth.ravel(), depth.shape[0], depth.shape[1], lens
    _resample(*image, views, ranges, cube.side_mm, float(gain), cube.pixels, *room, out.ravel())
