"""Recipes: the postures to recognise, and the cameras, hands, views and scenes to expect."""

import os
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from ..core.arrays import Bools
from ..core.distances import DISTANCE_MM
from ..core.errors import HandfarmError, choices
from ..core.settings import Range, Table, clipped, explain, one_of
from ..core.storage.files import read_toml
from ..handmodel.population import LENGTH_RANGE_MM
from ..handmodel.posture import Posture
from .glove import Variant, glove_variants

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
SENSORS = ("structured-light", "time-of-flight", "stereo", "ideal")
MAX_VARIANTS, MAX_NAME, MAX_INCLUDES, MAX_DEPTH = 2000, 100, 100, 16
_TILT = 45.0
SAMPLES_A_POSTURE, FREE_SAMPLES = 2000, 20_000
_FORMED_SHARE = 0.25  # Of the tries at a glove's row: well clear of the share that is refused.

Share = Annotated[float, Field(ge=0, le=1)]
Pixels = Annotated[int, Field(ge=32, le=1280)]
_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
AnyTable = TypeVar("AnyTable", bound=Table)


def _within(least: float, most: float) -> AfterValidator:
    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] < least or span[1] > most:
            raise ValueError(f"is out of range. Keep it from {least} to {most}.")
        return span

    return AfterValidator(check)


class CameraSettings(Table):
    frames: Annotated[str, one_of(("crop", "whole"), "a kind of frame")] = "crop"
    width: Pixels = 640
    height: Pixels = 480
    focal: Annotated[Range, _within(50, 5000)] = (220.0, 640.0)


class SensorSettings(Table):
    model: Annotated[
        tuple[Annotated[str, one_of(SENSORS, "a sensor model")], ...], _LIST, Field(min_length=1)
    ] = SENSORS[:3]
    lost_forearm: Share = 0.2
    cleared: Share = 0.15
    multipath: Share = 0.6
    smoothing: Share = 0.15
    whole_disparities: Share = 0.1
    filled_holes: Share = 0.08


class HandSettings(Table):
    side: Annotated[str, one_of(("either", "right", "left"), "a side")] = "either"
    vary: bool = True
    length_mm: Annotated[Range, _within(110, 240)] = LENGTH_RANGE_MM
    children: Share = 0.1
    surface_mm: Annotated[float, Field(ge=0, le=3)] = 1.3
    holding: Share = 0.2
    gloves: Share = 0.05
    sleeves: Share = 0.35
    perturbations: Annotated[int, Field(ge=1, le=1_000_000)] | None = None


class ViewSettings(Table):
    tilt: Annotated[float, Field(ge=0, le=90)] | None = None
    distance_mm: Annotated[Range, _within(180, 1750)] = DISTANCE_MM
    sphere: Annotated[int, Field(ge=1, le=100_000)] | None = None

    @property
    def usual_tilt(self) -> float:
        """That of a posture which gives none."""
        return _TILT if self.tilt is None else self.tilt


class SceneSettings(Table):
    body: Share = 0.6
    wall: Share = 0.6
    desk: Share = 0.25
    clutter: Share = 0.3
    resting: Share = 0.4
    joined_arms: Share = 0.6
    face: Share = 0.08
    other_hand: Share = 0.04
    second_person: Share = 0.1


class Settings(Table):
    """A recipe file's top level."""

    include: Annotated[tuple[str, ...], _LIST] = ()
    free: bool = False
    postures: dict[str, Any] = Field(default_factory=dict)
    camera: CameraSettings = CameraSettings()
    sensor: SensorSettings = SensorSettings()
    hands: HandSettings = HandSettings()
    views: ViewSettings = ViewSettings()
    scene: SceneSettings = SceneSettings()


@dataclass(frozen=True)
class Recipe:
    """A checked recipe with its includes drawn in. `postures` lists each name's variants."""

    source: str = field(compare=False)
    settings: Settings
    postures: dict[str, tuple[Posture, ...]]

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
    views = {k: v for k, v in stored["views"].items() if (k, v) != ("tilt", _TILT)}
    postures = {name: list(map(_either_way, own)) for name, own in stored["postures"].items()}
    return stored | {"hands": hands, "views": views, "postures": postures}


def _check(table: type[AnyTable], data: Any, where: str, subject: str) -> AnyTable:
    try:
        return table.model_validate(data)
    except ValidationError as error:
        fault = explain(error, subject)
        under_postures = where.casefold().endswith('"include"') and isinstance(data, str)
        if under_postures or 'has no key "include"' in fault.casefold():
            fault = "include stands inside a table. Move it above the first [table]."
        raise HandfarmError(f"{where}: {fault}") from None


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

    def formable(rows: list[Variant]) -> Bools:
        from .hands import HandSampler  # It imports this module.

        postures = {"": tuple(_check(Posture, row, where, "it") for row in rows)}
        settings = Settings().model_copy(update={"hands": hands})
        return HandSampler(Recipe(where, settings, postures)).possible(least=_FORMED_SHARE)

    tables = given if isinstance(given, list) and given else [given]
    return [row for table in tables for row in glove_variants(table, folder, where, formable)]


@dataclass(frozen=True)
class _Including:
    """How far the reading of one recipe and its includes has come."""

    trail: tuple[Path, ...] = ()  # the files that are being read, from the outermost
    hands: HandSettings | None = None  # the outermost recipe's
    by: str = ""  # the one whose include is being read
    read: dict[Path, Recipe] = field(default_factory=dict)


def _resolve(data: dict[str, Any], source: str, folder: Path, state: _Including) -> Recipe:
    settings = _check(Settings, data, source, "the recipe")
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
    if settings.free and tables:
        raise HandfarmError(f"{source}: free = true draws unlabelled poses. Drop it or [postures].")
    if not settings.free and not tables:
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
