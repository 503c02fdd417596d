"""Playing a recording for an audience: once someone is there, and at its own speed."""

import threading
import time

from ..defaults import Say, logged
from ..loop import Step

WAIT_S = 30.0
"""How long a recording waits for its audience."""


class Pace:
    """Call `keep` with each step. A live source is never delayed.

    With no `invitation` to give, it waits for nobody.
    """

    def __init__(self, say: Say = logged, kind: str = "", invitation: str = "") -> None:
        self.attended = threading.Event()
        self._say, self._kind, self._invitation = say, kind, invitation
        self._origin_s: float | None = None

    def keep(self, step: Step) -> None:
        if self._origin_s is None:
            if self._invitation:
                wait = "" if step.live else f" The recording starts then, or in {WAIT_S:g} s."
                self._say(self._kind, f"{self._invitation}{wait}")
                self.attended.wait(0 if step.live else WAIT_S)
            self._origin_s = time.monotonic() - step.time_s
        if not step.live:
            time.sleep(max(early := self._origin_s + step.time_s - time.monotonic(), 0))
            self._origin_s -= min(early, 0)  # What is late is not made up for by a rush.
