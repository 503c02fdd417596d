"""Postures made up at random, which between them cover the hand's whole range."""

from bisect import bisect_left
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from . import skeleton as sk
from .posture import PLACE_WORDS, Posture

_COUNT, _SEED = 4096, 0
# People mostly hold a finger straight or curled, and mostly as its neighbour does.
_FINGER_ODDS = {"straight": 0.34, "curled": 0.36, "curved": 0.1, "hooked": 0.08, "bent": 0.06,
                "any": 0.06}  # fmt: skip
_LIKE_NEIGHBOUR = 0.5
_STRAIGHT_ODDS = (0.7, 0.5, 0.25, 0.35)  # In a hand that counts, from index to little finger.
_HAND_ODDS = {"mixed": 0.25, "counting": 0.26, "alike": 0.27, "open": 0.13, "loose": 0.09}
_THUMB_ODDS = {"across": 0.25, "out": 0.17, "alongside": 0.13, "opposed": 0.09, "any": 0.15,
               "touches": 0.21}  # fmt: skip
_HALF_CROSSED = {
    "index": {"mcp": [0, 24], "pip": [-5, 12], "spread": [-16, -6]},
    "middle": {"mcp": [-18, 0], "pip": [10, 34], "dip": [-8, 14], "spread": [-2, 8]},
}


def random_posture(random: np.random.Generator) -> Posture:
    """Words for every digit. The posture may turn out to be impossible."""

    def pick(odds: dict[str, float]) -> str:
        return list(odds)[bisect_left(list(accumulate(odds.values()))[:-1], random.random())]

    fingers = [pick(_FINGER_ODDS)]
    for _ in range(3):
        fingers.append(fingers[-1] if random.random() < _LIKE_NEIGHBOUR else pick(_FINGER_ODDS))
    spread = pick({"together": 0.42, "apart": 0.38, "any": 0.2})
    thumb: str | dict[str, Any] = pick(_THUMB_ODDS)
    if (kind := pick(_HAND_ODDS)) == "counting":
        fingers = ["straight" if random.random() < odds else "curled" for odds in _STRAIGHT_ODDS]
        if random.random() < 0.3:
            fingers[random.integers(2)] = pick({"bent": 0.4, "hooked": 0.3, "curved": 0.3})
    elif kind == "alike":
        fingers = [pick({"curled": 0.58, "straight": 0.12, "curved": 0.13, "hooked": 0.17})] * 4
    elif kind == "open":
        fingers, spread = ["straight"] * 4, pick({"apart": 0.5, "any": 0.35, "together": 0.15})
        thumb = pick({"out": 0.3, "touches": 0.35, "opposed": 0.15, "any": 0.2})
        for _ in range(random.integers(1, 3)):
            fingers[random.integers(4)] = pick({"curved": 0.4, "bent": 0.25, "any": 0.35})
    if kind == "loose":
        fingers, spread = ["any"] * 4, "any"
    elif fingers[:2] == ["straight"] * 2 and random.random() < 0.2:
        spread = "crossed"
    elif fingers == ["curled"] * 4 and random.random() < 0.45:
        thumb = {"tucked": sk.FINGERS[random.integers(3)]}
    if thumb == "touches":
        reachable = [i for i in range(4) if fingers[i] != "straight"]
        place = "tip" if random.random() < 0.65 else PLACE_WORDS[random.integers(len(PLACE_WORDS))]
        finger = reachable[int(len(reachable) * random.random() ** 2)] if reachable else None
        thumb = "any" if finger is None else {"touches": sk.FINGERS[finger], "at": place}
    words = dict(zip(sk.FINGERS, fingers, strict=True))
    if spread == "crossed" and random.random() < 0.4:
        return Posture.model_validate(words | _HALF_CROSSED | {"thumb": thumb})
    return Posture.model_validate(words | {"spread": spread, "thumb": thumb})


@cache
def free_postures() -> tuple[Posture, ...]:
    random = np.random.default_rng(_SEED)
    return tuple(random_posture(random) for _ in range(_COUNT))
