"""Finding hands: from seeds, by the finder's votes, to readings that the descriptor confirms."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.crop import HAND_CUBE, SEARCH_CUBE, crop
from ..core.frames import Frame
from ..handmodel.skeleton import crop_centre
from .networks import Networks, Readings
from .seeds import REACH_MM, find_seeds

MOST_HANDS = 2
_LOOKS = 4  # The most places that get a second look.
_WORTH_A_LOOK, _WORTH_READING, _IS_HAND = 0.05, 0.15, 0.5
_SAME_HAND_MM = 95.0
_OFF_CENTRE_MM = 16.0  # A hand further than this from its crop's centre is cropped again.


def _search(networks: Networks, frame: Frame, points: Floats, least: float) -> Floats:
    """The distinct centres, likeliest first, that the finder votes for from these points."""
    if not len(points):
        return points
    crops, turns = crop(frame.depth, frame.camera.lens, points, SEARCH_CUBE)
    presence, centres = networks.search(crops, points, turns)
    weights = np.where((presence > least) & (centres[:, 2] > REACH_MM[0] / 2), presence, 0)
    distinct: list[Floats] = []
    while weights.any() and len(distinct) < _LOOKS:
        apart = np.linalg.norm(centres - centres[weights.argmax()], axis=1)
        votes = weights**2 * (apart < _SAME_HAND_MM / 2)
        distinct.append(votes @ centres / votes.sum())
        weights[apart < _SAME_HAND_MM] = 0
    return np.reshape(distinct, (-1, 3))


def read_hand(networks: Networks, frame: Frame, centre: Floats) -> Readings | None:
    """The hand whose crop centre is about `centre`, or None if there is none."""
    for _ in range(2):
        crops, turns = crop(frame.depth, frame.camera.lens, centre[None], HAND_CUBE)
        reading = networks.read(crops, centre[None], turns)
        aimed, centre = centre, crop_centre(reading.joints[0])
        if reading.presence[0] < _WORTH_A_LOOK or centre[2] < REACH_MM[0] / 2:
            return None
        if np.linalg.norm(centre - aimed) < _OFF_CENTRE_MM:
            break
    return reading if reading.presence[0] > _IS_HAND else None


def find_hands(
    networks: Networks, frame: Frame, expected: Sequence[Floats] = (), *, search: bool = True
) -> list[Readings]:
    """One reading a hand. `expected` centres are tried first.

    The whole frame is searched if `search` is set or an expected hand has gone.
    """
    hands: list[Readings] = []

    def is_new(point: Floats) -> bool:
        centres = (crop_centre(hand.joints[0]) for hand in hands)
        return all(np.linalg.norm(point - centre) > _SAME_HAND_MM for centre in centres)

    def try_each(centres: Sequence[Floats] | Floats) -> None:
        for centre in centres:
            if len(hands) < MOST_HANDS and is_new(centre):
                hand = read_hand(networks, frame, centre)
                if hand is not None and is_new(crop_centre(hand.joints[0])):
                    hands.append(hand)

    try_each(expected)
    if (search or len(hands) < len(expected)) and len(hands) < MOST_HANDS:
        guesses = _search(
            networks, frame, find_seeds(frame.depth, frame.camera.lens), _WORTH_A_LOOK
        )
        try_each(_search(networks, frame, guesses, _WORTH_READING))
    return hands
