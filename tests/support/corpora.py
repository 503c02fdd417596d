"""A small corpus in shards of 16 samples."""

from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe

POSTURES = {"zwölf": {"index": "straight"}, "fist": {}, "a": {"thumb": "out"}}
RECIPE = Recipe.from_dict({"postures": POSTURES})
COUNT = 40


def make(path, samples=COUNT, **options):
    usual = {"seed": 7, "jobs": 1, "shard_samples": 16}
    return generate(RECIPE, path, samples=samples, **usual | options)


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
