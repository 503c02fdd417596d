"""What `diagnose` reports."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...core.errors import as_flags

_VERDICTS = {
    "works": "No problem was found: handfarm can work with these frames.",
    "unknown": "handfarm cannot tell whether it will work with this camera.",
}


class Problem(NamedTuple):
    kind: str  # such as "depth-unit"
    text: str


@dataclass(frozen=True)
class Diagnosis:
    """The counts are of the frames that were tried, once the camera file had been corrected."""

    problems: list[Problem]  # the likeliest first
    notes: list[str]
    frames: int
    with_hand: int
    with_posture: int
    camera: dict[str, Any] | None  # the corrected camera.json, if a correction helps
    sensor: dict[str, Any]  # for a recipe's [sensor] table; empty if the defaults fit

    @property
    def verdict(self) -> str:
        """One of "problems", "works" and "unknown"."""
        return "problems" if self.problems else "works" if self.with_hand else "unknown"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "problems": [{"kind": kind, "text": as_flags(text)} for kind, text in self.problems],
            "notes": list(map(as_flags, self.notes)),
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        parts = [f"{kind}: {text}" for kind, text in self.problems] or [_VERDICTS[self.verdict]]
        if self.camera:
            parts.append(f"Save this as camera.json:\n{json.dumps(self.camera)}")
        parts.append(
            f"{'With that file, a' if self.camera else 'A'} hand is found in {self.with_hand} of "
            f"the {self.frames} frames that were tried, and a posture in {self.with_posture}."
        )
        parts += self.notes
        if self.sensor:
            lines = (f"{key} = {json.dumps(value)}" for key, value in self.sensor.items())
            parts.append(
                "\n".join(["To train for this camera, add to the recipe:\n[sensor]", *lines])
            )
        return as_flags("\n\n".join(parts))
