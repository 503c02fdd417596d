"""How a model's answers on real frames move under changes that should not move them.

    python benchmarks/invariance.py MODEL DATASET [EVERY]

DATASET has a folder of frames for each posture, with the hand nearest in each. EVERY takes only
each so-manyth frame.
"""

import sys
from pathlib import Path

import numpy as np
from changes import CHANGES

from handfarm.core.frames.datasets import read_dataset
from handfarm.core.frames.frame import Frame
from handfarm.core.frames.reader import FrameReader
from handfarm.recognize.recognizer import Recognizer


def figures(recognizer, labelled, change):
    """The shares found, right at the first guess, reported rightly and reported wrongly."""
    rows = []
    for seed, (name, frame) in enumerate(labelled):
        depth, lens = change(frame.depth, frame.camera.lens, np.random.default_rng(seed))
        hands = recognizer.recognize(Frame.of(np.ascontiguousarray(depth, np.float32), lens))
        first, said = (hands[0].candidates[0][0], hands[0].posture) if hands else (None, None)
        rows.append((bool(hands), first == name, said == name, said not in (name, None)))
    return np.mean(rows, axis=0)


def main(model, dataset, every="1"):
    recognizer, reader = Recognizer(model), FrameReader(dataset=Path(dataset))
    paths = [(name, path) for name, own in read_dataset(Path(dataset)).items() for path in own]
    labelled = [(name, reader.read(path)) for name, path in paths[:: int(every)]]
    print(f"| {len(labelled)} frames | found | `top1` | `reported_right` | `reported_wrong` |")
    print("|---|---|---|---|---|")
    for name, change in CHANGES.items():
        cells = (f"{share:.3f}" for share in figures(recognizer, labelled, change))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
