"""Choosing the thumb's word, its place against a finger, or its degrees."""

import numpy as np
from scipy.special import logsumexp

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.posture import PLACE_WORDS, THUMB_WORDS
from .trials import Table, degrees, try_table

_ROOMS_DEG = {"cmc": 9.0, "abduction": 9.0, "twist": 9.0, "spread": 6.0, "mcp": 14.0, "ip": 18.0}
_ERROR_MM = 7.0  # of a joint's position, along each axis
# A word is wider than degrees, so its hands are less often near those that were seen. It is taken
# all the same, unless it loses more than this in log likelihood.
WORD_BONUS, PLACE_BONUS = 1.6, 0.8
_THUMB_JOINTS = sk.CHAINS[0, -2:]
_FINGER_JOINTS = sk.CHAINS[1:, 2:].ravel()


def _features(joints: Floats) -> Floats:
    """Of (n, 21, 3): the thumb's outer joints, and how far its tip is from the fingers."""
    thumb = joints[:, _THUMB_JOINTS]
    apart = np.linalg.norm(joints[:, _FINGER_JOINTS] - thumb[:, 1:], axis=-1)
    return np.hstack([thumb[:, 0] / 2, thumb[:, 1], apart / 2])


def thumb_degrees(angles_deg: Floats) -> Table:
    return degrees(angles_deg, "thumb", _ROOMS_DEG)


def likeliest_thumb(table: Table, angles_deg: Floats, joints: Floats) -> Table | str:
    """The thumb that best explains (n, 21, 3) joints, of those that go with the fingers."""
    seen = np.median(_features(joints), axis=0)
    places = [{"tucked": finger} for finger in sk.FINGERS[:3]]
    for finger in sk.FINGERS:
        places += [{"touches": finger} | ({} if at == "tip" else {"at": at}) for at in PLACE_WORDS]
    candidates: list[tuple[Table | str, float]] = [
        *((word, WORD_BONUS) for word in THUMB_WORDS if word != "any"),
        *((place, PLACE_BONUS) for place in places),
        (thumb_degrees(angles_deg), 0.0),
    ]

    def merit(thumb: Table | str, bonus: float) -> tuple[bool, float]:
        trial = try_table(table | {"thumb": thumb})
        squares = np.square((_features(trial.joints) - seen) / _ERROR_MM).sum(axis=1)
        return trial.formable, float(logsumexp(-squares / 2, b=1 / len(squares))) + bonus

    return max(candidates, key=lambda candidate: merit(*candidate))[0]
