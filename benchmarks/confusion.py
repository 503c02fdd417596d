"""`check`'s estimates beside what a trained model confuses on new renders.

    python benchmarks/confusion.py [RECIPE]

The default recipe has near misses of several kinds.
"""

import sys
import tempfile
from itertools import combinations

from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.train.check.run import check
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train

TRAINING, TESTING = 1000, 150  # samples a posture
OPEN = dict.fromkeys(("index", "middle", "ring", "little"), "straight")
POSTURES = {
    "ring": OPEN | {"index": "curved", "thumb": {"touches": "index"}},
    "flick": OPEN | {"index": "curved", "thumb": {"touches": "index", "at": "nail"}},
    "back": OPEN | {"palm": "away"},
    "grasp": OPEN | {"palm": "away", "thumb": "opposed"},
    "chop": OPEN | {"palm": "side", "thumb": "alongside"},
    "fan": OPEN | {"palm": "side", "thumb": "alongside", "spread": "apart"},
    "hook": {"index": "hooked"},
    "beckon": {"index": "curved"},
    "punch": {"pointing": "camera", "palm": "down"},
    "bump": {"pointing": "camera", "palm": "down", "thumb": "alongside"},
}

if __name__ == "__main__":
    recipe = load_recipe(sys.argv[1]) if sys.argv[1:] else Recipe.from_dict({"postures": POSTURES})
    estimates, count = {p.postures: p.error for p in check(recipe).pairs}, len(recipe.names)
    with tempfile.TemporaryDirectory() as folder:
        model = train(generate(recipe, f"{folder}/train", samples=TRAINING * count))
        unseen = generate(recipe, f"{folder}/test", samples=TESTING * count, seed=1)
        taken = evaluate(model, unseen)["confusion"]
    print(f"{'pair':24}{'check':>8}{'model':>8}")
    for a, b in combinations(sorted(recipe.names), 2):
        measured = (taken[a].get(b, 0) + taken[b].get(a, 0)) / (2 * TESTING)
        if measured >= 0.02 or (a, b) in estimates:
            estimate = f"{estimates[a, b]:.1%}" if (a, b) in estimates else "clear"
            print(f"{f'{a} / {b}':24}{estimate:>8}{measured:8.1%}")
