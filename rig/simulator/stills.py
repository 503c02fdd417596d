"""Still scenes to light: a recipe's hands, with its bodies, walls and clutter."""

from collections.abc import Iterator

import numpy as np

from ...core.draws import Draws
from ...core.skinning import skin
from ...render.hands import Hands, HandSampler
from ...render.raster import Layer
from ...render.recipe import Recipe
from ...render.samples import hand_layer
from ...render.scene import draw_props, prop_mesh

_OFF_AXIS = 0.1  # Of the distance.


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
