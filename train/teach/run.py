"""`teach`: from frames or joints of one posture to the table that describes it."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ...core.errors import HandfarmError, choices
from ...core.frames.listing import Paths
from ...core.frames.mount import MountOptions
from ...core.transforms import unit
from ...recognize.inputs import Inputs
from ...render.recipe.postures import check_name, plain_name
from .agreement import agree
from .directions import directions
from .fingers import describe_fingers
from .observations import Observation, Seen, observe
from .thumb import likeliest_thumb, thumb_degrees
from .trials import Table, try_table

_ALIKE = 0.5  # the cosine between two palms' directions
_RARE = 0.15  # as a share of the frames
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
    variants: list[Table]  # as `Recipe.from_dict` takes them: one for each way that it was shown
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


def _described(hands: list[Observation], *, tracked: bool) -> list[Table]:
    seen = Seen.of(hands, tracked=tracked)
    # The thumb's place depends on the fingers, and they give way to a thumb that touches them.
    shape = describe_fingers(seen, thumb_degrees(seen))
    shape["thumb"] = likeliest_thumb(shape, seen)
    if try_table(adjusted := describe_fingers(seen, shape["thumb"])).formable:
        shape = adjusted
    return [shape | way for way in directions(np.array([hand.rotation for hand in hands]))]


def _variants(hands: list[Observation], *, tracked: bool) -> list[Table]:
    """A closed right hand from behind can be read as a left one from the front.

    Halfway between those lies no hand, and the camera will give both again. So each is described.
    """
    sides = ([hand for hand in hands if hand.left == left] for left in (False, True))
    common = [own for own in sides if len(own) > _RARE * len(hands)]
    palms = [unit(sum(hand.rotation[:, 2] for hand in own)) for own in common]
    readings = common if palms[0] @ palms[-1] < _ALIKE else [hands]
    return [table for own in readings for table in _described(own, tracked=tracked)]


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
    if several := [source for source, hands in frames if len(hands) > 1]:
        _log.warning("there are several hands in %s. The clearest is described.", _listed(several))
    hands, others = agree([frame for frame in frames if frame[1]])
    if others:
        _log.warning(
            "a different posture is shown in %s. The table describes the other %s.",
            _listed([f"{source} (see the {digit})" for source, digit in others.items()]),
            f"{len(hands)} frames" if len(hands) > 1 else "frame",
        )
    variants = _variants(hands, tracked=bool(files.streams))
    return TaughtPosture(name, variants, len(hands), empty, list(others))
