"""What each ingredient adds on real frames of the letters, with and without the network.

    python benchmarks/ingredients.py DATASET FOLDER [MINUTES]

Each row adds one ingredient to the renders. Its descriptor network is trained on such renders for
MINUTES, into FOLDER, unless it is there already; its corpus is made of them too. The finder is the
shipped one in every row, and the pixel descriptor also uses the shipped network to centre its crop.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from handfarm.recognize.finders.network.networks import SHIPPED
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train
from handfarm.train.learn.run import learn

SAMPLES = 12_000
WITHOUT = {
    "hands": {"vary": False},
    "sensor": {"model": "ideal"},
    "scene": dict.fromkeys(("body", "wall", "desk", "clutter"), 0),
}
ROWS = ("one hand, clean, alone", "+ population", "+ sensor models", "+ scene")


def main(dataset, folder, minutes=0.7):
    print("| renders | pixels | network |\n|---|---|---|")
    for added, row in enumerate(ROWS):
        settings, networks = dict(list(WITHOUT.items())[added:]), Path(folder, str(added))
        if not networks.exists():
            learn(networks, Recipe.from_dict({"free": True} | settings), minutes=float(minutes))
        shutil.copyfile(SHIPPED / "finder.onnx", networks / "finder.onnx")
        with tempfile.TemporaryDirectory() as scratch:
            recipe = Recipe.from_dict({"include": "asl"} | settings)
            corpus = generate(recipe, Path(scratch, "corpus"), samples=SAMPLES)
            models = train(corpus, descriptor="pixels"), train(corpus, networks=networks)
            pixels, learned = (evaluate(model, dataset)["top1"] for model in models)
        print(f"| {row} | {pixels:.3f} | {learned:.3f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
