"""The z-buffer kernels.

Each edge of a triangle spans a plane with the camera, and a ray meets the triangle if it lies
inside all three (Olano and Greer 1997). So depth comes out perspective-correct, and a wall that
reaches behind the camera needs no clipping. Most triangles cover a pixel or two, so pixels are
painted in small squares. For that an image lies in strips, TILE pixels wide, until it is finished.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import lanes
from ..arrays import Bytes, Floats, Ints, bare_kernel, inlined
from ..lanes import LANES, TILE, Lanes, whole_lanes

NEAR_MM = 1.0
Drawn = tuple[Floats, Ints, Bytes, Floats]
"""A mesh in n images: (n, V, 3) vertices in camera mm, (F, 3) uint32 faces, their (F,) labels, and
the (n,) winding, which is 1 where faces turn anticlockwise seen from outside and -1 if mirrored."""

_SLACK_PX = 1 / 256  # more than rounding moves a corner
_TALL_PX = 24  # From this height on, finding each strip's rows beats testing the whole box.

Vector = tuple[Lanes, Lanes, Lanes]


@inlined
def _edge(a: Vector, b: Vector, planes: Floats, i: int) -> None:
    """Twice the cross product, in a form that loses no digits to the corners' distance.

    Neighbours get exactly opposite planes for the edge that they share, so no crack opens.
    """
    x, y, z, u, v, w = a[0] + b[0], a[1] + b[1], a[2] + b[2], b[0] - a[0], b[1] - a[1], b[2] - a[2]
    lanes.store(planes, LANES * i, y * w - z * v)
    lanes.store(planes, LANES * (i + 1), z * u - x * w)
    lanes.store(planes, LANES * (i + 2), x * v - y * u)


@inlined
def _set_up(a: Vector, b: Vector, c: Vector, lens: Floats, size: Ints, planes: Floats) -> int:
    """A bit for each face that may show. `planes` gets their edges, nearness and boxes."""
    ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    volume = a[0] * x + a[1] * y + a[2] * z
    shows = (volume > 1e-6) & (lanes.maximum(a[2], lanes.maximum(b[2], c[2])) > NEAR_MM)
    if not lanes.bits(shows):
        return 0
    # With a corner behind the camera, a face may be anywhere.
    ahead = lanes.minimum(a[2], lanes.minimum(b[2], c[2])) > NEAR_MM
    for axis in range(2):
        p, q, r = a[axis] * (1 / a[2]), b[axis] * (1 / b[2]), c[axis] * (1 / c[2])
        low = lanes.minimum(p, lanes.minimum(q, r)) * lens[axis] + (lens[2 + axis] - _SLACK_PX)
        high = lanes.maximum(p, lanes.maximum(q, r)) * lens[axis] + (lens[2 + axis] + _SLACK_PX)
        low = lanes.where(ahead & (low > 0), lanes.ceil(low), 0)
        high = lanes.where(ahead & (high < size[axis]), lanes.floor(high), size[axis] - 1)
        lanes.store(planes, LANES * (12 + axis), low)
        lanes.store(planes, LANES * (14 + axis), high)
        shows &= low <= high
    _edge(a, b, planes, 0)
    _edge(b, c, planes, 3)
    _edge(c, a, planes, 6)
    lanes.store(planes, LANES * 9, x * (1 / volume))
    lanes.store(planes, LANES * 10, y * (1 / volume))
    lanes.store(planes, LANES * 11, z * (1 / volume))
    return lanes.bits(shows)  # type: ignore[no-any-return]


@inlined
def _narrowed(face: Floats, lens: Floats, strip: Any, top: Any, bottom: Any) -> tuple[Any, Any]:
    """The first and last of these rows in which a strip may reach inside a face's edges."""
    first, last = top + 0.0, bottom + 0.0
    middle = (TILE * strip + (TILE - 1) / 2 - lens[2]) / lens[0]
    for i in range(0, 9 * LANES, 3 * LANES):
        a, b, c = face[i], face[i + LANES], face[i + 2 * LANES]
        row = lens[3] - (a * middle + abs(a) * (TILE / 2) / lens[0] + c) * lens[1] / b
        if b > 0 and row > first:
            first = row if row < bottom + 1 else bottom + 1.0
        if b < 0 and row + 1 < last:
            last = row + 1 if row > -2 else -1.0
    return np.int64(first), np.int64(last)


@inlined
def _paint(
    face: Floats, label: int, lens: Floats, across: Floats, down: Floats, near: Floats, parts: Bytes
) -> None:
    """`face` has what `_set_up` stores of one, at every LANES-th place."""
    pu, pv, p, qu, qv, q = face[0], face[16], face[32], face[48], face[64], face[80]
    ru, rv, r, nu, nv, n = face[96], face[112], face[128], face[144], face[160], face[176]
    top, bottom = np.int64(face[208]), np.int64(face[240])
    strip, right = np.int64(face[192]) >> 2, np.int64(face[224]) >> 2
    while True:
        y, last, u = top, bottom, lanes.load(across, LANES * strip)
        if bottom - top >= _TALL_PX:
            y, last = _narrowed(face, lens, strip, top, bottom)
        while y <= last:
            v, at = lanes.load(down, TILE * y), (strip, TILE * y)
            edge = lanes.minimum(pu * u + p + pv * v, qu * u + q + qv * v)
            inside = lanes.minimum(edge, ru * u + r + rv * v) >= 0
            new, old = lanes.where(inside, nu * u + n + nv * v, 0), lanes.load(near, at)
            lanes.store(parts, at, lanes.where(new > old, label, lanes.load(parts, at)))
            # A second `where` would become a masked store, which AMD's processors are slow at.
            lanes.store(near, at, lanes.maximum(new, old))
            y += TILE
        if (strip := strip + 1) > right:
            break


@bare_kernel
def _draw(
    vertices: Floats,
    faces: Ints,
    labels: Bytes,
    winding: Floats,
    lenses: Floats,
    sizes: Ints,
    nearness: Floats,
    parts: Bytes,
    points: Floats,
    planes: Floats,
    slopes: Floats,
) -> None:
    for n in range(len(vertices)):
        if winding[n] == 0:
            continue
        lens, across, down, near, part = lenses[n], slopes[0], slopes[1], nearness[n], parts[n]
        for i in range(0, slopes.shape[1], LANES):  # of the rays, as a strip's pixels lie
            column, row = (lanes.counting(0) & TILE - 1) + (i >> 2), lanes.counting(i) >> 2
            lanes.store(across, i, (lanes.floats(column) - lens[2]) / lens[0])
            lanes.store(down, i, (lanes.floats(row) - lens[3]) / lens[1])
        for v in range(0, vertices.shape[2], LANES):
            x, y = lanes.load_within(vertices, (n, 0, v)), lanes.load_within(vertices, (n, 1, v))
            lanes.store_points(points, (v, 0), x, y, lanes.load_within(vertices, (n, 2, v)))
        second, third = (1, 2) if winding[n] < 0 else (2, 1)
        for start in range(0, len(faces), LANES):
            f = start if start + LANES < len(faces) else len(faces) - LANES
            a = lanes.gather_points(faces, (f, 0), points)
            b = lanes.gather_points(faces, (f, second), points)
            c = lanes.gather_points(faces, (f, third), points)
            showing = _set_up(a, b, c, lens, sizes[n], planes)
            while showing:
                k = lanes.lowest_bit(showing)
                _paint(planes[k:], labels[np.uint64(f + k)], lens, across, down, near, part)
                showing &= showing - 1


@bare_kernel
def _finish(nearness: Floats, strips: Bytes, sizes: Ints, depth: Floats, parts: Bytes) -> None:
    for n in range(len(depth)):
        for y in range(depth.shape[1]):
            for x in range(0, depth.shape[2], LANES):
                near = lanes.load_tile(nearness, (n, x >> 2, TILE * y))
                seen = (near > 0) & (lanes.counting(x) < (sizes[n, 0] if y < sizes[n, 1] else 0))
                labels = lanes.load_tile(strips, (n, x >> 2, TILE * y))
                lanes.store_within(depth, (n, y, x), lanes.where(seen, 1 / near, 0))
                lanes.store_within(parts, (n, y, x), lanes.where(seen, labels, 0))


def as_planes(vertices: Floats) -> Floats:
    """(n, V, 3) vertices as (n, 3, V) float32. Those from `skin` lie so already."""
    return np.ascontiguousarray(vertices.mT, np.float32)


def draw_triangles(
    meshes: Iterable[Drawn], lenses: Floats, sizes: Ints, shape: tuple[int, int]
) -> tuple[Floats, Bytes]:
    """(n, *shape) depth in mm and labels, both 0 where there is nothing.

    Image i is seen through the fx, fy, cx and cy of `lenses[i]`, and fills the top left `sizes[i]`
    (width, height) pixels. A mesh is left out of an image in which its winding is 0.
    """
    count, (height, width) = len(lenses), shape
    lenses = np.ascontiguousarray(lenses, float)
    sizes = np.ascontiguousarray(np.minimum(sizes, (width, height)), np.int64)
    nearness = lanes.aligned(
        (count, whole_lanes(width) // TILE, whole_lanes(TILE * height) + LANES)
    )
    strips = np.zeros(nearness.shape, np.uint8)
    nearness.view(np.uint8).fill(0)
    room = lanes.aligned((16 * LANES,)), lanes.aligned((2, TILE * whole_lanes(max(shape) + TILE)))
    for vertices, faces, labels, winding in meshes:
        if len(faces) < LANES:
            faces, labels = np.resize(faces, (LANES, 3)), np.resize(labels, LANES)
        points = np.empty((whole_lanes(vertices.shape[1] + 1), 4), np.float32)
        faces = np.ascontiguousarray(faces, np.uint32)
        drawn = as_planes(vertices), faces, labels, winding, lenses, sizes
        _draw(*drawn, nearness, strips, points, *room)
    depth, parts = lanes.aligned((count, *shape)), np.empty((count, *shape), np.uint8)
    _finish(nearness, strips, sizes, depth, parts)
    return depth, parts
