"""Unit solids, each of which one affine transform turns into a prop.

Several props make one skinned mesh. A prop that is absent has the zero transform.
"""

from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np
import trimesh

from ...core.arrays import Bools, Floats
from ...core.imaging.skinning import SkinnedMesh
from ...core.transforms import affine, rotation_from_yz

_ANY_SIDE = (0.3, 0.2, 1.0)


@cache
def _solids() -> dict[str, trimesh.Trimesh]:
    """Solids that fill [-1, 1] along each axis, with y as their length."""
    rod, can = (trimesh.creation.cylinder(1, 2, sections=count) for count in (14, 24))
    wall = np.array([[0, -1], [0.85, -1], [1, 1], [0.88, 1], [0.75, -0.85], [0, -0.85]])
    cup, ring = trimesh.creation.revolve(wall, sections=18), trimesh.creation.torus(4, 1, 10, 5)
    for turned in rod, can, cup:
        turned.vertices = turned.vertices[:, [1, 2, 0]]
    ring.vertices = ring.vertices[:, [2, 0, 1]] / [1, 5, 5]
    cone, trunk = rod.copy(), trimesh.creation.icosphere(2)
    cone.vertices[:, ::2] *= 1 + 0.17 * cone.vertices[:, 1:2]
    trunk.vertices = np.sign(trunk.vertices) * abs(trunk.vertices) ** [0.75, 0.45, 0.75]
    return {
        "rod": rod,
        "can": can,
        "cup": cup,
        "ring": ring,
        "cone": cone,
        "trunk": trunk,
        "ball": trimesh.creation.icosphere(2),
        "pebble": trimesh.creation.icosphere(1),
        "box": trimesh.creation.box((2, 2, 2)),
    }


def mesh_of(names: Sequence[str], parts: Sequence[int]) -> SkinnedMesh:
    """These solids with these part labels, each on a bone of its own."""
    props = [_solids()[name] for name in names]
    whole = cast(trimesh.Trimesh, trimesh.util.concatenate(props))
    owner = np.repeat(np.arange(len(props)), [len(prop.vertices) for prop in props])
    labels, normals = np.array(parts)[owner[whole.faces[:, 0]]], np.zeros_like(whole.vertices)
    return SkinnedMesh.bind(whole.vertices, normals, whole.faces, labels, np.eye(len(props))[owner])


def solid(centre: Floats, rotation: Floats, halves: Floats) -> Floats:
    return affine(rotation * halves[..., None, :], centre)


def limb(start: Floats, end: Floats, radii: Floats, facing: Floats | None = None) -> Floats:
    """A solid from `start` to `end`, with (n, 2) radii across and towards `facing`."""
    half = np.linalg.norm(end - start, axis=1) / 2
    rotation = rotation_from_yz(end - start, _ANY_SIDE if facing is None else facing)
    return solid((start + end) / 2, rotation, np.column_stack([radii[:, 0], half, radii[:, 1]]))


def only(present: Bools, props: list[Floats]) -> Floats:
    return np.stack(props, axis=1) * present[:, None, None, None]
