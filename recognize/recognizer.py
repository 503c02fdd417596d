"""From depth frames to hands and their postures."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.frames import Frame
from ..core.transforms import rotation_from_yz
from ..handmodel import skeleton as sk
from .arms.hands import cut_out_hands
from .arms.pose import sight
from .descriptors import describe_readings, describe_sighting
from .finding import MOST_HANDS, find_hands
from .model import Model
from .networks import Readings
from .retrieval import posture_scores

CANDIDATES = 5
SEARCH_EVERY = 10
"""While hands are tracked, every so many frames are also searched for a new one."""


@dataclass(frozen=True, eq=False)
class Hand:
    """One hand in a frame, in the camera's coordinates. The last three need a network."""

    posture: str | None  # None if the hand shows no posture of the model's
    candidates: list[tuple[str, float]]  # the likeliest postures and their scores, best first
    confidence: float  # what rejection compared with the model's threshold
    centre_mm: Floats  # midway between the wrist and the middle knuckle
    rotation: Floats  # (3, 3) `camera_from_hand`
    side: str | None = None
    joints_mm: Floats | None = None  # (21, 3)
    angles_deg: dict[str, float] | None = None

    def __str__(self) -> str:
        best, score = self.candidates[0]
        name = best if self.posture is not None else f"none, nearest {best}"
        return f"{name} ({score:.2f}{f', {self.side}' if self.side else ''})"

    def to_json(self) -> dict[str, Any]:
        return {
            "posture": self.posture,
            "candidates": [{"posture": p, "score": round(s, 4)} for p, s in self.candidates],
            "side": self.side,
            "centre_mm": self.centre_mm.round(1).tolist(),
            "rotation": self.rotation.round(6).tolist(),
            "joints_mm": None if self.joints_mm is None else self.joints_mm.round(1).tolist(),
            "angles_deg": self.angles_deg and {k: round(v, 1) for k, v in self.angles_deg.items()},
        }


class Recognizer:
    """Applies a model, or the model file at a path. Hands come best first."""

    def __init__(self, model: Model | str | Path) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        self._centres: list[Floats] = []
        self._tracked = 0

    def recognize(self, frame: Frame) -> list[Hand]:
        """The hands in a frame, taken alone."""
        if self.model.networks:
            return self._read(find_hands(self.model.networks, frame))
        hands = [
            self._named(describe_sighting(self.model.stages, hand), hand.palm, hand.rotation)
            for hand in map(sight, cut_out_hands(frame))
        ]
        # Only the index can tell a hand from a bottle. If it accepts none, the nearest stands.
        accepted = [hand for hand in hands if hand.posture is not None]
        return sorted(accepted, key=lambda hand: -hand.confidence)[:MOST_HANDS] or hands[:1]

    def track(self, frame: Frame) -> list[Hand]:
        """The hands in the next frame of a sequence. Networks seek them where they last were."""
        if not self.model.networks:
            return self.recognize(frame)
        search = not self._centres or self._tracked % SEARCH_EVERY == 0
        readings = find_hands(self.model.networks, frame, self._centres, search=search)
        self._centres = [sk.crop_centre(reading.joints[0]) for reading in readings]
        self._tracked += 1
        return self._read(readings)

    def _named(self, vector: Floats, centre: Floats, rotation: Floats) -> Hand:
        names = self.model.postures
        (scores,), (confidence,) = posture_scores(self.model.index, vector, len(names))
        ranked = np.argsort(-scores, kind="stable")[:CANDIDATES]
        posture = names[ranked[0]] if confidence >= self.model.threshold else None
        candidates = [(names[i], float(scores[i])) for i in ranked]
        return Hand(posture, candidates, float(confidence), centre, rotation)

    def _read(self, readings: list[Readings]) -> list[Hand]:
        return sorted(map(self._hand, readings), key=lambda hand: hand.posture is None)

    def _hand(self, reading: Readings) -> Hand:
        joints, side = reading.joints[0], "left" if reading.left[0] > 0.5 else "right"
        vector = describe_readings(self.model.stages, reading)
        hand = self._named(vector, sk.palm_centre(joints), rotation_from_yz(*reading.axes[0]))
        if self.model.side not in ("either", side):
            hand = replace(hand, posture=None, confidence=0.0)
        degrees = np.degrees(np.clip(reading.angles[0], *sk.LIMITS)).tolist()
        angles = dict(zip(sk.ANGLES, degrees, strict=True))
        return replace(hand, side=side, joints_mm=joints, angles_deg=angles)
