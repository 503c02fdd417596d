"""Maps beside the eigenspace on real frames of the letters, trained on renders alone.

    python benchmarks/isosom_letters.py CORPUS DATASET

A hit is a frame whose posture is that of one of its first N matches.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from handfarm.api import Recognizer, evaluate, train
from handfarm.core.frames.reader import FrameReader
from handfarm.train.labelled import labelled_frames


def hits(model, dataset):
    recognizer, reader, ranks = Recognizer(model, top=20), FrameReader(dataset=dataset), []
    for path, label in labelled_frames(dataset, model.postures):
        names = [m.posture for h in recognizer.recognize(reader.read(path))[:1] for m in h.matches]
        ranks.append([*names, model.postures[label]].index(model.postures[label]) if names else 20)
    return [f"{np.mean(np.array(ranks) < top):.3f}" for top in (1, 20)]


def main(corpus, dataset):
    print("| | top1 | reported_right | reported_wrong | hits in 1 | in 20 |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as work:
        for descriptor in "learned", "shape-context":
            for method in "eigenspace", "isosom":
                model = train(corpus, descriptor=descriptor, method=method, work=work)
                figures = evaluate(model, dataset)
                cells = [f"{figures[k]:.3f}" for k in ("top1", "reported_right", "reported_wrong")]
                cells += hits(model, Path(dataset)) if method == "isosom" else ["", ""]
                print(f"| {descriptor}, {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
