"""What each word stands for: the ranges of angles and thumb places that people really show."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from . import skeleton as sk
from .posture import FingerDegrees, Posture, ThumbTable

Span = tuple[float, float]

# MCP, PIP and DIP, in degrees. A range that passes a limit leaves many hands pressed against it.
_FINGERS: dict[str, tuple[Span, Span, Span]] = {
    "straight": ((-14, 22), (-5, 14), (-8, 10)),
    "bent": ((48, 88), (-3, 22), (-5, 14)),
    "curved": ((10, 52), (28, 66), (10, 45)),
    "hooked": ((-12, 35), (62, 105), (32, 76)),
    "curled": ((60, 98), (87, 116), (5, 76)),
    "any": ((-25, 90), (-5, 110), (-8, 76)),
}
# Shared tendons keep a finger from closing fully beside a straight one.
_CURLED_BESIDE_STRAIGHT = ((34, 102), (72, 115), (8, 70))
_CURLED_LOOSELY = ((40, 102), (74, 118), (5, 76))  # further from it
# A curled finger comes out of the palm to meet the thumb.
_CURLED_TO_THUMB = ((35, 75), (55, 105), (15, 62))
_CURVED_TO_THUMB = ((25, 58), (35, 78), (12, 50))
_GATHERED = ((45, 75), (10, 42), (0, 25))  # Fingers whose tips all meet the thumb's.
_CURLED_OVER_THUMB = ((10, 72), (78, 122), (5, 72))
_CURLED_UNDER_THUMB = ((52, 100), (70, 122), (5, 80))
# A fist is also made by rolling the fingertips in tightly, which leaves the knuckles half open.
_ROLLED = ((40, 70), (98, 116), (45, 80))
# Where all four fingers bend alike, the knuckles of the last two may lag this far behind.
_LAG_DEG = (0, 0, 8, 28)
_OPENING_DEG = 65
_JITTER_DEG = 7.0  # Around degrees given as one number.
_GIVE_DEG = 12.0  # How far outside its range contact may push a joint.

# Spreads run from the narrow to the wide way of forming them, so that one hand is all of a kind.
_TOGETHER: tuple[Span, ...] = ((-8, 0), (-2, 2), (6, -1), (11, -4))
# Closed fingers lean towards the thumb, and furthest beside raised ones or a tucked thumb.
_CLOSED: tuple[Span, ...] = ((-5, 5), (-2, 7), (-1, 9), (-1, 11))
_DRAWN_IN: tuple[Span, ...] = ((0, 0), (-3, 17), (-2, 24), (0, 36))
_ALONE: tuple[Span, ...] = ((-8, 12), (-6, 6), (4, -8), (0, -27))
_APART: dict[int, tuple[Span, ...]] = {
    2: ((4, 17), (-4, -15)),
    3: ((6, 18), (-3, 3), (-6, -19)),
    4: ((5, 20), (-2, 4), (-4, -16), (-12, -30)),
}
# With the little finger raised too, the middle one leans less far over the closed ring finger.
_APART_BESIDE_LITTLE: tuple[Span, ...] = ((6, 19), (2, -10))
_CROSSED: dict[str, Span] = {
    "index_mcp": (3, 26), "index_pip": (-5, 10), "index_spread": (-10, -18),
    "middle_mcp": (-18, 1), "middle_pip": (10, 34), "middle_spread": (6, 15),
}  # fmt: skip

_THUMBS: dict[str, tuple[Span, ...]] = {
    "out": ((-30, -4), (-30, -2), (-20, 8), (-6, 14), (-10, 16), (-25, 14)),
    "opposed": ((6, 36), (-10, 14), (0, 24), (-4, 16), (-5, 28), (-8, 40)),
    "alongside": ((-12, 8), (-36, -14), (-16, 12), (-20, 4), (0, 40), (-20, 30)),
    "across": ((6, 34), (-34, 8), (-4, 28), (-18, 10), (10, 66), (0, 85)),
    "touch": ((8, 30), (-20, 8), (0, 22), (-12, 12), (0, 42), (-5, 62)),
    "tucked": ((10, 36), (-36, -20), (-6, 22), (-20, 2), (12, 62), (0, 55)),
    "any": ((-30, 46), (-36, 14), (-22, 28), (-14, 16), (-10, 58), (-22, 80)),
    "seated": ((-7, 7),) * 6,
}


class Goal(NamedTuple):
    """Where the thumb lies against a finger."""

    finger: int  # 1 to 4, or 0 for a thumb that is free
    along: Span = (0, 0)  # 0 is the metacarpal's base, 1 the knuckle and 4 the tip
    around_deg: Span = (0, 0)  # 0 is the pad, 90 the thumb's side and 180 the back
    gap_mm: Span = (0, 0)
    thumb: Span = (4, 4)  # the place on the thumb, counted like `along`
    beyond_deg: Span = (0, 0)  # 90 is straight past the fingertip
    tolerance_mm: float = 12.0
    under: bool = False  # whether the closed fingers close over it


TOUCH_MM = 3.0
_PLACES = {
    "tip": Goal(0, (4, 4), (-25, 45), (-3, 0), (3.8, 4), (10, 75), TOUCH_MM),
    "nail": Goal(0, (3.5, 4), (130, 190), (-2, 0), (3.6, 4), (0, 25), TOUCH_MM),
    "middle": Goal(0, (2.3, 2.9), (0, 100), (-2, 0), (3.7, 4), (0, 0), TOUCH_MM),
    "first": Goal(0, (1.65, 2.1), (10, 80), (-2, 1), (3.6, 4), (0, 0), TOUCH_MM),
    "base": Goal(0, (1.0, 1.35), (-10, 30), (2, 6), (3.8, 4), (0, 0), TOUCH_MM),
}


def _covered(posture: Posture) -> int:
    """How many fingers lie over a tucked thumb."""
    tucked = posture.thumb.tucked if isinstance(posture.thumb, ThumbTable) else None
    return sk.FINGERS.index(tucked) + 1 if tucked else 0


def _finger_spans(posture: Posture, i: int) -> tuple[Span, Span, Span]:
    shape, thumb = posture.fingers[i], posture.thumb
    if isinstance(shape, FingerDegrees):
        least, most = shape.pip
        return shape.mcp, shape.pip, shape.dip or (0.67 * least - 12, 0.67 * most + 12)
    touched = isinstance(thumb, ThumbTable) and sk.FINGERS[i] in thumb.touches
    if touched and isinstance(thumb, ThumbTable) and len(thumb.touches) > 1:
        return _GATHERED if shape in ("curled", "bent") else _FINGERS[shape]
    if touched and isinstance(thumb, ThumbTable) and thumb.at in ("tip", "nail"):
        return {"curled": _CURLED_TO_THUMB, "curved": _CURVED_TO_THUMB}.get(shape, _FINGERS[shape])
    if shape == "curled" and (covered := _covered(posture)):
        return _CURLED_OVER_THUMB if i < covered else _CURLED_UNDER_THUMB
    if shape == "curled" and i > 0 and "straight" in posture.fingers[i - 1 : i + 2]:
        return _CURLED_BESIDE_STRAIGHT
    if shape == "curled" and "straight" in posture.fingers:
        return _CURLED_LOOSELY
    return _FINGERS[shape]


def _closed(posture: Posture) -> list[bool]:
    middles = [np.mean(_finger_spans(posture, i), axis=1) for i in range(4)]
    return [
        shape == "curled" or (mcp >= 55 and pip >= 75)
        for shape, (mcp, pip, _) in zip(posture.fingers, middles, strict=True)
    ]


def _spread_spans(posture: Posture, closed: list[bool]) -> list[Span]:
    if posture.spread == "any":
        return [(-16, 20), (-12, 12), (8, -18), (10, -30)]
    spans, covered = list(_CLOSED if all(closed) else _TOGETHER), _covered(posture)
    for i in range(1, 4):
        if all(closed[i:]) and (0 < covered <= i or not all(closed[:i])):
            spans[i] = _DRAWN_IN[i]
    for run in "".join(" " if shut else str(i) for i, shut in enumerate(closed)).split():
        first = int(run[0])
        if len(run) == 1:
            spans[first] = _ALONE[first]
        elif posture.spread == "apart":
            # A fan that starts further from the thumb also leans further from it.
            fan = np.array(_APART[len(run)]) - 4.0 * first
            if run == "01" and not closed[3]:
                fan = np.array(_APART_BESIDE_LITTLE)
            spans[first : first + len(run)] = [(narrow, wide) for narrow, wide in fan]
    return spans


def _touched(posture: Posture) -> list[int]:
    """The fingers that the thumb touches, from 1 to 4."""
    names = posture.thumb.touches if isinstance(posture.thumb, ThumbTable) else ()
    return sorted(map(sk.DIGITS.index, names))


def _touch(thumb: ThumbTable) -> Goal:
    """Of several fingers, the thumb goes to a middle one, and the others then come to it."""
    fingers = sorted(map(sk.DIGITS.index, thumb.touches))
    goal = _PLACES[thumb.at]._replace(finger=fingers[len(fingers) // 2 - (len(fingers) == 4)])
    if len(fingers) > 1:
        goal = goal._replace(around_deg=(-5, 35), beyond_deg=(0, 30))
    return goal._replace(gap_mm=thumb.gap_mm) if thumb.gap_mm else goal


def _thumb(posture: Posture, closed: list[bool]) -> tuple[str, list[Goal]]:
    """The thumb's starting ranges, and the places that it may go on to."""
    thumb = posture.thumb
    if isinstance(thumb, ThumbTable):
        if thumb.touches:
            return "touch", [_touch(thumb)]
        if covered := _covered(posture):
            return "tucked", [
                Goal(covered + 1, (1.45, 1.95), (55, 115), (-6, -1), (3.8, 4)),
                Goal(covered + 1, (2.1, 2.6), (130, 180), (-3, 1), (3.7, 4), tolerance_mm=9),
            ][: 1 if covered == 1 else 2]
        return "seated", [Goal(0)]
    if thumb == "alongside" and closed[0]:
        return thumb, [Goal(1, (1.45, 2.15), (75, 125), (-2, 7), (3.2, 3.9))]
    if thumb == "alongside":
        return thumb, [Goal(1, (1.2, 1.6), (45, 100), (-1, 12), (3.6, 4))]
    if thumb != "across":
        return thumb, [Goal(0)]
    shut = [i + 1 for i in range(4) if closed[i]]
    if not shut:
        return thumb, [Goal(finger, (0.7, 1.15), (-10, 25), (6, 24)) for finger in (2, 2, 3)]
    held = shut[:2] + (shut[1:2] if shut[0] == 1 else shut[:1])
    # A fist's thumb lies on the middle segments. Beside raised fingers it also holds the nails.
    along = (2.25, 3.5) if shut[0] == 1 else (2.3, 4.0)
    goals = [Goal(finger, along, (125, 195), (-3, 3), (3.6, 4)) for finger in held]
    if shut[0] > 1:  # It may also press on the side of the first closed finger, or lie under it.
        goals.append(Goal(shut[0], (2.2, 3.3), (65, 120), (-3, 1), (3.6, 4)))
        goals += [Goal(shut[0], (1.5, 2.1), (-20, 70), (-5, 0), (3.6, 4), under=True)] * 2
    return thumb, goals


def _spans(posture: Posture, *, rolled: bool = False) -> tuple[Floats, list[Goal]]:
    spans = np.zeros((len(sk.ANGLES), 2))
    for i in range(4):
        spans[[sk.MCP[i], sk.PIP[i], sk.DIP[i]]] = _ROLLED if rolled else _finger_spans(posture, i)
    closed = _closed(posture)
    spans[sk.SPREAD] = _spread_spans(posture, closed)
    word, goals = _thumb(posture, closed)
    spans[sk.THUMB] = _THUMBS[word]
    given = posture.degrees()
    for name, (least, most) in ((_CROSSED if posture.spread == "crossed" else {}) | given).items():
        jitter = (least == most) * _JITTER_DEG / (2 if name.endswith("spread") else 1)
        spans[sk.ANGLE[name]] = least - jitter, most + jitter
    return spans, goals


@lru_cache(maxsize=2048)  # Each task of negatives asks for the same several hundred.
def _rows(posture: Posture, *, rolled: bool = False) -> list[tuple[Floats, ...]]:
    """Those of `Forms`: one for each place of the thumb."""
    spans, goals = _spans(posture, rolled=rolled)
    bounds = np.sort(spans) + np.array([-_GIVE_DEG, _GIVE_DEG])
    free = {"ring_cup", "little_cup", *(sk.ANGLES[i] for i in sk.THUMB if goals[0][0])}
    bounds[[sk.ANGLE[name] for name in free - set(posture.degrees())]] = -180, 180
    opening, lag, looseness = np.zeros((3, len(sk.ANGLES)))
    if any(posture.fingers.count(word) == 4 for word in ("curled", "curved", "hooked")):
        lag[sk.MCP] = 0 if _covered(posture) else _LAG_DEG
    bounds[:, 0] -= lag
    opening[sk.PIP[: _covered(posture)]] = _OPENING_DEG
    loose = np.array([shape == "any" for shape in posture.fingers])
    looseness[[*sk.MCP[loose], *sk.PIP[loose]]] = 1
    looseness[sk.SPREAD] = posture.spread == "any"
    looseness[sk.THUMB] = posture.thumb == "any"
    gathered = np.isin(np.arange(1, 5), _touched(posture)) & (len(_touched(posture)) > 1)
    bounds[sk.SPREAD[gathered]] = -180, 180
    rows: list[tuple[Floats, ...]] = []
    for goal in goals:
        start, opened = spans.copy(), opening.copy()
        if goal.under:
            start[sk.THUMB] = _THUMBS["tucked"]
            opened[sk.PIP] = _OPENING_DEG * np.array(_closed(posture))
        rows.append((start, bounds, opened, lag, looseness, np.hstack(goal), 1.0 * gathered))
    return rows


@dataclass(frozen=True, eq=False)
class Forms:
    """A list of postures as arrays, in radians. A posture has a row for each way to form it."""

    first_row: Ints  # (postures + 1,)
    spans: Floats  # (rows, angles, 2): what is drawn from
    bounds: Floats  # (rows, angles, 2): what contact may push to
    opening: Floats  # (rows, angles): how far fingers start open, to close over a tucked thumb
    lag: Floats  # (rows, angles)
    looseness: Floats  # (rows, angles): 1 for an angle that follows no other
    goals: Floats  # (rows, 13): each `Goal`, flattened
    gathered: Bools  # (rows, 4): the fingers whose tips all meet the thumb's, if several do

    @classmethod
    def of(cls, postures: Iterable[Posture]) -> "Forms":
        rows, first_row = [], [0]
        for posture in postures:
            own = _rows(posture)
            if posture.fingers.count("curled") == 4 and not _covered(posture):
                own = 3 * own + _rows(posture, rolled=True)
            rows += own
            first_row.append(len(rows))
        spans, bounds, opening, lag, looseness, flat, tips = map(np.array, zip(*rows, strict=True))
        bounds = np.clip(np.radians(bounds), *sk.LIMITS[..., None])
        spans, opening, lag = map(np.radians, (spans, opening, lag))
        return cls(np.array(first_row), spans, bounds, opening, lag, looseness, flat, tips > 0)
