"""The same rendered people, seen by a level camera, from above and from below.

    python benchmarks/pitch.py MODEL RECIPE [SAMPLES_A_POSTURE]

Each person shows a posture to the level camera. The whole scene is then turned about the hand, as
if the camera had moved around it. There are no desks or walls, which would stand in its way.
"""

import sys
from dataclasses import replace

import numpy as np

from handfarm.core.frames.mount import level_from_pitched
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.backends.raster import rasterise
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler

PITCHES_DEG = (0, 45, -45, 80, -80)
SEED, BATCH = 80, 16
SETTINGS = {
    "camera": {"frames": "whole", "width": 480, "height": 360, "focal": 400},
    "views": {"distance_mm": [450, 900]},
    "scene": {"wall": 0, "desk": 0, "clutter": 0, "face": 0, "second_person": 0},
    "sensor": {"lost_forearm": 0, "cleared": 0},  # These cut along planes that would not turn.
}


def orbiting(centres, pitch_deg):
    """A renderer for a camera that has moved about each of these points, in order."""
    turn, remaining = level_from_pitched(pitch_deg).astype(np.float32), list(centres)

    def render(layers, lenses, sizes, shape):
        about = np.float32([remaining.pop(0) for _ in lenses])[:, None]
        turned = [own._replace(vertices=(own.vertices - about) @ turn + about) for own in layers]
        return rasterise(turned, lenses, sizes, shape)

    return render


def pitched_frames(recipe, count, pitches_deg=PITCHES_DEG):
    """Yields a posture's name, and a frame that knows its pitch."""
    for start in range(0, count, BATCH):
        indices = np.arange(start, min(start + BATCH, count))
        level = Sampler(recipe, SEED).draw(indices)
        (hands,) = level.hands
        for pitch in pitches_deg:
            moved = Sampler(recipe, SEED, orbiting(hands.centre, pitch))
            frames = (moved.draw(indices) if pitch else level).frames()
            for posture, frame in zip(hands.posture, frames, strict=True):
                yield recipe.names[posture], replace(frame, pitch_deg=pitch)


def main(model, recipe, each="30"):
    recognizer = Recognizer(model)
    recipe = Recipe.from_dict(load_recipe(recipe).to_dict() | SETTINGS)
    rows = {}
    for name, frame in pitched_frames(recipe, int(each) * len(recipe.names)):
        hands = recognizer.recognize(frame)
        first, said = (hands[0].candidates[0][0], hands[0].posture) if hands else (None, None)
        outcome = bool(hands), first == name, said == name, said not in (name, None)
        rows.setdefault(frame.pitch_deg, []).append((name, outcome))
    print("| pitch | found | `top1` | `reported_right` | `reported_wrong` | `top1`, fist and five |")
    print("|---|---|---|---|---|---|")
    for pitch, own in rows.items():
        shares = np.mean([outcome for _, outcome in own], axis=0).tolist()
        plain = [right for name, (_, right, _, _) in own if name in ("fist", "five")]
        cells = [f"{share:.3f}" for share in shares] + [f"{np.mean(plain):.3f}" if plain else ""]
        print(f"| {pitch}° | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
