"""The same rendered people, seen by a level camera, from above and from below.

    python benchmarks/pitch.py MODEL RECIPE [SAMPLES_A_POSTURE]

Each person shows a posture to the level camera. The whole scene is then turned about the hand, as
if the camera had moved around it. There are no desks or walls, which would stand in its way.
A hand is "in view" if the arm and the body hide less than a tenth of it.
"""

import sys
from dataclasses import replace

import numpy as np

from handfarm.core.frames.mount import level_from_pitched
from handfarm.handmodel.mesh import PALM_PART
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.backends.raster import rasterise
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler

PITCHES_DEG = (0, 45, -45, 80, -80)
SEED, BATCH = 80, 16
IN_VIEW = 0.9
SETTINGS = {
    "camera": {"frames": "whole", "width": 480, "height": 360, "focal": 400},
    "views": {"distance_mm": [450, 900]},
    "scene": {"wall": 0, "desk": 0, "clutter": 0, "face": 0, "second_person": 0},
    "sensor": {"lost_forearm": 0, "cleared": 0},  # These cut along planes that would not turn.
}


def only_the_hand(layer):
    own = layer.mesh.parts >= PALM_PART
    return layer._replace(
        mesh=replace(layer.mesh, faces=layer.mesh.faces[own], parts=layer.mesh.parts[own])
    )


class Orbiting:
    """A renderer for a camera that has moved about each of these points, in order."""

    def __init__(self, centres, pitch_deg):
        self.turn, self.centres = level_from_pitched(pitch_deg).astype(np.float32), centres
        self.seen = []  # the share of each hand that nothing else hides

    def __call__(self, layers, lenses, sizes, shape):
        about = np.float32(self.centres[len(self.seen) :][: len(lenses), None])
        turned = [
            own._replace(vertices=(own.vertices - about) @ self.turn + about) for own in layers
        ]
        depth, parts = rasterise(turned, lenses, sizes, shape)
        _, alone = rasterise(list(map(only_the_hand, turned)), lenses, sizes, shape)
        self.seen += list((parts >= PALM_PART).sum(axis=(1, 2)) / (alone > 0).sum(axis=(1, 2)))
        return depth, parts


def pitched_frames(recipe, count):
    """Yields a posture's name, a frame that knows its pitch, and whether the hand is in view."""
    for start in range(0, count, BATCH):
        indices = np.arange(start, min(start + BATCH, count))
        (hands,) = Sampler(recipe, SEED).draw(indices).hands
        for pitch in PITCHES_DEG:
            camera = Orbiting(hands.centre, pitch)
            frames = Sampler(recipe, SEED, camera).draw(indices).frames()
            for posture, frame, seen in zip(hands.posture, frames, camera.seen, strict=True):
                yield recipe.names[posture], replace(frame, pitch_deg=pitch), seen > IN_VIEW


def main(model, recipe, each="30"):
    recognizer = Recognizer(model)
    recipe = Recipe.from_dict(load_recipe(recipe).to_dict() | SETTINGS)
    groups = {"all": {}, "in view": {}, "fist and five": {}}
    for name, frame, in_view in pitched_frames(recipe, int(each) * len(recipe.names)):
        hands = recognizer.recognize(frame)
        first, said = (hands[0].candidates[0][0], hands[0].posture) if hands else (None, None)
        outcome = bool(hands), first == name, said == name, said not in (name, None)
        for group, belongs in zip(
            groups.values(), (True, in_view, name in ("fist", "five")), strict=True
        ):
            if belongs:
                group.setdefault(frame.pitch_deg, []).append(outcome)
    print("| hands | pitch | frames | found | `top1` | `reported_right` | `reported_wrong` |")
    print("|---|---|---|---|---|---|---|")
    for title, group in groups.items():
        for pitch, outcomes in sorted(group.items()):
            shares = " | ".join(f"{share:.3f}" for share in np.mean(outcomes, axis=0))
            print(f"| {title} | {pitch}° | {len(outcomes)} | {shares} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
