"""The `rig` commands that concern its projector, flashes and camera."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
