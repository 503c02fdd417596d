"""Typing with postures."""

from collections.abc import Sequence

from ...recognize.recognizer import Hand
from ..events import Event

SPACE_S = 1.0
"""With no hand in view for this long, a word is over."""
MOST_CHARACTERS = 100_000
_KEYS = {"space": " ", "enter": "\n"}


class Typist:
    """Each posture that starts types its name. `space`, `enter` and `backspace` act as keys."""

    def __init__(self) -> None:
        self.text, self._seen_s = "", 0.0

    def update(self, events: Sequence[Event], hands: Sequence[Hand], time_s: float) -> None:
        for event in events:
            if event.event == "start":
                self.type(self._meant(event))
        # A model with no network reports the nearest thing, and knows a hand only by its posture.
        if any(hand.side or hand.posture for hand in hands):
            self._seen_s = time_s
        elif time_s - self._seen_s >= SPACE_S:
            self._end_word()
            self._seen_s = float("inf")

    def _meant(self, event: Event) -> str:
        """Of a letter and a digit that look alike, the digit only after another."""
        in_number = self.text[-1:].isdigit()
        twins = [name for name in (event.posture, *event.alike) if len(name) == 1]
        fitting = (name for name in twins if name.isdigit() == in_number)
        return next(fitting, event.posture) if len(event.posture) == 1 else event.posture

    def _end_word(self) -> None:
        self.text += " " * bool(self.text[-1:].strip())

    def type(self, name: str) -> None:
        if name.casefold() == "backspace":
            self.text = self.text[:-1]
        elif len(key := _KEYS.get(name.casefold(), name)) == 1:
            self.text += key
        else:
            self._end_word()
            self.text += f"{name} "
        self.text = self.text[-MOST_CHARACTERS:]
