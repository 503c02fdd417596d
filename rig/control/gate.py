"""What gets through from the tracker: only the hands that are in control of a rig that is awake."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.arrays import Floats
from ...recognize.hand import Hand
from ..events import Event, OpenEvents
from ..identity import LOST_S
from .pointers import Controls, Pointers
from .settings import Control

_MARGIN_MM = 25.0  # A hand leaves the zone this far beyond where it enters it.
_NEARER_MM = 60.0  # Another hand takes over only once it is this much nearer.
_ENTERED_S, _LEFT_S = 0.25, 0.6  # A swipe must begin in the zone, but may end outside.
_HOLDING_MM = 50.0  # A hand that wakes the rig stays within this.


class Passed(NamedTuple):
    hands: list[Hand]
    events: list[Event]
    awake: bool | None  # None for a rig that never sleeps
    controls: Controls | None  # None without [cursor]


@dataclass
class _Visitor:
    """A hand in view, or only just hidden."""

    hand: Hand
    seen_s: float
    entered_s: float = math.inf
    inside: bool = False
    in_control_s: float = -math.inf
    holding_at: Floats | None = field(default=None, repr=False)
    holding_since_s: float = 0.0

    @property
    def distance_mm(self) -> float:
        return math.hypot(*self.hand.centre_mm)


class Gate:
    """Give `update` what the tracker makes of each frame. `control` may change between frames.

    Whatever is held when its hand loses control is ended, and is started when the hand gains it.
    """

    def __init__(self, control: Control) -> None:
        self.control, self._reported = control, OpenEvents()
        self._tracked, self._visitors = OpenEvents(), dict[int, _Visitor]()
        self._owner: int | None = None
        self._woken: Event | None = None
        self._active_s = 0.0
        self._pointers: Pointers | None = None

    def _see(self, hands: list[Hand], time_s: float) -> None:
        zone = self.control.zone
        for hand in hands:
            visitor = self._visitors.setdefault(hand.number or 0, _Visitor(hand, time_s))
            inside = not zone or zone.holds(hand.centre_mm, _MARGIN_MM * visitor.inside)
            if inside and not visitor.inside:
                visitor.entered_s = time_s
            visitor.hand, visitor.seen_s, visitor.inside = hand, time_s, inside
        held = {event.hand for event in self._tracked}
        self._visitors = {
            k: v for k, v in self._visitors.items() if time_s - v.seen_s < LOST_S or k in held
        }

    def _began_inside(self, visitor: _Visitor, time_s: float) -> bool:
        until_s = time_s if visitor.inside else visitor.in_control_s
        return not self.control.zone or until_s - visitor.entered_s >= _ENTERED_S

    def _wake_or_sleep(self, brief: list[Event], frame: int, time_s: float) -> None:
        if not (wake := self.control.wake) or time_s - self._active_s > wake.timeout_s:
            self._woken = None
        if not wake:
            return
        made = {event.hand for event in brief if event.moving and event.posture == wake.posture}
        for number, visitor in self._visitors.items():
            hand, place = visitor.hand, visitor.holding_at
            if hand.posture != wake.posture or not visitor.inside:
                visitor.holding_at = None
            elif place is None or math.dist(place, hand.centre_mm) > _HOLDING_MM:
                visitor.holding_at, visitor.holding_since_s = hand.centre_mm, time_s
            held = visitor.holding_at is not None and visitor.seen_s == time_s
            held &= time_s - visitor.holding_since_s >= wake.hold_s
            if held or (number in made and visitor.inside and self._began_inside(visitor, time_s)):
                self._active_s = time_s
                if not self._woken:
                    self._woken = Event.of("wake", wake.posture, hand, frame, time_s)
                    self._owner = number

    def _in_control(self) -> set[int]:
        inside = {k: visitor for k, visitor in self._visitors.items() if visitor.inside}
        if self.control.hands == "all" or not inside:
            return set(inside)
        if self.control.hands == "nearest":
            owner = min(
                inside, key=lambda k: inside[k].distance_mm - _NEARER_MM * (k == self._owner)
            )
        else:
            owner = min(inside, key=lambda k: (k != self._owner, inside[k].entered_s))
        self._owner = owner
        return {owner}

    def _is_reported(self, name: str) -> bool:
        wake = self.control.wake
        return name not in self.control.ignore and not (wake and name == wake.posture)

    def _lets_through(self, brief: Event, time_s: float) -> bool:
        visitor = self._visitors.get(brief.hand)
        if not visitor or not self._is_reported(brief.posture):
            return False
        if self._pointers and self._pointers.is_pressing(brief.hand, time_s):
            return False
        lately = time_s - visitor.in_control_s <= _LEFT_S * (not visitor.inside)
        return lately and self._began_inside(visitor, time_s)

    def stamped(self, event: Event, controls: Controls | None, frame: int, time_s: float) -> Event:
        """The event as of now, at its hand's latest place."""
        event = replace(event, frame=frame, time_s=time_s)
        if visitor := self._visitors.get(event.hand):
            event = replace(event, centre_mm=tuple(visitor.hand.centre_mm.tolist()))
        pointing = controls.hands.get(event.hand) if controls else None
        return replace(event, cursor=pointing.cursor) if pointing else event

    def update(self, hands: list[Hand], events: list[Event], frame: int, time_s: float) -> Passed:
        control, brief = self.control, list[Event]()
        for event in events:
            # Frame numbers cannot tell what is brief, since they stand still during an outage.
            if (start := self._tracked.note(event)) and start in events:
                brief.append(start)
        self._see(hands, time_s)
        self._wake_or_sleep(brief, frame, time_s)
        chosen, awake = self._in_control(), bool(self._woken or not control.wake)
        in_control = chosen if awake else set()
        for number in in_control:
            self._visitors[number].in_control_s = time_s
        hands = [
            hand
            if hand.posture is None or (awake and self._is_reported(hand.posture))
            else replace(hand, posture=None)
            for hand in hands
            if hand.number in chosen
        ]

        if control.cursor != (self._pointers and self._pointers.settings):
            self._pointers = Pointers(control.cursor) if control.cursor else None
        controls, wanted = None, [self._woken] if self._woken else []
        wanted += [
            e for e in self._tracked if e.hand in in_control and self._is_reported(e.posture)
        ]
        if self._pointers:
            controls = self._pointers.update(hands * awake, in_control, frame, time_s)
            wanted += self._pointers.presses
            if self._pointers.presses:
                self._active_s = time_s

        ends, starts = self._reported.changes(wanted)
        passed = [start for start in brief if self._lets_through(start, time_s)]
        moments = [event for start in passed for event in (start, start.closing())]
        events = [self.stamped(e, controls, frame, time_s) for e in (*ends, *moments, *starts)]
        for event in events:
            self._reported.note(event)
        if passed or starts:
            self._active_s = time_s
        return Passed(hands, events, awake if control.wake else None, controls)
