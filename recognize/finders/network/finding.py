"""Finding hands: from seeds, by the finder's votes, to readings that the descriptor confirms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from ....core.arrays import Floats
from ....core.distances import REACH_MM
from ....core.frames.frame import Frame
from ....core.imaging.crop import HAND_CUBE, SEARCH_CUBE, crop
from ....core.transforms import length
from ....handmodel.skeleton import crop_centre
from ...readings import Readings
from ..base import MOST_HANDS
from ..seeds import find_seeds, without_pinholes
from .networks import Networks

_LOOKS = 6  # The most places that get a second look.
_ROWS_WEIGHED = 16
# A hand further than this from its crop's centre, or from the size assumed, is cropped again.
_OFF_CENTRE_MM, _OFF_SIZE = 16.0, 0.14
_SIZES = (0.5, 1.4)
_STEADY = 0.8  # The share of a tracked hand's size that it keeps from one frame to the next.

Votes = tuple[Floats, list[float]]
"""(k, 3) centres, and the log odds of a hand at each."""


class Place(NamedTuple):
    """Where a hand's crop is taken, and the size of hand that it is scaled for."""

    centre: Floats
    size: float = 1.0

    @classmethod
    def of(cls, reading: Readings) -> "Place":
        return cls(crop_centre(reading.joints[0]), min(max(reading.size[0], _SIZES[0]), _SIZES[1]))


def _search(networks: Networks, frame: Frame, points: Floats, least: float) -> Votes:
    """The distinct centres, likeliest first, that the finder votes for from these points."""
    if not len(points):
        return points, []
    crops, turns = crop(frame.depth, frame.camera.lens, points, SEARCH_CUBE)
    presence, centres = networks.search(crops, points, turns)
    weights = np.where((presence > least) & (centres[:, 2] > REACH_MM[0] / 2), expit(presence), 0)
    votes, odds = list[Floats](), list[float]()
    apart = length(centres - centres[:, None]) / networks.thresholds.apart_mm
    near, far = apart < 0.5, apart >= 1
    while weights[best := weights.argmax()] and len(odds) < _LOOKS:
        odds.append(float(presence[best]))
        votes.append(weights * near[best])
        weights = weights * far[best]
    shares = np.array(votes).reshape(-1, len(points)) ** 2
    return shares @ centres / shares.sum(axis=1, keepdims=True), odds


def searches(networks: Networks, frame: Frame) -> tuple[Votes, Votes]:
    """The finder's votes from the seeds, and then from the places that it voted for."""
    # The finder's crops are too coarse to average lost pixels away.
    solid = replace(frame, depth=without_pinholes(frame.depth), cleaned=True)
    seeds = find_seeds(solid.depth, frame.camera.lens)
    first = _search(networks, solid, seeds, networks.thresholds.look)
    return first, _search(networks, solid, first[0], networks.thresholds.hopeless)


def _read(networks: Networks, frame: Frame, place: Place, *, mirrored: bool = False) -> Readings:
    centres, zoom = place.centre[None], 1 / place.size
    crops, turns = crop(frame.depth, frame.camera.lens, centres, HAND_CUBE, zoom)
    return (networks.read_mirrored if mirrored else networks.read)(crops, centres, turns, zoom)


def read_hand(networks: Networks, frame: Frame, place: Place) -> Readings | None:
    """A well framed reading of what is about `place`, or None if it is surely no hand."""
    for _ in range(3):
        reading = _read(networks, frame, place)
        aimed, place = place, Place.of(reading)
        if reading.presence[0] < networks.thresholds.look or place.centre[2] < REACH_MM[0] / 2:
            return None
        centred = math.dist(place.centre, aimed.centre) < _OFF_CENTRE_MM
        if centred and abs(math.log(place.size / aimed.size)) < _OFF_SIZE:
            break
    return reading


def _tracked_hand(networks: Networks, frame: Frame, place: Place) -> Readings | None:
    reading = read_hand(networks, frame, place)
    if reading is None or reading.presence[0] <= networks.thresholds.hand:
        return None
    reading.size[:] = place.size**_STEADY * reading.size ** (1 - _STEADY)
    return reading


def _new_hand(networks: Networks, frame: Frame, centre: Floats, odds: float) -> Readings | None:
    """With the finder's `odds`. It is read again, exactly framed and mirrored, and averaged."""
    least = networks.thresholds
    if (reading := read_hand(networks, frame, Place(centre))) is None:
        return None
    plain = reading.presence[0] > least.hand and odds > least.likely
    if not plain and odds + reading.presence[0] < least.together:
        return None
    return _read(networks, frame, Place.of(reading), mirrored=True).joined(reading)


def find_hands(
    networks: Networks, frame: Frame, expected: Sequence[Place] = (), *, search: bool = True
) -> list[Readings]:
    """One reading a hand, clearest first. `expected` places are tried first.

    The whole frame is searched if `search` is set or an expected hand has gone.
    """
    # The networks are only nearly symmetric. So that a mirroring camera changes no answer, a frame
    # and its mirror image are both read the same way round.
    rows = frame.depth[:: max(len(frame.depth) // _ROWS_WEIGHED, 1)]
    if not len(expected) and (rows - rows[:, ::-1])[:, : rows.shape[1] // 2].sum(dtype=float) > 0:
        camera = replace(frame.camera, cx=frame.depth.shape[1] - 1 - frame.camera.cx)
        flipped = np.asarray(cv2.flip(frame.depth, 1), np.float32)
        mirror = replace(frame, depth=flipped, camera=camera, cleaned=True)
        return [hand.mirrored() for hand in find_hands(networks, mirror, search=search)]
    least = networks.thresholds
    hands: list[Readings] = []
    sure: list[bool] = []  # enough so to be reported beside another hand

    def is_new(point: Floats) -> bool:
        centres = (crop_centre(hand.joints[0]) for hand in hands)
        return all(math.dist(point, centre) > least.apart_mm for centre in centres)

    def add(hand: Readings | None, odds: float | None = None) -> None:
        if hand is not None and is_new(crop_centre(hand.joints[0])):
            agreed = odds is None or odds + hand.presence[0] > least.further_together
            hands.append(hand)
            sure.append(bool(agreed and hand.presence[0] > least.further_hand))

    for place in expected:
        if is_new(place.centre):
            add(_tracked_hand(networks, frame, place))
    if (search or len(hands) < len(expected)) and sum(sure) < MOST_HANDS:
        for rank, (centre, odds) in enumerate(zip(*searches(networks, frame)[1], strict=True)):
            promising = odds > least.likely or (rank < least.chances and not hands)
            if promising and sum(sure) < MOST_HANDS and is_new(centre):
                add(_new_hand(networks, frame, centre, odds), odds)
    order = sorted(range(len(hands)), key=lambda i: (not sure[i], -hands[i].presence[0]))
    return [hands[i] for i in order[:MOST_HANDS] if sure[i] or i == order[0]]
