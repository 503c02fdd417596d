"""Lists of alternatives in a posture's table, which stand for a variant of each combination."""

import itertools
import math
from typing import Any

from pydantic import ValidationError

from .posture import Posture

MOST_COMBINATIONS = 2000
_NUMBERS, _THUMB_WORDS = ("tilt", "glove"), ("at", "tucked")


def _choices(key: Any, value: Any) -> list[Any]:
    key = str(key).strip().casefold()
    listed = value if isinstance(value, list) and value and key not in _NUMBERS else [value]
    if key != "thumb":
        return listed
    return [thumb for given in listed for thumb in _combinations(given, _thumb_choices)]


def _thumb_choices(key: Any, value: Any) -> list[Any]:
    is_word = str(key).strip().casefold() in _THUMB_WORDS
    return value if isinstance(value, list) and value and is_word else [value]


def _combinations(table: Any, choices: Any) -> list[Any]:
    if not isinstance(table, dict):
        return [table]
    options = [choices(key, value) for key, value in table.items()]
    if math.prod(map(len, options)) > MOST_COMBINATIONS:
        raise ValueError(f"has over {MOST_COMBINATIONS} combinations of words. Shorten its lists.")
    return [dict(zip(table, words, strict=True)) for words in itertools.product(*options)]


def _conflicts(table: Any) -> bool:
    """Whether its words are each right, but cannot go together."""
    try:
        Posture.model_validate({k: v for k, v in table.items() if str(k).casefold() != "glove"})
    except ValidationError as error:
        return not any(fault["loc"] for fault in error.errors())
    return False


def alternatives(table: Any) -> list[Any]:
    """A table for each combination, less those whose words conflict, unless all do.

    Raises ValueError if there are too many.
    """
    tables = _combinations(table, _choices)
    if len(tables) == 1:
        return tables
    return [own for own in tables if not _conflicts(own)] or tables[:1]
