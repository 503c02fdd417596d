"""What `train --real` gains from the first 10 frames of each recording, on its last half.

    python benchmarks/adaptation.py CORPUS DATASET

DATASET has one recording a posture, whose file names sort by time.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from handfarm.core.frames.datasets import read_dataset
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train


def part(dataset, folder, choose):
    for name, frames in read_dataset(dataset).items():
        (folder / name).mkdir(parents=True)
        for frame in choose(frames):
            shutil.copy(frame, folder / name)
    shutil.copy(dataset / "camera.json", folder)
    return folder


def main(corpus, dataset):
    with tempfile.TemporaryDirectory() as scratch:
        start = part(Path(dataset), Path(scratch, "start"), lambda frames: frames[:10])
        end = part(Path(dataset), Path(scratch, "end"), lambda frames: frames[len(frames) // 2 :])
        before, after = (1 - evaluate(train(corpus, real=r), end)["top1"] for r in (None, start))
    print(
        f"errors: renders alone {before:.4f}, with --real {after:.4f}, ratio {after / before:.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
