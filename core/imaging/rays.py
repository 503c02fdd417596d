"""Casting a few rays from the camera at a mesh, exactly and whatever the size of its pixels."""

import numpy as np

from .. import lanes
from ..arrays import Bytes, Floats, Ints, bare_kernel, inlined
from ..lanes import LANES, whole_lanes
from .zbuffer import NEAR_MM, Drawn, as_planes

MOST_RAYS = 30
_BEHIND = 1 << MOST_RAYS


@inlined
def _sides(points: Floats, slopes: Floats, sides: Ints) -> None:
    """For each vertex, a bit for each ray that passes to its right, and one for each below it."""
    for axis in range(2):
        for v in range(0, points.shape[1], LANES):
            along, z = lanes.load_within(points, (axis, v)), lanes.load_within(points, (2, v))
            passed = lanes.ints(lanes.where(z > NEAR_MM, 0, _BEHIND))
            for k in range(len(slopes)):
                passed = lanes.where(along < slopes[k, axis] * z, passed | 1 << k, passed)
            lanes.store(sides, (axis, v), passed)


@inlined
def _side(points: Floats, a: int, b: int, x: float, y: float) -> float:
    """The volume that two vertices span with the ray through (x, y, 1)."""
    ax, ay, az = np.float64(points[0, a]), np.float64(points[1, a]), np.float64(points[2, a])
    bx, by, bz = points[0, b], points[1, b], points[2, b]
    return (ay * bz - az * by) * x + (az * bx - ax * bz) * y + (ax * by - ay * bx)  # type: ignore[no-any-return]


@bare_kernel
def _cast(
    vertices: Floats,
    faces: Ints,
    labels: Bytes,
    winding: Floats,
    slopes: Floats,
    aimed: Ints,
    depths: Floats,
    hits: Bytes,
    sides: Ints,
) -> None:
    for n in range(len(vertices)):
        if not aimed[n] or winding[n] == 0:
            continue
        points, right, below = vertices[n], sides[0], sides[1]
        _sides(points, slopes[n], sides)
        for f in range(len(faces)):
            a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
            # Only a ray that passes between the corners, both across and down, can meet a face.
            across = (right[a] ^ right[b]) | (right[a] ^ right[c])
            rays = across & ((below[a] ^ below[b]) | (below[a] ^ below[c]))
            rays = aimed[n] if rays & _BEHIND else aimed[n] & rays
            while rays:
                k = lanes.lowest_bit(rays)
                x, y, rays = slopes[n, k, 0], slopes[n, k, 1], rays & rays - 1
                p = -winding[n] * _side(points, b, c, x, y)
                q = -winding[n] * _side(points, c, a, x, y)
                r = -winding[n] * _side(points, a, b, x, y)
                z = (p * points[2, a] + q * points[2, b] + r * points[2, c]) / (p + q + r)
                if (p >= 0) & (q >= 0) & (r >= 0) & (z > NEAR_MM) & (z < depths[n, k]):
                    depths[n, k], hits[n, k] = z, labels[f]


def cast_rays(meshes: list[Drawn], targets: Floats) -> tuple[Floats, Bytes]:
    """In each of n scenes, the z and the label of the first face on the way to each target.

    `targets` are (n, k, 3) camera mm, with k at most MOST_RAYS. One that meets nothing, or lies
    behind the camera, gets an infinite z.
    """
    ahead = targets[..., 2] > NEAR_MM
    depths, hits = np.full(ahead.shape, np.inf), np.zeros(ahead.shape, np.uint8)
    slopes = (targets[..., :2] / np.maximum(targets[..., 2:], NEAR_MM)).astype(np.float32, "C")
    aimed = ahead @ (1 << np.arange(ahead.shape[1]))
    for vertices, faces, labels, winding in meshes:
        sides = np.empty((2, whole_lanes(vertices.shape[1])), np.int32)
        _cast(as_planes(vertices), faces, labels, winding, slopes, aimed, depths, hits, sides)
    return depths, hits
