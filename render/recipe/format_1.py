"""Recipes as the corpora and runs of format 1 stored them."""

from typing import Any

from ...handmodel.posture import USUAL_TILT, Posture


def _either_way(table: dict[str, Any]) -> dict[str, Any]:
    """A posture's table, with both of the orientations that its words once meant."""
    words = Posture.model_validate(table)
    level = words.pointing == "side" and words.palm in ("up", "down")
    aimed = words.pointing in ("camera", "away") and words.palm is None
    both = (level or aimed or words.palm == "side") and not words.thumb_edge
    return table | {"thumb_edge": "any"} if both else table


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A recipe as corpora and runs of format 1 hold it.

    They spell out two defaults of their time, which would now be read as choices.
    """
    hands = {k: v for k, v in stored["hands"].items() if (k, v) != ("length_mm", [150, 220])}
    views = {k: v for k, v in stored["views"].items() if (k, v) != ("tilt", USUAL_TILT)}
    postures = {name: list(map(_either_way, own)) for name, own in stored["postures"].items()}
    return stored | {"hands": hands, "views": views, "postures": postures}
