"""Default models on the real sets, against floors just under the published figures.

    python benchmarks/real.py DATA [FOLDER]

It fails if a figure is past its bound. FOLDER keeps the models, and any that are there are used.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from handfarm.api import Recognizer, evaluate, generate, train
from handfarm.core.frames.listing import find_frames
from handfarm.core.frames.reader import FrameReader

# By model and set: each figure's least value, or its (least, most).
BOUNDS = {
    ("asl", "asl-letters"): {"top1": 0.945, "reported_right": 0.905, "reported_wrong": (0, 0.035)},
    ("asl", "cases/no-forearm/frames"): {"named": 0.9},
    ("asl", "cases/small-hands/frames"): {"named": 0.87},
    ("asl", "cases/whole-disparities/frames"): {"named": 0.66},
    ("counting", "tof-counting"): {"reported_right": 0.85},
    ("everyday", "fingertips"): {"found": 0.98, "fingertip_mm": (0, 11.3)},
    ("everyday", "open-hand"): {"reported_right": 0.87},
    ("everyday", "standing-person"): {"with_a_hand": 0.98},
    ("everyday", "grasp"): {
        "found": 0.94,
        "fingertip_mm": (0, 21),
        "right_side": 0.92,
        "holding": 42,
        "postures_from_21": (0, 1),
    },
    ("everyday", "busy-hands"): {"hands": 23, "holding": 7, "postures": (0, 3)},
    ("everyday", "empty-room"): {"postures": (0, 0)},
    ("everyday", "shelf"): {"postures": (0, 0)},
    ("everyday", "cases/people-without-hands"): {"postures": (0, 0)},
    ("everyday", "cases/frame-edge/frames"): {"named": 1},
    ("everyday", "cases/on-a-table/frames"): {"postures": 3},
    ("everyday", "cases/two-people/three.png"): {"hands": (3, 3)},
}
EVALUATED = {"top1", "reported_right", "reported_wrong", "found", "fingertip_mm"}


def counts(model, source):
    """The figures that `evaluate` has no labels for."""
    recognizer, reader, paths = Recognizer(model), FrameReader(), find_frames([source])
    frames = [recognizer.recognize(reader.read(path)) for path in paths]
    hands, firsts = [h for found in frames for h in found], [found[0] for found in frames if found]
    named = [bool(h) and h[0].posture == p.stem for h, p in zip(frames, paths, strict=True)]
    return {
        "hands": len(hands),
        "holding": sum(bool(hand.holding) for hand in hands),
        "postures": sum(hand.posture is not None for hand in hands),
        "postures_from_21": sum(h.posture is not None for found in frames[21:] for h in found),
        "with_a_hand": len(firsts) / len(frames),
        "right_side": sum(hand.side == "right" for hand in firsts) / len(frames),
        "named": np.mean(named),
    }


def default_model(name, data, folder):
    if not (model := folder / f"{name}.model").exists():
        with tempfile.TemporaryDirectory() as scratch:
            recipe = data / "tof-counting/recipe.toml" if name == "counting" else name
            train(generate(recipe, Path(scratch, "corpus")), model)
    return model


def main(data, folder):
    failures = 0
    for (name, source), bounds in BOUNDS.items():
        model, figures = default_model(name, data, folder), {}
        if EVALUATED & set(bounds):
            figures |= evaluate(model, data / source)
        if set(bounds) - EVALUATED:
            figures |= counts(model, data / source)
        shown = {figure: round(float(figures[figure]), 3) for figure in bounds}
        print(f"{source}: {json.dumps(shown)}", flush=True)
        for figure, bound in bounds.items():
            least, most = bound if isinstance(bound, tuple) else (bound, np.inf)
            if not least <= figures[figure] <= most:
                failures += 1
                print(f"  FAILED: {figure} should be from {least} to {most}")
    return failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(bool(main(Path(sys.argv[1]), Path([*sys.argv, temporary][2]))))
