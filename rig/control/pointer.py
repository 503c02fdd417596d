"""One hand's cursor, its pinch and grab strength, and their presses.

The cursor follows the palm and not a fingertip, so closing the fingers hardly moves it. What little
the palm's estimate does shift meanwhile is taken out.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...recognize.hand import Hand
from ...recognize.whole_joints import whole_joints
from .settings import Cursor

# For the reference hand, at strengths 0 and 1. Tips lie within the flesh, so they never quite meet.
_PINCH_MM, _GRAB_REACH = (75.0, 25.0), (0.9, 0.5)
_PRESS, _RELEASE, _CONFIRM_S = 0.8, 0.5, 0.06
_FISTED = 0.75  # From this grab strength on, a thumb near the index tip is no pinch.
_STRENGTH_S, _SETTLING_S, _CHANGING = 0.03, 0.15, 0.08
_SLACK_MM, _DRAG_MM = 3.0, 10.0
_SLOW_MM_S, _MOST_OFFSET_MM, _FORGETTING_MM = 150.0, 25.0, 80.0
_RESTING_MM, _RESTED_S, _CENTRED_BY_S = 15.0, 0.2, 1.5
_FINGERS = np.column_stack([[sk.WRIST] * 4, sk.CHAINS[1:, 1:]])
_THUMB_TIP, _INDEX_TIP = sk.CHAINS[:2, -1]


class Strengths(NamedTuple):
    pinch: float
    grab: float


def strengths(joints: Floats) -> Strengths:
    """From 0 to 1, for (21, 3) joints of a hand of any size."""
    gap_mm = math.dist(joints[_THUMB_TIP], joints[_INDEX_TIP]) / float(sk.hand_size(joints) + 1e-9)
    fingers = joints[_FINGERS]
    lengths = np.linalg.norm(np.diff(fingers, axis=1), axis=2).sum(axis=1) + 1e-9
    reach = (np.linalg.norm(fingers[:, -1] - fingers[:, 0], axis=1) / lengths).max()

    def share(value: float, ends: tuple[float, float]) -> float:
        return min(max(float(value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)

    return Strengths(share(gap_mm, _PINCH_MM), share(reach, _GRAB_REACH))


@dataclass(frozen=True)
class Pointing:
    """What a hand's continuous controls read in one frame."""

    cursor: tuple[float, float]  # (0, 0) is the top left as the person sees it, and (1, 1) the end.
    pinch: float
    grab: float
    pressed: str | None  # "pinch" or "grab"
    drag: tuple[float, float] | None  # How far the cursor has gone since the press, once it moves.

    def to_json(self) -> dict[str, Any]:
        return {
            "cursor": [round(x, 4) for x in self.cursor],
            "pinch": round(self.pinch, 2),
            "grab": round(self.grab, 2),
            "pressed": self.pressed,
            "drag": self.drag and [round(x, 4) for x in self.drag],
        }


class _Button:
    """Pinch and grab as one button, since a hand does one of them at a time."""

    def __init__(self) -> None:
        self.pressed: str | None = None
        self._armed = {"pinch": False, "grab": False}  # A hand that arrives closed presses nothing.
        self._wanted: str | None = None
        self._since_s = 0.0

    def update(self, now: Strengths, time_s: float) -> None:
        levels = now._asdict()
        self._armed = {
            name: armed or levels[name] < _RELEASE for name, armed in self._armed.items()
        }
        if self.pressed:
            wanted = self.pressed if levels[self.pressed] > _RELEASE else None
        else:
            name = "grab" if now.grab > _FISTED else "pinch"
            wanted = name if self._armed[name] and levels[name] > _PRESS else None
        if wanted != self._wanted:
            self._wanted, self._since_s = wanted, time_s
        if wanted != self.pressed and time_s - self._since_s >= _CONFIRM_S:
            self.pressed, self._armed = wanted, dict.fromkeys(self._armed, False)


class Pointer:
    """Give `update` the hand, as the tracker steadies it, in each frame that has it."""

    def __init__(self, settings: Cursor, hand: Hand, time_s: float) -> None:
        self._size = np.array([-settings.width_mm, settings.height_mm])  # The person's left is +x.
        self._palm = self.place_mm = self._rest = hand.centre_mm[:2]
        self._centre = None if settings.centre_mm is None else np.array(settings.centre_mm)
        self._first_s = self._seen_s = self._moved_s = time_s
        self._offset: Floats = np.zeros(2)
        self._strengths = self._settled = self._measured(hand)
        self._button, self._pressed_at, self._dragging = _Button(), self._palm, False

    @staticmethod
    def _measured(hand: Hand) -> Floats:
        joints = whole_joints(hand)
        return np.zeros(2) if joints is None else np.array(strengths(joints))

    def _follow(self, palm: Floats, step_s: float) -> None:
        moved, self._palm = palm - self._palm, palm
        moved_mm = math.hypot(*moved)
        fingers_move = abs(self._strengths - self._settled).max() > _CHANGING
        if fingers_move and moved_mm < _SLOW_MM_S * step_s:
            self._offset = self._offset - moved
            self._offset *= _MOST_OFFSET_MM / max(math.hypot(*self._offset), _MOST_OFFSET_MM)
        elif moved_mm > _SLOW_MM_S * step_s:  # Amid a fast movement, a correction goes unseen.
            self._offset = self._offset * math.exp(-moved_mm / _FORGETTING_MM)
        # The cursor is towed on a short string, which a trembling hand leaves slack.
        pull = palm + self._offset - self.place_mm
        self.place_mm = self.place_mm + pull * (1 - _SLACK_MM / max(math.hypot(*pull), _SLACK_MM))

    def _centre_at(self, time_s: float) -> Floats:
        if self._centre is None:
            if math.dist(self._palm, self._rest) > _RESTING_MM:
                self._rest, self._moved_s = self._palm, time_s
            if time_s - self._moved_s < _RESTED_S and time_s - self._first_s < _CENTRED_BY_S:
                return self.place_mm
            self._centre = self.place_mm
        return self._centre

    def let_go(self) -> None:
        """End a press. The hand has to open before it presses again."""
        self._button = _Button()

    def update(self, hand: Hand, time_s: float) -> Pointing:
        step_s, self._seen_s = time_s - self._seen_s, time_s
        measured = self._measured(hand)
        self._strengths = measured + (self._strengths - measured) * math.exp(-step_s / _STRENGTH_S)
        self._settled = measured + (self._settled - measured) * math.exp(-step_s / _SETTLING_S)
        self._follow(hand.centre_mm[:2], step_s)
        now, was_pressed = Strengths(*self._strengths.tolist()), self._button.pressed
        self._button.update(now, time_s)
        if not (pressed := self._button.pressed) or not was_pressed:
            self._pressed_at, self._dragging = self.place_mm, False
        self._dragging |= math.dist(self.place_mm, self._pressed_at) > _DRAG_MM
        x, y = np.clip(0.5 + (self.place_mm - self._centre_at(time_s)) / self._size, 0, 1).tolist()
        across, down = ((self.place_mm - self._pressed_at) / self._size).tolist()
        return Pointing((x, y), *now, pressed, (across, down) if self._dragging else None)
