"""Reading a recipe: its includes, its names and its postures."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError, model_validator

from ...core.arrays import Bools
from ...core.errors import HandfarmError, choices
from ...core.settings import Table, clipped, explain
from ...core.storage.files import read_toml
from ...handmodel.posture import Posture
from .forming import formable
from .glove import Variant, glove_variants
from .settings import ONE_OR_MORE, USUAL_TILT, HandSettings, Tables

_RECIPES = Path(__file__).parents[1] / "recipes"
BUILT_IN = {path.stem: path for path in sorted(_RECIPES.glob("*.toml"))}
MAX_VARIANTS, MAX_NAME, MAX_INCLUDES, MAX_DEPTH = 2000, 100, 100, 16
SAMPLES_A_POSTURE, FREE_SAMPLES = 2000, 20_000
_FORMED_SHARE = 0.25  # Of the tries at a glove's row: well clear of the share that is refused.

AnyTable = TypeVar("AnyTable", bound=Table)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tables_in(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (inner for value in table.values() for inner in _listed(value) if type(inner) is dict)


class Settings(Tables):
    """A recipe file's top level."""

    include: Annotated[tuple[str, ...], ONE_OR_MORE] = ()
    postures: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _include_comes_first(cls, data: Any) -> Any:
        """TOML puts a line into the table above it, so a late `include` ends up in one."""
        sections = list(_tables_in(data)) if isinstance(data, dict) else []
        for table in [*sections, *(inner for outer in sections for inner in _tables_in(outer))]:
            for key, value in table.items():
                names_a_recipe = any(isinstance(item, str) for item in _listed(value))
                if str(key).strip().casefold() == "include" and names_a_recipe:
                    raise ValueError("has include inside a table. Move it above the first [table].")
        return data


def _unshared(value: Any, spelt_out: bool) -> Any:
    """A copy in which no object stands twice, which would show in joblib's hash of its pickle.

    Tables that are `spelt_out` forget which keys were left to their defaults, for the same reason.
    """
    copy = partial(_unshared, spelt_out=spelt_out)
    if isinstance(value, Table):
        stated = None if spelt_out else set(value.model_fields_set)
        return value.model_construct(stated, **copy(dict(value)))
    if isinstance(value, dict):
        return {key: copy(item) for key, item in value.items()}
    return type(value)(map(copy, value)) if type(value) in (list, tuple) else value


def _unpickled(parts: list[Any], _names: list[str]) -> "Recipe":
    return Recipe(*parts)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A checked recipe with its includes drawn in. `postures` lists each name's variants.

    Tasks may carry it and caches may be keyed by it. Equal recipes have one `hash`, and one
    `joblib.hash` in every process if they also have one `source`, which messages name.
    """

    source: str
    settings: Settings
    postures: dict[str, tuple[Posture, ...]]

    def _parts(self) -> list[Any]:
        return [getattr(self, part.name) for part in fields(self)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recipe) or self.names != other.names:
            return False
        return replace(self, source=other.source)._parts() == other._parts()

    def __hash__(self) -> int:
        return hash(tuple(self.postures.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        parts = [_unshared(part, spelt_out=part is self.settings) for part in self._parts()]
        return _unpickled, (parts, self.names)  # joblib sorts keys, so their order is stated too.

    @property
    def names(self) -> list[str]:
        return list(self.postures)

    @property
    def default_samples(self) -> int:
        """How many a corpus has unless told: with a view sphere, whole rounds of its views."""
        views, hands = self.settings.views.sphere or 1, self.settings.hands.perturbations
        usual = SAMPLES_A_POSTURE if self.postures else FREE_SAMPLES
        return (len(self.postures) or 1) * views * (hands or -(-usual // views))

    def to_dict(self) -> dict[str, Any]:
        """Plain data with every setting spelt out, from which `from_dict` gives this recipe."""
        return self.settings.model_dump(mode="json", exclude={"include"})

    @classmethod
    def from_dict(cls, data: dict[str, Any], source: str = "recipe") -> "Recipe":
        """Check what a TOML file would hold. Files it names are sought in the current folder."""
        return _resolve(data, source, Path(), _Including())


def _either_way(table: dict[str, Any]) -> dict[str, Any]:
    """A posture's table, with both of the orientations that its words once meant."""
    words = Posture.model_validate(table)
    level = words.pointing == "side" and words.palm in ("up", "down")
    aimed = words.pointing in ("camera", "away") and words.palm is None
    both = (level or aimed or words.palm == "side") and not words.thumb_edge
    return table | {"thumb_edge": "any"} if both else table


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A recipe as corpora and runs of format 1 hold it.

    They spell out two defaults of their time, which would now be read as choices.
    """
    hands = {k: v for k, v in stored["hands"].items() if (k, v) != ("length_mm", [150, 220])}
    views = {k: v for k, v in stored["views"].items() if (k, v) != ("tilt", USUAL_TILT)}
    postures = {name: list(map(_either_way, own)) for name, own in stored["postures"].items()}
    return stored | {"hands": hands, "views": views, "postures": postures}


def _check(table: type[AnyTable], data: Any, where: str, subject: str) -> AnyTable:
    try:
        return table.model_validate(data)
    except ValidationError as error:
        raise HandfarmError(f"{where}: {explain(error, subject)}") from None


def _name(typed: str, source: str) -> str:
    name = unicodedata.normalize("NFC", typed.strip())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or name.casefold() == "none":
        raise HandfarmError(
            f"{source}: {clipped(repr(typed))} cannot name a posture. Use up to {MAX_NAME} "
            'printable characters, other than "none", which stands for no posture.'
        )
    return name


def _variants(given: Any, where: str, folder: Path, hands: HandSettings) -> list[Any]:
    """A posture's tables, with each glove recording replaced by rows that `hands` can form."""

    def formed(rows: list[Variant]) -> Bools:
        variants = [_check(Posture, row, where, "it") for row in rows]
        return formable(variants, hands, least=_FORMED_SHARE)

    tables = given if isinstance(given, list) and given else [given]
    return [row for table in tables for row in glove_variants(table, folder, where, formed)]


@dataclass(frozen=True)
class _Including:
    """How far the reading of one recipe and its includes has come."""

    trail: tuple[Path, ...] = ()  # the files that are being read, from the outermost
    hands: HandSettings | None = None  # the outermost recipe's
    by: str = ""  # the one whose include is being read
    read: dict[Path, Recipe] = field(default_factory=dict)


def _resolve(data: dict[str, Any], source: str, folder: Path, state: _Including) -> Recipe:
    settings = _check(Settings, data, source, "the recipe")
    if state.hands is None:  # An included recipe gives its postures, and none of its settings.
        settings = settings.with_files(folder, source)
    hands = state.hands or settings.hands
    tables: dict[str, Any] = {}

    def require_room(more: int) -> None:
        if sum(map(len, tables.values())) + more > MAX_VARIANTS:
            raise HandfarmError(
                f"{source}: has over {MAX_VARIANTS} postures and variants. Split it."
            )

    require_room(
        sum(len(v) if isinstance(v, list) and v else 1 for v in settings.postures.values())
    )
    own = Counter(_name(typed, source) for typed in settings.postures)
    if twice := [name for name, count in own.items() if count > 1]:
        raise HandfarmError(f'{source}: posture "{twice[0]}" is named twice. Rename one.')
    if len(settings.include) > MAX_INCLUDES:
        raise HandfarmError(f"{source}: includes over {MAX_INCLUDES} files. Join some of them.")
    for included in settings.include:
        inner = _load(included.strip(), folder, replace(state, hands=hands, by=source))
        spelt = {name.casefold(): name for name in own if name not in inner.postures}
        for name, variants in inner.settings.postures.items():
            name = name if name in own else spelt.get(name.casefold(), name)
            if tables.setdefault(name, variants) != variants and name not in own:
                raise HandfarmError(
                    f'{source}: two included recipes differ on posture "{name}". '
                    "Define it here, or include only one."
                )
        require_room(0)
    for name, variants in zip(own, settings.postures.values(), strict=True):
        tables[name] = _variants(variants, f'{source}, posture "{name}"', folder, hands)
    require_room(0)
    if settings.unlabelled and tables:
        raise HandfarmError(
            f"{source}: {settings.unlabelled} draws unlabelled poses. Drop it or [postures]."
        )
    if not settings.unlabelled and not tables:
        raise HandfarmError(f"{source}: has no postures. Add a table such as [postures.fist].")
    postures = {
        name: tuple(_check(Posture, v, f'{source}, posture "{name}"', "it") for v in variants)
        for name, variants in tables.items()
    }
    return Recipe(source, settings.model_copy(update={"postures": tables, "include": ()}), postures)


def _load(name: str, folder: Path, state: _Including) -> Recipe:
    path, source, trail = folder / name, str(folder / name), state.trail
    if not os.path.isfile(path):  # noqa: PTH113  (Path's raises for a name that is too long)
        if name.strip().casefold() not in BUILT_IN:
            where = f"{state.by}, include {clipped(source)!r}" if state.by else source
            raise HandfarmError(f"{where}: no such recipe. Give a TOML file, {choices(BUILT_IN)}.")
        source = name.strip().casefold()
        path = BUILT_IN[source]
    if (real := path.resolve()) in trail:
        raise HandfarmError(f"{source}: includes itself. Remove it from an include list.")
    if real not in state.read:
        if len(trail) > MAX_DEPTH or len(trail) + len(state.read) > MAX_INCLUDES:
            raise HandfarmError(
                f"{trail[0].name}: includes go over {MAX_DEPTH} deep or draw in over "
                f"{MAX_INCLUDES} files, at {source}. Join some of them."
            )
        data, inner = read_toml(path, source, "recipe"), replace(state, trail=(*trail, real))
        state.read[real] = _resolve(data, source, path.parent, inner)
    return state.read[real]


def load_recipe(recipe: str | Path | Recipe) -> Recipe:
    """Read a TOML file or a built-in recipe by name. A `Recipe` passes through."""
    return recipe if isinstance(recipe, Recipe) else _load(str(recipe), Path(), _Including())
