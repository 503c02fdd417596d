"""Wall time and peak memory of `generate` and `train`, through the command line.

    python benchmarks/commands.py [SAMPLES...]

Without sizes it times a new recipe of 10 postures from text to model. Peak memory is that of the
largest single process.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TEN = """
[postures]
fist = {}
one = { index = "straight" }
two = { index = "straight", middle = "straight" }
pinky = { little = "straight" }
gun = { index = "straight", thumb = "out", pointing = "side" }
hook = { index = "hooked", middle = "hooked" }
pinch = { index = "curved", thumb = { touches = "index" }, palm = "side" }
roof = { index = "bent", middle = "bent", ring = "bent", little = "bent", thumb = "out" }
cup = { index = "curved", middle = "curved", ring = "curved", little = "curved", thumb = "opposed" }
up = { thumb = "out", pointing = "side", palm = "away" }
"""


def timed(*arguments):
    start = time.perf_counter()
    command = ["handfarm", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{arguments[0]} {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        recipe, corpus, model = (Path(scratch, name) for name in ("ten.toml", "corpus", "model"))
        recipe.write_text(TEN)
        for samples in sys.argv[1:] or [20_000]:
            generating = timed("generate", recipe, "-o", corpus, "--samples", samples)
            training = timed("train", corpus, "-o", model)
            size = model.stat().st_size / 2**20
            print(f"{samples} samples: {generating}; {training}; model {size:.1f} MB", flush=True)
