"""From identified marks to a surface: triangulation, and filling between neighbours."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel

_GRID_PX = 8
_LEAST_PARALLAX = 0.02  # The sine of the angle between a ray and a light plane.
_UNEVEN = 1.45  # A gap that differs from both its neighbours by this factor holds a depth edge.
_OVERHANG = 0.25  # A surface is taken to go on for so much of a gap beyond its last mark.


def ray_grid(rays: Callable[[Floats], Floats], width: int, height: int) -> Floats:
    """`rays` of every few pixels, to interpolate in."""
    nodes = np.mgrid[: height // _GRID_PX + 2, : width // _GRID_PX + 2][::-1].transpose(1, 2, 0)
    return np.ascontiguousarray(rays(nodes * float(_GRID_PX)), np.float32)


@kernel
def triangulate(
    starts: Ints, xs: Floats, places: Array, camera_rays: Floats, planes: Floats, placement: Floats
) -> Floats:
    """Each mark's 1 / depth, or 0.

    planes: (places, 5): for each, the projector's x / z as a cubic in its y / z, lowest power
    first, and then the largest y / z to which that holds. placement: `projector_from_camera`.
    """
    nearness, m = np.zeros(len(xs), np.float32), placement.astype(np.float32)
    tx, ty, tz, one = m[0, 3], m[1, 3], m[2, 3], np.float32(1)
    rays = np.empty((camera_rays.shape[1], 3), np.float32)
    for y in range(len(starts) - 1):
        upper, lower = camera_rays[y // _GRID_PX], camera_rays[y // _GRID_PX + 1]
        share = np.float32(y % _GRID_PX / _GRID_PX)
        for j in range(len(rays)):
            a = upper[j, 0] + share * (lower[j, 0] - upper[j, 0])
            b = upper[j, 1] + share * (lower[j, 1] - upper[j, 1])
            for c in range(3):
                rays[j, c] = m[c, 0] * a + m[c, 1] * b + m[c, 2]
        for i in range(starts[y], starts[y + 1]):
            if places[i] < 0:
                continue
            at, p = xs[i] * np.float32(1 / _GRID_PX), np.uint32(places[i])
            k = np.uint32(at)
            share, after = at - np.float32(k), k + np.uint32(1)
            x = rays[k, 0] + share * (rays[after, 0] - rays[k, 0])
            v = rays[k, 1] + share * (rays[after, 1] - rays[k, 1])
            z = rays[k, 2] + share * (rays[after, 2] - rays[k, 2])
            # The point is (x, v, z) + t / depth, up to scale, in the projector's frame.
            u = planes[p, 0]
            lever = tx - u * tz
            rise = (v * lever + (u * z - x) * ty) / (z * lever + (u * z - x) * tz)
            rise = min(max(rise, -planes[p, 4]), planes[p, 4])
            u += rise * (planes[p, 1] + rise * (planes[p, 2] + rise * planes[p, 3]))
            parallax = u * z - x
            near = parallax / (tx - u * tz)
            if abs(parallax) > np.float32(_LEAST_PARALLAX) and 0 < near < one and z + near * tz > 0:
                nearness[i] = near
    return nearness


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
