"""Training on a large corpus, and the extra time of a first run, beside another release.

    python benchmarks/training.py large FOLDER [SAMPLES]
    python benchmarks/training.py first FOLDER

FOLDER holds the other release's `handfarm` package. Each release generates that one's `everyday`
and trains on it, in a process of its own. `large` takes CPU time with one job, and `first` the time
on the clock with every core, as the least of three tries.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from from_recipe import timed

TRAIN = """
import time
from handfarm.train.fit import train
seen = {}
train("corpus", "a.model", jobs=1, progress=lambda stage, done, total:
      seen.setdefault(stage, []).append(time.process_time()))
growing = [seen[stage] for stage in ("Checking", "Describing") if stage in seen]
print(time.process_time(), sum(times[-1] - times[0] for times in growing))
"""


def generate(name, samples, release):
    return timed("generate", "recipe.toml", "-o", name, "--samples", samples, **release)


def first(release):
    """Seconds by which a small `generate` and `train` take longer at first than afterwards."""

    def both(name, kernels):
        own = release | {"NUMBA_CACHE_DIR": str(Path(kernels).absolute())}
        return generate(name, 200, own)[1], timed("train", name, "-o", "a.model", **own)[1]

    runs = [[both(f"{state}{i}", f"kernels{i}") for state in ("cold", "warm")] for i in range(3)]
    extra = np.subtract(*np.min(runs, axis=0))
    return {"generate": extra[0], "train": extra[1], "both": extra.sum()}


def large(release, samples=20_480):
    generate("few", 20, release)  # These compile the kernels.
    timed("train", "few", "-o", "a.model", "--jobs", 1, **release)
    generate("corpus", samples, release)
    command, environment = [sys.executable, "-c", TRAIN], os.environ | release
    whole, growing = map(float, subprocess.check_output(command, env=environment).split())
    return {"train": whole, "reading and describing a million": growing / int(samples) * 1e6}


def main(job, other, *size):
    results, folder = [], Path(other).absolute()
    for release in {"PYTHONPATH": str(folder)}, {}:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            shutil.copy(folder / "handfarm/render/recipes/everyday.toml", "recipe.toml")
            results.append({"first": first, "large": large}[job](release, *size))
    for (name, theirs), ours in zip(results[0].items(), results[1].values(), strict=True):
        print(f"{name}: {ours:.1f} s, the other release {theirs:.1f} s: {theirs / ours:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
