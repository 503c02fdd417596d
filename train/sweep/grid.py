"""A sweep's file, and the trials that it stands for. Every list in it is an axis of the grid."""

import json
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, StrictInt, ValidationError, create_model

from ...core.errors import HandfarmError
from ...core.settings import Table, explain, one_of
from ...core.storage.files import read_toml
from ...core.training_options import option_table
from ...render.generate import MOST_SAMPLES
from ...render.recipe import Recipe, load_recipe
from ...render.series import RENDERERS
from ..plan import Plan, plan

MOST_TRIALS = 1000
FIGURES = {
    "top1": -1, "reported_right": -1, "reported_wrong": 1, "false_postures": 1, "found": -1,
    "fingertip_mm": 1,
}  # fmt: skip
"""The figures of `evaluate` that can rank, each with the sign that puts the best first."""

_SECTIONS = ("camera", "sensor", "hands", "views", "scene")
_log = logging.getLogger(__name__)

Value = TypeVar("Value")
Axis = Annotated[
    tuple[Value, ...],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
]
Samples = Annotated[StrictInt, Field(ge=1, le=MOST_SAMPLES)]


_TYPES = {name: kind for name, (kind, _) in option_table().items()}
_AXES: dict[str, Any] = {
    name: (Axis[StrictInt] if kind is int else Axis[str], ()) for name, kind in _TYPES.items()
}
_Training = create_model("_Training", __base__=Table, **_AXES)


class _Score(Table):
    dataset: str | None = None
    samples: Samples | None = None
    rank: Annotated[str, one_of(FIGURES, "a figure")] | None = None


class _File(Table):
    recipe: Axis[str] = ()
    samples: Axis[Samples] = ()
    seed: Axis[Annotated[StrictInt, Field(ge=0, lt=2**62)]] = ()
    renderer: Axis[Annotated[str, one_of(RENDERERS, "a renderer")]] = ()
    camera: dict[str, Axis[Any]] = Field(default_factory=dict)
    sensor: dict[str, Axis[Any]] = Field(default_factory=dict)
    hands: dict[str, Axis[Any]] = Field(default_factory=dict)
    views: dict[str, Axis[Any]] = Field(default_factory=dict)
    scene: dict[str, Axis[Any]] = Field(default_factory=dict)
    train: _Training = _Training()  # type: ignore[valid-type]
    score: _Score = _Score()


@dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]  # its place on each axis that has more than one value
    recipe: Recipe
    samples: int
    seed: int
    renderer: str
    options: dict[str, Any]  # of `train`
    plan: Plan


@dataclass(frozen=True)
class Grid:
    trials: list[Trial]
    base: Recipe  # the first recipe as its own file has it
    dataset: Path | None
    test_samples: int | None
    rank: str | None


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _points(axes: dict[str, tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _recipe_axes(file: _File, base: Recipe, path: Path) -> dict[str, tuple[Any, ...]]:
    axes = {name: getattr(file, name) for name in ("recipe", "samples", "seed", "renderer")}
    for section in _SECTIONS:
        for typed, values in getattr(file, section).items():
            if (name := f"{section}.{(key := typed.strip().casefold())}") in axes:
                raise HandfarmError(f'{path}: {section} gives "{typed}" twice. Keep one.')
            pair = len(values) == 2 and all(type(value) in (int, float) for value in values)
            if pair and isinstance(base.to_dict()[section].get(key), list):
                low, high = values
                raise HandfarmError(
                    f"{path}: {name} = [{low}, {high}] may be one range or two values. "
                    f"Write [[{low}, {high}]] or [[{low}, {low}], [{high}, {high}]]."
                )
            axes[name] = values
    return {name: values for name, values in axes.items() if values}


def _altered(base: Recipe, point: dict[str, Any], path: Path) -> Recipe:
    data = base.to_dict()
    for name, value in point.items():
        section, _, key = name.partition(".")
        if key:
            data[section][key] = value
    return Recipe.from_dict(data, str(path))


def _trainings(
    axes: dict[str, tuple[Any, ...]], path: Path
) -> list[tuple[dict[str, Any], dict[str, Any], Plan]]:
    """Each point with its options. One that clashes is dropped, if its values occur in others."""
    kept, refused = [], []
    for point in _points(axes):
        given = {name.removeprefix("train."): v for name, v in point.items() if v != ""}
        given |= {k: (path.parent / v).absolute() for k, v in given.items() if _TYPES[k] is Path}
        try:
            kept.append((point, given, plan(**given)))
        except HandfarmError as error:
            refused.append((point, error))
    used = {item for point, *_ in kept for item in point.items()}
    for point, cause in refused:
        if not used.issuperset(point.items()):
            raise HandfarmError(f"{path}, [train]: {cause}")
    if refused:
        _log.info(
            "%s: leaving out %d combinations that clash: %s", path, len(refused), refused[0][1]
        )
    return kept


def read_grid(path: str | Path) -> Grid:
    """Check all of a sweep's file, before any work. Files that it names are sought beside it."""
    path = Path(path)
    try:
        file = _File.model_validate(read_toml(path, str(path), "sweep"))
    except ValidationError as error:
        raise HandfarmError(f"{path}: {explain(error, 'the sweep')}") from None
    if not file.recipe:
        raise HandfarmError(
            f'{path}: names no recipe. Begin it with a line such as recipe = "asl".'
        )
    bases = {
        name: load_recipe(beside if (beside := path.parent / name).is_file() else name)
        for name in file.recipe
    }
    base = bases[file.recipe[0]]
    if not base.names or any(set(other.names) != set(base.names) for other in bases.values()):
        raise HandfarmError(f"{path}: to be compared, its recipes must name the same postures.")
    rendering = _recipe_axes(file, base, path)
    listed: dict[str, tuple[Any, ...]] = dict(file.train)
    training = {f"train.{name}": values for name, values in listed.items() if values}
    axes = rendering | training
    if (count := math.prod(map(len, axes.values()))) > MOST_TRIALS:
        raise HandfarmError(f"{path}: has {count:,} trials. Shorten its lists to {MOST_TRIALS:,}.")

    trials, trainings = [], _trainings(training, path)
    for point in _points(rendering):
        recipe = _altered(bases[point["recipe"]], point, path)
        if (samples := point.get("samples", recipe.default_samples)) < len(base.names):
            raise HandfarmError(f"{path}: {samples} samples cannot cover the postures. Give more.")
        corpus = recipe, samples, point.get("seed", 0), point.get("renderer", RENDERERS[0])
        for more, options, chosen in trainings:
            varied = {name: v for name, v in (point | more).items() if len(axes[name]) > 1}
            trials.append(Trial(varied, *corpus, options, chosen))
    dataset = None if file.score.dataset is None else path.parent / file.score.dataset
    return Grid(trials, base, dataset, file.score.samples, file.score.rank)
