"""Meshes whose vertices follow bones."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bytes, Floats, Ints, kernel


@dataclass(frozen=True, eq=False)
class SkinnedMesh:
    """A mesh with, for vertex v, the influences `starts[v]:starts[v + 1]`."""

    vertices: Floats  # (V, 3) mm
    normals: Floats  # (V, 3)
    faces: Ints  # (F, 3), anticlockwise seen from outside
    parts: Bytes  # (F,)
    starts: Ints
    bones: Ints
    weights: Floats

    @classmethod
    def bind(
        cls, vertices: Floats, normals: Floats, faces: Ints, parts: Ints, weights: Floats
    ) -> "SkinnedMesh":
        """Build from dense (V, bones) weights."""
        rows, bones = np.nonzero(weights)
        return cls(
            np.ascontiguousarray(vertices, np.float32),
            np.ascontiguousarray(normals, np.float32),
            np.ascontiguousarray(faces, np.uint32),
            parts.astype(np.uint8),
            np.searchsorted(rows, np.arange(len(vertices) + 1)).astype(np.uint32),
            bones.astype(np.uint32),
            weights[rows, bones].astype(np.float32),
        )


@kernel
def _skin(
    vertices: Floats,
    normals: Floats,
    starts: Ints,
    bones: Ints,
    weights: Floats,
    transforms: Floats,
    padding: Floats,
    relief: Floats,
    out: Floats,
) -> None:
    for n in range(len(out)):
        m = transforms[n]
        for v in range(len(vertices)):
            x = y = z = np.float32(0)
            k = np.uint64(starts[v])
            while k < starts[v + 1]:
                b, weight = bones[k], weights[k]
                height = padding[n, b] + relief[n, v]
                p = vertices[v, 0] + height * normals[v, 0]
                q = vertices[v, 1] + height * normals[v, 1]
                r = vertices[v, 2] + height * normals[v, 2]
                x += weight * (m[b, 0] * p + m[b, 1] * q + m[b, 2] * r + m[b, 3])
                y += weight * (m[b, 4] * p + m[b, 5] * q + m[b, 6] * r + m[b, 7])
                z += weight * (m[b, 8] * p + m[b, 9] * q + m[b, 10] * r + m[b, 11])
                k += np.uint64(1)
            out[n, v, 0], out[n, v, 1], out[n, v, 2] = x, y, z


def skin(
    mesh: SkinnedMesh,
    camera_from_bone: Floats,
    padding: Floats | None = None,
    relief: Floats | None = None,
) -> Floats:
    """Pose the mesh: (n, bones, 3, 4) transforms give (n, V, 3) vertices in mm.

    `padding`, (n, bones) mm, first moves the skin of each bone outwards, and `relief`, (n, V) mm,
    each vertex.
    """
    count, bones = camera_from_bone.shape[:2]
    transforms = np.ascontiguousarray(camera_from_bone, np.float32).reshape(count, bones, 12)
    padding = np.zeros((count, bones)) if padding is None else padding
    out = np.empty((count, len(mesh.vertices), 3), np.float32)
    relief = np.zeros(out.shape[:2], np.float32) if relief is None else relief
    _skin(
        mesh.vertices, mesh.normals, mesh.starts, mesh.bones, mesh.weights,
        transforms, np.ascontiguousarray(padding, np.float32), relief, out,
    )  # fmt: skip
    return out
