"""The words of the recipe that a model keeps, which recognition applies after the classifier."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..core.errors import HandfarmError
from ..core.settings import Table
from .model import Model

Words = TypeVar("Words", bound=Table)


def stated(
    model: Model, section: str, kind: type[Words], wanted: Callable[[Any], bool] = bool
) -> dict[str, tuple[Words, ...]]:
    """The variants of each name in a section, for names of which any table is `wanted`."""
    try:
        return {
            name: tuple(map(kind.model_validate, tables))
            for name, tables in (model.provenance.get("recipe") or {}).get(section, {}).items()
            if any(map(wanted, tables))
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise HandfarmError(f"the model's [{section}] cannot be read. Train it again.") from error
