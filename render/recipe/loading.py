"""Reading a recipe: its includes, its names, its postures and its gestures."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError, model_validator

from ...core.arrays import Bools
from ...core.errors import HandfarmError, choices
from ...core.settings import Table, clipped, explain
from ...core.storage.files import read_toml
from ...handmodel.gesture import Gesture
from ...handmodel.posture import Posture
from .forming import formable
from .gestures import read_gestures, variants_in, with_postures
from .glove import Variant, glove_variants
from .includes import Includes, merge
from .settings import HandSettings, Tables

_RECIPES = Path(__file__).parents[1] / "recipes"
BUILT_IN = {path.stem: path for path in sorted(_RECIPES.glob("*.toml"))}
MAX_VARIANTS, MAX_NAME, MAX_INCLUDES, MAX_DEPTH = 2000, 100, 100, 16
SAMPLES_A_POSTURE, FREE_SAMPLES = 2000, 20_000
CLIPS_A_GESTURE, MOST_CLIPS = 1000, 7000
_FORMED_SHARE = 0.25  # Of the tries at a glove's row: well clear of the share that is refused.

AnyTable = TypeVar("AnyTable", bound=Table)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tables_in(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (inner for value in table.values() for inner in _listed(value) if type(inner) is dict)


class Settings(Tables):
    """A recipe file's top level."""

    include: Includes = ()
    postures: dict[str, Any] = Field(default_factory=dict)
    gestures: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _include_comes_first(cls, data: Any) -> Any:
        """TOML puts a line into the table above it, so a late `include` ends up in one."""
        sections = list(_tables_in(data)) if isinstance(data, dict) else []
        for table in [*sections, *(inner for outer in sections for inner in _tables_in(outer))]:
            for key, value in table.items():
                names_a_recipe = any(
                    isinstance(item, str) or (isinstance(item, dict) and "recipe" in item)
                    for item in _listed(value)
                )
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
    """A checked recipe with its includes drawn in. Each name has a list of variants.

    Tasks may carry it and caches may be keyed by it. Equal recipes have one `hash`, and one
    `joblib.hash` in every process if they also have one `source`, which messages name.
    """

    source: str
    settings: Settings
    postures: dict[str, tuple[Posture, ...]]
    gestures: dict[str, tuple[Gesture, ...]] = field(default_factory=dict)

    def _parts(self) -> list[Any]:
        return [getattr(self, part.name) for part in fields(self)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recipe) or self.vocabulary != other.vocabulary:
            return False
        return replace(self, source=other.source)._parts() == other._parts()

    def __hash__(self) -> int:
        return hash((*self.postures.items(), *self.gestures.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        parts = [_unshared(part, spelt_out=part is self.settings) for part in self._parts()]
        return _unpickled, (
            parts,
            self.vocabulary,
        )  # joblib sorts keys, so their order is stated too.

    @property
    def names(self) -> list[str]:
        """Those of the still postures."""
        return list(self.postures)

    @property
    def vocabulary(self) -> list[str]:
        """The names of the postures, and then of the gestures."""
        return [*self.postures, *self.gestures]

    @property
    def gestures_alone(self) -> bool:
        return bool(self.gestures and not self.postures)

    def with_a_posture(self) -> "Recipe":
        """For code that needs some hand to draw: a recipe of gestures alone is given a fist."""
        return replace(self, postures={"": (Posture(),)}) if self.gestures_alone else self

    @property
    def default_clips(self) -> int:
        return min(CLIPS_A_GESTURE * (len(self.gestures) + 2), MOST_CLIPS) * bool(self.gestures)

    @property
    def default_samples(self) -> int:
        """How many a corpus has unless told: with a view sphere, whole rounds of its views.

        The samples of a recipe of gestures alone are its clips.
        """
        if self.gestures_alone:
            return self.default_clips
        views, hands = self.settings.views.sphere or 1, self.settings.hands.perturbations
        usual = SAMPLES_A_POSTURE if self.postures else FREE_SAMPLES
        return (len(self.postures) or 1) * views * (hands or -(-usual // views))

    def to_dict(self) -> dict[str, Any]:
        """Plain data with every setting spelt out, from which `from_dict` gives this recipe."""
        unused = {"include"} if self.settings.gestures else {"include", "gestures"}
        return self.settings.model_dump(mode="json", exclude=unused)

    @classmethod
    def from_dict(cls, data: dict[str, Any], source: str = "recipe") -> "Recipe":
        """Check what a TOML file would hold. Files it names are sought in the current folder."""
        return _resolve(data, source, Path(), _Including())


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

    return [
        row for table in variants_in(given) for row in glove_variants(table, folder, where, formed)
    ]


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
    moving: dict[str, Any] = {}

    def require_room(more: int) -> None:
        if sum(map(len, tables.values())) + more > MAX_VARIANTS:
            raise HandfarmError(
                f"{source}: has over {MAX_VARIANTS} postures and variants. Split it."
            )

    require_room(sum(len(variants_in(given)) for given in settings.postures.values()))
    own = Counter(_name(typed, source) for typed in [*settings.postures, *settings.gestures])
    if twice := [name for name, count in own.items() if count > 1]:
        kind = "posture" if not settings.gestures else "posture or gesture"
        raise HandfarmError(f'{source}: {kind} "{twice[0]}" is named twice. Rename one.')
    if len(settings.include) > MAX_INCLUDES:
        raise HandfarmError(f"{source}: includes over {MAX_INCLUDES} files. Join some of them.")
    for included in settings.include:
        inner = _load(included.recipe.strip(), folder, replace(state, hands=hands, by=source))
        kept = included.chosen([*inner.postures, *inner.gestures], source)
        merge(
            tables,
            inner.settings.postures,
            kept,
            own,
            f"{source}: two included recipes differ on posture",
        )
        merge(
            moving,
            inner.settings.gestures,
            kept,
            own,
            f"{source}: two included recipes differ on gesture",
        )
        require_room(0)
    own_postures, own_gestures = (
        list(own)[: len(settings.postures)],
        list(own)[len(settings.postures) :],
    )
    for name, variants in zip(own_postures, settings.postures.values(), strict=True):
        tables[name] = _variants(variants, f'{source}, posture "{name}"', folder, hands)
    require_room(0)
    # A gesture may take the name of an included posture, and still use that posture.
    written = {
        name: with_postures(given, tables, f'{source}, gesture "{name}"')
        for name, given in zip(own_gestures, settings.gestures.values(), strict=True)
    }
    tables = {name: variants for name, variants in tables.items() if name not in written}
    taken = {name.casefold() for name in tables}
    moving = {name: own for name, own in moving.items() if name.casefold() not in taken} | written
    if settings.unlabelled and (tables or moving):
        raise HandfarmError(
            f"{source}: {settings.unlabelled} draws unlabelled poses. "
            f"Drop it or [{'postures' if tables else 'gestures'}]."
        )
    if not (settings.unlabelled or tables or moving):
        raise HandfarmError(f"{source}: has no postures. Add a table such as [postures.fist].")
    postures = {
        name: tuple(_check(Posture, v, f'{source}, posture "{name}"', "it") for v in variants)
        for name, variants in tables.items()
    }
    whole = settings.model_copy(update={"postures": tables, "gestures": moving, "include": ()})
    return Recipe(source, whole, postures, read_gestures(moving, source))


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
