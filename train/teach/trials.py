"""Forming a candidate table with many hands, to compare them with those that were seen.

A word stands for more than its ranges: fingers move together, and a thumb goes to a place against
the fingers. Only posed hands show all of that.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.draws import Draws
from ...handmodel import skeleton as sk
from ...handmodel.forms import Forms
from ...handmodel.kinematics import pose_frames, pose_points
from ...handmodel.perturb import attempt
from ...handmodel.population import Shapes
from ...handmodel.posture import Posture
from ...render.recipe.forming import hand_shapes
from ...render.recipe.settings import HandSettings
from .observations import Seen

Table = dict[str, Any]
"""One variant of a posture, as a recipe's TOML holds it."""

_TRIES = 192
_LEAST_FORMED = 0.25  # of the tries: well clear of the share at which a recipe is refused


class Trial(NamedTuple):
    """If the table is `formable`, only the hands that formed it."""

    angles_deg: Floats  # (n, angles)
    joints: Floats  # (n, 21, 3) as in an `Observation`
    formable: bool


@cache
def _people() -> Shapes:
    return hand_shapes(Draws.of(1, np.arange(_TRIES)), HandSettings())


def try_table(table: Table) -> Trial:
    return _tried(Posture.model_validate(table))


@lru_cache(maxsize=64)
def _tried(posture: Posture) -> Trial:
    shapes, forms = _people(), Forms.of([posture])
    angles, formed = attempt(Draws.of(0, np.arange(_TRIES)), forms, np.zeros(_TRIES, int), shapes)
    joints = pose_points(pose_frames(angles, shapes.points), shapes.points)[:, : len(sk.JOINTS)]
    formable = bool(formed.mean() >= _LEAST_FORMED)
    kept = formed | (not formable)
    joints /= sk.hand_size(joints)[:, None, None]
    return Trial(np.degrees(angles[kept]), joints[kept], formable)


def degrees(seen: Seen, digit: str, rooms_deg: dict[str, float]) -> Table:
    """For each joint, a range around the angles that were seen, within its limits."""
    table = {}
    for joint, room in rooms_deg.items():
        own = seen.angles_deg[:, angle := sk.ANGLE[f"{digit}_{joint}"]]
        ends = np.median(own) + np.hypot(room, own.std()) * np.array([-1, 1])
        table[joint] = [round(end) for end in np.clip(ends, *np.degrees(sk.LIMITS[:, angle]))]
    return table
