"""Matching a rig's bones to the skeleton's joints, by their usual names or by a recipe's table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...core.errors import HandfarmError, choices
from ...core.settings import clipped
from ...handmodel import skeleton as sk

NEEDED = tuple(name for name in sk.JOINTS if not name.endswith("tip"))
"""The joints at which a rig must have a bone begin. Fingertips are found from the mesh."""
METACARPALS = tuple(f"{finger}_metacarpal" for finger in sk.FINGERS)
ROLES = (*sk.JOINTS, *METACARPALS, "forearm")

_THEIR_DIGITS = dict(zip(sk.DIGITS, ("thumb", "index", "middle", "ring", "pinky"), strict=True))
_WEBXR_THUMB = ("metacarpal", "phalanxproximal", "phalanxdistal", "tip")
_WEBXR_FINGER = ("phalanxproximal", "phalanxintermediate", "phalanxdistal", "tip")
_DEFORMING = re.compile(r"def[-_]", re.IGNORECASE)  # Rigify's bones that move skin
_SHOWN = 8


@dataclass(frozen=True)
class Matched:
    nodes: dict[str, list[int]]  # for each role, its bones. The first begins at the joint.
    side: str | None  # if the names tell


def _plain(name: str) -> str:
    """Without case, punctuation, or a prefix such as "mixamorig:" or "DEF-"."""
    return re.sub(r"^(mixamorig\d*|def)|[^a-z0-9]", "", name.casefold().rpartition(":")[2])


def _usual_names(role: str, side: str) -> Iterator[str]:
    """WebXR's, Mixamo's, Rigify's and MANO's names, made plain. `side` may be empty."""
    initial = side[:1]
    if role == "forearm":
        yield from (f"{side}forearm", f"forearm{initial}", f"{side}elbow")
    elif role == "wrist":
        yield from (f"{side}wrist", f"{side}hand", f"hand{initial}", f"{initial}wrist")
    elif role in METACARPALS:
        number = METACARPALS.index(role)
        yield f"{side}{_THEIR_DIGITS[sk.FINGERS[number]]}fingermetacarpal"
        yield f"palm0{number + 1}{initial}"
    else:
        number, bone = divmod(sk.JOINTS.index(role) - 1, 4)
        digit = _THEIR_DIGITS[sk.DIGITS[number]]
        yield f"{side}{digit}" + (f"finger{_WEBXR_FINGER[bone]}" if number else _WEBXR_THUMB[bone])
        yield f"{side}hand{digit}{bone + 1}"
        yield f"{'f' * (number > 0)}{digit}0{bone + 1}{initial}"
        yield from (f"{side}{digit}{bone + 1}", f"{initial}{digit}{bone + 1}")


def _stated(
    table: Mapping[str, Sequence[str]], names: Sequence[str], where: str
) -> dict[str, list[int]]:
    nodes = {}
    for typed, bones in table.items():
        if (role := typed.strip().casefold()) not in ROLES:
            raise HandfarmError(
                f"{where}: [hands.bones] has no key {clipped(typed)!r}. Use {choices(ROLES)}."
            )
        if absent := [bone for bone in bones if bone not in names]:
            raise HandfarmError(
                f"{where}: has no bone {clipped(absent[0])!r}, which [hands.bones] gives for "
                f"{role}. Use one of its names, such as {listed(names)}."
            )
        if bones:
            nodes[role] = [names.index(bone) for bone in bones]
    return nodes


def listed(names: Sequence[str]) -> str:
    names = list(filter(None, names))
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(f'"{clipped(name, 30)}"' for name in names[:_SHOWN]) + more


def match_bones(
    names: Sequence[str], table: Mapping[str, Sequence[str]], side: str | None, where: str
) -> Matched:
    """Of a rig with two hands, this takes the one on `side`, or else the right."""
    stated = _stated(table, names, where)
    taken = {node for nodes in stated.values() for node in nodes}
    # Of two bones with one plain name, the last in this order is kept.
    order = sorted(set(range(len(names))) - taken, key=lambda n: bool(_DEFORMING.match(names[n])))
    by_name = {_plain(names[node]): node for node in order}

    def matched(named_side: str) -> Matched:
        found = {
            role: nodes[:1]
            for role in ROLES
            if (nodes := [by_name[n] for n in _usual_names(role, named_side) if n in by_name])
        }
        return Matched(found | stated, named_side or side)

    sides = ["", side] if side else ["", "right", "left"]
    best = max(map(matched, sides), key=lambda own: len(own.nodes.keys() & NEEDED))
    if missing := [role for role in NEEDED if role not in best.nodes]:
        used = {node for nodes in best.nodes.values() for node in nodes}
        spare = [name for node, name in enumerate(names) if node not in used]
        raise HandfarmError(
            f"{where}: no bone is matched to {choices(missing)}. Under [hands.bones], name the "
            f'bone that begins at each, as in {missing[0]} = "Bone.001". '
            f"Bones that are still unmatched: {listed(spare) or 'none'}."
        )
    return best
