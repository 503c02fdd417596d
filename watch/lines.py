"""Finding the line of a recipe that an error's message is about. TOML's reader keeps no lines."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import HandfarmError
from ..handmodel.posture import Posture
from ..render.recipe import HandSettings
from ..render.recipe.forming import formable
from ..render.recipe.loading import MAX_VARIANTS
from ..render.recipe.postures import plain_name, posture_tables

_WORD = r"""[\w-]++|"[^"]*+"|'[^']*+'"""
_KEYS = rf"\s*+((?:{_WORD})(?:\s*+\.\s*+(?:{_WORD}))*+)\s*+"
_HEADER, _ASSIGNMENT = re.compile(rf"\s*+\[(\[?){_KEYS}\]\]?\s*$"), re.compile(rf"{_KEYS}=")
_BEFORE_COMMENT = re.compile(r"""(?:"[^"]*+"|'[^']*+'|[^#])*+""")
_SUBJECT = re.compile(r', (posture|gesture|pair) "(.*?)"[:,] (.*)', re.DOTALL)
_SYNTAX = re.compile(r"is not valid TOML: .*\(at (?:line (\d+)|end of document)")
# In a message: the words in quotes, the numbers, and the names of files.
_VALUES = re.compile(r""""[^"]*"|'[^']*'|(?<![\w.])-?\d[\d.]*|[\w-]+\.[a-z]+(?=['":])""")


class Place(NamedTuple):
    file: Path
    line: int | None  # counted from 1
    text: str  # the message, less what the place says


class _Line(NamedTuple):
    number: int
    keys: tuple[str, ...]  # from the top of the file
    words: frozenset[str]
    opens_variant: bool


def _words(
    text: str, pattern: str | re.Pattern[str] = rf"-?\d[\d.]*+(?![\w-])|{_WORD}"
) -> list[str]:
    return [plain_name(word.strip("\"'")).casefold() for word in re.findall(pattern, text)]


@lru_cache(maxsize=8)
def _lines(text: str) -> list[_Line]:
    """A line that goes on with a list has the keys of the line that began it."""
    lines, table, keys = [], tuple[str, ...](), tuple[str, ...]()
    for number, line in enumerate(text.split("\n"), 1):
        if not (code := _BEFORE_COMMENT.findall(line)[0]).strip():
            continue
        if header := _HEADER.match(code):
            table = keys = tuple(_words(header[2], _WORD))
        elif assignment := _ASSIGNMENT.match(code):
            keys = (*table, *_words(assignment[1], _WORD))
        words = frozenset(
            own for word in _words(code) for own in (word, re.split(r"[/\\]", word)[-1])
        )
        lines.append(_Line(number, keys, words, bool(header and header[1])))
    return lines


def _variant_tables(text: str, name: str) -> list[Any]:
    with suppress(tomllib.TOMLDecodeError, AttributeError, RecursionError):
        for section, tables in tomllib.loads(text).items():
            for typed, own in tables.items() if section.casefold() == "postures" else ():
                if plain_name(typed) == name:
                    return list(own)
    return []


def _has_fault(table: Any, folder: Path, cause: str) -> bool:
    try:
        tables = posture_tables(table, "", folder, HandSettings(), MAX_VARIANTS)
    except HandfarmError as error:
        return any(message.endswith(cause) for message in error.args)
    variants = list(map(Posture.model_validate, tables))
    return "cannot reach" in cause and not formable(variants, HandSettings()).all()


def _of_the_faulty_variant(
    lines: list[_Line], file: Path, text: str, name: str, cause: str
) -> list[_Line]:
    """A message names a posture alone, so each of its variants is read by itself."""
    starts = [k for k, line in enumerate(lines) if line.opens_variant]
    tables = _variant_tables(text, name) if len(starts) > 1 else []
    for table, start, stop in zip(tables, starts, [*starts[1:], None], strict=False):
        if _has_fault(table, file.parent, cause):
            return lines[start:stop]
    return lines


def _best(lines: list[_Line], cause: str, depth: int) -> int | None:
    """The line that has the most of the keys and values which the cause's first sentence names."""
    sentence = re.split(r"\. (?=[A-Z])", cause)[0]
    values = set(_words(sentence, _VALUES))
    paths = [
        own.split(".") for own in re.findall(r"^[\w.]+|[a-z_]+\.[a-z_.]+|\w+(?= = )", sentence)
    ]

    def score(line: _Line) -> int:
        keys = line.keys[depth:]
        agreed = (n for path in paths if keys[: (n := min(len(keys), len(path)))] == (*path[:n],))
        return max(agreed, default=0) + 2 * len(values & line.words)

    best = max(lines, key=score, default=None)
    return best.number if best and (depth or score(best)) else None


def _places(said: str, file: Path, texts: Mapping[Path, str]) -> Iterator[Place]:
    text, cause = texts.get(file, ""), said.lstrip(",: ")
    if syntax := _SYNTAX.search(said):
        yield Place(file, int(syntax[1] or text.rstrip().count("\n") + 1), cause)
    elif subject := _SUBJECT.match(said):
        kind, name, rest = subject.groups()
        # A posture that hands cannot form is named with the outermost recipe, wherever it is.
        for own in file, *texts:
            inside = [
                k for k in _lines(texts.get(own, "")) if k.keys[:2] == (f"{kind}s", name.casefold())
            ]
            if inside and kind == "posture":
                inside = _of_the_faulty_variant(inside, own, texts[own], name, rest)
            if inside:
                yield Place(own, _best(inside, rest, 2), cause)
    yield Place(file, _best(_lines(text), cause, 0), cause)


def place_of(message: str, recipe: Path, texts: Mapping[Path, str]) -> Place:
    """`texts` holds the recipe and those that it includes. A message begins with one's path."""
    for file in texts:
        if message.startswith((f"{file}:", f"{file},")):
            return next(_places(message.removeprefix(str(file)), file, texts))
    return Place(recipe, None, message)
