"""Still scenes to light: a recipe's hands, with its bodies, walls and clutter."""

from collections.abc import Iterator

import numpy as np
import trimesh

from ...core.draws import Draws
from ...core.imaging.skinning import SkinnedMesh, skin
from ...handmodel.mesh import SCENE_PART
from ...render.backends.raster import Layer
from ...render.hands import Hands, HandSampler
from ...render.recipe import Recipe
from ...render.scene.props import draw_props, prop_mesh
from ...render.scene.staging import hand_layer

_OFF_AXIS = 0.1  # Of the distance.


def solid(shape: trimesh.Trimesh, part: int = SCENE_PART) -> Layer:
    """A rigid shape, given in the camera's millimetres."""
    vertices, parts = np.array(shape.vertices), np.full(len(shape.faces), part)
    mesh = SkinnedMesh.bind(vertices, 0 * vertices, shape.faces, parts, np.ones((len(vertices), 1)))
    return Layer(mesh, mesh.vertices[None], np.ones(1))


def backdrop(distance_mm: float) -> Layer:
    """A wall that faces the camera and fills its view."""
    corners = distance_mm * np.array([[-2, -2, 1], [2, 2, 1.01]])
    return solid(trimesh.creation.box(bounds=corners))


def stills(
    recipe: Recipe, count: int, distance_mm: float, seed: int = 0
) -> Iterator[tuple[list[Layer], Hands]]:
    """Scenes, each with one hand near the camera's axis. Postures take turns."""
    sampler = HandSampler(recipe)
    for index in np.arange(count)[:, None]:
        draws = Draws.of(seed, index)
        centre = distance_mm * draws.uniform([-_OFF_AXIS] * 2 + [1], [_OFF_AXIS] * 2 + [1], 3)
        hands = sampler.draw(draws.fork("hand"), index, centre)
        props = skin(prop_mesh(), draw_props(draws.fork("scene"), [hands], recipe.settings))
        yield [Layer(prop_mesh(), props, np.ones(1)), hand_layer(hands)], hands
