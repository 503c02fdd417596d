"""From depth frames or tracked joints to hands and their postures."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import HandfarmError
from ..core.frames import Frame
from ..core.joints import JointFrame, TrackedHand
from ..core.transforms import mirrored, rotation_towards
from .conditions import Narrower
from .descriptors import DESCRIPTORS
from .detection import Detection
from .finders import MOST_HANDS
from .hand import Hand, Match, Naming, Ranking
from .joints.hands import joint_hand
from .matches import TOP, check_top, known_angles, pose_maps_of, retrieve
from .model import Model
from .pairs import Apart, Region, paired, pairs_of
from .reasons.rules import Rules
from .touching import are_plain, separations
from .wrist import wrist_degrees

__all__ = ["Hand", "Naming", "Recognizer"]

_LEAST_EDGE_PX = 20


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
            pose_maps_of(self.model)
            check_top(self._top)
            known_angles(known or {})
        self._pipeline = self.model.pipeline
        self._tracker = self._pipeline.finder.tracker()
        self._narrowed, self._pairs = Narrower(self.model), pairs_of(self.model)
        self._rules, self._joint_rules = (
            Rules(reader.threshold, self.model.side, self.model.provenance.get("recipe"))
            for reader in (self.model, self.model.joints or self.model)
        )

    def recognize(self, frame: Frame | JointFrame) -> list[Hand]:
        """The hands in a frame, taken alone. Those of a joint stream keep their order.

        A posture of two hands is that of both.
        """
        return self._read(frame, self._pipeline.finder.find, once=False)

    def track(self, frame: Frame | JointFrame, pair_region: Region | None = None) -> list[Hand]:
        """The hands in the next frame of a sequence. Networks seek them where they last were.

        A posture of two hands is that of its first hand alone. Both must be in `pair_region`.
        """
        return self._read(frame, self._tracker, once=True, region=pair_region)

    def _read(
        self,
        frame: Frame | JointFrame,
        find: Callable[[Frame], list[Detection]],
        *,
        once: bool,
        region: Region | None = None,
    ) -> list[Hand]:
        model = self.model
        if isinstance(frame, Frame):
            hands = self._hands(found := find(frame), frame)
            if self._pairs and self._pipeline.finder.gives_joints:
                both = separations(self._pipeline.finder, frame, found)
                apart = (self._read_apart(two, frame) for two in both)
                return paired(self._pairs, hands, model.threshold, apart, once=once, region=region)
            return hands
        self.require_joints()
        hands = list(map(self._joint_hand, frame.hands))
        return paired(self._pairs, hands, self._joint_rules.threshold, once=once, region=region)

    def _joint_hand(self, hand: TrackedHand) -> Hand:
        model = self.model
        return joint_hand(hand, model.joints, model.postures, self._joint_rules, self._narrowed)

    def _read_apart(self, found: tuple[Detection, Detection], frame: Frame) -> Apart:
        """A hand with another cut out of it may look like no posture, while its joints still do."""
        hands, plain = [self._hand(own, frame) for own in found], are_plain(*found)
        for i, hand in enumerate(hands):
            if plain and hand.joints_mm is not None:
                others = self._joint_hand(TrackedHand(hand.joints_mm, side=hand.side)).candidates
                best = dict(sorted(hand.candidates + others, key=lambda pair: pair[1]))
                hands[i] = replace(hand, candidates=list(best.items()))
        return Apart(hands, plain)

    def require_joints(self) -> None:
        if self.model.postures and not self.model.joints:
            raise HandfarmError(
                "this model cannot read joint streams, as it is from handfarm 0.1 or has another "
                "descriptor than the default. Train it again, from a corpus and with the defaults."
            )
        if self._top is not None:
            raise HandfarmError("`top=` and `known=` apply to depth frames, not to joint streams.")

    def require_edges(self) -> None:
        if not self._pipeline.descriptor.reads_edges:
            name = next(name for name, kind in DESCRIPTORS.items() if kind.reads_edges)
            raise HandfarmError(
                f'this model cannot read edge pictures. Train with `descriptor="{name}"`.'
            )

    def recognize_edges(self, edges: Array) -> list[Naming]:
        """The one hand, if any, of an (H, W) picture whose edge pixels are not 0."""
        self.require_edges()
        if np.count_nonzero(edges) < _LEAST_EDGE_PX:
            return []
        vector = self._pipeline.descriptor.describe_edges(edges)
        matches = () if self._top is None else self._retrieve(vector, self._top)
        return [Naming(*self._classify(vector), matches=tuple(matches), rules=self._rules)]

    def _classify(
        self, vector: Floats, found: Detection | None = None, wrist: dict[str, float] | None = None
    ) -> Ranking:
        if not self.model.postures:  # It has moving gestures alone.
            return Ranking(None, [], 0.0)
        scores = self._pipeline.scores(vector[None])
        if found and (known := found.articulation):
            scores = self._narrowed(scores, known.side, found.rotation, wrist)
        return Ranking.of(self.model.postures, scores, self.model.threshold)

    def _retrieve(self, vector: Floats, top: int, view: Floats | None = None) -> list[Match]:
        return retrieve(self.model, vector, angles_deg=self._known, rotation=view, top=top)

    def _matches(self, vector: Floats, found: Detection, frame: Frame) -> tuple[Match, ...]:
        if self._top is None:
            return ()
        turn, view, mirror = rotation_towards(found.crop_centre_mm), None, False
        if self._pipeline.descriptor.reads_view:  # Then the maps hold right hands alone.
            mirror = found.articulation is not None and found.articulation.side == "left"
            view = mirrored(turn.T @ found.rotation, mirror)
        else:  # The matches are views like the crop's.
            turn = frame.level_from_camera @ turn
        return tuple(m.seen(turn, mirror=mirror) for m in self._retrieve(vector, self._top, view))

    def _hand(self, found: Detection, frame: Frame) -> Hand:
        wrist = wrist_degrees(found, frame) if self._narrowed.wrists and found.articulation else {}
        found = found.levelled(frame)
        (vector,) = self._pipeline.descriptor.vectors(found.seen)
        posture, candidates, confidence = self._classify(vector, found, wrist)
        known = found.articulation
        if known and wrist:
            known = replace(known, angles_deg=known.angles_deg | wrist)
        if known and (known.holding or self.model.side not in ("either", known.side)):
            posture, confidence = None, 0.0
        return Hand(
            posture, candidates, confidence, found.centre_mm, found.rotation,
            **vars(known) if known else {}, matches=self._matches(vector, found, frame),
            rules=self._rules,
        )  # fmt: skip

    def _hands(self, found: list[Detection], frame: Frame) -> list[Hand]:
        hands = [self._hand(detection, frame) for detection in found]
        if self._pipeline.finder.verifies:
            return sorted(hands, key=lambda hand: hand.posture is None)
        # Only rejection can tell a hand from a bottle. If it accepts none, the likeliest stands.
        accepted = [hand for hand in hands if hand.posture is not None]
        return sorted(accepted, key=lambda hand: -hand.confidence)[:MOST_HANDS] or hands[:1]
