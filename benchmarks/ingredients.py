"""What each ingredient of the corpus adds on real frames, for each descriptor.

    python benchmarks/ingredients.py DATASET [SAMPLES]

The networks are those that ship in every row, so they find the hand equally well in all.
"""

import sys
import tempfile
from pathlib import Path

from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe
from handfarm.train.evaluate import evaluate
from handfarm.train.fit import train

WITHOUT = {
    "hands": {"vary": False},
    "sensor": {"model": "ideal"},
    "scene": dict.fromkeys(("body", "wall", "desk", "clutter"), 0),
}
ROWS = ("one hand, clean, alone", "+ population", "+ sensor models", "+ scene")


def main(dataset, samples=12_000):
    print("| corpus | pixels | network |\n|---|---|---|")
    for added, row in enumerate(ROWS):
        recipe = Recipe.from_dict({"include": "asl"} | dict(list(WITHOUT.items())[added:]))
        with tempfile.TemporaryDirectory() as scratch:
            corpus = generate(recipe, Path(scratch, "corpus"), samples=int(samples))
            models = (train(corpus, descriptor=name) for name in ("pixels", "learned"))
            pixels, learned = (evaluate(model, dataset)["top1"] for model in models)
        print(f"| {row} | {pixels:.3f} | {learned:.3f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
