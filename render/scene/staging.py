"""Everything that stands before the camera in a batch of samples, as posed meshes."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.draws import Draws
from ...core.imaging.skinning import SkinnedMesh, skin
from ...core.transforms import compose
from ...handmodel.grasp import SOLIDS
from ...handmodel.mesh import FOREARM_PART, SCENE_PART, Skin, hand_bones, sculpted_skin
from ...handmodel.objects import HeldObject
from ...handmodel.surface import Surfaces
from ..backends.raster import Layer
from ..hands import Hands, HandSampler
from ..labels import HELD_PART, coded
from ..recipe.settings import MOST_OBJECTS
from .company import further_hands
from .people import ARM, BODY, SLEEVE, bystander
from .props import OWN_PROPS, draw_person, draw_props, furthest_depth, prop_mesh, with_arm_moved
from .solids import mesh_of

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
        own = slice(bisect_left(self.images, rows.start), bisect_left(self.images, rows.stop))
        if own.start == own.stop:
            return []
        padding = None if self.padding is None else self.padding[own]
        vertices = skin(
            self.mesh, self.bones[own], padding, self.surfaces and self.surfaces.relief(own)
        )
        if len(vertices) == (count := rows.stop - rows.start):
            return [Layer(self.mesh, vertices, self.winding[own])]
        spread, winding = np.zeros((count, 3, vertices.shape[1]), np.float32).mT, np.zeros(count)
        places = self.images[own] - rows.start
        spread[places], winding[places] = vertices, self.winding[own]
        return [Layer(self.mesh, spread, winding)]


class Shown(NamedTuple):
    """A hand in some of a batch's images."""

    hands: Hands  # one for each of `images`
    images: Ints
    surfaces: Surfaces | None = None


class Stage(NamedTuple):
    placed: list[Hands]  # those that the scene is built around, whether they are shown or not
    shown: list[Shown]  # and after them the person's other hand, if any crop shows it
    meshes: list[Posed]
    most_shown: int  # of `placed`, in any one image


@cache
def _mesh(name: str) -> SkinnedMesh:
    if name == "person":
        parts = [FOREARM_PART] * len(SLEEVE) + [SCENE_PART] * len(ARM + BODY)
        return mesh_of(SLEEVE + ARM + BODY, parts)
    solids, part = (SOLIDS, HELD_PART) if name == "things" else (BODY, SCENE_PART)
    return mesh_of(solids, [part] * len(solids))


@lru_cache(maxsize=2)
def _as_scene(mesh: SkinnedMesh) -> SkinnedMesh:
    return replace(mesh, parts=np.full_like(mesh.parts, SCENE_PART))


@lru_cache(maxsize=MOST_OBJECTS)
def _object_mesh(thing: HeldObject) -> SkinnedMesh:
    parts, weights = np.full(len(thing.faces), HELD_PART), np.ones((len(thing.vertices), 1))
    return SkinnedMesh.bind(thing.vertices, 0 * thing.vertices, thing.faces, parts, weights)


def _props(mesh: SkinnedMesh, transforms: Floats, images: Ints | None = None) -> Posed:
    images = np.arange(len(transforms)) if images is None else images
    return Posed(mesh, images, transforms, np.ones(len(images)))


def _skin(shown: Shown, bound: Skin) -> Posed:
    hands = shown.hands
    bones, padding = hand_bones(hands.angles, hands.shapes, bound)
    bones, winding = compose(hands.camera_from_hand[:, None], bones), np.where(hands.left, -1.0, 1)
    return Posed(bound.mesh, shown.images, bones, winding, padding, shown.surfaces)


def _held(shown: Shown, objects: list[HeldObject]) -> Iterator[Posed]:
    things, winding = shown.hands.things, np.where(shown.hands.left, -1.0, 1)
    meshes = [(_object_mesh(thing), things[:, k : k + 1]) for k, thing in enumerate(objects)]
    for mesh, bones in meshes or [(_mesh("things"), things)]:
        rows = np.flatnonzero(bones[..., :3].any(axis=(1, 2, 3)))
        yield Posed(mesh, shown.images[rows], bones[rows], winding[rows])


def hand_layer(hands: Hands, bound: Skin | None = None, surfaces: Surfaces | None = None) -> Layer:
    """The hands alone. By default they have the skin as it was sculpted."""
    posed = _skin(Shown(hands, np.arange(len(hands.left)), surfaces), bound or sculpted_skin())
    return posed.layers(slice(0, len(hands.left)))[0]


def stage(
    sampler: HandSampler,
    draws: Draws,
    indices: Ints,
    centres: Floats,
    first: Hands,
    counts: Ints,
    *,
    course: list[Hands] | None = None,
    labelled: bool = False,
) -> Stage:
    """A scene around the `first` hands, which stand at `centres`, and any further ones.

    `counts` is (n,), the number of hands to show. In clips, the scene is built around the `course`
    of the first hands. A crop may also show the person's other hand. If `labelled`, the meshes have
    the codes of `labels` in place of their parts.
    """
    settings, scene = sampler.settings, sampler.settings.scene
    still, *passing = course or [first]
    further: list[Hands] = []
    most = int(settings.hands.count[1] if labelled else counts.max(initial=0))
    for k in range(1, most):
        own = draws.fork(f"hand {k}")
        touching = own.chance(min(_TOUCHING * scene.other_hand, 0.5) * (k == 1))
        further.append(further_hands(sampler, own, indices, [still, *further], touching))
    around = [still, *further, *passing]
    furthest = furthest_depth(around)
    props = draw_props(draws.fork("scene"), around, settings, shown=most > 0)
    meshes = [_props(prop_mesh(), with_arm_moved(props, still, first) if course else props)]

    def add(posed: Posed, hand: int | None, is_skin: bool = False) -> None:
        meshes.append(posed._replace(mesh=coded(posed.mesh, hand, is_skin)) if labelled else posed)

    shown = []
    height_mm = settings.hands.surface_mm * (settings.hands.vary and not settings.hands.mesh)
    for k, hands in enumerate([first, *further][:most]):
        own, rows = draws.fork(f"owner {k}"), np.flatnonzero(counts > k)
        bumps = Surfaces.draw(own, height_mm).of(rows) if height_mm else None
        shown.append(Shown(hands[rows] if k else hands, rows, bumps))
        if not len(rows):
            continue
        add(_skin(shown[k], sampler.skin), k, is_skin=True)
        for held in _held(shown[k], sampler.objects if hands.held is not None else []):
            add(held, k)
        if k:
            person = draw_person(own, hands, settings, furthest)
            person[:, OWN_PROPS:] *= k % 2 == 0  # Every second hand has a body of its own.
            add(_props(_mesh("person"), person[rows], rows), k)

    if len(rows := np.flatnonzero(draws.chance(scene.body * scene.second_person))):
        body = bystander(draws.fork("bystander", rows), centres[rows], furthest[rows])
        meshes.append(_props(_mesh("body"), body, rows))
    cropped = settings.camera.frames == "crop"
    rows = np.flatnonzero(draws.chance(scene.body * scene.other_hand * (cropped and not course)))
    if len(rows):
        own, touching = draws.fork("neighbour", rows), np.ones(len(rows), bool)
        shown.append(
            Shown(further_hands(sampler, own, indices[rows], [first[rows]], touching), rows)
        )
        posed = _skin(shown[-1], sampler.skin)
        add(posed if labelled else posed._replace(mesh=_as_scene(posed.mesh)), None, is_skin=True)
    return Stage([first, *further], shown, meshes, most)
