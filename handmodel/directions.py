"""From a hand's rotation back to the directions that a recipe states."""

import numpy as np

from ..core.arrays import Floats
from .posture import DIRECTIONS, SIDES

_WORDS = ("camera", "away", "up", "down")


def direction_word(vector: Floats, *, lateral: bool = False) -> str:
    """The word whose direction is nearest to a vector in the camera's axes.

    Only if `lateral` does it tell left from right.
    """
    words = (*_WORDS, *(SIDES if lateral else ["side"]))
    return max(words, key=lambda word: (np.array(DIRECTIONS[word]) @ vector).max())


def tilts_deg(rotation: Floats, orientations: Floats) -> Floats:
    """(k, 3): the turns about x, y and z that lead from (k, 3, 3) orientations to a rotation.

    They are what a recipe's `tilt` limits, and `rotation_from_euler` undoes.
    """
    turn = rotation @ orientations.mT
    about_x = np.arcsin(np.clip(turn[:, 2, 1], -1, 1))
    about_y = np.arctan2(-turn[:, 2, 0], turn[:, 2, 2])
    about_z = np.arctan2(-turn[:, 0, 1], turn[:, 1, 1])
    return np.asarray(np.degrees(np.column_stack([about_x, about_y, about_z])))
