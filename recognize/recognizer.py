"""From depth frames to hands and their postures."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array, Bools, Floats
from ..core.errors import HandfarmError
from ..core.frames.reader import Frame
from ..core.transforms import mirrored, rotation_from_yz, rotation_towards
from ..handmodel import skeleton as sk
from .descriptors.shape_context import shape_context
from .descriptors.vectors import describe_readings, describe_sighting
from .finders.clusters.hands import cut_out_hands
from .finders.clusters.pose import Sighting, sight
from .finders.network.finding import MOST_HANDS, Place, find_hands
from .finders.network.networks import Readings
from .index.retrieval import posture_scores
from .matches import TOP, Match, atlas_of, check_top, known_angles, retrieve
from .model import Model

CANDIDATES = 5
_LEAST_EDGE_PX = 20
SEARCH_EVERY = 10
"""While hands are tracked, every so many frames are also searched for a new one."""


@dataclass(frozen=True, eq=False)
class Naming:
    """What a hand shows. That is all that an edge picture tells, besides any matches."""

    posture: str | None  # None if the hand shows no posture of the model's
    candidates: list[tuple[str, float]]  # the likeliest postures and their scores, best first
    confidence: float  # what rejection compared with the model's threshold
    matches: tuple[Match, ...] = field(default=(), kw_only=True)  # if `top` asked for them

    def _said(self, detail: str = "") -> str:
        best, score = self.candidates[0]
        name = best if self.posture is not None else f"none, nearest {best}"
        return f"{name} ({score:.2f}{detail})"

    def __str__(self) -> str:
        return self._said()

    def to_json(self) -> dict[str, Any]:
        answer = {
            "posture": self.posture,
            "candidates": [{"posture": p, "score": round(s, 4)} for p, s in self.candidates],
        } | dict.fromkeys(
            ("side", "centre_mm", "rotation", "joints_mm", "angles_deg", "visible", "holding")
        )
        return answer | ({"matches": [m.to_json() for m in self.matches]} if self.matches else {})


@dataclass(frozen=True, eq=False)
class Hand(Naming):
    """One hand in a frame, in the camera's coordinates. The last five need a network."""

    centre_mm: Floats  # midway between the wrist and the middle knuckle
    rotation: Floats  # (3, 3) `camera_from_hand`
    side: str | None = None
    joints_mm: Floats | None = None  # (21, 3)
    angles_deg: dict[str, float] | None = None
    visible: Bools | None = None  # (21,) whether the camera sees each joint
    holding: bool | None = None  # A hand that holds something shows no posture.

    def __str__(self) -> str:
        if self.holding:
            return f"none, holding something ({self.side})"
        return self._said(f", {self.side}" if self.side else "")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "side": self.side,
            "centre_mm": self.centre_mm.round(1).tolist(),
            "rotation": self.rotation.round(6).tolist(),
            "joints_mm": None if self.joints_mm is None else self.joints_mm.round(1).tolist(),
            "angles_deg": self.angles_deg and {k: round(v, 1) for k, v in self.angles_deg.items()},
            "visible": None if self.visible is None else self.visible.tolist(),
            "holding": self.holding,
        }


class Recognizer:
    """Applies a model, or the model file at a path. Hands come best first.

    With `top`, each hand also has that many `matches` from the model's maps. `known` angles, in
    degrees by name, narrow those.
    """

    def __init__(
        self,
        model: Model | str | Path,
        *,
        top: int | None = None,
        known: Mapping[str, float] | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        self._top, self._known = TOP if known and top is None else top, known
        if self._top is not None:
            atlas_of(self.model)
            check_top(self._top)
            known_angles(known or {})
        self._places: list[Place] = []
        self._tracked = 0

    def recognize(self, frame: Frame) -> list[Hand]:
        """The hands in a frame, taken alone."""
        if self.model.networks:
            return self._read(find_hands(self.model.networks, frame))
        hands = [self._sighted(sight(hand)) for hand in cut_out_hands(frame)]
        # Only the index can tell a hand from a bottle. If it accepts none, the nearest stands.
        accepted = [hand for hand in hands if hand.posture is not None]
        return sorted(accepted, key=lambda hand: -hand.confidence)[:MOST_HANDS] or hands[:1]

    def require_edges(self) -> None:
        if self.model.stages.descriptor != "shape-context":
            raise HandfarmError(
                "this model cannot read edge pictures. Train with --descriptor shape-context."
            )

    def recognize_edges(self, edges: Array) -> list[Naming]:
        """The one hand, if any, of an (H, W) picture whose edge pixels are not 0."""
        self.require_edges()
        if np.count_nonzero(edges) < _LEAST_EDGE_PX:
            return []
        vector = shape_context(edges)[None]
        return [Naming(*self._naming(vector), matches=self._matches(vector, np.eye(3)))]

    def track(self, frame: Frame) -> list[Hand]:
        """The hands in the next frame of a sequence. Networks seek them where they last were."""
        if not self.model.networks:
            return self.recognize(frame)
        search = not self._places or self._tracked % SEARCH_EVERY == 0
        readings = find_hands(self.model.networks, frame, self._places, search=search)
        self._places = list(map(Place.of, readings))
        self._tracked += 1
        return self._read(readings)

    def _naming(self, vector: Floats) -> tuple[str | None, list[tuple[str, float]], float]:
        names = self.model.postures
        (scores,), (confidence,) = posture_scores(self.model.index, vector, len(names))
        ranked = np.argsort(-scores, kind="stable")[:CANDIDATES]
        posture = names[ranked[0]] if confidence >= self.model.threshold else None
        candidates = [(names[i], float(scores[i])) for i in ranked]
        return posture, candidates, float(confidence)

    def _matches(
        self, vector: Floats, turn: Floats, view: Floats | None = None, *, mirror: bool = False
    ) -> tuple[Match, ...]:
        """`turn` is the crop's `camera_from_view`, and `view` the hand's rotation in it."""
        if self._top is None:
            return ()
        view = None if view is None else mirrored(view, mirror)
        found = retrieve(
            self.model, vector[0], angles_deg=self._known, rotation=view, top=self._top
        )
        return tuple(match.seen(turn, mirror=mirror) for match in found)

    def _sighted(self, hand: Sighting) -> Hand:
        vector = describe_sighting(self.model.stages, hand)
        matches = self._matches(vector, hand.turn)
        return Hand(*self._naming(vector), hand.palm, hand.rotation, matches=matches)

    def _read(self, readings: list[Readings]) -> list[Hand]:
        return sorted(map(self._hand, readings), key=lambda hand: hand.posture is None)

    def _hand(self, reading: Readings) -> Hand:
        joints, side = reading.joints[0], "left" if reading.left[0] > 0.5 else "right"
        vector = describe_readings(self.model.stages, reading)
        rotation = rotation_from_yz(*reading.axes[0])
        hand = Hand(*self._naming(vector), sk.palm_centre(joints), rotation)
        if self._top is not None:
            # The learned descriptor reads the view too, and its maps hold right hands alone.
            learned = self.model.stages.descriptor == "learned"
            turn = rotation_towards(sk.crop_centre(joints))
            view, mirror = turn.T @ rotation if learned else None, learned and side == "left"
            hand = replace(hand, matches=self._matches(vector, turn, view, mirror=mirror))
        if (networks := self.model.networks) and networks.read_size:
            holding = bool(reading.holding[0] > networks.thresholds.holding)
            hand = replace(hand, visible=reading.visible[0] > 0.5, holding=holding)
        if hand.holding or self.model.side not in ("either", side):
            hand = replace(hand, posture=None, confidence=0.0)
        degrees = np.degrees(np.clip(reading.angles[0], *sk.LIMITS)).tolist()
        angles = dict(zip(sk.ANGLES, degrees, strict=True))
        return replace(hand, side=side, joints_mm=joints, angles_deg=angles)
