"""How the CPU time of `check` grows with the number of postures: check.py [COUNT...]

The postures are made up at random, so the more there are, the more of them are confusable.
"""

import sys
import time
from itertools import compress

import numpy as np

from handfarm.api import Recipe, check
from handfarm.handmodel.free import random_posture
from handfarm.render.recipe import HandSettings
from handfarm.render.recipe.forming import formable


def recipe(count):
    random = np.random.default_rng(count)
    postures = list(dict.fromkeys(random_posture(random) for _ in range(3 * count)))
    able = list(compress(postures, formable(postures, HandSettings(), 16, 0.5)))
    tables = [p.model_dump(exclude_defaults=True, warnings=False) for p in able[:count]]
    return Recipe.from_dict({"postures": {f"p{k}": table for k, table in enumerate(tables)}})


if __name__ == "__main__":
    check(recipe(3), jobs=1)
    for count in map(int, sys.argv[1:] or (20, 200)):
        made, began = recipe(count), time.process_time()
        pairs = len(check(made, jobs=1).confusable)
        print(f"{count} postures, {pairs} confusable pairs: {time.process_time() - began:.1f} s")
