"""Meshes whose vertices follow bones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import lanes
from ..arrays import Bytes, Floats, Ints, bare_kernel
from ..lanes import LANES, in_blocks


@dataclass(frozen=True, eq=False)
class SkinnedMesh:
    """A mesh in blocks of LANES vertices. Block b has the influences `starts[b]:starts[b + 1]`."""

    vertices: Floats  # (V, 3) mm
    normals: Floats  # (V, 3)
    faces: Ints  # (F, 3), anticlockwise seen from outside
    parts: Bytes  # (F,)
    blocks: Floats  # (B, 6, LANES): the vertices and their normals again
    starts: Ints
    bones: Ints
    weights: Floats  # (influences, LANES)

    @classmethod
    def bind(
        cls, vertices: Floats, normals: Floats, faces: Ints, parts: Ints, weights: Floats
    ) -> "SkinnedMesh":
        """Build from dense (V, bones) weights."""
        weights = in_blocks(weights)
        blocks, bones = np.nonzero(weights.any(axis=2))
        return cls(
            np.ascontiguousarray(vertices, np.float32),
            np.ascontiguousarray(normals, np.float32),
            np.ascontiguousarray(faces, np.uint32),
            parts.astype(np.uint8),
            in_blocks(np.hstack([vertices, normals])),
            np.searchsorted(blocks, np.arange(len(weights) + 1)).astype(np.uint32),
            bones.astype(np.uint32),
            weights[blocks, bones],
        )


class Relief(NamedTuple):
    """How far the vertices of n meshes lie out along their normals, as sums of k patterns."""

    patterns: Floats  # (patterns, V) float32
    chosen: Ints  # (n, k)
    heights_mm: Floats  # (n, k) float32


@bare_kernel
def _skin(
    blocks: Floats,
    starts: Ints,
    bones: Ints,
    weights: Floats,
    transforms: Floats,
    padding: Floats,
    patterns: Floats,
    chosen: Ints,
    heights: Floats,
    out: Floats,
) -> None:
    for n in range(len(out)):
        for block in range(len(blocks)):
            x = y = z = relief = lanes.filled(0)
            for k in range(chosen.shape[1]):
                relief += lanes.load_within(patterns, (chosen[n, k], LANES * block)) * heights[n, k]
            for i in range(starts[block], starts[block + 1]):
                m, weight = transforms[n, bones[i]], lanes.load(weights, (i, 0))
                height = padding[n, bones[i]] + relief
                p = lanes.load(blocks, (block, 0, 0)) + height * lanes.load(blocks, (block, 3, 0))
                q = lanes.load(blocks, (block, 1, 0)) + height * lanes.load(blocks, (block, 4, 0))
                r = lanes.load(blocks, (block, 2, 0)) + height * lanes.load(blocks, (block, 5, 0))
                x += weight * (m[0] * p + m[1] * q + m[2] * r + m[3])
                y += weight * (m[4] * p + m[5] * q + m[6] * r + m[7])
                z += weight * (m[8] * p + m[9] * q + m[10] * r + m[11])
            lanes.store_within(out, (n, 0, LANES * block), x)
            lanes.store_within(out, (n, 1, LANES * block), y)
            lanes.store_within(out, (n, 2, LANES * block), z)


def skin(
    mesh: SkinnedMesh,
    camera_from_bone: Floats,
    padding: Floats | None = None,
    relief: Relief | None = None,
) -> Floats:
    """Pose the mesh: (n, bones, 3, 4) transforms give (n, V, 3) vertices in mm.

    `padding`, (n, bones) mm, first moves the skin of each bone outwards, and `relief` each vertex.
    """
    count, bones = camera_from_bone.shape[:2]
    transforms = np.ascontiguousarray(camera_from_bone, np.float32).reshape(count, bones, 12)
    padding = np.zeros((count, bones), np.float32) if padding is None else padding
    out, flat = np.empty((count, 3, len(mesh.vertices)), np.float32), np.empty((count, 0), "f4")
    patterns, chosen, heights = relief or Relief(flat, np.empty((count, 0), np.int64), flat)
    _skin(
        mesh.blocks, mesh.starts, mesh.bones, mesh.weights,
        transforms, np.ascontiguousarray(padding, np.float32), patterns, chosen, heights, out,
    )  # fmt: skip
    return out.mT
