"""Joint streams: hands from any tracker, as one JSON object a frame.

    {"time_s": 0.033, "hands": [{"joints_mm": [[0, 60, 710], null, ...], "side": "right"}]}

A hand has 21 joints in MediaPipe's order, in the axes of an unmirrored camera that faces the
person. Lines are read one at a time, so a stream of any length takes the same memory.
"""

import io
import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from .arrays import Floats
from .errors import HandfarmError
from .storage.text import as_text

JOINT_COUNT = 21
LEAST_JOINTS = 10
"""Two joints a digit are the fewest that show a hand's shape."""
MOST_TRACKED_HANDS, MOST_LINE_LENGTH = 16, 1 << 20
STANDARD_INPUT = "-"
SUFFIXES = (".jsonl", ".ndjson")

_MISSING = (math.nan,) * 3
_LARGEST_COORDINATE = 1e7
# The widest extent of a hand along any axis is about 50 to 250 mm, and tens of pixels or more.
_METRES_BELOW, _CENTIMETRES_BELOW = 1.0, 26.0

Line = str | bytes | Mapping[str, Any]
JointSource = str | Path | Iterable[Line]
"""A file, "-" for standard input, or lines: each as JSON text or as the dictionary it holds."""


@dataclass(frozen=True, eq=False)
class TrackedHand:
    """One hand as a tracker reports it."""

    joints: Floats  # (21, 3), with a row of NaN for each joint that the tracker lacks
    in_pixels: bool = False  # If so, z is on the scale of x and y, about any origin. If not, mm.
    side: str | None = None

    def __post_init__(self) -> None:
        shaped = isinstance(self.joints, np.ndarray) and self.joints.shape == (JOINT_COUNT, 3)
        if not shaped or np.isfinite(self.joints).sum() < 3 * LEAST_JOINTS:
            raise HandfarmError(
                f"a tracked hand needs a ({JOINT_COUNT}, 3) array in which at least {LEAST_JOINTS} "
                "joints are not NaN."
            )
        if self.side not in ("left", "right", None):
            raise HandfarmError(f'`side=` is {self.side!r}. Give "left", "right" or None.')


@dataclass(frozen=True, eq=False)
class JointFrame:
    """One line of a stream. A line with an `error` has no hands, and the time of the one before."""

    time_s: float  # It never decreases along a stream, but it may repeat.
    hands: tuple[TrackedHand, ...]
    source: str = ""  # as in "hands.jsonl, line 7"
    error: str | None = None
    warning: str | None = None


class _BrokenLine(Exception):
    """Says what is wrong with a line, without naming the line."""


def is_joint_file(source: object) -> bool:
    """Whether this names a joint stream: a .jsonl file, or "-" for standard input."""
    if not isinstance(source, str | Path):
        return False
    return str(source) == STANDARD_INPUT or str(source).casefold().endswith(SUFFIXES)


def joint_rows(joints: Floats) -> list[list[float] | None]:
    """(21, 3) joints as a stream holds them."""
    return [None if math.isnan(row[0]) else row for row in joints.round(1).tolist()]


def _coordinates(rows: Any, key: str) -> Floats:
    if not isinstance(rows, list | tuple | np.ndarray):
        raise _BrokenLine(f"{key} is not a list of joints.")
    if len(rows) != JOINT_COUNT:
        raise _BrokenLine(
            f"too {'few' if len(rows) < JOINT_COUNT else 'many'} joints: {key} lists {len(rows)}. "
            f"Give {JOINT_COUNT} in MediaPipe's order, with null for any that the tracker lacks."
        )
    try:
        joints = np.array([_MISSING if row is None else row for row in rows], float)
    except (TypeError, ValueError, OverflowError):
        joints = np.empty(0)
    if joints.shape != (JOINT_COUNT, 3):
        raise _BrokenLine(f"each joint in {key} must be three numbers, [x, y, z], or null.")
    return joints


def _hand(entry: Any, *, unit_confirmed: bool) -> TrackedHand | None:
    """None stands for a hand that its tracker has lost: all joints null, or all in one place."""
    if not isinstance(entry, Mapping):
        raise _BrokenLine('a hand must be an object, as in {"joints_mm": [...]}.')
    in_pixels = entry.get("joints_mm") is None
    if (rows := entry.get(key := "joints_px" if in_pixels else "joints_mm")) is None:
        raise _BrokenLine('a hand has no joints. Give "joints_mm" or "joints_px".')
    known = joints = _coordinates(rows, key)
    if not np.abs(joints).max() < _LARGEST_COORDINATE:  # So it is when any is NaN.
        joints[missing := np.isnan(joints).any(axis=1)] = math.nan
        if not len(known := joints[~missing]):
            return None
        if np.abs(known).max() >= _LARGEST_COORDINATE:
            raise _BrokenLine(f"{key} holds a number that is too large for a position.")
    if len(known) < LEAST_JOINTS:
        raise _BrokenLine(
            f"too few joints: only {len(known)} of the {JOINT_COUNT} are not null. "
            f"A hand needs at least {LEAST_JOINTS}."
        )
    if not (extent := max((known.max(axis=0) - known.min(axis=0)).tolist())):
        return None
    if extent < _METRES_BELOW and in_pixels:
        raise _BrokenLine(
            f"the hand is {extent:.2g} pixels across, so joints_px seems to hold fractions of the "
            "image. Multiply x and z by the image's width, and y by its height."
        )
    # Once a stream has shown a hand of a usual size, one that shrinks is the tracker's mistake.
    if not in_pixels and extent < (_METRES_BELOW if unit_confirmed else _CENTIMETRES_BELOW):
        unit, factor = ("metres", 1000) if extent < _METRES_BELOW else ("centimetres", 10)
        raise _BrokenLine(
            f"the hand is {extent:.2g} mm across, so joints_mm seems to hold {unit}. "
            f"Multiply by {factor} to give millimetres."
        )
    side = None if entry.get("side") is None else str(entry["side"]).strip().casefold()
    if side not in ("left", "right", None):
        raise _BrokenLine('a hand\'s side must be "left" or "right". Leave it out if unknown.')
    return TrackedHand(joints, in_pixels, side)


def _record(line: Line) -> Mapping[str, Any]:
    record: Any = line
    if isinstance(line, str | bytes):
        if len(line) > MOST_LINE_LENGTH:
            raise _BrokenLine("the line is over 1 MiB long. Give each frame a line of its own.")
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            raise _BrokenLine("this is not valid JSON. Give one whole object a line.") from None
    if not isinstance(record, Mapping):
        raise _BrokenLine('a line must be an object, as in {"time_s": 0.0, "hands": []}.')
    return record


class JointReader:
    """Reads the lines of one stream, in order.

    If `timed` is false each frame is taken alone: it needs no time, and a time that runs backwards
    is a warning and not an error.
    """

    def __init__(self, name: str = "the joint stream", *, timed: bool = True) -> None:
        self._name, self._timed, self._lines = name, timed, 0
        self._latest_s, self._shift_s = -math.inf, 0.0
        self._behind_s = math.inf  # The time of the last line, if it ran backwards.
        self._unit_confirmed = self._warned_of_lost_hand = False

    def read(self, line: Line) -> JointFrame | None:
        """The next line's frame, or None for a line that is blank or has no `hands`."""
        self._lines += 1
        source = f"{self._name}, line {self._lines}"
        try:
            if "hands" not in (record := _record(line)):
                return None
            hands, warning = self._hands(record["hands"])
            if backwards := self._advance(record.get("time_s")):
                if self._timed:
                    raise _BrokenLine(backwards)
                warning = backwards
        except _BrokenLine as cause:
            return JointFrame(self._time_s, (), source, error=f"{source}: {cause}")
        return JointFrame(self._time_s, hands, source, warning=warning and f"{source}: {warning}")

    @property
    def _time_s(self) -> float:
        return self._latest_s + self._shift_s if self._latest_s > -math.inf else 0.0

    def _hands(self, entries: Any) -> tuple[tuple[TrackedHand, ...], str | None]:
        if not isinstance(entries, list | tuple):
            raise _BrokenLine('"hands" must be a list. It is [] when no hand is in view.')
        if len(entries) > MOST_TRACKED_HANDS:
            raise _BrokenLine(f"it has {len(entries)} hands. Give at most {MOST_TRACKED_HANDS}.")
        found = [_hand(entry, unit_confirmed=self._unit_confirmed) for entry in entries]
        hands = tuple(hand for hand in found if hand is not None)
        self._unit_confirmed |= bool(hands)
        if len(hands) == len(found) or self._warned_of_lost_hand:
            return hands, None
        self._warned_of_lost_hand = True
        return hands, (
            "too few joints: a hand's are all null or all in one place. "
            "Such a hand is taken to be out of view."
        )

    def _advance(self, time_s: Any) -> str | None:
        """Move the clock on, or say that the time runs backwards."""
        if time_s is None and not self._timed:
            return None
        number = isinstance(time_s, int | float | np.integer | np.floating)
        if not number or isinstance(time_s, bool) or not abs(time_s) < 1e15:
            raise _BrokenLine('"time_s" must give the frame\'s time as a number of seconds.')
        if time_s < self._latest_s:
            if time_s < self._behind_s:
                self._behind_s = time_s
                return (
                    f"time_s runs backwards, from {self._latest_s:.12g} to {time_s:.12g}. "
                    "Give frames in order, timed by a clock that never goes back."
                )
            # A second line has followed the earlier time: the clock was reset, so carry on from it.
            self._shift_s += self._latest_s - self._behind_s
        self._latest_s, self._behind_s = float(time_s), math.inf
        return None


def _lines(binary: io.BufferedReader) -> Iterator[str]:
    """A stream's lines. One that is too long is cut just past the limit."""
    text = cast(io.TextIOWrapper, as_text(binary))
    text.reconfigure(errors="replace")  # Bad bytes then break only their own line.
    try:
        while line := text.readline(MOST_LINE_LENGTH + 1):
            yield line
            while len(line) > MOST_LINE_LENGTH and not line.endswith("\n"):
                line = text.readline(MOST_LINE_LENGTH + 1)
    finally:
        text.detach()  # Whoever opened the stream closes it.


def _file_lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as binary:
            yield from _lines(binary)
    except OSError as error:
        raise HandfarmError(f"{path}: {error.strerror}. Give a joint stream to read.") from None


def read_joints(source: JointSource, *, timed: bool = True) -> Iterator[JointFrame]:
    """The frames of a stream. A broken line gives a frame with an `error`, and the rest go on."""
    lines: Iterable[Line]
    if not isinstance(source, str | Path):
        name, lines = "the joint stream", source
    elif str(source) == STANDARD_INPUT:
        name, lines = "standard input", _lines(cast(io.BufferedReader, sys.stdin.buffer))
    else:
        name, lines = str(source), _file_lines(Path(source))
    frames = filter(None, map(JointReader(name, timed=timed).read, lines))
    if (first := next(frames, None)) is None:
        raise HandfarmError(
            f'{name}: no line has "hands". Give lines such as {{"time_s": 0.0, "hands": []}}.'
        )
    yield first
    yield from frames
