"""Postures from the joint angles that a data glove recorded, as ordinary variants in degrees."""

import csv
import io
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Bools, Floats
from ...core.errors import HandfarmError, choices
from ...core.storage.text import read_text
from ...handmodel import skeleton as sk

MAX_MB = 10
SLACK_DEG = 20.0
"""How far past a joint's limit a reading is put down to calibration, and clipped."""

COLUMNS = tuple(name for name in sk.ANGLES if not re.search("wrist|cup", name))
# Wrists follow the view and the palm cups as the fingers close, so neither is part of a posture.
IGNORED_COLUMNS = re.compile(
    r"(t|time|timestamp|date|frame|sample|wrist)(_.*)?|(ring|little)_cup|(note|remark|comment)s?"
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SUMMARY = re.compile(r"[^\W\d][^\d]*")  # Such as "Total" or "Max", where a row's time would stand.
_MOST_RADIANS = sk.LIMITS.max() + np.radians(SLACK_DEG)
_TRIED, _TITLE_LINES = 48, 20
_KEPT = (12, 24, 48, 96)  # The fewest of these variants that stand for the recording.
# A row's gap is the RMS of its angles from the nearest variant's, which themselves vary by 7.
_NEAR_DEG, _NEAR_SHARE, _FAR_DEG = 7.0, 0.9, 15.0
_DEGREES_A_UNIT = {"": 1.0, "degs?|degrees?": 1.0, "rads?|radians?": np.degrees(1)}
_log = logging.getLogger(__name__)

Variant = dict[str, Any]


def column_name(typed: str) -> str:
    """Reads "Index MCP (deg)" as index_mcp."""
    words = re.findall(r"[^\W_]+", typed.casefold())
    return "_".join(words[:-1] if words[-1:] in (["deg"], ["degrees"]) else words)


def _rows(path: Path, where: str) -> list[tuple[int, list[str]]]:
    """The header and the rows under it that are not empty, each with its number in the file."""
    try:
        if not path.is_file():
            raise HandfarmError(f"{where}: no such file. Give a CSV file's path from the recipe.")
        if path.stat().st_size > MAX_MB << 20:
            raise HandfarmError(f"{where}: is over {MAX_MB} MB. Keep a few seconds of the posture.")
        text = read_text(path)
        for above, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES]):
            separator = max(",;\t", key=line.count)
            names = map(column_name, line.split(separator))
            if any(name in COLUMNS for name in names):
                reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
                rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
                return [(number, cells) for number, cells in rows if number > above and any(cells)]
    except (OSError, ValueError, csv.Error) as error:
        raise HandfarmError(f"{where}: cannot be read ({error}). Save it as UTF-8 CSV.") from None
    raise HandfarmError(
        f"{where}: has no header that names an angle. Save it as UTF-8 CSV, with commas, "
        f"semicolons or tabs between names from {choices(COLUMNS)}."
    )


def _places(header: list[str], where: str) -> dict[str, int]:
    """Where each angle stands in a row, in the skeleton's order."""
    names = [column_name(typed) for typed in header]
    for typed, name in zip(header, names, strict=True):
        if name in COLUMNS and names.count(name) > 1:
            raise HandfarmError(f"{where}: has the column {name} twice. Keep one.")
        if typed and name not in COLUMNS and not IGNORED_COLUMNS.fullmatch(name):
            raise HandfarmError(
                f"{where}: column {typed[:40]!r} is not an angle. "
                f"Delete it, or use {choices(COLUMNS)}."
            )
    return {name: names.index(name) for name in COLUMNS if name in names}


def _unit(cell: str) -> float | None:
    """The degrees in the unit that a cell names, as "[rad]" does. A blank or "°" is degrees."""
    word = "".join(re.findall(r"[a-z\d]+", cell.casefold()))
    return next((size for name, size in _DEGREES_A_UNIT.items() if re.fullmatch(name, word)), None)


def _units(cells: list[str], places: dict[str, int]) -> list[float] | None:
    """The degrees in each angle's unit, if this is a row of units."""
    typed = [cells[place] if place < len(cells) else "" for place in places.values()]
    units = [unit for unit in map(_unit, typed) if unit]
    return units if any(typed) and len(units) == len(typed) else None


def _degrees(cell: str, unit: float, name: str, where: str) -> float:
    plain = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("°")
    if not _NUMBER.fullmatch(plain):
        raise HandfarmError(
            f"{where}: {name} = {cell[:40]!r} is not a number. "
            "Give degrees, or delete the row or the column."
        )
    value, hinge = unit * float(plain), sk.HINGES[sk.ANGLE[name]]
    if not hinge.low_deg - SLACK_DEG <= value <= hinge.high_deg + SLACK_DEG:
        raise HandfarmError(
            f"{where}: {name} = {value:g} is far past the joint's limits of {hinge.low_deg} to "
            f"{hinge.high_deg} degrees. Calibrate raw sensor counts to degrees, or delete the row."
        )
    return value


def read_glove(path: Path, where: str) -> tuple[list[str], Floats]:
    """A table's angle names, and its (rows, angles) degrees clipped to the joints' limits."""
    (_, header), *rows = _rows(path, where) or [(0, [])]
    places = _places(header, where)
    if units := rows and _units(rows[0][1], places):
        del rows[0]
    if not places or not rows:
        raise HandfarmError(f"{where}: has no angles under its header. Add a row for each sample.")
    # Only the first column may go unnamed, as the row numbers that pandas and R write there do.
    named = {0, *(place for place, typed in enumerate(header) if typed)}
    stamped = 0 not in places.values() and not _SUMMARY.fullmatch(rows[0][1][0])
    degrees = np.empty((len(rows), len(places)))
    for values, (number, cells) in zip(degrees, rows, strict=True):
        row = f"{where}, row {number}"
        if len(cells) <= max(named) or any(c for i, c in enumerate(cells) if i not in named):
            raise HandfarmError(
                f"{row}: its cells do not match the header. Give one for each named column, "
                "with semicolons between them if numbers have decimal commas."
            )
        if stamped and _SUMMARY.fullmatch(cells[0]):
            raise HandfarmError(f"{row}: {cells[0]!r} sums up the samples, and is none. Delete it.")
        columns = zip(places.items(), units or [1.0] * len(places), strict=True)
        values[:] = [_degrees(cells[place], unit, name, row) for (name, place), unit in columns]
    if np.abs(degrees).max() <= _MOST_RADIANS and (degrees % 1).any():
        raise HandfarmError(
            f"{where}: every angle is within {_MOST_RADIANS:.1f} of zero, as radians or shares "
            "are. Convert them to degrees, or round them to whole numbers if they are degrees."
        )
    limits = np.degrees(sk.LIMITS[:, [sk.ANGLE[name] for name in places]])
    return list(places), np.clip(degrees, *limits).round(1)


def _representatives(rows: Floats, count: int) -> Floats:
    """At most `count` of the rows, each the most central of an equal share of them."""
    if len(rows) <= count:
        return rows
    offsets = rows - rows.mean(axis=0)
    if count == 1:
        return rows[[int(np.square(offsets).sum(axis=1).argmin())]]
    ordered = rows[np.argsort(rows[:, offsets.std(axis=0).argmax()], kind="stable")]
    half = count // 2
    cut = len(rows) * half // count
    return np.vstack(
        [_representatives(ordered[:cut], half), _representatives(ordered[cut:], count - half)]
    )


def _variants_needed(rows: Floats, where: str) -> int:
    for count in _KEPT:
        gaps = KDTree(_representatives(rows, count)).query(rows)[0] / np.sqrt(rows.shape[1])
        if np.quantile(gaps, _NEAR_SHARE) <= _NEAR_DEG:
            break
    if np.median(gaps) > _FAR_DEG:
        raise HandfarmError(
            f"{where}: its {len(rows):,} rows differ too much to be one posture: most lie over "
            f"{_FAR_DEG:g} degrees from the nearest of {count} variants. Cut the recording to the "
            "time in which a posture is held, with a file for each."
        )
    return count


def glove_variants(
    table: Any, folder: Path, where: str, formable: Callable[[list[Variant]], Bools]
) -> list[Any]:
    """The variants that a posture's table stands for: itself, unless it has the key `glove`.

    `formable` tells which of some variants hands can form.
    """
    keys = [key for key in table if column_name(key) == "glove"] if isinstance(table, dict) else []
    if not keys:
        return [table]
    if len(keys) > 1 or not isinstance(file := table[keys[0]], str) or not file.isprintable():
        raise HandfarmError(f'{where}: glove should name one file. Write glove = "folder/a.csv".')
    rest = {key: value for key, value in table.items() if key not in keys}
    where = f"{where}, {file}"
    names, degrees = read_glove(folder / file.strip(), where)
    for key, value in rest.items():
        if columns := [name for name in names if name.startswith(f"{column_name(key)}_")]:
            raise HandfarmError(
                f"{where}: {key} = {value!r} in the recipe and {choices(columns, 'and')} in the "
                "file shape the same digit. Drop the key or the columns."
            )

    def variant(row: Floats) -> Variant:
        digits: dict[str, dict[str, float]] = {}
        for name, value in zip(names, row, strict=True):
            digit, joint = name.split("_")
            digits.setdefault(digit, {})[joint] = float(value)
        return digits | rest

    count = _variants_needed(degrees, where)
    tried = _representatives(degrees, max(count, _TRIED))
    kept = tried[formable([variant(row) for row in tried])]
    if not len(kept):
        raise HandfarmError(
            f"{where}: hands can form none of the rows tried: fingers would pass through each "
            "other, or the thumb cannot reach its place. Check the glove's zeros and signs, "
            "or drop the thumb's columns and give it a word."
        )
    # The most typical row comes first, because a posture's portrait shows its first variant.
    middle = kept.mean(axis=0)
    rows = sorted(_representatives(kept, count), key=lambda r: np.abs(r - middle).sum().round())
    if len(rows) < len(degrees):
        lost = 1 - len(kept) / len(tried)
        _log.info(
            "%s: %d variants stand for its %s rows%s.", where, len(rows), f"{len(degrees):,}",
            f", less the {lost:.0%} that hands cannot form" if lost else "",
        )  # fmt: skip
    return [variant(row) for row in rows]
