"""Triangulation: where a camera's ray meets a stripe's surface of light."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Array, Floats, Ints, kernel
from ...core.camera import project
from ...core.transforms import apply, invert
from ..optics.devices import Device
from ..optics.pattern import Pattern, default_pattern

_GRID_PX = 8
_LEAST_PARALLAX = 0.02  # The sine of the angle between a ray and a light plane.


def projector_gradient(camera: Device, projector: Device, placement: Floats) -> Floats:
    """(2, 2): the projector's columns and rows (first index) to a camera's pixel across and down.

    It holds where their axes come closest, or at twenty baselines if they do not converge.
    """
    lens = camera.pinhole
    axis, origin = invert(placement)[:, 2:].T
    baseline = np.linalg.norm(origin)
    closing = -axis[:2] @ origin[:2] / (axis[:2] @ axis[:2] + 1e-12)
    z = origin[2] + axis[2] * closing if closing > 0 else np.inf
    z = np.clip(z, max(origin[2], 0) + baseline / 2, 20 * baseline)
    points = apply(placement, z * np.array([[0, 0, 1], [1 / lens.fx, 0, 1], [0, 1 / lens.fy, 1]]))
    pixels = project(projector.pinhole.lens, points)
    return np.asarray(pixels[1:] - pixels[0]).T


def choose_pattern(camera: Device, projector: Device, placement: Floats) -> Pattern:
    """The default lines for a rig. They run across its baseline, or depth would not shift them."""
    way = int(abs(placement[1, 3]) > abs(placement[0, 3]))
    magnification = 1 / abs(projector_gradient(camera, projector, placement)[way]).max()
    lines = default_pattern((projector.width, projector.height)[way], magnification)
    return replace(lines, horizontal=bool(way))


def light_planes(projector: Device, pattern: Pattern) -> Floats:
    """The surfaces of light that `triangulate` takes. A projector's distortion bends them."""
    along = np.linspace(0, (projector.width if pattern.horizontal else projector.height) - 1, 12)
    pixels = np.stack(np.broadcast_arrays(pattern.marks()[0][:, None], along), axis=-1)
    order = [1, 0] if pattern.horizontal else [0, 1]
    rays = projector.rays(pixels[..., order])[..., order]
    cubics = np.linalg.pinv(rays[..., 1:] ** np.arange(4)) @ rays[..., :1]
    return np.column_stack([cubics[..., 0], abs(rays[..., 1]).max(axis=1)]).astype(np.float32)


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
    first, and then the largest y / z to which that holds.
    placement: `projector_from_camera`. For horizontal stripes, x and y change places in both.
    """
    nearness, m = np.zeros(len(xs), np.float32), placement.astype(np.float32)
    tx, ty, tz, one = m[0, 3], m[1, 3], m[2, 3], np.float32(1)
    rays, bent = (
        np.empty((camera_rays.shape[1], 3), np.float32),
        np.abs(planes[:, 1:4]).max() > 1e-7,
    )
    for y in range(len(starts) - 1):
        upper, lower = camera_rays[y // _GRID_PX], camera_rays[y // _GRID_PX + 1]
        share = np.float32(y % _GRID_PX / _GRID_PX)
        for j in range(len(rays)):
            a = upper[j, 0] + share * (lower[j, 0] - upper[j, 0])
            b = upper[j, 1] + share * (lower[j, 1] - upper[j, 1])
            for c in range(3):
                rays[j, c] = m[c, 0] * a + m[c, 1] * b + m[c, 2]
        for i in range(np.uint64(starts[y]), np.uint64(starts[y + 1])):
            at, p = xs[i] * np.float32(1 / _GRID_PX), np.uint32(places[i])
            k = np.uint32(min(at, len(rays) - 2))
            share, after = at - np.float32(k), k + np.uint32(1)
            x = rays[k, 0] + share * (rays[after, 0] - rays[k, 0])
            v = rays[k, 1] + share * (rays[after, 1] - rays[k, 1])
            z = rays[k, 2] + share * (rays[after, 2] - rays[k, 2])
            # The point is (x, v, z) + t / depth, up to scale, in the projector's frame.
            u = planes[p, 0]
            if bent:
                lever = tx - u * tz
                rise = (v * lever + (u * z - x) * ty) / (z * lever + (u * z - x) * tz)
                rise = min(max(rise, -planes[p, 4]), planes[p, 4])
                u += rise * (planes[p, 1] + rise * (planes[p, 2] + rise * planes[p, 3]))
            parallax = u * z - x
            near = parallax / (tx - u * tz)
            if abs(parallax) > np.float32(_LEAST_PARALLAX) and 0 < near < one and z + near * tz > 0:
                nearness[i] = near
    return nearness
