"""A default model's size and speed as its corpus grows.

    python benchmarks/exemplars.py CORPUS [SAMPLES...]

It trains on each number of the corpus's first samples: by default a quarter, and all. The time is
processor time for a tracked 640x480 frame, with the models taking turns.
"""

import sys
import tempfile

import numpy as np
from recognition import ROUNDS, drifting, mean_ms, scene

from handfarm.api import Corpus, Frame, Recognizer, train


def main(corpus, sizes, work):
    models = [train(corpus.first(samples), work=work) for samples in sizes]
    sensed, trackers = scene("structured-light"), [Recognizer(model).track for model in models]
    frames = [Frame.of(depth, sensed.lenses[0]) for depth in drifting(sensed.depth[0])]
    times = np.median([[mean_ms(track, frames) for track in trackers] for _ in range(ROUNDS)], 0)
    print("| samples | exemplars | model, MB | frame, ms |\n|---|---|---|---|")
    for samples, model, each in zip(sizes, models, times, strict=True):
        exemplars, size = len(model.pipeline.index.labels), len(model.to_bytes()) / 1e6
        print(f"| {samples:,} | {exemplars:,} | {size:.1f} | {each:.2f} |")


if __name__ == "__main__":
    whole = Corpus.open(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        main(
            whole, list(map(int, sys.argv[2:])) or [len(whole) // 4, len(whole)], scratch + "/work"
        )
