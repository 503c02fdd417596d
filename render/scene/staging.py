"""Everything that stands before the camera in a batch of samples, as posed meshes."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.draws import Draws
from ...core.imaging.skinning import SkinnedMesh, skin
from ...core.transforms import compose
from ...handmodel.grasp import SOLIDS
from ...handmodel.mesh import FOREARM_PART, SCENE_PART, hand_bones, hand_mesh
from ...handmodel.surface import Surfaces
from ..backends.raster import Layer
from ..hands import Hands, HandSampler
from .company import further_hands
from .people import ARM, BODY, SLEEVE, bystander
from .props import OWN_PROPS, draw_person, draw_props, furthest_depth, prop_mesh
from .solids import mesh_of

HELD_PART = 255
"""The label of held things while a sample is made. In the end they are part of the scene."""
_TOUCHING = 10  # Where two hands are asked for, they touch so many times as often as `other_hand`.


class Posed(NamedTuple):
    """A mesh's bones in some of a batch's images."""

    mesh: SkinnedMesh
    images: Ints  # in order
    bones: Floats
    winding: Floats
    padding: Floats | None = None
    surfaces: Surfaces | None = None

    def layers(self, rows: slice) -> list[Layer]:
        """One layer for these images, or none if the mesh is in none of them."""
        own = np.arange(*np.searchsorted(self.images, (rows.start, rows.stop)))
        if not len(own):
            return []
        padding = None if self.padding is None else self.padding[own]
        vertices = skin(
            self.mesh, self.bones[own], padding, self.surfaces and self.surfaces.relief(own)
        )
        if len(own) == (count := rows.stop - rows.start):
            return [Layer(self.mesh, vertices, self.winding[own])]
        spread, winding = np.zeros((count, *vertices.shape[1:]), np.float32), np.ones(count)
        places = self.images[own] - rows.start
        spread[places], winding[places] = vertices, self.winding[own]
        return [Layer(self.mesh, spread, winding)]


@cache
def _mesh(name: str) -> SkinnedMesh:
    if name == "neighbour":
        return replace(hand_mesh(), parts=np.full_like(hand_mesh().parts, SCENE_PART))
    if name == "person":
        parts = [FOREARM_PART] * len(SLEEVE) + [SCENE_PART] * len(ARM + BODY)
        return mesh_of(SLEEVE + ARM + BODY, parts)
    solids, part = (SOLIDS, HELD_PART) if name == "things" else (BODY, SCENE_PART)
    return mesh_of(solids, [part] * len(solids))


def _props(mesh: SkinnedMesh, transforms: Floats, images: Ints | None = None) -> Posed:
    images = np.arange(len(transforms)) if images is None else images
    return Posed(mesh, images, transforms, np.ones(len(images)))


def _skin(hands: Hands, surfaces: Surfaces | None = None) -> Posed:
    bones, padding = hand_bones(hands.angles, hands.shapes)
    bones, winding = compose(hands.camera_from_hand[:, None], bones), np.where(hands.left, -1.0, 1)
    return Posed(hand_mesh(), np.arange(len(bones)), bones, winding, padding, surfaces)


def hand_layer(hands: Hands) -> Layer:
    """The hands alone, with the skin as it was sculpted."""
    return _skin(hands).layers(slice(0, len(hands.left)))[0]


def stage(
    sampler: HandSampler, draws: Draws, indices: Ints, centres: Floats, count: int, *, cropped: bool
) -> tuple[list[Hands], list[Posed]]:
    """The hands that the scene is built around, of which `count` are shown, and its meshes.

    A `cropped` scene may also show the person's other hand, which is labelled as scene.
    """
    settings, scene = sampler.settings, sampler.settings.scene
    placed = [sampler.draw(draws.fork("hand"), indices, centres)]
    for k in range(1, count):
        own = draws.fork(f"hand {k}")
        touching = own.chance(min(_TOUCHING * scene.other_hand, 0.5) * (k == 1))
        placed.append(further_hands(sampler, own, indices, placed, touching))
    furthest = furthest_depth(placed)
    posed = [
        _props(prop_mesh(), draw_props(draws.fork("scene"), placed, settings, shown=count > 0))
    ]
    for k, hands in enumerate(placed[:count]):
        own = draws.fork(f"owner {k}")
        height_mm = settings.hands.surface_mm * settings.hands.vary
        posed.append(_skin(hands, Surfaces.draw(own, height_mm) if height_mm else None))
        rows = np.flatnonzero(hands.holding)
        posed.append(Posed(_mesh("things"), rows, hands.things[rows], posed[-1].winding[rows]))
        if k:
            person = draw_person(own, hands, settings, furthest)
            person[:, OWN_PROPS:] *= k % 2 == 0  # Every second hand has a body of its own.
            posed.append(_props(_mesh("person"), person))

    if len(rows := np.flatnonzero(draws.chance(scene.body * scene.second_person))):
        body = bystander(draws.fork("bystander", rows), centres[rows], furthest[rows])
        posed.append(_props(_mesh("body"), body, rows))
    if len(rows := np.flatnonzero(draws.chance(scene.body * scene.other_hand * cropped))):
        own, touching = draws.fork("neighbour", rows), np.ones(len(rows), bool)
        other = further_hands(sampler, own, indices[rows], [placed[0][rows]], touching)
        posed.append(_skin(other)._replace(mesh=_mesh("neighbour"), images=rows))
    return placed, posed
