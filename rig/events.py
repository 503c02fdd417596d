"""From each frame's hands to steady hands, and the starts and ends of their postures.

Each hand keeps a fading memory of the postures that it showed. A posture starts when it fills most
of that memory and ends when it fills little, so a stray frame neither starts nor ends one.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..recognize.motion.model import GestureModel
from ..recognize.recognizer import Hand
from .defaults import HOLD_S
from .gestures import GestureWatch
from .identity import LOST_S, Trail, match
from .smoothing import Steadier
from .stream import FPS

_START, _END = 0.7, 0.3  # Shares of a hand's memory.
_FORGOTTEN = 0.01
_LONGEST_STEP = 0.7  # Of the hold: however late a frame comes, it decides nothing alone.
_TIED, _ALIKE = 0.5, 0.2  # Of the best score.
_FADING_SCORE = 0.25  # A rejected hand keeps up its posture while that leads with this score.
_CLOSING = {"start": "end", "press": "release", "wake": "sleep"}


@dataclass(frozen=True)
class Event:
    """The start or the end of one hand's posture. An end repeats its start's side.

    A moving gesture gives a start and at once its end, with its name as `posture`. A rig with a
    `control.toml` may also "wake" and "sleep", and "press" and "release" a pinch, grab or zoom.
    """

    event: str  # "start" or "end"
    posture: str
    side: str | None  # None from a model with no network
    frame: int
    time_s: float
    alike: tuple[str, ...] = ()  # Postures that fit nearly as well, such as ASL's 2 beside V.
    hand: int = 0  # A hand keeps its number while it stays in view.
    moving: bool = False
    centre_mm: tuple[float, ...] = ()  # Where the hand is, or was last seen.
    cursor: tuple[float, float] | None = None

    @classmethod
    def of(cls, event: str, name: str, hand: Hand, frame: int, time_s: float) -> "Event":
        centre = tuple(hand.centre_mm.tolist())
        return cls(event, name, hand.side, frame, time_s, hand=hand.number or 0, centre_mm=centre)

    @property
    def opens(self) -> bool:
        """Whether another event will close this one."""
        return self.event in _CLOSING

    def closing(self) -> "Event":
        return replace(self, event=_CLOSING[self.event])

    def to_json(self) -> dict[str, Any]:
        keys = "event", "posture", "side", "frame", "hand"
        answer = {key: getattr(self, key) for key in keys} | {"time_s": round(self.time_s, 3)}
        answer["centre_mm"] = [round(x, 1) for x in self.centre_mm]
        if self.cursor:
            answer["cursor"] = [round(x, 4) for x in self.cursor]
        return answer | {"moving": True} if self.moving else answer

    def __str__(self) -> str:
        side = f" ({self.side})" if self.side else ""
        return f"{self.time_s:8.2f} s  {self.event:5}  {self.posture}{side}"


class OpenEvents:
    """The starts that have had no end yet, oldest first."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str, int], Event] = {}

    @staticmethod
    def _key(event: Event) -> tuple[str, str, int]:
        return _CLOSING.get(event.event, event.event), event.posture, event.hand

    def __iter__(self) -> Iterator[Event]:
        return iter(self._open.values())

    def __contains__(self, event: Event) -> bool:
        """Whether this start, or the start of this end, is open."""
        return self._key(event) in self._open

    def note(self, event: Event) -> Event | None:
        """Keep a start. For an end, give up its start."""
        if not event.opens:
            return self._open.pop(self._key(event), None)
        self._open[self._key(event)] = event
        return None

    def changes(self, wanted: Iterable[Event]) -> tuple[list[Event], list[Event]]:
        """The ends, newest first, and the starts after which just the `wanted` would be open."""
        keyed = {self._key(event): event for event in wanted}
        ends = [event.closing() for key, event in reversed(self._open.items()) if key not in keyed]
        return ends, [event for key, event in keyed.items() if key not in self._open]


def _best_score(hand: Hand) -> float:
    return max((score for _, score in hand.candidates), default=0.0)


def contenders(hand: Hand) -> list[str]:
    """The hand's likeliest posture, and those that tie with it."""
    best = _best_score(hand)
    return [name for name, score in hand.candidates if score >= _TIED * best and score > 0]


def _faded(memory: dict[str, float], now: dict[str, float], share: float) -> dict[str, float]:
    mixed = {
        key: (1 - share) * memory.get(key, 0) + share * now.get(key, 0) for key in memory | now
    }
    return {key: value for key, value in mixed.items() if value > _FORGOTTEN * share}


def _late(start: Event, frame: int, time_s: float) -> list[Event]:
    """The start and the end of a posture that is already over."""
    start = replace(start, frame=frame, time_s=time_s)
    return [start, start.closing()]


class _Track:
    """One hand over time."""

    def __init__(self, hand: Hand, time_s: float, number: int) -> None:
        self.hand, self.seen_s, self.number = hand, time_s, number
        self._watch: GestureWatch | None = None
        self._held_back: Event | None = None  # A posture that the hand paused in, but only briefly.
        self._twins = set[str]()  # That posture, and the others that were then in memory.
        self.started: Event | None = None
        self._steadier, self._sides = Steadier(), dict[str, float]()
        self._shown, self.trail = dict[str, float](), Trail(hand, time_s)

    def see(self, hand: Hand, time_s: float) -> None:
        side = hand.side and max(self._sides, key=self._sides.__getitem__, default=hand.side)
        self.hand = replace(
            self._steadier(hand, time_s - self.seen_s), side=side, number=self.number
        )
        self.seen_s = time_s
        self.trail.extend(hand, side, time_s)

    def remember(self, hand: Hand | None, share: float) -> None:
        """Sides fade as postures do, so a start has the side of the frames that showed it."""
        self._sides = _faded(self._sides, {hand.side: 1} if hand and hand.side else {}, share)
        shown = [] if hand is None or hand.posture is None else contenders(hand)
        fading = hand and not hand.holding and _best_score(hand) >= _FADING_SCORE
        if hand and self.started and not shown and fading:
            shown = [name for name in contenders(hand) if name == self.started.posture]
        self._shown = _faded(self._shown, dict.fromkeys(shown, 1), share)

    def follow(
        self, gestures: GestureModel | None, seen: Hand | None, frame: int, time_s: float
    ) -> list[Event]:
        """The start and the end of the gesture that the hand has just made, if any."""
        if gestures is not (self._watch and self._watch.model):
            self._watch = GestureWatch(gestures) if gestures else None
        if not self._watch or not (name := self._watch.update(time_s, seen, self.hand)):
            return []
        self._held_back = None
        self._shown.clear()
        start = Event("start", name, self.hand.side, frame, time_s, hand=self.number, moving=True)
        return [start, replace(start, event="end")]

    def _ready(self, frame: int, time_s: float) -> Event | None:
        """The start of the posture that fills the hand's memory, if one does."""
        if not (ready := [name for name, share in self._shown.items() if share > _START]):
            return None
        scores = dict(self.hand.candidates)
        name = max(ready, key=lambda name: self._shown[name] * scores.get(name, 0))
        alike = [k for k in scores if k != name and scores[k] >= _ALIKE * scores.get(name, 1)]
        return Event("start", name, self.hand.side, frame, time_s, tuple(alike), self.number)

    def _has_faded(self, start: Event) -> bool:
        return self._shown.get(start.posture, 0) < _END

    def decide(self, frame: int, time_s: float) -> list[Event]:
        events, watch = list[Event](), self._watch
        if watch:
            self._shown = {k: v for k, v in self._shown.items() if not watch.is_left_over(k)}
        if self.started and self._has_faded(self.started):
            events.append(replace(self.started, event="end", frame=frame, time_s=time_s))
            self.started = None
        if watch and self._held_back and self._has_faded(self._held_back) and not watch.busy:
            # The hand has gone on to something else, so that was a posture after all.
            events += _late(self._held_back, frame, time_s)
            self._held_back = None
        if self.started or not (start := self._ready(frame, time_s)):
            return events
        if watch is None or watch.allows(start.posture):
            # Frames that fit both let the next posture start before the last has faded.
            if self._held_back and start.posture not in self._twins:
                events += _late(self._held_back, frame, time_s)
            self.started, self._held_back = start, None
            events.append(start)
        elif watch.paused and not self._held_back:
            self._held_back, self._twins = start, set(self._shown)
        return events


class Tracker:
    """Follows hands from frame to frame. Its delays are in seconds, whatever the frame rate."""

    def __init__(self, hold_s: float = HOLD_S, gestures: GestureModel | None = None) -> None:
        self.gestures, self._numbers = gestures, itertools.count()
        self._hold_s, self._tracks = hold_s, list[_Track]()
        self._time_s: float | None = None

    def _matched(self, hands: list[Hand], time_s: float) -> dict[_Track, Hand]:
        known = match([track.trail for track in self._tracks], hands, time_s)
        matched = {self._tracks[track]: hands[i] for i, track in known.items()}
        new = {
            _Track(hand, time_s, next(self._numbers)): hand
            for i, hand in enumerate(hands)
            if i not in known
        }
        self._tracks += new
        return matched | new

    def update(
        self, hands: list[Hand], frame: int, time_s: float
    ) -> tuple[list[Hand], list[Event]]:
        """The frame's hands, steadied and each with its started posture, and its events."""
        step_s = 1 / FPS if self._time_s is None else max(time_s - self._time_s, 0)
        self._time_s, step_s = time_s, min(step_s, _LONGEST_STEP * self._hold_s)
        share = 1 - (1 - _START) ** (step_s / self._hold_s)
        matched, events = self._matched(hands, time_s), list[Event]()
        for track in self._tracks:
            track.remember(matched.get(track), share)
            if track in matched:
                track.see(matched[track], time_s)
            made = track.follow(self.gestures, matched.get(track), frame, time_s)
            events += track.decide(frame, time_s) + made
        self._tracks = [t for t in self._tracks if t.started or time_s - t.seen_s < LOST_S]
        steady = [
            replace(track.hand, posture=track.started.posture if track.started else None)
            for track in self._tracks
            if track in matched
        ]
        # Ends of earlier starts come first, so that a key is released before another is pressed.
        begun = {(event.hand, event.posture) for event in events if event.event == "start"}
        return steady, sorted(events, key=lambda event: (event.hand, event.posture) in begun)
