"""Telling what `train` was given: a recipe, a corpus or a dataset."""

import os
from pathlib import Path

from ..core.errors import HandfarmError, choices
from ..core.frames.reader import camera_file_in
from ..core.storage.places import OnDisk, place
from ..render.corpus.reader import Corpus, is_corpus
from ..render.generate import MOST_SAMPLES, whole_number
from ..render.recipe import BUILT_IN, Recipe, load_recipe
from .generated import FromCorpus, FromRecipe, Generated


def _found(source: str | Path) -> Recipe | Corpus | None:
    """A corpus or a dataset comes before a built-in recipe of its name."""
    if not isinstance(place(source), OnDisk):
        return Corpus.open(source)
    name = str(source).strip().casefold()
    # Path's own methods raise for a name that is too long.
    if os.path.isdir(source):  # noqa: PTH112
        if not is_corpus(source) and camera_file_in(Path(source)):
            return None
        if is_corpus(source) or name not in BUILT_IN:
            return Corpus.open(source)
    elif not (os.path.isfile(source) or name in BUILT_IN or name.endswith(".toml")):  # noqa: PTH113
        raise HandfarmError(
            f"{source}: no corpus is there, and no recipe. Give a folder from "
            f"`handfarm generate`, a TOML file, {choices(BUILT_IN)}."
        )
    return load_recipe(source)


def open_generated(
    source: Recipe | Corpus | str | Path, samples: int | None, seed: int | None
) -> Generated | None:
    """None stands for what looks like a dataset."""
    found = source if isinstance(source, Recipe | Corpus) else _found(source)
    generated: Generated
    if isinstance(found, Recipe):
        if samples is not None:
            whole_number("`samples=`", samples, 1, MOST_SAMPLES)
        seed = whole_number("`seed=`", 0 if seed is None else seed, 0, 2**63 - 1)
        generated = FromRecipe(found, seed, samples)
    elif samples is not None or seed is not None:
        option = "`seed=`" if samples is None else "`samples=`"
        raise HandfarmError(f"{option} is for a recipe. These samples are made already: drop it.")
    elif found is None:
        return None
    else:
        generated = FromCorpus(found)
    recipe = generated.recipe
    if not recipe.vocabulary:
        raise HandfarmError(
            f"{recipe.source}: its poses are unlabelled. Use a recipe with postures."
        )
    if generated.samples < len(recipe.names):
        raise HandfarmError(
            f"{recipe.source}: {generated.samples} samples cannot cover {len(recipe.names)} "
            "postures. Generate it with more `samples=`."
        )
    return generated
