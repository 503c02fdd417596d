"""The hand shapes that generated people choose from, formed once for a recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Bools, Floats
from ...core.draws import Draws
from ...core.errors import HandfarmError
from ...handmodel import skeleton as sk
from ...handmodel.forms import Forms
from ...handmodel.free import random_posture
from ...handmodel.gesture import Gesture
from ...handmodel.kinematics import reference_joints
from ...handmodel.perturb import attempt
from ...handmodel.population import Shapes
from ...handmodel.posture import Posture
from .. import views

_TRIES, _TRIES_A_STILL_POSTURE, _FREE_POSTURES, _TILT_DEG = 240, 40, 150, 30.0
_ALIKE_MM = 17.0  # Fingertips that are this near on average make one shape to a noisy tracker.


def _four(shape: Any) -> dict[str, Any]:
    return dict.fromkeys(sk.FINGERS, shape)


_LOOSE = {"mcp": [25, 75], "pip": [45, 100]}
_EASY_THUMB = {"cmc": [-20, 25], "abduction": [-30, 5], "mcp": [0, 35], "ip": [0, 45]}
_STYLES: dict[str, list[dict[str, Any]]] = {
    "pointing": [
        {"index": "straight"},
        {"index": "straight", "thumb": "alongside"},
        {"index": "straight", "thumb": "out"},
        _four(_LOOSE) | {"index": "straight", "thumb": _EASY_THUMB},
        _four(_LOOSE) | {"index": {"mcp": [10, 55], "pip": [0, 25]}, "thumb": _EASY_THUMB},
        {"index": "straight", "middle": "straight", "thumb": _EASY_THUMB},
    ],
    "flat": [
        _four("straight") | {"spread": "apart", "thumb": "out"},
        _four("straight") | {"spread": "any", "thumb": "out"},
        _four("straight") | {"thumb": "alongside"},
        _four({"mcp": [0, 35], "pip": [0, 20]}) | {"spread": "any", "thumb": _EASY_THUMB},
    ],
    "gripping": [
        _four("curved") | {"spread": "any", "thumb": "opposed"},
        _four({"mcp": [10, 45], "pip": [25, 65]}) | {"spread": "apart", "thumb": "opposed"},
        {"index": "curved", "middle": "curved", "thumb": "opposed"},
    ],
    "relaxed": [
        _four({"mcp": [least, least + 25], "pip": [bend, bend + 30]})
        | {"spread": "any", "thumb": _EASY_THUMB}
        for least, bend in ((0, 5), (5, 20), (15, 10), (15, 30), (30, 15), (25, 45), (40, 55))
    ],
}


@dataclass(frozen=True, eq=False)
class Handshapes:
    """Many ways of forming one posture."""

    angles: Floats  # (n, angles)
    attitudes: Floats  # (n, 4) quaternions, as the posture's directions have them
    tips: Floats  # (n, 5, 3) mm in the hand's own frame
    directed: bool  # Whether the words say which way the hand faces.

    def includes(self, tips: Floats) -> Bools:
        """Whether each of (n, 5, 3) sets of fingertips looks like one of these."""
        apart = np.linalg.norm(tips[:, None] - self.tips[:24], axis=-1)
        return np.asarray(apart.mean(axis=-1).min(axis=-1) < _ALIKE_MM)


def _formed(variants: Sequence[Posture], subject: str, tries: int = _TRIES) -> Handshapes:
    rows = np.arange(max(tries, 4 * len(variants))) % len(variants)
    draws = Draws.of(0, np.arange(len(rows)))
    angles, formed = attempt(draws, Forms.of(variants), rows, Shapes.reference(len(rows)))
    if not formed.any():
        raise HandfarmError(
            f"{subject}: hands cannot form this posture. Bend the finger that the thumb touches, "
            "or change the thumb or the degrees."
        )
    ways = [variant.orientations() for variant in variants]
    square = np.array([ways[row][i // len(ways) % len(ways[row])] for i, row in enumerate(rows)])
    turned = views.tilted(draws, square, np.radians(np.full(len(rows), _TILT_DEG)))
    directed = all({v.palm, v.pointing} - {None, "any"} and v.palm != "any" for v in variants)
    tips = reference_joints(angles[formed])[:, sk.FINGERTIPS]
    return Handshapes(
        angles[formed], Rotation.from_matrix(turned[formed]).as_quat(), tips, directed
    )


@cache
def style(name: str) -> Handshapes:
    """Hands that are "pointing", "flat", "gripping" or "relaxed", or "free" to be anything."""
    if name == "free":
        random = np.random.default_rng(0)
        return _formed([random_posture(random) for _ in range(_FREE_POSTURES)], name)
    return _formed([Posture.model_validate(words) for words in _STYLES[name]], name)


@dataclass(frozen=True, eq=False)
class Variant:
    """A gesture's words, with hands for each of its postures."""

    words: Gesture
    steps: tuple[Handshapes, ...] = ()


class Repertoire:
    """A recipe's gestures and still postures, ready to perform."""

    def __init__(
        self,
        gestures: Mapping[str, Sequence[Gesture]],
        postures: Mapping[str, Sequence[Posture]],
        source: str = "recipe",
    ) -> None:
        self.names = list(gestures)
        self.gestures = [
            [
                Variant(
                    words, tuple(_formed(s, f'{source}, gesture "{name}"') for s in words.steps)
                )
                for words in variants
            ]
            for name, variants in gestures.items()
        ]
        self.variants = [variant for own in self.gestures for variant in own]
        self.postures = {
            name: _formed(variants, f'{source}, posture "{name}"', _TRIES_A_STILL_POSTURE)
            for name, variants in postures.items()
        }

    def is_gesture(self, before: Floats, after: Floats) -> bool:
        """Whether going from one set of angles to the other would be one of the gestures."""
        changes = [v.steps for v in self.variants if len(v.steps) > 1 and not v.words.path]
        if not changes:
            return False
        tips = reference_joints(np.array([before, after]))[:, sk.FINGERTIPS]
        return any(s[-1].includes(tips[1:])[0] and s[-2].includes(tips[:1])[0] for s in changes)

    def opening_postures(self) -> list[str]:
        """The still postures that look like the hand with which a gesture begins."""
        if not all(variant.steps for variant in self.variants):
            return list(self.postures)
        return [
            name
            for name, hands in self.postures.items()
            if any(v.steps[0].includes(hands.tips).mean() > 0.5 for v in self.variants)
        ]
