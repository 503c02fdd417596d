"""The directions in which a posture was shown, in a recipe's words."""

import itertools
from contextlib import suppress
from functools import cache

import numpy as np
from pydantic import ValidationError

from ...core.arrays import Floats
from ...handmodel.directions import tilts_deg
from ...handmodel.posture import USUAL_TILT, Posture
from .trials import Table

ROOM_DEG = 20.0  # by which another person may turn the hand further than was shown
_MOST_VARIANTS = 3
_RARE = 0.1  # So small a share of the frames may be turned any way, as when the hand is raised.
_WORDS = ("camera", "up", "away", "down", "side")


@cache
def _choices() -> list[tuple[Table, Floats]]:
    """For each way to hold a hand square to the camera, the shortest table that means only that."""
    stated = itertools.product((None, *_WORDS), (None, *_WORDS), (None, *_WORDS[:4]))
    choices: dict[bytes, tuple[Table, Floats]] = {}
    for words in sorted(stated, key=lambda words: (bool(words[2]), -words.count(None))):
        table = {k: w for k, w in zip(("palm", "pointing", "thumb_edge"), words, strict=True) if w}
        with suppress(ValidationError):
            ways = Posture.model_validate(table).orientations()
            if table.keys() >= {"palm", "pointing"} and len(ways) <= 2:
                choices.setdefault(ways.tobytes(), (table, ways))
    return sorted(choices.values(), key=lambda choice: len(choice[1]))


def directions(rotations: Floats) -> list[Table]:
    """A table for each direction of the (n, 3, 3) right hands. Most postures need only one."""
    tables, ways = zip(*_choices(), strict=True)
    needed = np.array(
        [[abs(tilts_deg(r, own)).max(axis=1).min() for own in ways] for r in rotations]
    )
    left, variants = np.ones(len(rotations), bool), list[Table]()
    while left.mean() > _RARE:
        if len(variants) == _MOST_VARIANTS:
            return [{"palm": "any", "pointing": "any"}]
        # Every rotation is within 63 degrees of some choice, so each round takes at least one.
        reach = max(USUAL_TILT + 10, needed[left].min())
        best = int(np.minimum(needed[left], reach + 1).sum(axis=0).argmin())
        covered = left & (needed[:, best] <= reach)
        tilt = 5 * int(np.ceil((np.quantile(needed[covered, best], 1 - _RARE) + ROOM_DEG) / 5))
        variants.append(tables[best] | ({"tilt": min(tilt, 90)} if tilt > USUAL_TILT else {}))
        left &= ~covered
    return variants
