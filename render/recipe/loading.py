"""Reading a recipe: its includes, its names, its postures and its gestures."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from ...core.errors import HandfarmError, Mistakes, choices
from ...core.settings import Table, checked, clipped
from ...core.storage.files import read_toml
from ...handmodel.gesture import Gesture
from ...handmodel.pair import Pair
from ...handmodel.posture import Posture
from .gestures import read_gestures, variants_in, with_postures
from .includes import Includes, merge
from .postures import (
    MOST_PAIRS,
    check_name,
    pair_tables,
    plain_name,
    posture_tables,
    postures_in,
    require_hand,
)
from .settings import HandSettings, Tables

_RECIPES = Path(__file__).parents[1] / "recipes"
BUILT_IN = {path.stem: path for path in sorted(_RECIPES.glob("*.toml"))}
MAX_VARIANTS, MAX_INCLUDES, MAX_DEPTH = 2000, 100, 16
SAMPLES_A_POSTURE, FREE_SAMPLES = 2000, 20_000
CLIPS_A_GESTURE, MOST_CLIPS = 600, 5000
_SECTIONS = ("postures", "gestures", "pairs")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tables_in(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (inner for value in table.values() for inner in _listed(value) if type(inner) is dict)


class Settings(Tables):
    """A recipe file's top level."""

    include: Includes = ()
    postures: dict[str, Any] = Field(default_factory=dict)
    gestures: dict[str, Any] = Field(default_factory=dict)
    pairs: dict[str, Any] = Field(default_factory=dict)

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
    def pairs(self) -> dict[str, tuple[Pair, ...]]:
        """The postures of two hands. No sample shows one: they are made of `postures`."""
        return {k: tuple(map(Pair.model_validate, own)) for k, own in self.settings.pairs.items()}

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
        unused = {
            "include",
            *(key for key in ("gestures", "pairs") if not getattr(self.settings, key)),
        }
        return self.settings.model_dump(mode="json", exclude=unused)

    @classmethod
    def from_dict(cls, data: dict[str, Any], source: str = "recipe") -> "Recipe":
        """Check what a TOML file would hold. Files it names are sought in the current folder."""
        return _resolve(data, source, Path(), _Including())


@dataclass(frozen=True)
class _Including:
    """How far the reading of one recipe and its includes has come."""

    trail: tuple[Path, ...] = ()  # the files that are being read, from the outermost
    hands: HandSettings | None = None  # the outermost recipe's
    by: str = ""  # the one whose include is being read
    read: dict[Path, Recipe | HandfarmError] = field(default_factory=dict)


def _settings(data: Any, source: str, mistakes: Mistakes) -> Settings:
    """If the settings have mistakes, the postures are still read, for theirs."""
    with mistakes:
        return checked(Settings, data, source, "the recipe")
    named = data.items() if isinstance(data, dict) else ()
    with mistakes:
        rest = {k: v for k, v in named if k.strip().casefold() in ("include", *_SECTIONS)}
        return checked(Settings, rest, source, "the recipe")
    return Settings()


def _own_names(settings: Settings, source: str, mistakes: Mistakes) -> list[str]:
    typed = [name for section in _SECTIONS for name in getattr(settings, section)]
    for name in typed:
        with mistakes:
            check_name(name, source)
    own, kind = Counter(map(plain_name, typed)), "posture" + " or gesture" * bool(settings.gestures)
    for name in (name for name, count in own.items() if count > 1):
        mistakes.add(f'{source}: {kind} "{name}" is named twice. Rename one.')
    return list(own)


def _require_room(variants: int, source: str) -> None:
    if variants > MAX_VARIANTS:
        raise HandfarmError(f"{source}: has over {MAX_VARIANTS} postures and variants. Split it.")


def _count(tables: dict[str, Any]) -> int:
    return sum(len(variants_in(given)) for given in tables.values())


def _included(
    settings: Settings, own: list[str], source: str, folder: Path, state: _Including
) -> list[dict[str, Any]]:
    """The tables of each of the sections that the recipe takes from others."""
    if len(settings.include) > MAX_INCLUDES:
        raise HandfarmError(f"{source}: includes over {MAX_INCLUDES} files. Join some of them.")
    sections, mistakes = [dict[str, Any]() for _ in _SECTIONS], Mistakes()
    for included in settings.include:
        with mistakes:
            inner = _load(included.recipe.strip(), folder, replace(state, by=source)).settings
            kept = included.chosen([*inner.postures, *inner.gestures, *inner.pairs], source)
            kept = kept.union(*(postures_in(inner.pairs[k]) for k in kept & set(inner.pairs)))
            for key, tables in zip(_SECTIONS, sections, strict=True):
                clash = f"{source}: two included recipes differ on {key[:-1]}"
                merge(tables, getattr(inner, key), kept, own, clash)
        _require_room(_count(sections[0]), source)
    mistakes.raise_any()
    return sections


def _resolve(data: dict[str, Any], source: str, folder: Path, state: _Including) -> Recipe:
    mistakes = Mistakes()
    settings, outermost = _settings(data, source, mistakes), state.hands is None
    if outermost:  # An included recipe gives its postures, and none of its settings.
        with mistakes:
            settings = settings.with_files(folder, source)
    hands = state.hands or settings.hands
    _require_room(_count(settings.postures), source)
    own = _own_names(settings, source, mistakes)
    tables, moving, pairs = (dict[str, Any]() for _ in _SECTIONS)
    whole = False  # If an include fails, a name that is missing may be one of its own.
    with mistakes:
        tables, moving, pairs = _included(
            settings, own, source, folder, replace(state, hands=hands)
        )
        whole = True
    room = MAX_VARIANTS - _count({k: given for k, given in tables.items() if k not in own})
    for typed, given in settings.postures.items():
        tables[name := plain_name(typed)] = [{}]
        with mistakes:
            tables[name] = posture_tables(given, f'{source}, posture "{name}"', folder, hands, room)
        room -= len(tables[name])
        _require_room(MAX_VARIANTS - room, source)
    # A gesture may take the name of an included posture, and still use that posture.
    written = {}
    for name, given in ((plain_name(k), v) for k, v in settings.gestures.items() if whole):
        with mistakes:
            written[name] = with_postures(given, tables, f'{source}, gesture "{name}"')
    pairs = {k: given for k, given in pairs.items() if k not in own}
    pairs |= {plain_name(typed): given for typed, given in settings.pairs.items()}
    tables = {k: own for k, own in tables.items() if k not in written and k not in pairs}
    taken = {name.casefold() for name in (*tables, *pairs)}
    moving = {name: own for name, own in moving.items() if name.casefold() not in taken} | written
    if len(pairs) > MOST_PAIRS:
        raise HandfarmError(f"{source}: has over {MOST_PAIRS} pairs. Split it.")
    for name in pairs if whole else ():
        with mistakes:
            pairs[name] = pair_tables(pairs[name], f'{source}, pair "{name}"', list(tables))
    postures = {name: tuple(map(Posture.model_validate, own)) for name, own in tables.items()}
    for name, variants in postures.items() if outermost else ():
        with mistakes:
            require_hand(variants, f'{source}, posture "{name}"', hands)
    mistakes.raise_any()
    if settings.unlabelled and (tables or moving):
        raise HandfarmError(
            f"{source}: {settings.unlabelled} draws unlabelled poses. "
            f"Drop it or [{'postures' if tables else 'gestures'}]."
        )
    if not (settings.unlabelled or tables or moving):
        raise HandfarmError(f"{source}: has no postures. Add a table such as [postures.fist].")
    read = {"postures": tables, "gestures": moving, "pairs": pairs, "include": ()}
    return Recipe(source, settings.model_copy(update=read), postures, read_gestures(moving, source))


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
        try:
            state.read[real] = _resolve(data, source, path.parent, inner)
        except HandfarmError as error:  # Loading goes on, and must not read this file again.
            state.read[real] = error
    if isinstance(outcome := state.read[real], HandfarmError):
        raise outcome
    return outcome


def load_recipe(recipe: str | Path | Recipe) -> Recipe:
    """Read a TOML file or a built-in recipe by name. A `Recipe` passes through."""
    return recipe if isinstance(recipe, Recipe) else _load(str(recipe), Path(), _Including())
