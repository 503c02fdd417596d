"""Left, right and the wrist's bend: what a recipe states and the descriptors do not see.

They describe every hand as a right one, and leave the forearm out. So "point-left" and
"point-right" share a hand's score, and the hand's side, rotation and wrist then rule one out.
"""

from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.transforms import MIRROR, mirrored
from ..handmodel.posture import SIDES, Posture
from .model import Model
from .rejection import Scores
from .rejection.classifier import with_confidence
from .stated import stated

_OTHER = {"left": "right", "right": "left", None: None}
_WRIST_SLACK_DEG = 10.0
_TIE, _RIVAL = 1e-3, 0.1
# How far a score may grow when another posture is ruled out. Twins split a score by chance. Any
# other posture must have scored nearly as much, or the wrong hand's A would become a sure T.
_TWIN_GAIN, _OTHER_GAIN = 20.0, 2.5


def _may_have_conditions(table: dict[str, Any]) -> bool:
    words = {str(word).strip().casefold() for item in table.items() for word in item}
    return not words.isdisjoint({*SIDES, "wrist"})


class Conditions:
    """What one posture asks of a hand, beyond the shape of its fingers."""

    def __init__(self, variants: tuple[Posture, ...]) -> None:
        self._wrists = [variant.wrist_degrees() for variant in variants]
        self._looks = {
            (variant.fingers, variant.spread, variant.thumb, turn.tobytes())
            for variant in variants
            for side in variant.sides
            for turn in variant.orientations(side)
        }
        # The directions of the fingers and the palm that each side may have, and an unknown side.
        self._ways: dict[str | None, Floats] = {
            side: self._allowed(variants, side) for side in SIDES
        }
        either = tuple(variant for variant in variants if len(variant.sides) == 2)
        self._ways[None] = np.vstack([self._allowed(either, side) for side in SIDES])

    @staticmethod
    def _allowed(variants: tuple[Posture, ...], side: str) -> Floats:
        own = [variant.orientations(side) for variant in variants if side in variant.sides]
        turns = mirrored(np.concatenate([np.empty((0, 3, 3)), *own]), side == "left")
        return np.unique(turns[:, :, 1:].reshape(-1, 6), axis=0)

    def is_twin(self, other: "Conditions") -> bool:
        """Whether the descriptors see some hands of both postures alike."""
        return not self._looks.isdisjoint(other._looks)

    def _likeness(self, side: str | None, axes: Floats) -> float:
        return float((self._ways[side] @ axes.ravel()).max(initial=-np.inf))

    def fit(self, side: str | None, rotation: Floats) -> bool:
        """Whether the hand is at least as near to a stated direction as its mirror image is."""
        own = self._likeness(side, axes := rotation[:, 1:])
        return own > self._likeness(_OTHER[side], MIRROR[:, None] * axes) - _TIE

    def fit_wrist(self, angles_deg: dict[str, float]) -> bool:
        return any(
            all(
                least - _WRIST_SLACK_DEG <= angles_deg[name] <= most + _WRIST_SLACK_DEG
                for name, (least, most) in wrist.items()
                if name in angles_deg
            )
            for wrist in self._wrists
        )


def told_apart(first: tuple[Posture, ...], second: tuple[Posture, ...]) -> bool:
    """Whether each posture's conditions rule out every typical hand of the other."""

    def rules_out(variants: tuple[Posture, ...], other: Posture) -> bool:
        own, bend = Conditions(variants), other.wrist_degrees()
        if bend and not own.fit_wrist({name: sum(span) / 2 for name, span in bend.items()}):
            return True
        return not any(
            own.fit(side, turn)
            for side in other.sides
            for turn in mirrored(other.orientations(side), side == "left")
        )

    stating = all(any(v.is_lateral or v.wrist for v in own) for own in (first, second))
    return stating and all(
        rules_out(a, v) for a, b in ((first, second), (second, first)) for v in b
    )


class Narrower:
    """Gives the scores of postures whose conditions a hand fails to their twins that it meets."""

    def __init__(self, model: Model) -> None:
        postures = stated(model, "postures", Posture, _may_have_conditions)
        self._conditions = {
            i: Conditions(postures[name])
            for i, name in enumerate(model.postures)
            if name in postures
        }
        self.wrists = [
            i
            for i in self._conditions
            if any(variant.wrist for variant in postures[model.postures[i]])
        ]
        """The postures that ask for a certain bend of the wrist."""

    def __call__(
        self,
        scores: Scores,
        side: str | None,
        rotation: Floats,
        angles_deg: dict[str, float] | None = None,
    ) -> Scores:
        """For the scores of one hand.

        With no `angles_deg` any wrist will do, unless only that could decide between two postures.
        """
        failed = [
            i
            for i, own in self._conditions.items()
            if not (own.fit(side, rotation) and (not angles_deg or own.fit_wrist(angles_deg)))
        ]
        if not angles_deg and self.wrists:
            rivals = [i for i in self.wrists if i not in failed]
            if (scores.postures[0, rivals] > _RIVAL * scores.postures.max()).sum() > 1:
                return Scores(scores.postures, 0 * scores.confidence)
        if not failed:
            return scores
        narrowed = scores.postures.copy()
        freed, narrowed[0, failed] = narrowed[0, failed].sum(), 0
        heirs, best = list(self._conditions), failed[scores.postures[0, failed].argmax()]
        twins = [own.is_twin(self._conditions[best]) for own in self._conditions.values()]
        gain = 1 + freed / max(narrowed[0, heirs].sum(), 1e-12)
        narrowed[0, heirs] *= np.minimum(gain, np.where(twins, _TWIN_GAIN, _OTHER_GAIN))
        return with_confidence(narrowed, narrowed.sum(axis=1))
