"""Reading a recipe's gestures.

A gesture keeps copies of the postures that it names, so it can be included without them.
"""

import unicodedata
from typing import Any

from ...core.errors import HandfarmError, Mistakes, choices
from ...core.settings import checked, clipped
from ...handmodel.gesture import Gesture

MOST_GESTURES, MOST_GESTURE_VARIANTS = 64, 32
_MOST_COPIED = 64  # Of a named posture's variants, which a glove recording has by the hundred.


def variants_in(given: Any) -> list[Any]:
    """The tables under one name, which has either one table or a list."""
    return given if isinstance(given, list) and given else [given]


def with_postures(given: Any, postures: dict[str, Any], where: str) -> list[Any]:
    """A gesture's tables, with the tables of `postures` in place of their names."""
    known = {name.casefold(): tables for name, tables in postures.items()} | postures

    def looked_up(step: Any) -> Any:
        if not isinstance(step, str):
            return step
        name = unicodedata.normalize("NFC", step.strip())
        if tables := known.get(name) or known.get(name.casefold()):
            return tables[:: -(-len(tables) // _MOST_COPIED)]
        advice = 'Define it under [postures], or include a recipe such as "everyday"'
        raise HandfarmError(
            f'{where}: posture = "{clipped(step)}" is not a posture of this recipe. '
            f"{f'Use {choices(postures)}' if postures else advice}."
        )

    def filled(table: dict[str, Any]) -> dict[str, Any]:
        checked(Gesture, table, where)
        table = {key.strip().casefold(): value for key, value in table.items()}
        steps = table.get("posture", [])
        steps = steps if isinstance(steps, list | tuple) else [steps]
        return table | {"posture": [*map(looked_up, steps)]} if steps else table

    if len(tables := variants_in(given)) > MOST_GESTURE_VARIANTS:
        raise HandfarmError(f"{where}: has over {MOST_GESTURE_VARIANTS} variants. Drop some.")
    mistakes, written = Mistakes(), []
    for table in tables:
        with mistakes:
            written.append(filled(table))
    mistakes.raise_any()
    return written


def read_gestures(tables: dict[str, Any], source: str) -> dict[str, tuple[Gesture, ...]]:
    if len(tables) > MOST_GESTURES:
        raise HandfarmError(f"{source}: has over {MOST_GESTURES} gestures. Split it.")
    return {
        name: tuple(checked(Gesture, table, f'{source}, gesture "{name}"') for table in variants)
        for name, variants in tables.items()
    }
