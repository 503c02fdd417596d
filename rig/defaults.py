"""What the rig's functions and commands take by default. `--help` loads it, so it stays light."""

import logging
from collections.abc import Callable

HOLD_S = 0.15
"""How long a posture must show before it starts, and be gone before it ends."""
FRAMES, READY_S = 30, 3.0
"""How many frames a posture is recorded for, and how long a user has to form it."""

Say = Callable[[str, str], None]
"""Takes a message for people: its kind, such as "warning", and its text."""


def logged(kind: str, message: str) -> None:
    """Tell the logger `handfarm`, which shows warnings and errors unless it is told otherwise."""
    level = {"error": logging.ERROR, "warning": logging.WARNING}.get(kind, logging.INFO)
    logging.getLogger("handfarm").log(level, "%s", message)
