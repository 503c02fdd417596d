"""The continuous controls of all hands: their presses as events, and zoom with two."""

import math
from dataclasses import dataclass, field, replace

from ...recognize.hand import Hand
from ..events import Event
from .pointer import Pointer, Pointing
from .settings import Cursor

_HIDDEN_S = 0.3  # A press outlasts a hand that is out of sight for less than this.
_AFTER_PRESS_S = 0.5  # A gesture may be reported this late, and still be a drag's movement.
_CLOSEST_MM = 40.0


@dataclass(frozen=True)
class Controls:
    """One frame's continuous controls."""

    hands: dict[int, Pointing] = field(default_factory=dict)  # by the hand's number
    zoom: float | None = None  # The distance between two pressed hands, over what it was at first.


@dataclass
class _Known:
    pointer: Pointer
    hand: Hand
    seen_s: float
    press: Event | None = None
    pressed_s: float = -math.inf


class Pointers:
    def __init__(self, settings: Cursor) -> None:
        self.settings, self._known = settings, dict[int, _Known]()
        self._zoom: Event | None = None
        self._zooming, self._first_mm = list[int](), 1.0

    def is_pressing(self, number: int, time_s: float) -> bool:
        """Whether this hand is pressed, or just was."""
        return number in self._known and time_s - self._known[number].pressed_s < _AFTER_PRESS_S

    @property
    def presses(self) -> list[Event]:
        """Those that are held now."""
        events = [*(known.press for known in self._known.values()), self._zoom]
        return [event for event in events if event]

    def _scale(self) -> float | None:
        pressed = {number: own for number, own in self._known.items() if own.press}
        if not pressed.keys() >= set(self._zooming):
            self._zoom, self._zooming = None, []
        numbers = self._zooming or sorted(pressed)[:2]
        if len(numbers) < 2:
            return None
        first, second = (pressed[number] for number in numbers)
        apart_mm = max(math.dist(first.pointer.place_mm, second.pointer.place_mm), _CLOSEST_MM)
        if not self._zooming and first.press:
            self._zoom = replace(first.press, posture="zoom")
            self._zooming, self._first_mm = numbers, apart_mm
        return apart_mm / self._first_mm

    def update(
        self, hands: list[Hand], in_control: set[int], frame: int, time_s: float
    ) -> Controls:
        """`hands` are those of the numbers `in_control` that this frame shows."""
        self._known = {k: known for k, known in self._known.items() if k in in_control}
        readings = {}
        for hand in hands:
            number = hand.number or 0
            if number not in self._known:
                self._known[number] = _Known(Pointer(self.settings, hand, time_s), hand, time_s)
            known = self._known[number]
            readings[number] = now = known.pointer.update(hand, time_s)
            known.hand, known.seen_s = hand, time_s
            if not now.pressed:
                known.press = None
                continue
            known.pressed_s = time_s
            known.press = known.press or Event.of("press", now.pressed, hand, frame, time_s)
        for known in self._known.values():
            if time_s - known.seen_s > _HIDDEN_S:
                known.press = None
                known.pointer.let_go()
        return Controls(readings, self._scale())
