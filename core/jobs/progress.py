"""Progress reports and defaults. This imports nothing slow, so `--help` may use it."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Told the stage's name, how many of its steps are done, and how many there are."""

WAIT_S = 1800.0
"""How long work waits for a cluster that has no workers, unless it is told otherwise."""

CROPS_A_SECOND = 1500
"""About how many samples one core generates."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
