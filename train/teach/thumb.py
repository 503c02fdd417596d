"""Choosing the thumb's word, its place against a finger, or its degrees."""

import numpy as np
from scipy.special import logsumexp

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.posture import PLACE_WORDS, THUMB_WORDS
from .observations import Seen
from .trials import Table, degrees, try_table

_ROOMS_DEG = {"cmc": 9.0, "abduction": 9.0, "twist": 9.0, "spread": 6.0, "mcp": 14.0, "ip": 18.0}
_CLOSED_DEG = 60  # Only a finger whose middle joint bends so far can cover the thumb.
_ERROR_MM = 7.0  # of a joint's position, along each axis
# A word is wider than degrees, so its hands are less often near those that were seen. It is taken
# all the same, unless it loses more than this in log likelihood.
_WORD_BONUS, _PLACE_BONUS = 1.6, 0.8
_THUMB_JOINTS = sk.CHAINS[0, -2:]
_FINGER_JOINTS = sk.CHAINS[1:, 2:].ravel()


def _features(joints: Floats) -> Floats:
    """Of (n, 21, 3): the thumb's outer joints, and how far its tip is from the fingers."""
    thumb = joints[:, _THUMB_JOINTS]
    apart = np.linalg.norm(joints[:, _FINGER_JOINTS] - thumb[:, 1:], axis=-1)
    return np.hstack([thumb[:, 0] / 2, thumb[:, 1], apart / 2])


def thumb_degrees(seen: Seen) -> Table:
    return degrees(seen, "thumb", _ROOMS_DEG)


def likeliest_thumb(table: Table, seen: Seen) -> Table | str:
    """The thumb that best explains the joints, of those that go with the table's fingers."""
    usual, error = np.median(_features(seen.joints), axis=0), seen.doubt * _ERROR_MM
    closed = np.cumprod(seen.usual_deg[sk.PIP[:3]] > _CLOSED_DEG).sum()
    places = [{"tucked": finger} for finger in sk.FINGERS[:closed]]
    for finger in sk.FINGERS:
        places += [{"touches": finger} | ({} if at == "tip" else {"at": at}) for at in PLACE_WORDS]
    candidates: list[tuple[Table | str, float]] = [
        *((word, _WORD_BONUS) for word in THUMB_WORDS if word != "any"),
        *((place, _PLACE_BONUS) for place in places),
        (thumb_degrees(seen), 0.0),
    ]

    def merit(thumb: Table | str, bonus: float) -> tuple[bool, float]:
        trial = try_table(table | {"thumb": thumb})
        squares = np.square((_features(trial.joints) - usual) / error).sum(axis=1)
        return trial.formable, float(logsumexp(-squares / 2, b=1 / len(squares))) + bonus

    return max(candidates, key=lambda candidate: merit(*candidate))[0]
