"""The z-buffer kernel.

Triangles are tested in homogeneous pixel coordinates (Olano and Greer 1997): depth comes out
perspective-correct, and a wall that reaches behind the camera needs no clipping.
"""

import numpy as np

from .arrays import Array, Bytes, Floats, Ints, kernel

NEAR_MM = 1.0
_WIDE_PX = 10  # From this width on, finding each row's span beats testing the whole box.


@kernel
def _project(vertices: Floats, lens: Floats, size: Ints, rays: Floats, boxes: Array) -> None:
    """Each vertex's homogeneous pixel, and the pixel range that it holds its triangles to."""
    for v in range(len(vertices)):
        z = np.float64(vertices[v, 2])
        x = lens[0] * vertices[v, 0] + lens[2] * z
        y = lens[1] * vertices[v, 1] + lens[3] * z
        rays[v, 0], rays[v, 1], rays[v, 2] = x, y, z
        if z > NEAR_MM:
            nearness = 1.0 / z
            boxes[v, 0] = boxes[v, 2] = min(max(np.ceil(x * nearness), 0.0), size[0])
            boxes[v, 1] = boxes[v, 3] = min(max(np.ceil(y * nearness), 0.0), size[1])
        else:
            boxes[v, 0], boxes[v, 1], boxes[v, 2], boxes[v, 3] = 0, 0, size[0], size[1]


@kernel
def _narrow(slope: float, offset: float, first: float, last: float) -> tuple[float, float]:
    """The part of [first, last] where slope * x + offset >= 0."""
    if slope > 0:
        return max(first, -offset / slope), last
    if slope < 0:
        return first, min(last, -offset / slope)
    return first, last if offset >= 0 else -1.0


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
    nearness: (n, H, W) 1 / depth, 0 where nothing is drawn.
    """
    rays = np.empty((vertices.shape[1], 3))
    boxes = np.empty((vertices.shape[1], 4), np.uint32)
    visible = np.empty((len(faces) + 1, 5), np.uint32)
    for n in range(len(vertices)):
        _project(vertices[n], lenses[n], sizes[n], rays, boxes)
        near, part, inward = nearness[n], parts[n], -winding[n]

        # Most faces are turned away or fall between pixels, in no order that a processor could
        # predict, so they are sorted out without branching.
        count = np.uint64(0)
        for f in range(len(faces)):
            a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
            left = min(boxes[a, 0], boxes[b, 0], boxes[c, 0])
            top = min(boxes[a, 1], boxes[b, 1], boxes[c, 1])
            right = max(boxes[a, 2], boxes[b, 2], boxes[c, 2])
            bottom = max(boxes[a, 3], boxes[b, 3], boxes[c, 3])
            volume = (
                rays[a, 0] * (rays[b, 1] * rays[c, 2] - rays[b, 2] * rays[c, 1])
                + rays[a, 1] * (rays[b, 2] * rays[c, 0] - rays[b, 0] * rays[c, 2])
                + rays[a, 2] * (rays[b, 0] * rays[c, 1] - rays[b, 1] * rays[c, 0])
            )
            visible[count, 0], visible[count, 1], visible[count, 2] = f, left, top
            visible[count, 3], visible[count, 4] = right, bottom
            count += np.uint64((volume * inward > 1e-6) & (left < right) & (top < bottom))

        for k in range(count):
            face, left, top = visible[k, 0], visible[k, 1], visible[k, 2]
            right, bottom, label = visible[k, 3], visible[k, 4], labels[face]
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            if inward < 0:
                b, c = c, b
            ax, ay, az = rays[a, 0], rays[a, 1], rays[a, 2]
            bx, by, bz = rays[b, 0], rays[b, 1], rays[b, 2]
            cx, cy, cz = rays[c, 0], rays[c, 1], rays[c, 2]
            x0, y0, c0 = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
            x1, y1, c1 = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
            x2, y2, c2 = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            scale = 1.0 / (ax * x0 + ay * y0 + az * c0)
            slope = (x0 + x1 + x2) * scale
            for y in range(top, bottom):
                e0, e1, e2 = y0 * y + c0, y1 * y + c1, y2 * y + c2
                offset = (e0 + e1 + e2) * scale
                if right - left < _WIDE_PX:
                    x = np.uint64(left)
                    while x < right:
                        inside = min(x0 * x + e0, x1 * x + e1, x2 * x + e2) >= 0
                        new, old = np.float32((slope * x + offset) * inside), near[y, x]
                        near[y, x] = max(new, old)
                        part[y, x] ^= (part[y, x] ^ label) * (new > old)
                        x += np.uint64(1)
                    continue
                first, last = _narrow(x0, e0, float(left), right - 1.0)
                first, last = _narrow(x1, e1, first, last)
                first, last = _narrow(x2, e2, first, last)
                if first > last:
                    continue
                for x in range(np.uint32(np.ceil(first)), np.uint32(last + 1)):
                    new, old = np.float32(slope * np.int32(x) + offset), near[y, x]
                    near[y, x] = max(new, old)
                    part[y, x] = label if new > old else part[y, x]


@kernel
def nearness_to_depth(images: Floats) -> None:
    """Turn 1 / depth into depth in place, leaving 0 as it is."""
    flat = images.reshape(-1)
    for i in range(len(flat)):
        flat[i] = np.float32(1) / flat[i] if flat[i] > 0 else np.float32(0)
