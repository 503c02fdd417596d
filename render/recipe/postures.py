"""Reading a recipe's own postures, of one hand and of two."""

import unicodedata
from pathlib import Path
from typing import Any

from ...core.arrays import Bools
from ...core.errors import HandfarmError, Mistakes, choices
from ...core.settings import checked, clipped
from ...handmodel.alternatives import alternatives
from ...handmodel.pair import Pair
from ...handmodel.posture import Posture
from .forming import formable
from .gestures import variants_in
from .glove import Variant, glove_variants
from .settings import HandSettings

MAX_NAME, MOST_PAIRS = 100, 64
_FORMED_SHARE = 0.25  # Of the tries at a glove's row: well clear of the share that is refused.


def plain_name(typed: str) -> str:
    return unicodedata.normalize("NFC", typed.strip())


def check_name(typed: str, source: str) -> None:
    name = plain_name(typed)
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or name.casefold() == "none":
        raise HandfarmError(
            f"{source}: {clipped(repr(typed))} cannot name a posture. Use up to {MAX_NAME} "
            'printable characters, other than "none", which stands for no posture.'
        )


def posture_tables(
    given: Any, where: str, folder: Path, hands: HandSettings, most: int
) -> list[Any]:
    """A posture's checked tables, with its lists and glove recordings spelt out as variants.

    It stops soon after it has the `most` that the recipe has room for.
    """

    def formed(rows: list[Variant]) -> Bools:
        variants = [checked(Posture, row, where) for row in rows]
        return formable(variants, hands, least=_FORMED_SHARE)

    mistakes, tables = Mistakes(), list[Any]()
    for listed in variants_in(given):
        try:
            combinations = alternatives(listed) if len(tables) <= most else []
        except ValueError as error:
            raise HandfarmError(f"{where}: it {error}") from None
        for table in combinations:
            with mistakes:
                tables += (
                    glove_variants(table, folder, where, formed) if len(tables) <= most else []
                )
    for table in tables:
        with mistakes:
            checked(Posture, table, where)
    mistakes.raise_any()
    return tables


def require_hand(variants: tuple[Posture, ...], where: str, hands: HandSettings) -> None:
    if hands.side != "either" and any(hands.side not in variant.sides for variant in variants):
        raise HandfarmError(
            f'{where}: it is not for the {hands.side} hand, but [hands] has side = "{hands.side}". '
            "Change one of them."
        )


def pair_tables(given: Any, where: str, postures: list[str]) -> list[Any]:
    """A two-hand posture's checked tables, with names spelt as among the recipe's `postures`."""
    known = {name.casefold(): name for name in postures} | {name: name for name in postures}
    mistakes, tables = Mistakes(), []

    def spelt(key: str, typed: str) -> str:
        if not (found := known.get(name := plain_name(typed)) or known.get(name.casefold())):
            advice = f"Use {choices(postures)}" if postures else "Define it under [postures]"
            mistakes.add(
                f'{where}: {key} = "{clipped(typed)}" is not a posture of this recipe. {advice}.'
            )
        return found or name

    if len(variants_in(given)) > MOST_PAIRS:
        raise HandfarmError(f"{where}: has over {MOST_PAIRS} variants. Drop some.")
    for table in variants_in(given):
        with mistakes:
            own = checked(Pair, table, where).model_dump(mode="json", exclude_unset=True)
            tables.append(own | {k: [spelt(k, n) for n in own[k]] for k in ("first", "second")})
    mistakes.raise_any()
    return tables


def postures_in(pair: list[Any]) -> set[str]:
    """The names of the postures that a two-hand posture's tables are made of."""
    return {name for table in pair for name in (*table["first"], *table["second"])}
