"""Casting a few rays from the camera at a mesh, exactly and whatever the size of its pixels."""

import numpy as np

from ..arrays import Bytes, Floats, Ints, kernel

MOST_RAYS = 32
_NEAR_MM = 1.0


@kernel
def _sides(vertices: Floats, across: Floats, down: Floats, sides: Ints) -> None:
    """For each vertex, a bit for each ray that passes to its right, and one for each below it."""
    for v in range(len(vertices)):
        x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
        right = below = np.uint32(0)
        if z > _NEAR_MM:
            for k in range(MOST_RAYS):
                right |= np.uint32(x < across[k] * z) << np.uint32(k)
                below |= np.uint32(y < down[k] * z) << np.uint32(k)
        sides[v, 0], sides[v, 1] = right, below


@kernel
def _side(vertices: Floats, a: int, b: int, x: float, y: float) -> float:
    """The volume that two vertices span with the ray through (x, y, 1)."""
    ax, ay, az = np.float64(vertices[a, 0]), np.float64(vertices[a, 1]), np.float64(vertices[a, 2])
    bx, by, bz = vertices[b, 0], vertices[b, 1], vertices[b, 2]
    return float((ay * bz - az * by) * x + (az * bx - ax * bz) * y + (ax * by - ay * bx))


@kernel
def cast_rays(
    vertices: Floats,
    faces: Ints,
    labels: Bytes,
    winding: Floats,
    targets: Floats,
    depths: Floats,
    hits: Bytes,
) -> None:
    """In each of n scenes, meet one mesh with the rays from the camera through some points.

    vertices, faces, labels and winding: as `draw_triangles` takes them.
    targets: (n, k, 3) camera mm, with k at most MOST_RAYS. Those behind the camera meet nothing.
    depths, hits: (n, k), the z and the label of the nearest face so far. Both are updated.
    """
    across, down = np.zeros(MOST_RAYS, np.float32), np.zeros(MOST_RAYS, np.float32)
    sides = np.empty((vertices.shape[1], 2), np.uint32)
    for n in range(len(vertices)):
        points, aimed = vertices[n], np.int64(0)
        for k in range(targets.shape[1]):
            if targets[n, k, 2] > _NEAR_MM:
                across[k] = targets[n, k, 0] / targets[n, k, 2]
                down[k] = targets[n, k, 1] / targets[n, k, 2]
                aimed |= 1 << k
        if not aimed:
            continue
        _sides(points, across, down, sides)
        for f in range(len(faces)):
            a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
            # Only a ray that passes between the corners, both across and down, can meet a face.
            rays = aimed & np.int64((sides[a, 0] ^ sides[b, 0]) | (sides[a, 0] ^ sides[c, 0]))
            rays &= np.int64((sides[a, 1] ^ sides[b, 1]) | (sides[a, 1] ^ sides[c, 1]))
            if min(points[a, 2], points[b, 2], points[c, 2]) <= _NEAR_MM:
                rays = aimed * (max(points[a, 2], points[b, 2], points[c, 2]) > _NEAR_MM)
            for k in range(targets.shape[1] if rays else 0):
                if rays >> k & 1:
                    p = -winding[n] * _side(points, b, c, across[k], down[k])
                    q = -winding[n] * _side(points, c, a, across[k], down[k])
                    r = -winding[n] * _side(points, a, b, across[k], down[k])
                    if min(p, q, r) >= 0 and p + q + r > 0:
                        z = (p * points[a, 2] + q * points[b, 2] + r * points[c, 2]) / (p + q + r)
                        if _NEAR_MM < z < depths[n, k]:
                            depths[n, k], hits[n, k] = z, labels[f]
