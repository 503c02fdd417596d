"""Rejection and two-hand finding, on renders.

    python benchmarks/rejection.py [NETWORKS]

Each third of `everyday` is left out in turn. A model of the rest, with default options, then
sees new renders of all the postures.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from handfarm.core.camera import Camera
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train

EVERYDAY = load_recipe("everyday").to_dict()


def left_out(scratch, networks):
    names = list(EVERYDAY["postures"])
    unseen = generate("everyday", scratch / "unseen", samples=200 * len(names), seed=1)
    for third in range(3):
        kept = {k: v for k, v in EVERYDAY["postures"].items() if k not in names[third::3]}
        corpus = generate(Recipe.from_dict({"postures": kept}), scratch / f"without{third}")
        model = train(corpus, networks=networks)
        figures = evaluate(model, unseen)
        print(
            f"without {', '.join(names[third::3])}:",
            "those reported {false_postures:.3f}; the others right {reported_right:.3f}, "
            "wrong {reported_wrong:.3f}".format(**figures),
        )
    return model


def two_hands(model, name, scene, count=600):
    recipe = Recipe.from_dict(EVERYDAY | {"camera": {"frames": "whole"}, "scene": scene})
    sampler = Sampler(recipe, seed=2)
    recognizer, both = Recognizer(model), []
    for index in range(count):
        made = sampler.draw([index], hands=2)
        camera, joints = Camera(*made.lenses[0]), [hands.joints[0] for hands in made.hands]
        pixels = np.vstack(joints)[:, :2] / np.vstack(joints)[:, 2:] * camera.fx + camera.lens[2:]
        if (pixels < 0).any() or (pixels >= made.depth.shape[:0:-1]).any():
            continue  # One of the hands is not wholly in the frame.
        found = recognizer.recognize(next(made.frames()))
        both.append(
            all(
                any(
                    np.linalg.norm(hand.centre_mm - truth[[0, 9]].mean(axis=0)) <= 80
                    and (hand.side == "left") == hands.left[0]
                    for hand in found
                )
                for truth, hands in zip(joints, made.hands, strict=True)
            )
        )
    print(
        f"two hands {name}, both found with their sides: {np.mean(both):.3f} of {len(both)} frames"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        model = left_out(Path(folder), *(sys.argv[1:] or [None]))
        two_hands(model, "apart", {"other_hand": 0})
        two_hands(model, "of which 40% touch or nearly do", {})
