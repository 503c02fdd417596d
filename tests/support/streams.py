"""Generated hands as true joints, and as the lines of a joint stream."""

import json

import numpy as np

from handfarm.core.draws import Draws
from handfarm.core.joints import joint_rows
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import Recipe

from .postures import POSTURES


def posed(count, postures=POSTURES, **sections):
    """Hands half a metre from the camera, whose postures take turns."""
    indices, recipe = np.arange(count), Recipe.from_dict({"postures": postures} | sections)
    centres = np.tile([0.0, 0, 500], (count, 1))
    return HandSampler(recipe).draw(Draws.of(11, indices), indices, centres)


def as_lines(frames, key="joints_mm", fps=30):
    """Each frame is (21, 3) joints, or None for no hand."""
    hands = ([] if joints is None else [{key: joint_rows(joints)}] for joints in frames)
    return [json.dumps({"time_s": i / fps, "hands": found}) for i, found in enumerate(hands)]
