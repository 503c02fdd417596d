"""What a recipe takes from the recipes that it includes."""

import unicodedata
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BeforeValidator

from ...core.errors import HandfarmError, choices
from ...core.settings import Table, clipped
from .settings import ONE_OR_MORE


class Include(Table):
    recipe: str
    only: Annotated[tuple[str, ...], ONE_OR_MORE] | None = None
    without: Annotated[tuple[str, ...], ONE_OR_MORE] = ()

    def chosen(self, names: list[str], source: str) -> set[str]:
        """Which of the included recipe's `names` to take."""
        known = {name.lower(): name for name in names} | {name: name for name in names}

        def named(key: str, typed: str) -> str:
            name = unicodedata.normalize("NFC", typed.strip())
            if found := known.get(name) or known.get(name.lower()):
                return found
            raise HandfarmError(
                f'{source}, include "{clipped(self.recipe)}": {key} names "{clipped(typed)}", '
                f"which that recipe does not have. Use {choices(names)}."
            )

        taken = names if self.only is None else [named("only", name) for name in self.only]
        return set(taken) - {named("without", name) for name in self.without}


def _as_tables(value: Any) -> Any:
    entries = value if isinstance(value, list | tuple) else [value]
    return [{"recipe": entry} if isinstance(entry, str) else entry for entry in entries]


Includes = Annotated[tuple[Include, ...], BeforeValidator(_as_tables)]
"""One recipe or a list of them, each a name or a table."""


def merge(
    tables: dict[str, Any], more: dict[str, Any], kept: set[str], own: Collection[str], clash: str
) -> None:
    """Add the `kept` of `more` to `tables`. One that is in `own` too takes that spelling."""
    spelt = {name.casefold(): name for name in own if name not in more}
    for name, variants in more.items():
        if name in kept:
            name = name if name in own else spelt.get(name.casefold(), name)
            if tables.setdefault(name, variants) != variants and name not in own:
                raise HandfarmError(f'{clash} "{name}". Define it here, or include only one.')
