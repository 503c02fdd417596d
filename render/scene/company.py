"""Where further hands stand: apart from those that are there, or touching the first."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.draws import Draws
from ...core.transforms import unit
from ...handmodel import skeleton as sk
from ...handmodel.contact import parting
from ..hands import Hands, HandSampler

_APART_MM, _CLEAR_MM, _PLACES = (210.0, 420.0), 160.0, 12
_FLESH_MM, _GAP_MM = 19.0, (-8.0, 45.0)  # between the joints of hands that touch, and beyond that


def _off_forearm(hands: Hands, offsets: Floats) -> Floats:
    """How far (n, k, 3) offsets from each hand's centre look from the line through its elbow."""
    way = unit((hands.points[:, sk.ELBOW] - hands.centre)[:, None, :2])
    along = np.maximum((offsets[..., :2] * way).sum(axis=-1, keepdims=True), 0)
    return np.asarray(np.linalg.norm(offsets[..., :2] - along * way, axis=-1))


def further_hands(
    sampler: HandSampler, draws: Draws, indices: Ints, placed: Sequence[Hands], touching: Bools
) -> Hands:
    """A hand beside each of `placed`, where none is in the way of another's forearm."""
    first, start = placed[0], placed[0].centre
    hands = sampler.draw(draws.fork("hand"), indices + draws.integers(1000), start)
    shifts = draws.uniform([0, -160, -60], [0, 160, 160], _PLACES, 3)
    inwards = -np.sign(start[:, :1]) if len(placed) == 1 else np.sign(draws.normal(_PLACES))
    shifts[..., 0] = inwards * draws.uniform(*_APART_MM, _PLACES) * (1 + 0.3 * (len(placed) - 1))
    shifts[touching] = (unit(draws.normal(_PLACES, 3) * [1, 0.7, 0.5]) * _APART_MM[0])[touching]
    rooms = []
    for other in placed:
        offsets = shifts + (start - other.centre)[:, None]
        rooms += [_off_forearm(other, offsets), _off_forearm(hands, -offsets)]
    best = np.minimum(np.min(rooms, axis=0), _CLEAR_MM).argmax(axis=1)
    shift = shifts[np.arange(len(best)), best]
    way = unit(shift)
    gap = _GAP_MM[0] + np.ptp(_GAP_MM) * draws.uniform() ** 2
    contact = parting(first.outline, hands.outline, way, _FLESH_MM) + gap
    return hands.moved(np.where(touching[:, None], way * contact[:, None], shift))
