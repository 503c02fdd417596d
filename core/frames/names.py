"""What the names of frames tell: their order, their times and the streams that they belong to."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

from .formats import is_picture

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DOTTED = re.compile(r"(?<!\d)(\d+)\.(\d+)")
# Seconds since 1970, from 2001 to 2096: with a fraction, or in thousandths down to billionths.
_CLOCK = re.compile(r"(?<![\d.])([1-3]\d{9})(?:\.(\d+)|((?:\d{3}){0,3}))(?!\d)")
_CALENDAR = re.compile(r"20[0-3]\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d")  # as in 2025013114
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_INFRARED = {"ir", "nir", "infra", "infrared", "amplitude", "intensity", "confidence"}
_SHORT = {"ab", "amp"}  # These may be initials, unless they stand beside a stream named for depth.
_PICTURES = {"color", "colour", "rgb", "bgr", "gray", "grey", "mask", "masks", "images"}


def _has_fractions(names: Iterable[str]) -> bool:
    """Whether 1.25 comes before 1.5, as times do, and not after it, as a take's frames do."""
    pairs = [pair for name in names for pair in _DOTTED.findall(name) if len(pair[1]) > 1]
    if any(after[0] == "0" for _, after in pairs):
        return True
    # A float is printed with no 0 at its end, and a counter comes to one.
    long = any(len(before) > 8 or len(after) > 4 for before, after in pairs)
    return long and not any(after[-1] == "0" for _, after in pairs)


def in_order(names: Collection[str]) -> list[str]:
    """One folder's names, with their numbers taken by value: 2 before 10."""
    number = re.compile(r"(\d+(?:\.\d+)?)" if _has_fractions(names) else r"(\d+)")

    def key(name: str) -> tuple[list[str | Decimal], str]:
        pieces: list[Any] = number.split(name.casefold())
        pieces[1::2] = map(Decimal, pieces[1::2])
        return pieces, name

    return sorted(names, key=key)


def clock_times(names: Iterable[str]) -> list[float] | None:
    """Seconds since the first frame, if each name holds a later time of the clock than the last."""
    times = []
    for name in names:
        found = _CLOCK.search(name)
        # Ten digits alone may be a counter.
        if not found or not (found[2] or found[3]) or (found[3] and _CALENDAR.match(found[1])):
            return None
        times.append(Decimal(f"{found[1]}.{found[2] or found[3]}"))
    # No camera takes a thousand frames a second, so such steps are a counter's too.
    if any(later - earlier < Decimal("0.002") for earlier, later in pairwise(times)):
        return None
    return [float(time - times[0]) for time in times]


def _words(name: str) -> set[str]:
    return {word.casefold() for word in _WORDS.findall(name)}


def _says_depth(name: str) -> bool:
    return "depth" in name.casefold()


def other_folders(names: Collection[str]) -> set[str]:
    """Those folders that hold a camera's other streams, where one is named for its depth."""
    if not any(map(_says_depth, names)):
        return set()
    return {n for n in names if _words(n) & (_INFRARED | _SHORT | _PICTURES) and not _says_depth(n)}


def stream_of(name: str) -> str:
    """Names that differ only in their numbers are one stream."""
    return _NUMBER.sub("0", name)


def other_files(folder: Path, names: Iterable[str]) -> set[str]:
    """Those of a folder's files that are a camera's other streams, saved beside its depth.

    Colour shows in a stream's first file. Infrared has 16 bits as depth has, so only its name
    tells.
    """
    streams = defaultdict(list)
    for name in names:
        streams[stream_of(name)].append(name)
    if len(streams) < 2:
        return set()
    numbers = {form: {re.sub(r"\D", "", name) for name in some} for form, some in streams.items()}
    pictures = {form for form, some in streams.items() if is_picture(folder / some[0])}
    named = {form for form in streams.keys() - pictures if _says_depth(form)}
    # Such as 7_left.png beside 7_depth.png. Streams that are numbered first would interleave.
    twins = {
        form
        for form in streams
        for other in named
        if form[0] == other[0] == "0" and _words(form) - _words(other)
        if numbers[form] & numbers[other]
    }
    infrared = _INFRARED | _SHORT if named else _INFRARED
    others = (pictures | twins | {form for form in streams if _words(form) & infrared}) - named
    if not (depth := streams.keys() - others):
        return set()
    counted = set().union(*(numbers[form] for form in depth)) - {""}
    # One picture with no counterpart may have been meant as a frame, and is refused as such.
    paired = (f for f in others if named or len(streams[f]) > 1 or numbers[f] & counted)
    return {name for form in paired for name in streams[form]}
