"""`teach`: from frames or joints of one posture to the table that describes it."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ...core.errors import HandfarmError, choices
from ...core.frames.mount import MountOptions
from ...core.frames.reader import Paths
from ...recognize.inputs import Inputs
from ...render.recipe.postures import check_name, plain_name
from .agreement import agree
from .directions import directions
from .fingers import nearest_words, with_degrees
from .observations import Observation, observe
from .thumb import likeliest_thumb, thumb_degrees
from .trials import Table, try_table

_MOST_NAMED = 12  # frames in one message
_log = logging.getLogger(__name__)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class TaughtPosture:
    """`str()` gives the text to append to a recipe."""

    name: str
    variants: list[Table]  # as `Recipe.from_dict` takes them: one for each direction shown
    used: int  # frames
    without_hand: list[str]
    different: list[str]  # frames that show another posture than the rest

    def __str__(self) -> str:
        # Escapes keep a name whole whichever encoding the shell gives to the appended text.
        plain = "".join(c if c.isascii() else f"\\U{ord(c):08X}" for c in _toml(self.name))
        key = self.name if re.fullmatch(r"[A-Za-z0-9_-]+", self.name) else plain
        header = f"[postures.{key}]" if len(self.variants) == 1 else f"[[postures.{key}]]"
        # The first line is blank, in case the recipe's last line has no end.
        return "\n".join(
            f"\n{header}\n" + "\n".join(f"{key} = {_toml(value)}" for key, value in table.items())
            for table in self.variants
        )


def describe(hands: list[Observation]) -> list[Table]:
    """The variants of a posture that these hands all show."""
    angles = np.array([hand.angles_deg for hand in hands])
    # The thumb's place depends on the fingers, and they give way to a thumb that touches them.
    shape = with_degrees(nearest_words(angles, thumb_degrees(angles)), angles)
    shape["thumb"] = likeliest_thumb(shape, angles, np.array([hand.joints for hand in hands]))
    adjusted = with_degrees(nearest_words(angles, shape["thumb"]), angles)
    shape = adjusted if try_table(adjusted).formable else shape
    return [shape | way for way in directions(np.array([hand.rotation for hand in hands]))]


def _listed(sources: list[str]) -> str:
    more = [f"{len(sources) - _MOST_NAMED} more"] * (len(sources) > _MOST_NAMED)
    return choices([*sources[:_MOST_NAMED], *more], "and")


def teach(
    inputs: Paths,
    name: str,
    *,
    camera: str | Path | None = None,
    depth_unit_mm: float | None = None,
    topic: str | None = None,
    **mount: Unpack[MountOptions],
) -> TaughtPosture:
    """Describe the posture that depth frames or joint streams show.

    The keywords are those of `recognize_files`. Frames with no hand, and those that show another
    posture than the rest, are left out and named in a logged warning.
    """
    check_name(name, "`name=`")
    name = plain_name(name)
    files = Inputs(inputs, camera=camera, depth_unit_mm=depth_unit_mm, topic=topic, mount=mount)
    frames = list(observe(files))
    empty = [source for source, hands in frames if not hands]
    if not frames:
        raise HandfarmError("no frame could be read, so there is nothing to teach from.")
    if len(empty) == len(frames):
        raise HandfarmError(
            f"no hand was found in {_listed(empty)}. If there is one, `handfarm diagnose` can "
            "tell why it is missed."
        )
    if empty:
        _log.warning("no hand was found in %s. The other frames are used.", _listed(empty))
    hands, others = agree([frame for frame in frames if frame[1]])
    if others:
        _log.warning(
            "a different posture is shown in %s. The table describes the other %s.",
            _listed([f"{source} (see the {digit})" for source, digit in others.items()]),
            f"{len(hands)} frames" if len(hands) > 1 else "frame",
        )
    return TaughtPosture(name, describe(hands), len(hands), empty, list(others))
