"""What recognition says of a hand."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.transforms import mirrored
from .reasons.rules import Rules
from .reasons.shown import Shown
from .rejection import Scores

CANDIDATES = 5


class Ranking(NamedTuple):
    """The first three fields of a `Naming`."""

    posture: str | None
    candidates: list[tuple[str, float]]
    confidence: float

    @classmethod
    def of(cls, names: list[str], scores: Scores, threshold: float) -> "Ranking":
        """From the scores of one hand."""
        (row,), (confidence,) = scores.postures.tolist(), scores.confidence.tolist()
        best = sorted(zip(names, row, strict=True), key=lambda pair: -pair[1])[:CANDIDATES]
        return cls(best[0][0] if confidence >= threshold else None, best, confidence)


@dataclass(frozen=True, eq=False)
class Match:
    """One unit of a map."""

    posture: str
    distance: float
    side: str
    angles_deg: dict[str, float]
    rotation: Floats  # (3, 3) `camera_from_hand`: the view
    features: Floats = field(repr=False)  # along the axes of the model's eigenspace

    @property
    def parameters(self) -> Floats:
        """The pose as the ISOSOM paper's (51,) parameters."""
        from ..handmodel.parameters import paper_parameters  # It is slow to import.

        angles = np.radians([list(self.angles_deg.values())])
        return np.asarray(paper_parameters(angles, self.rotation[None])[0])

    def seen(self, turn: Floats, *, mirror: bool) -> "Match":
        """The match for a crop with this `camera_from_view`, or its mirror image."""
        side = {"left": "right", "right": "left"}[self.side] if mirror else self.side
        return replace(self, side=side, rotation=turn @ mirrored(self.rotation, mirror))

    def to_json(self) -> dict[str, Any]:
        return {
            "posture": self.posture,
            "distance": round(self.distance, 4),
            "side": self.side,
            "rotation": self.rotation.round(6).tolist(),
            "angles_deg": {name: round(value, 1) for name, value in self.angles_deg.items()},
        }


@dataclass(frozen=True, eq=False)
class Naming:
    """What a hand shows. That is all that an edge picture tells, besides any matches."""

    posture: str | None  # None if the hand shows no posture of the model's
    candidates: list[tuple[str, float]]  # the likeliest postures and their scores, best first
    confidence: float  # what rejection compared with the model's threshold
    matches: tuple[Match, ...] = field(default=(), kw_only=True)  # if `top` asked for them
    rules: Rules = field(default=Rules(), kw_only=True, repr=False)

    @property
    def threshold(self) -> float:
        """The least confidence at which the model names a posture."""
        return self.rules.threshold

    @property
    def is_rejected(self) -> bool:
        """Not so a hand in a rig's loop whose posture has only yet to be held for long enough."""
        return bool(self.posture is None and self.candidates and self.confidence < self.threshold)

    def _shown(self) -> Shown | None:
        return None

    @property
    def reasons(self) -> list[str]:
        """How a rejected hand differs from its first candidate, worked out on each read."""
        return self.rules.reasons(self.candidates, self._shown()) if self.is_rejected else []

    def explanation(self) -> list[str]:
        """For a rejected hand, the confidence and the threshold, and then the reasons."""
        decided = f"confidence {self.confidence:.2f}, needs {self.threshold:.2f}"
        return [decided, *self.reasons] if self.is_rejected else []

    def _said(self, detail: str = "") -> str:
        if not self.candidates:  # The model has moving gestures alone.
            return "none"
        best, score = self.candidates[0]
        name = best if self.posture is not None else f"none, nearest {best}"
        return f"{name} ({score:.2f}{detail})"

    def __str__(self) -> str:
        return self._said()

    def to_json(self) -> dict[str, Any]:
        answer = {
            "posture": self.posture,
            "candidates": [{"posture": p, "score": round(s, 4)} for p, s in self.candidates],
            "confidence": round(self.confidence, 4),
            "threshold": round(self.threshold, 4),
            "reasons": self.reasons,
        } | dict.fromkeys(
            ("side", "centre_mm", "rotation", "joints_mm", "angles_deg", "visible", "holding")
        )
        return answer | ({"matches": [m.to_json() for m in self.matches]} if self.matches else {})


@dataclass(frozen=True, eq=False)
class Hand(Naming):
    """One hand in a frame, in the level camera's axes. The last five need a network."""

    centre_mm: Floats  # midway between the wrist and the middle knuckle
    rotation: Floats  # (3, 3) `camera_from_hand`
    side: str | None = None
    joints_mm: Floats | None = None  # (21, 3)
    angles_deg: dict[str, float] | None = None
    visible: Bools | None = None  # (21,) whether the camera sees each joint
    holding: bool | None = None  # A hand that holds something shows no posture.
    number: int | None = field(default=None, kw_only=True)  # In a rig's loop: its events' `hand`.

    def _shown(self) -> Shown | None:
        if self.joints_mm is None:
            return None
        return Shown(self.side, self.rotation, self.joints_mm, self.angles_deg)

    @property
    def reasons(self) -> list[str]:
        return ["it holds something"] if self.holding and self.is_rejected else super().reasons

    def __str__(self) -> str:
        if self.holding:
            return f"none, holding something ({self.side})"
        return self._said(f", {self.side}" if self.side else "")

    def to_json(self) -> dict[str, Any]:
        numbered = {} if self.number is None else {"hand": self.number}
        return (
            numbered
            | super().to_json()
            | {
                "side": self.side,
                "centre_mm": self.centre_mm.round(1).tolist(),
                "rotation": self.rotation.round(6).tolist(),
                "joints_mm": None if self.joints_mm is None else self.joints_mm.round(1).tolist(),
                "angles_deg": self.angles_deg
                and {k: round(v, 1) for k, v in self.angles_deg.items()},
                "visible": None if self.visible is None else self.visible.tolist(),
                "holding": self.holding,
            }
        )
