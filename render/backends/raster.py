"""What a renderer is given, and the default renderer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...core.arrays import Bytes, Floats, Ints
from ...core.imaging.skinning import SkinnedMesh
from ...core.imaging.zbuffer import Drawn, draw_triangles


class Layer(NamedTuple):
    """One mesh as it stands in each of n images."""

    mesh: SkinnedMesh
    vertices: Floats  # (n, V, 3) camera mm
    winding: Floats  # (n,): -1 where the mesh is mirrored, 0 where it is absent, else 1

    @property
    def drawn(self) -> Drawn:
        return self.vertices, self.mesh.faces, self.mesh.parts, self.winding


Renderer = Callable[[Sequence[Layer], Floats, Ints, tuple[int, int]], tuple[Floats, Bytes]]


def rasterise(
    layers: Sequence[Layer], lenses: Floats, sizes: Ints, shape: tuple[int, int]
) -> tuple[Floats, Bytes]:
    """Draw (n, *shape) depth in mm and part labels, both 0 where there is nothing.

    Image i is seen through `lenses[i]` and fills the top left `sizes[i]` (width, height) pixels.
    """
    return draw_triangles([layer.drawn for layer in layers], lenses, sizes, shape)
