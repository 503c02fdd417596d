"""What a renderer is given, and the default renderer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bytes, Floats, Ints
from ...core.imaging.skinning import SkinnedMesh
from ...core.imaging.zbuffer import LANES, draw_triangles, nearness_to_depth


class Layer(NamedTuple):
    """One mesh as it stands in each of n images."""

    mesh: SkinnedMesh
    vertices: Floats  # (n, V, 3) camera mm
    winding: Floats  # (n,): -1 where the mesh is mirrored, else 1


Renderer = Callable[[Sequence[Layer], Floats, Ints, tuple[int, int]], tuple[Floats, Bytes]]


def rasterise(
    layers: Sequence[Layer], lenses: Floats, sizes: Ints, shape: tuple[int, int]
) -> tuple[Floats, Bytes]:
    """Draw (n, *shape) depth in mm and part labels, both 0 where there is nothing.

    Image i is seen through `lenses[i]` and fills the top left `sizes[i]` (width, height) pixels.
    """
    height, width = shape
    depth = np.zeros((len(lenses), height, max(width, LANES)), np.float32)
    parts = np.zeros(depth.shape, np.uint8)
    lenses = np.ascontiguousarray(lenses, float)
    sizes = np.ascontiguousarray(np.minimum(sizes, (width, height)), np.int64)
    for mesh, vertices, winding in layers:
        draw_triangles(vertices, mesh.faces, mesh.parts, winding, lenses, sizes, depth, parts)
    nearness_to_depth(depth)
    return depth[..., :width], parts[..., :width]
