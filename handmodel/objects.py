"""A user's mesh as something to hold: its box, and the distance to its surface."""

from dataclasses import dataclass

import numpy as np
import trimesh
from scipy import ndimage

from ..core.arrays import Floats, Ints

_CELLS, _MARGIN_CELLS, _SAMPLES = 72, 4, 200_000  # along the length; around it; on the surface


@dataclass(frozen=True, eq=False)
class HeldObject:
    """An object about its centre, with x along its least width and y along its length."""

    vertices: Floats  # from -1 to 1 along each axis
    faces: Ints
    halves: Floats  # half its size in mm
    cell_mm: float
    distances: Floats  # signed, in mm, on a grid with the same centre

    @classmethod
    def of(cls, mesh: trimesh.Trimesh) -> "HeldObject":
        """From a mesh in mm, which need not be closed."""
        cloud = trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)[0]
        thin, middle, long = np.linalg.eigh(np.cov(cloud.T))[1].T
        axes = np.column_stack([thin, long, middle])
        axes *= np.sign(axes[abs(axes).argmax(axis=0), range(3)])  # Libraries differ in the signs.
        axes[:, 2] *= np.sign(np.linalg.det(axes))
        vertices = mesh.vertices @ axes
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        halves = np.maximum(np.ptp(vertices, axis=0) / 2, 0.5)

        cell_mm = float(2 * halves.max() / _CELLS)
        reach = np.ceil(halves / cell_mm).astype(int) + _MARGIN_CELLS
        solid = np.zeros(2 * reach + 1, bool)
        solid[*(np.rint((cloud @ axes - centre) / cell_mm).astype(int) + reach).T] = True
        solid = ndimage.binary_fill_holes(solid)
        outside, inside = map(ndimage.distance_transform_edt, (~solid, solid))
        distances = cell_mm * (outside - np.maximum(inside - 1, 0))

        faces = np.asarray(mesh.faces)
        if not mesh.is_volume:  # Its faces may turn either way, so draw both sides of each.
            faces = np.vstack([faces, faces[:, ::-1]])
        return cls((vertices - centre) / halves, faces, halves, cell_mm, distances)

    def distance(self, points: Floats) -> Floats:
        """From (..., 3) points in the object's frame to its surface. It is negative inside."""
        last = np.array(self.distances.shape) - 1
        cells = points / self.cell_mm + last / 2
        nearest = np.clip(cells, 0, last)
        within = ndimage.map_coordinates(self.distances, np.moveaxis(nearest, -1, 0), order=1)
        return np.asarray(within + self.cell_mm * np.linalg.norm(cells - nearest, axis=-1))
