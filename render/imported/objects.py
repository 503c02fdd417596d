"""Reading a user's objects, for hands to hold."""

import io

import numpy as np
import trimesh

from ...core.errors import HandfarmError, choices
from ...handmodel.objects import HeldObject
from ..recipe.files import UserFile
from ..recipe.settings import MOST_MESH_MB
from .gltf import MOST_TRIANGLES

_MM_A_UNIT = {".glb": 1000, ".obj": 1, ".ply": 1, ".stl": 1}
LENGTH_MM, WIDEST_MM = (15.0, 500.0), 130.0
_USUAL_MM = 120.0


def read_object(file: UserFile, scale: float) -> HeldObject:
    if file.suffix not in _MM_A_UNIT:
        raise HandfarmError(f"{file}: is not a mesh that can be read. Give {choices(_MM_A_UNIT)}.")
    content = io.BytesIO(file.read(MOST_MESH_MB))
    try:
        mesh = trimesh.load_mesh(content, file.suffix[1:], skip_materials=True)
    except Exception as error:  # Each of trimesh's readers fails in ways of its own.
        raise HandfarmError(f"{file}: cannot be read ({error}). Export it again.") from None
    if len(mesh.faces) > MOST_TRIANGLES:
        raise HandfarmError(f"{file}: has over {MOST_TRIANGLES:,} triangles. Decimate it.")
    if not len(mesh.faces) or not np.isfinite(mesh.vertices).all() or not mesh.area > 0:
        raise HandfarmError(f"{file}: has no surface. Export a mesh of triangles.")
    mesh = trimesh.Trimesh(mesh.vertices * scale * _MM_A_UNIT[file.suffix], mesh.faces)
    if not LENGTH_MM[0] <= (length := mesh.extents.max()) <= LENGTH_MM[1]:
        power = 10 ** np.round(np.log10(_USUAL_MM / (length or 1)))
        raise HandfarmError(
            f"{file}: is {length:.4g} mm long, and things to hold are 15 to 500. The unit is the "
            "metre in .glb files and the millimetre in others. Under [hands], try "
            f"object_scale = {scale * power:g}."
        )
    thing = HeldObject.of(mesh)
    if (width := 2 * thing.halves.min()) > WIDEST_MM:
        raise HandfarmError(
            f"{file}: is {width:.0f} mm across at its narrowest, and no hand could grip more than "
            f"{WIDEST_MM:g}. Drop it, or lower object_scale under [hands]."
        )
    return thing
