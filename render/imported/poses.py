"""Reading a table of poses: joint angles or joint positions, from CSV, NumPy or a joint stream."""

import csv
import io
import logging
import re
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import HandfarmError, choices
from ...core.joints import LEAST_JOINTS, JointReader
from ...core.settings import clipped
from ...core.storage.text import as_text
from ...handmodel import skeleton as sk
from ..recipe.files import UserFile
from ..recipe.glove import IGNORED_COLUMNS, column_name
from ..recipe.settings import MOST_POSES_MB

MOST_ROWS = 1_000_000
POSITIONS = tuple(f"{joint}_{axis}" for joint in sk.JOINTS for axis in "xyz")
_ANGLE_UNITS, _LENGTH_UNITS = {"deg": np.radians(1), "rad": 1.0}, {"mm": 1.0, "cm": 10.0, "m": 1e3}
_SIDES = {"left": 1.0, "l": 1.0, "1": 1.0, "right": 0.0, "r": 0.0, "0": 0.0, "": np.nan}
_SECONDS = {"t": 1, "time": 1, "time_s": 1, "timestamp": 1, "time_ms": 1e-3}
_LABELS = re.compile(r"|id|index|row|file|label|name|posture|class|person|subject|unnamed_0")
_NUMBERED = re.compile(r"([xyz])_?(\d\d?)|(?:joint_?|j)?(\d\d?)_?([xyz])")
_DIP_PER_PIP, _LARGEST = 2 / 3, 1e7
_SIZES = 0.45, 1.6  # The least and most that a real hand is of the reference hand.
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PoseTable:
    """Rows of (angles,) radians or of (21, 3) millimetres, with what else the file tells."""

    values: Floats
    numbers: Ints  # each row's number, as the file's owner would count it
    row_word: str = "row"
    left: Floats | None = None  # 1, 0, or NaN where unstated
    times_s: Floats | None = None
    takes: Ints | None = None  # A clip ends where this changes.
    in_pixels: bool = False

    @property
    def has_positions(self) -> bool:
        return self.values.ndim == 3


def _too_long(where: str) -> HandfarmError:
    return HandfarmError(f"{where}: has over {MOST_ROWS:,} poses. Split it.")


def _shaped(values: Floats, where: str) -> Floats:
    if values.ndim > 1 and values.shape[1:] in ((len(POSITIONS),), (len(sk.JOINTS), 3)):
        return values.reshape(-1, len(sk.JOINTS), 3)
    if values.shape[1:] != (len(sk.ANGLES),):
        raise HandfarmError(
            f"{where}: has the shape {values.shape}. Give rows of {len(sk.ANGLES)} angles, or "
            "of 21 joints with x, y and z. A CSV file may have fewer angles under a header."
        )
    return values


def _read_npy(content: bytes, where: str) -> PoseTable:
    try:
        values = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        if values.ndim and len(values) > MOST_ROWS:
            raise _too_long(where)
        values = values.astype(np.float32, casting="same_kind")
    except Exception as error:  # A bad header raises half a dozen unrelated types.
        if isinstance(error, HandfarmError):
            raise
        raise HandfarmError(f"{where}: is not an array of numbers. Save it with np.save.") from None
    return PoseTable(_shaped(values, where), np.arange(len(values)))


def _text(content: bytes) -> io.TextIOBase:
    text = as_text(io.BufferedReader(io.BytesIO(content)))
    assert isinstance(text, io.TextIOBase)
    return text


def _read_stream(content: bytes, where: str) -> PoseTable:
    """Each hand is a row. Rows are put in order by hand, so that each hand's clips are whole."""
    reader, joints, units, frames = JointReader(where, timed=False), array("f"), set(), 0
    facts: dict[str, list[float]] = {key: [] for key in ("line", "frame", "track", "left", "time")}
    for line, text in enumerate(_text(content), 1):
        if (frame := reader.read(text)) is None:
            continue
        if frame.error:
            raise HandfarmError(frame.error)
        frames, sides = frames + 1, [hand.side for hand in frame.hands]
        for place, hand in enumerate(frame.hands):
            track = 3 * sides[:place].count(hand.side) + ("right", "left", None).index(hand.side)
            row = line, frames, track, _SIDES[hand.side or ""], frame.time_s
            for column, value in zip(facts.values(), row, strict=True):
                column.append(value)
            joints.extend(hand.joints.ravel())
            units.add(hand.in_pixels)
    if len(units) > 1:
        raise HandfarmError(f"{where}: mixes joints_mm with joints_px. Give one or the other.")
    order = np.argsort(facts["track"], kind="stable")
    known = {key: np.array(column)[order] for key, column in facts.items()}
    lost = (np.diff(known["frame"], prepend=0) != 1) | (np.diff(known["track"], prepend=0) != 0)
    values = np.array(joints).reshape(-1, len(sk.JOINTS), 3)[order]
    return PoseTable(
        values, known["line"], "line", known["left"], known["time"], np.cumsum(lost), True in units
    )


def _column(typed: str) -> str:
    """Reads "x8" and "Index tip X (mm)" as index_tip_x."""
    name = column_name(typed).removesuffix("_mm").removesuffix("_rad")
    name = name.replace("pinky", "little").replace("_finger", "")
    if (numbered := _NUMBERED.fullmatch(name)) and int(numbered[2] or numbered[3]) < len(sk.JOINTS):
        return f"{sk.JOINTS[int(numbered[2] or numbered[3])]}_{numbered[1] or numbered[4]}"
    return name


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").strip(" °") or "nan")


def _header(cells: list[str], where: str) -> tuple[list[str], tuple[str, ...]]:
    """The columns' names, and the names of all the values of a row of this kind."""
    names = [_column(cell) for cell in cells]
    wanted = POSITIONS if set(names) & set(POSITIONS) else sk.ANGLES
    if not set(names) & set(wanted):
        raise HandfarmError(
            f"{where}: its header names no angle and no position. Use names such as index_mcp or "
            f"index_tip_x, or give {len(sk.ANGLES)} or {len(POSITIONS)} bare numbers a row."
        )
    for typed, name in zip(cells, names, strict=True):
        if name in wanted and names.count(name) > 1:
            raise HandfarmError(f"{where}: has the column {name} twice. Keep one.")
        known = name in (*wanted, "side", "clip") or _LABELS.fullmatch(name)
        if not (known or IGNORED_COLUMNS.fullmatch(name)):
            use = "names such as index_tip_x or x8" if wanted is POSITIONS else choices(wanted)
            raise HandfarmError(
                f"{where}: has the column {clipped(typed)!r}. Delete it, or use {use}."
            )
    return names, wanted


def _lines(content: bytes) -> tuple[Iterable[str], str]:
    """A table's lines, and what separates their cells. Spaces, as from np.savetxt, become tabs."""
    first, *second = [*islice(filter(str.strip, _text(content)), 2)] or [""]
    marks = [mark for mark in ";\t," if mark in first]
    if marks or len([first, *second][-1].split()) < 2:
        return _text(content), [*marks, ";"][0]
    return ("\t".join(line.lstrip("#").split()) for line in _text(content)), "\t"


def _read_csv(content: bytes, where: str) -> PoseTable:
    lines, delimiter = _lines(content)
    reader = csv.reader(lines, delimiter=delimiter)
    rows = (cells for cells in reader if any(map(str.strip, cells)))
    cells, values, numbers = next(rows, []), array("f"), []
    try:
        values.extend([_number(cell) for cell in cells])
        wanted = sk.ANGLES if _shaped(np.array([values]), where).ndim == 2 else POSITIONS
        names, numbers = list(wanted), [reader.line_num]
    except ValueError:
        names, wanted = _header(cells, where)
    given = [name for name in wanted if name in names]
    places, clock = [names.index(name) for name in given], next(filter(_SECONDS.get, names), "")
    extra: dict[str, list[str]] = {
        name: [] for name in ("side", "clip", clock) if name and name in names
    }
    for cells in rows:
        row = f"{where}, row {reader.line_num}"
        if len(cells) != len(names):
            raise HandfarmError(f"{row}: has {len(cells)} cells, not {len(names)}. Correct it.")
        try:
            values.extend([_number(cells[place]) for place in places])
        except ValueError as error:
            raise HandfarmError(f"{row}: {clipped(str(error))}. Give a number.") from None
        for name, column in extra.items():
            column.append(cells[names.index(name)].strip().casefold())
        numbers.append(reader.line_num)

    table = np.full((len(numbers), len(wanted)), np.nan if wanted is POSITIONS else 0, np.float32)
    table[:, [wanted.index(name) for name in given]] = np.array(values).reshape(-1, len(given))
    for pip, dip in zip(sk.PIP, sk.DIP, strict=True):
        if wanted is not POSITIONS and sk.ANGLES[dip] not in given:
            table[:, dip] = _DIP_PER_PIP * table[:, pip]
    read = PoseTable(_shaped(table, where), np.array(numbers))
    return _with_columns(read, extra, clock, where)


def _with_columns(
    table: PoseTable, extra: dict[str, list[str]], clock: str, where: str
) -> PoseTable:
    def parsed(name: str, read: Callable[[str], float], advice: str) -> Floats:
        values = np.empty(len(table.numbers))
        for row, cell in enumerate(extra[name]):
            try:
                values[row] = read(cell)
            except (ValueError, KeyError):
                raise HandfarmError(
                    f"{where}, row {table.numbers[row]}: {name} is {clipped(cell)!r}. {advice}."
                ) from None
        return values

    if "side" in extra:
        table = replace(table, left=parsed("side", _SIDES.__getitem__, "Give left or right"))
    if "clip" in extra:
        table = replace(table, takes=np.unique(extra["clip"], return_inverse=True)[1])
    if clock:
        table = replace(table, times_s=_SECONDS[clock] * parsed(clock, _number, "Give a number"))
    return table


_READERS = {".npy": _read_npy, ".jsonl": _read_stream, ".ndjson": _read_stream}
_READERS |= dict.fromkeys((".csv", ".tsv", ".txt"), _read_csv)


def _in_fractions(joints: Floats) -> bool:
    """Whether hands lie as MediaPipe's landmarks do: within the unit square, at no depth."""
    x, y, z = np.nanmedian(joints, axis=(0, 1))
    return bool(0.1 < x < 1 and 0.1 < y < 1 and z < 0.1)


def _likely_unit(table: PoseTable, where: str) -> tuple[str, float]:
    """The unit in which the values are a hand's, and what to multiply them by."""
    if not table.has_positions:
        unit = "rad" if np.quantile(abs(table.values).max(axis=1), 0.5) <= np.pi else "deg"
        return unit, _ANGLE_UNITS[unit]
    bones = np.linalg.norm(np.diff(table.values[:, sk.CHAINS[:, 1:]], axis=2), axis=-1)
    ratios = (bones / sk.LINKS_MM)[bones > 0]
    size = float(np.median(ratios)) if len(ratios) else 1.0
    unit, factor = min(_LENGTH_UNITS.items(), key=lambda unit: abs(np.log(size * unit[1])))
    if unit == "m" and _in_fractions(table.values):
        raise HandfarmError(
            f"{where}: seems to hold fractions of an image. Multiply x and z by the image's "
            'width, and y by its height. If they are metres, set unit = "m" under [poses].'
        )
    if table.in_pixels or not _SIZES[0] <= size * factor <= _SIZES[1]:
        return "px", 1 / size
    return unit, factor


def _check_rows(table: PoseTable, where: str) -> None:
    if len(table.values) > MOST_ROWS:
        raise _too_long(where)
    if not len(table.values):
        raise HandfarmError(f"{where}: has no poses. Give one a row.")
    known = abs(table.values) < _LARGEST
    if table.has_positions:
        bad = (known.all(axis=2).sum(axis=1) < LEAST_JOINTS) | (abs(table.values) >= _LARGEST).any(
            (1, 2)
        )
        fault = f"needs at least {LEAST_JOINTS} joints, and no number beyond ten million"
    else:
        bad, fault = ~known.all(axis=1), "has an angle that is missing or is not a finite number"
    if bad.any():
        row = f"{table.row_word} {table.numbers[bad.argmax()]}"
        raise HandfarmError(
            f"{where}, {row}: {fault} ({bad.sum():,} in all). Correct or delete it."
        )


def read_poses(file: UserFile, unit: str | None) -> PoseTable:
    """With no `unit`, it is told from the sizes of the values."""
    where = str(file)
    if file.suffix not in _READERS:
        raise HandfarmError(f"{where}: is not a table of poses. Give {choices(_READERS)}.")
    try:
        table = _READERS[file.suffix](file.read(MOST_POSES_MB), where)
    except (UnicodeError, csv.Error) as error:
        raise HandfarmError(f"{where}: cannot be read ({error}). Save it as UTF-8.") from None
    _check_rows(table, where)
    units = _LENGTH_UNITS if table.has_positions else _ANGLE_UNITS
    if unit is None:
        unit, factor = _likely_unit(table, where)
        if unit not in ("deg", "mm") and not table.in_pixels:
            _log.info(
                '%s: its values are read in "%s". If not, set unit under [poses].', where, unit
            )
    elif (factor := units.get(unit, 0)) == 0:
        raise HandfarmError(f'{where}: its values cannot be in "{unit}". Use {choices(units)}.')
    values = table.values * np.float32(factor)
    if table.has_positions:
        values[np.isnan(values).any(axis=2)] = np.nan
    return replace(table, values=values, in_pixels=table.in_pixels or unit == "px")
