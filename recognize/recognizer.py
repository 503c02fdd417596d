"""From depth frames to hands and their postures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.frames import Frame
from ..core.transforms import rotation_from_yz
from ..handmodel import skeleton as sk
from .descriptors import describe
from .finding import find_hands
from .model import Model
from .networks import Readings
from .retrieval import accepts, posture_scores

CANDIDATES = 5
SEARCH_EVERY = 10
"""While hands are tracked, every so many frames are also searched for a new one."""


@dataclass(frozen=True, eq=False)
class Hand:
    """One hand in a frame, in the camera's coordinates."""

    posture: str | None  # None if the hand shows no posture of the model's
    candidates: list[tuple[str, float]]  # the likeliest postures and their scores, best first
    side: str
    rotation: Floats  # (3, 3) `camera_from_hand`
    joints_mm: Floats  # (21, 3)
    angles_deg: dict[str, float]

    @property
    def centre_mm(self) -> Floats:
        """Midway between the wrist and the middle knuckle."""
        return np.asarray((self.joints_mm[sk.WRIST] + self.joints_mm[sk.MIDDLE_KNUCKLE]) / 2)

    def __str__(self) -> str:
        best, score = self.candidates[0]
        name = best if self.posture is not None else f"none, nearest {best}"
        return f"{name} ({score:.2f}, {self.side})"

    def to_json(self) -> dict[str, Any]:
        return {
            "posture": self.posture,
            "candidates": [{"posture": p, "score": round(s, 4)} for p, s in self.candidates],
            "side": self.side,
            "centre_mm": self.centre_mm.round(1).tolist(),
            "rotation": self.rotation.round(6).tolist(),
            "joints_mm": self.joints_mm.round(1).tolist(),
            "angles_deg": {name: round(angle, 1) for name, angle in self.angles_deg.items()},
        }


class Recognizer:
    """Applies a model, or the model file at a path. Hands come best first."""

    def __init__(self, model: Model | str | Path) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        self._centres: list[Floats] = []
        self._tracked = 0

    def recognize(self, frame: Frame) -> list[Hand]:
        """The hands in a frame, taken alone."""
        return self._named(find_hands(self.model.networks, frame))

    def track(self, frame: Frame) -> list[Hand]:
        """The hands in the next frame of a sequence, sought first where they last were."""
        search = not self._centres or self._tracked % SEARCH_EVERY == 0
        readings = find_hands(self.model.networks, frame, self._centres, search=search)
        self._centres = [sk.crop_centre(reading.joints[0]) for reading in readings]
        self._tracked += 1
        return self._named(readings)

    def _named(self, readings: list[Readings]) -> list[Hand]:
        return sorted(map(self._hand, readings), key=lambda hand: hand.posture is None)

    def _hand(self, reading: Readings) -> Hand:
        model = self.model
        scores = posture_scores(model.index, describe(model.descriptor, reading))[0]
        ranked = np.argsort(-scores, kind="stable")[:CANDIDATES]
        side = "left" if reading.left[0] > 0.5 else "right"
        accepted = accepts(scores, model.threshold) and model.side in ("either", side)
        angles = np.degrees(np.clip(reading.angles[0], *sk.LIMITS))
        return Hand(
            model.postures[ranked[0]] if accepted else None,
            [(model.postures[i], float(scores[i])) for i in ranked],
            side,
            rotation_from_yz(*reading.axes[0]),
            reading.joints[0],
            dict(zip(sk.ANGLES, angles.tolist(), strict=True)),
        )
