"""The range-data paper's methods on real frames of the letters.

    python benchmarks/paper_letters.py CORPUS DATASET

Those that train on captures get the first half of each recording and are scored on the last.
"""

import sys
import tempfile
from pathlib import Path

from adaptation import part

from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train

FROM_CAPTURES = {"descriptor": "fourier"}, {"pca": "a"}, {"pca": "c"}
FROM_RENDERS = {"descriptor": "fourier"}, {"pca": "b"}, {"pca": "c"}, {"descriptor": "pixels"}


def main(corpus, dataset):
    print(
        "| trained on | options | top1 | reported_right | reported_wrong |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        first = part(Path(dataset), Path(scratch, "a"), lambda frames: frames[: len(frames) // 2])
        last = part(Path(dataset), Path(scratch, "b"), lambda frames: frames[len(frames) // 2 :])
        for kind, source, test, methods in (
            ("captures", first, last, FROM_CAPTURES),
            ("renders", corpus, dataset, FROM_RENDERS),
        ):
            for options in methods:
                figures = evaluate(train(source, **options), test)
                words = " ".join(f"--{name} {value}" for name, value in options.items())
                cells = "{top1:.3f} | {reported_right:.3f} | {reported_wrong:.3f}".format(**figures)
                print(f"| {kind} | {words or 'default'} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
