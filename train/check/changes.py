"""The changes of words that `check` may suggest: those that leave a posture the same gesture.

None of them opens or closes a finger, takes the thumb from a finger that it touches or lies under,
or aims the hand against the posture's own words.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import ValidationError

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.forms import Forms
from ...handmodel.kinematics import reference_joints
from ...handmodel.posture import FINGER_WORDS, THUMB_WORDS, Posture, ThumbTable

Change = Mapping[str, Any]

_HALF_CLOSED = ("curved", "hooked", "bent")
_CLOSING = ("curved", "bent", "hooked", "curled")
_OTHER_THUMBS = {"across": ("alongside",), "alongside": ("across",), "any": ("across", "out")}
_SLIGHT_MM = 35.0  # A fingertip that moves less than about a bone's length is where it was.
_AIMS = ("pointing", "thumb_pointing", "thumb_edge")
_BETTER_VIEWS: list[Change] = [
    {"palm": "camera"},
    {"tilt": 20},
    {"palm": "camera", "pointing": "up", "tilt": 20},
]
_OTHER_DIRECTIONS: list[Change] = [
    {"palm": "away"},
    {"palm": "camera"},
    {"pointing": "side"},
    {"pointing": "up"},
    {"palm": "camera", "pointing": "up"},
]


def with_change(posture: Posture, change: Change) -> Posture:
    """Raises `ValidationError` if the words conflict."""
    stated = {key: getattr(posture, key) for key in posture.model_fields_set}
    return Posture.model_validate(stated | dict(change))


def _fingers(posture: Posture, shape: object) -> list[str]:
    return [name for name, own in zip(sk.FINGERS, posture.fingers, strict=True) if own == shape]


def _shapes(posture: Posture) -> Iterator[Change]:
    """From the smallest to the largest. What the posture leaves open comes first."""
    in_words = all(isinstance(shape, str) for shape in posture.fingers)
    if in_words and (posture.spread == "any" or "spread" not in posture.model_fields_set):
        yield from ({"spread": word} for word in ("apart", "together"))
    if loose := _fingers(posture, "any"):
        yield from (dict.fromkeys(loose, word) for word in ("curled", "straight"))
    if isinstance(posture.thumb, str):
        yield from ({"thumb": word} for word in _OTHER_THUMBS.get(posture.thumb, ()))
    for own in _HALF_CLOSED:
        if alike := _fingers(posture, own):
            yield from (dict.fromkeys(alike, word) for word in _HALF_CLOSED if word != own)


def other_shapes(variants: Sequence[Posture]) -> list[Change]:
    """Those that suit every variant, or that a variant has already."""
    each = [list(_shapes(variant)) for variant in variants]

    def suits(change: Change, variant: Posture, own: list[Change]) -> bool:
        return change in own or all(getattr(variant, key) == change[key] for key in change)

    distinct = {tuple(change.items()): change for own in each for change in own}.values()
    return [
        c for c in distinct if all(suits(c, *pair) for pair in zip(variants, each, strict=True))
    ]


def _unopposed(
    changes: list[Change], variants: Sequence[Posture], keys: Iterable[str]
) -> list[Change]:
    """Less those that overrule a word under `keys`, or turn a hand whose thumb is aimed."""

    def opposed(change: Change, variant: Posture) -> bool:
        stated = {key: own for key in keys if (own := getattr(variant, key)) not in (None, "any")}
        aimed = "pointing" in change and stated.keys() & set(_AIMS[1:])
        return bool(aimed) or any(change.get(key, own) != own for key, own in stated.items())

    return [c for c in changes if not any(opposed(c, variant) for variant in variants)]


def other_directions(variants: Sequence[Posture]) -> list[Change]:
    return _unopposed(_OTHER_DIRECTIONS, variants, ("palm", *_AIMS))


def better_views(variants: Sequence[Posture]) -> list[Change]:
    """For both postures of a pair. They may turn a palm to the camera, to show what differs."""
    return _unopposed(_BETTER_VIEWS, variants, _AIMS)


def _tips(posture: Posture) -> Floats:
    """(5, 3): the fingertips at the middle of the posture's ranges."""
    angles = Forms.of([posture]).spans[:1].mean(axis=-1)
    return np.asarray(reference_joints(angles)[0, sk.FINGERTIPS])


def _held(posture: Posture) -> list[str]:
    """The fingers that must meet the thumb."""
    if not isinstance(thumb := posture.thumb, ThumbTable):
        return []
    return list(sk.FINGERS[: sk.FINGERS.index(thumb.tucked) + 1] if thumb.tucked else thumb.touches)


def _slight_changes(posture: Posture) -> list[Change]:
    """Other words that move no fingertip far, from the slightest on."""
    groups = [*([finger] for finger in sk.FINGERS), sk.FINGERS]
    changes = [dict.fromkeys(group, word) for group in groups for word in FINGER_WORDS[:-1]]
    tips, moved = _tips(posture), []
    for change in [*changes, *({"thumb": word} for word in THUMB_WORDS[:-1])]:
        with suppress(ValidationError):
            mm = np.linalg.norm(_tips(with_change(posture, change)) - tips, axis=1).max()
            moved.append((mm, change))
    return [change for mm, change in sorted(moved, key=lambda own: own[0]) if mm < _SLIGHT_MM]


def nearest_shapes(posture: Posture) -> list[list[Change]]:
    """Kinds of change that may let hands form the posture, each from its smallest change on.

    Fingers that must meet the thumb bend as far as that takes: with the others if all are alike,
    or alone. Any other digit may move only slightly.
    """
    if not (held := _held(posture)):
        return [_slight_changes(posture)]
    alike = len(set(posture.fingers)) == 1 and len(held) < len(sk.FINGERS)
    groups = [sk.FINGERS, held] if alike else [held]
    return [[dict.fromkeys(group, word) for word in _CLOSING] for group in groups]
