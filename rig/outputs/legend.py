"""A model's postures and gestures, each with its picture and a few words on how to form it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ...core.errors import HandfarmError, choices
from ...core.imaging.pictures import data_url
from ...handmodel import skeleton as sk
from ...handmodel.gesture import TURNS, Gesture
from ...handmodel.pair import Pair
from ...handmodel.posture import Posture, ThumbTable
from ...recognize.model import Model
from ...recognize.stated import Words, stated

_PICTURED = "as pictured"
_THUMBS = {"alongside": "beside the index", "opposed": "facing the fingers"}
_WAYS = {
    "camera": "to the camera",
    "away": "away from the camera",
    "side": "sideways",
    "left": "to your left",
    "right": "to your right",
}
_PLACES = {
    "left": "to the left of",
    "right": "to the right of",
    "before": "in front of",
    "any": "and",
}
_ARROWS = {
    "left": "←", "right": "→", "up": "↑", "down": "↓", "up-left": "↖", "up-right": "↗",
    "down-left": "↙", "down-right": "↘", "forward": "⊗", "back": "⊙", "clockwise": "↻",
    "anticlockwise": "↺",
}  # fmt: skip


def _sentences(parts: Iterable[str]) -> str:
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts if part)


def _fingers(posture: Posture) -> str:
    groups = defaultdict[str, list[str]](list)
    for finger, shape in zip(sk.FINGERS, posture.fingers, strict=True):
        groups[shape if isinstance(shape, str) else _PICTURED].append(finger)
    if len(groups.get("straight", ())) > 1 and posture.spread != "any":
        groups[f"straight and {posture.spread}"] = groups.pop("straight")
    parts = list[str]()
    for shape in sorted(groups, key=lambda shape: (shape == "curled", shape == _PICTURED)):
        named = "fingers" if len(groups) == 1 else choices(groups[shape], "and")
        rest = shape == "curled" and parts and len(groups[shape]) > 1
        parts.append(f"{'the rest' if rest else named} {shape.replace('any', 'in any shape')}")
    return "; ".join(parts)


def _thumb(thumb: str | ThumbTable) -> str:
    if isinstance(thumb, str):
        return "" if thumb == "any" else f"thumb {_THUMBS.get(thumb, thumb)}"
    if thumb.touches:
        verb = "near" if thumb.gap_mm else "on"
        fingers = "fingers" if len(thumb.touches) > 1 else "finger"
        return f"thumb {verb} the {choices(thumb.touches, 'and')} {fingers}"
    return f"thumb under the {thumb.tucked} finger" if thumb.tucked else f"thumb {_PICTURED}"


def _shape(posture: Posture) -> str:
    return ", ".join(filter(None, [_fingers(posture), _thumb(posture.thumb)]))


def posture_words(posture: Posture) -> str:
    ways = {
        "pointing": posture.pointing,
        "palm": posture.palm,
        "thumb side": posture.thumb_edge,
        "thumb pointing": posture.thumb_pointing,
    }
    held = [f"{part} {_WAYS.get(way, way)}" for part, way in ways.items() if way and way != "any"]
    held += [f"wrist {posture.wrist}"] * isinstance(posture.wrist, str)
    held += [f"{posture.side} hand only"] * (posture.side != "either")
    return _sentences([_fingers(posture), _thumb(posture.thumb), ", ".join(held)])


def gesture_words(gesture: Gesture) -> str:
    strokes = (f"in a circle {word}" if word in TURNS else word for word in gesture.path)
    again = f", {gesture.repeat} times" * (gesture.repeat > 1)
    shapes = [step if isinstance(step, str) else _shape(step[0]) for step in gesture.posture]
    shown = f"{'go from' if len(shapes) > 1 else 'show'} {' to '.join(f'“{s}”' for s in shapes)}"
    moved = f"move {', then '.join(strokes)}{again}" * bool(gesture.path)
    turned = f"turn the hand {gesture.twist}" * bool(gesture.twist)
    return _sentences([shown * bool(shapes), moved, turned])


def pair_words(pair: Pair) -> str:
    where = _PLACES.get(pair.where[0], pair.where[0])
    contact = {True: ", touching", False: ", apart", None: ""}[pair.touching]
    return f"Two hands: “{pair.first[0]}” {where} “{pair.second[0]}”{contact}."


def _firsts(model: Model, section: str, kind: type[Words]) -> dict[str, Words]:
    """Each name's first variant, which is the one that its picture shows."""
    try:
        return {name: own[0] for name, own in stated(model, section, kind, lambda _: True).items()}
    except HandfarmError:  # A model may run though its recipe's words are no longer read.
        return {}


def _words(variant: Words | None, describe: Callable[[Words], str]) -> str:
    return "" if variant is None else describe(variant)


def legend(model: Model) -> list[dict[str, Any]]:
    """Each entry has a `name`, `words`, and either an `icon` or the `arrows` of its movement."""
    postures, gestures = _firsts(model, "postures", Posture), _firsts(model, "gestures", Gesture)
    icons = {k: data_url(icon, "png") for k, icon in zip(model.postures, model.icons, strict=True)}
    entries: list[dict[str, Any]] = [
        {"name": name, "icon": icon, "words": _words(postures.get(name), posture_words)}
        for name, icon in icons.items()
    ]
    entries += [
        {"name": name, "icon": icons.get(pair.first[0]), "words": pair_words(pair)}
        for name, pair in _firsts(model, "pairs", Pair).items()
    ]
    for name in model.gestures.names if model.gestures else ():
        own = gestures.get(name)
        moves = [*own.path, *filter(None, [own.twist])] if own else []
        arrows = "".join(_ARROWS[move] for move in moves)
        entries.append({"name": name, "arrows": arrows, "words": _words(own, gesture_words)})
    return entries
