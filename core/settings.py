"""The base of the tables that users type: forgiving about case, strict about meaning."""

import json
from collections.abc import Collection
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from .errors import HandfarmError, Mistakes, choices


def _plain(text: str) -> str:
    return text.strip().casefold()


def clipped(text: str, half: int = 60) -> str:
    """A user's text, short enough for a message."""
    return text if len(text) <= 2 * half else f"{text[:half]}…{text[-half:]}"


def _shown(value: Any) -> str:
    text = clipped(json.dumps(value, ensure_ascii=False, default=str))
    return text.encode(errors="backslashreplace").decode()  # pydantic refuses lone surrogates.


class Table(BaseModel):
    """A TOML table whose keys may be in any letter case, and must all be known."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError(f"should be a table with the keys {choices(cls.model_fields)}.")
        table, strays = {}, []
        for key, value in data.items():
            if _plain(key) not in cls.model_fields:
                strays.append(f"has no key {_shown(key)}. Use {choices(cls.model_fields)}.")
            elif _plain(key) in table:
                strays.append(f"gives {_shown(key)} twice. Keep one.")
            else:
                table[_plain(key)] = value
        if not strays:
            return table
        faults: list[Any] = [
            {"type": "value_error", "input": data, "ctx": {"error": ValueError(text)}}
            for text in strays[: Mistakes.MOST]
        ]
        try:
            cls.model_validate(table)
        except ValidationError as error:  # What is missing or conflicts may be a misspelt key.
            faults += [own for own in error.errors() if own["loc"] and own["type"] != "missing"]
        raise ValidationError.from_exception_data(cls.__name__, faults)


AnyTable = TypeVar("AnyTable", bound=Table)


def read_word(value: Any, words: Collection[str], kind: str) -> str:
    if not isinstance(value, str) or _plain(value) not in words:
        raise ValueError(f"= {_shown(value)} is not {kind}. Use {choices(words)}.")
    return _plain(value)


def one_of(words: Collection[str], kind: str) -> BeforeValidator:
    """Annotates a field that takes one of `words`."""
    return BeforeValidator(lambda value: read_word(value, words, kind))


def _read_range(value: Any) -> tuple[float, float]:
    ends = list(value) if isinstance(value, list | tuple) else [value, value]
    numbers = all(type(end) in (int, float) and abs(end) < 1e9 for end in ends)
    if len(ends) != 2 or not numbers or ends[0] > ends[1]:
        raise ValueError(f"= {_shown(value)} should be a number, or a range as [least, most].")
    return float(ends[0]), float(ends[1])


Range = Annotated[tuple[float, float], BeforeValidator(_read_range)]
"""A number or [least, most]."""


def _sentence(fault: Any, subject: str) -> str:
    where = ".".join(part for part in fault["loc"] if isinstance(part, str)) or subject
    if fault["type"] == "value_error":
        return f"{where} {fault['ctx']['error']}"
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        return f"{where} is missing. Add it."
    return f"{where} = {_shown(fault['input'])}: {fault['msg'].lower()}."


def explain(error: ValidationError, subject: str) -> str:
    """The first fault as a sentence. `subject` names the table as a whole."""
    return _sentence(error.errors()[0], subject)


def checked(table: type[AnyTable], data: Any, where: str, subject: str = "it") -> AnyTable:
    """The table that `data` holds. Raises with every fault, each after `where`."""
    try:
        return table.model_validate(data)
    except ValidationError as error:
        faults = error.errors()[: Mistakes.MOST]
        # A list whose items are wrong is also reported as too short.
        faults = [f for f in faults if f["type"] != "too_short" or not f["input"]] or faults
        raise HandfarmError(*(f"{where}: {_sentence(f, subject)}" for f in faults)) from None
