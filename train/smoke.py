"""A frame of each posture, by which a copy of a model can be tried without a camera."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, Floats
from ..core.draws import Draws
from ..recognize.retrieval import Index, posture_scores
from ..render.recipe import CameraSettings, Recipe, SensorSettings, ViewSettings
from ..render.samples import Sampler
from .vectors import Describer

_TRIES = 6
_EASY = {
    "camera": CameraSettings(),
    "sensor": SensorSettings(model=("ideal",)),
    "views": ViewSettings(tilt=15, distance_mm=(500, 700)),
}


def smoke_frames(recipe: Recipe, describer: Describer, index: Index) -> tuple[Array, Floats]:
    """For each posture, the depth and lens of the clean sample that scores best, of a few."""
    sampler = Sampler(replace(recipe, settings=recipe.settings.model_copy(update=_EASY)))
    depths, lenses = [], []
    for posture in range(len(recipe.names)):
        indices = posture + len(recipe.names) * np.arange(_TRIES)
        made = sampler.draw(indices)
        vectors = describer.rendered(
            Draws.of(0, indices), made.depth, made.lenses, made.hands[0].joints
        )
        best = posture_scores(index, vectors)[:, posture].argmax()
        depths.append(made.depth[best])
        lenses.append(made.lenses[best])
    return np.array(depths), np.array(lenses)
