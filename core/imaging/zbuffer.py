"""The z-buffer kernel.

Triangles are tested in homogeneous pixel coordinates (Olano and Greer 1997): depth comes out
perspective-correct, and a wall that reaches behind the camera needs no clipping.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from ..arrays import Array, Bytes, Floats, Ints, kernel

NEAR_MM = 1.0
LANES = 8
"""So many pixels of a row are drawn at once, and no image may be narrower."""
_TALL_PX = 16  # From this height on, finding each strip's rows beats testing the whole box.
_COLUMN, _BEHIND = 0xFFFF, 0x7FFFFFFF

Plane = tuple[float, float, float]  # a, b and c of a * x + b * y + c


def _emit_paint(context: Any, build: Any, signature: Any, arguments: Any) -> None:
    """`_paint` in LLVM's portable vectors, because numba vectorises no loop this short."""
    near, part, at, planes, x, y, right, label = arguments
    floats, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)

    def lanes(value: Any) -> Any:
        first = build.insert_element(ir.VectorType(value.type, LANES)(None), value, index(0))
        return build.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))

    def plane(i: int) -> Any:
        terms = (build.extract_value(planes, [i, j]) for j in range(3))
        a, b, c = (lanes(build.fptrunc(term, floats.element)) for term in terms)
        return build.fadd(build.fadd(build.fmul(a, xs), c), build.fmul(b, lanes(y)))

    def slot(kind: Any, array: Any) -> Any:
        start = build.gep(context.make_array(kind)(context, build, array).data, [at])
        vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
        return build.bitcast(start, vector.as_pointer())

    xs = build.fadd(lanes(x), floats([float(lane) for lane in range(LANES)]))
    inside = build.fcmp_ordered("<", xs, lanes(right))
    for edge in range(3):
        inside = build.and_(inside, build.fcmp_ordered(">=", plane(edge), floats(None)))
    nears, labels = map(slot, signature.args[:2], (near, part))
    new, old = build.select(inside, plane(3), floats(None)), build.load(nears, align=1)
    wins = build.fcmp_ordered(">", new, old)
    build.store(build.select(wins, lanes(label), build.load(labels, align=1)), labels, align=1)
    # A second select would become a masked store, which AMD's processors are slow at.
    binary = ir.FunctionType(floats, [floats, floats])
    larger = build.module.declare_intrinsic(f"llvm.maxnum.v{LANES}f32", fnty=binary)
    build.store(build.call(larger, [new, old], fastmath=("nnan", "nsz")), nears, align=1)


def _type_paint(
    _: Any, near: Any, part: Any, at: Any, planes: Any, x: Any, y: Any, right: Any, label: Any
) -> Any:
    single = types.float32
    return types.void(near, part, types.intp, planes, single, single, single, label), _emit_paint


_paint: Any = extending.intrinsic(_type_paint)
"""Draw those of the LANES pixels from (x, y), or flat index `at`, that lie before `right` and in
a triangle. `planes` are its three edges, which are not negative inside, and its nearness."""


@kernel
def _project(vertices: Floats, lens: Floats, size: Ints, rays: Floats, cells: Array) -> None:
    """Each vertex's homogeneous pixel, and the first column and row beyond it in one number."""
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    width, height = float(size[0]), float(size[1])
    for v in range(len(vertices)):
        z = np.float64(vertices[v, 2])
        x, y = fx * vertices[v, 0] + cx * z, fy * vertices[v, 1] + cy * z
        rays[v, 0], rays[v, 1], rays[v, 2] = x, y, z
        nearness = 1.0 / max(z, NEAR_MM)
        column = np.int32(min(max(np.ceil(x * nearness), 0.0), width))
        row = np.int32(min(max(np.ceil(y * nearness), 0.0), height))
        cells[v] = (row << 16) | column if z > NEAR_MM else _BEHIND


@kernel
def _where(flags: Bytes, indices: Ints) -> Ints:
    """The places of the ones. Faces fail in no order that a branch could predict."""
    count = np.uint64(0)
    for i in range(len(flags)):
        indices[count] = i
        count += flags[i]
    return indices[:count]


@kernel
def _narrow(edge: Plane, x: int, first: float, last: float) -> tuple[float, float]:
    """The rows from `first` to `last` in which the strip at column `x` may reach inside `edge`."""
    a, b, c = edge
    reach = max(a * x, a * (x + LANES - 1)) + c
    if b > 0:
        return max(first, -reach / b), last
    if b < 0:
        return first, min(last, 1.5 - reach / b)
    return first, last


@kernel
def draw_triangles(
    vertices: Floats,
    faces: Ints,
    labels: Bytes,
    winding: Floats,
    lenses: Floats,
    sizes: Ints,
    nearness: Floats,
    parts: Bytes,
) -> None:
    """Draw one mesh into each of n images, over what they hold already.

    vertices: (n, V, 3) camera mm. faces: (F, 3) unsigned. labels: (F,), written to `parts`.
    winding: (n,), 1 where the faces turn anticlockwise seen from outside and -1 where mirrored.
    lenses: (n, 4) fx, fy, cx, cy. sizes: (n, 2) width and height of the part to be drawn.
    nearness: (n, H, W) float32 1 / depth, 0 where nothing is drawn; in C order, as `parts` is.
    """
    width = nearness.shape[2]
    if width < LANES:
        raise ValueError("the images are narrower than LANES")
    rays, cells = np.empty((vertices.shape[1], 3)), np.empty(vertices.shape[1], np.int32)
    flags = np.empty(len(faces), np.uint8)
    lists = np.empty((2, len(faces)), np.uint32)
    for n in range(len(vertices)):
        _project(vertices[n], lenses[n], sizes[n], rays, cells)
        near, part, inward = nearness[n], parts[n], -winding[n]

        # Many faces lie outside the image or between its pixels. Half the rest are turned away.
        for f in range(len(faces)):
            cell = cells[faces[f, 0]]
            unlike = (cell ^ cells[faces[f, 1]]) | (cell ^ cells[faces[f, 2]])
            flags[f] = (unlike > _COLUMN) & (unlike & _COLUMN != 0)
        spanning = _where(flags, lists[0])
        for k in range(len(spanning)):
            a, b, c = faces[spanning[k], 0], faces[spanning[k], 1], faces[spanning[k], 2]
            volume = (
                rays[a, 0] * (rays[b, 1] * rays[c, 2] - rays[b, 2] * rays[c, 1])
                + rays[a, 1] * (rays[b, 2] * rays[c, 0] - rays[b, 0] * rays[c, 2])
                + rays[a, 2] * (rays[b, 0] * rays[c, 1] - rays[b, 1] * rays[c, 0])
            )
            flags[k] = volume * inward > 1e-6

        for k in _where(flags[: len(spanning)], lists[1]):
            face = spanning[k]
            a, b, c, label = faces[face, 0], faces[face, 1], faces[face, 2], labels[face]
            columns = cells[a] & _COLUMN, cells[b] & _COLUMN, cells[c] & _COLUMN
            rows = cells[a] >> 16, cells[b] >> 16, cells[c] >> 16
            left, top, right, bottom = min(columns), min(rows), max(columns), max(rows)
            if right == _COLUMN:  # A corner is behind the camera, so the face may be anywhere.
                left, top, right, bottom = 0, 0, sizes[n, 0], sizes[n, 1]
            if inward < 0:
                b, c = c, b
            ax, ay, az = rays[a, 0], rays[a, 1], rays[a, 2]
            bx, by, bz = rays[b, 0], rays[b, 1], rays[b, 2]
            cx, cy, cz = rays[c, 0], rays[c, 1], rays[c, 2]
            # Neighbours get exactly opposite planes for the edge they share, so no crack opens.
            p = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
            q = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
            r = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            s = 1.0 / (ax * p[0] + ay * p[1] + az * p[2])
            z = (p[0] + q[0] + r[0]) * s, (p[1] + q[1] + r[1]) * s, (p[2] + q[2] + r[2]) * s
            while left < right:
                x, start, stop = min(left, width - LANES), top, bottom
                if bottom - top >= _TALL_PX:
                    first, last = _narrow(p, x, float(top), float(bottom))
                    first, last = _narrow(q, x, first, last)
                    first, last = _narrow(r, x, first, last)
                    start, stop = int(min(first, bottom)), int(max(last, top))
                for y in range(start, stop):
                    _paint(near, part, y * width + x, (p, q, r, z), x, y, right, label)
                left += LANES


@kernel
def nearness_to_depth(images: Floats) -> None:
    """Turn 1 / depth into depth in place, leaving 0 as it is."""
    flat = images.reshape(-1)
    for i in range(len(flat)):
        flat[i] = np.float32(1) / flat[i] if flat[i] > 0 else np.float32(0)
