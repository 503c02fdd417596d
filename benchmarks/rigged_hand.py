"""How far a model depends on our mesh: python benchmarks/rigged_hand.py HAND.glb [MODEL]

A default `asl` model, trained on the sculpted hand, is tested on renders of both hands. The letters
of both are drawn in rigged-letters.png, for checking by eye.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from handfarm.api import Recipe, evaluate, generate, train
from handfarm.core.imaging.pictures import write_picture
from handfarm.render.portraits import portraits
from handfarm.render.recipe import load_recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hand")
    parser.add_argument("model", nargs="?")
    parser.add_argument("--samples", type=int, default=2400)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    letters = load_recipe("asl").to_dict()["postures"]
    hands = {
        "sculpted, population": {},
        "rigged, population": {"mesh": options.hand},
        "sculpted, as it is": {"vary": False},
        "rigged, as it is": {"mesh": options.hand, "vary": False},
    }
    recipes = {
        name: Recipe.from_dict({"postures": letters, "hands": own}) for name, own in hands.items()
    }
    pairs = [portraits(recipe, np.arange(24), 200) for recipe in list(recipes.values())[2:]]
    rows = [np.hstack(own[i : i + 8]) for i in (0, 8, 16) for own in pairs]
    write_picture(Path("rigged-letters.png"), np.vstack(rows))

    with tempfile.TemporaryDirectory() as folder:
        model = options.model or train(generate("asl", f"{folder}/asl"), jobs=options.jobs)
        for name, recipe in recipes.items():
            sizes = {"samples": options.samples, "jobs": options.jobs}
            corpus = generate(recipe, f"{folder}/{name}", seed=1, **sizes)
            figures = evaluate(model, corpus, jobs=options.jobs)
            worst = sorted(figures["top1_by_posture"].items(), key=lambda pair: pair[1])[:4]
            named = ", ".join(f"{letter} {share:.2f}" for letter, share in worst)
            print(f"{name:22} top1 {figures['top1']:.3f}   worst: {named}", flush=True)


if __name__ == "__main__":
    main()
