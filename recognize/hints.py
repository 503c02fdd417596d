"""Noticing that a run on depth frames goes so badly that the camera file may be wrong."""

from collections.abc import Sequence

from ..core.frames.frame import Frame
from ..core.frames.units import UnitWatch
from .hand import Naming

_FEW, _ENOUGH = 0.25, 30  # as a share of the frames, and as a number of them
_LEAST_UNNAMED = 5  # So few hands may well show no posture.
_PATIENCE = 450  # frames, or 15 seconds of a camera's
_DIAGNOSE = "`handfarm diagnose MODEL FRAMES` can tell whether the camera file is to blame."


class RunWatch:
    """Gives the hints of a `UnitWatch`, and points to `diagnose`."""

    def __init__(self) -> None:
        self._units, self.alarmed = UnitWatch(), False
        self._frames = self._found = self._unnamed = 0

    def see(self, frame: Frame, hands: Sequence[Naming]) -> str | None:
        """For a stream, which cannot wait for its end: advice, at most once."""
        self._frames += 1
        self._found += bool(hands)
        self._unnamed += bool(hands) and all(h.candidates and h.posture is None for h in hands)
        if self.alarmed or self._found:
            self._units.see(frame, bool(self._found))
            return None
        if advice := self._units.alarm(frame, found=False):
            advice = f"{advice} {_DIAGNOSE}"
        elif self._frames == _PATIENCE:
            advice = (
                f"no hand has been found in {_PATIENCE} frames. If there was one, save some with "
                f"`handfarm rig record --postures none`. Then {_DIAGNOSE}"
            )
        self.alarmed = advice is not None
        return advice

    @property
    def hint(self) -> str | None:
        """For the end of a run."""
        found, named = self._found, self._found - self._unnamed
        if not found and self._units.hint:
            return f"{self._units.hint} {_DIAGNOSE}"
        if self._frames and found <= min(_FEW * self._frames, _ENOUGH):
            return (
                f"a hand was found in {found} of {self._frames} frames. If there were more, "
                + _DIAGNOSE
            )
        if self._unnamed >= _LEAST_UNNAMED and named <= min(_FEW * found, _ENOUGH):
            return (
                f"a posture was found in {named} of the {found} frames with a hand. If there were "
                f"more, {_DIAGNOSE}"
            )
        return None
