"""The time of `train RECIPE`, afresh and after one edit, beside `generate` and `train`.

    python benchmarks/from_recipe.py [FOLDER [JOBS]]

The recipe has ten postures of `everyday`, and one that is then edited. Each command runs in a
process of its own, by default with one job. FOLDER holds another release's `handfarm` package,
whose two commands are then compared.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

from handfarm.render.recipe import BUILT_IN

MAIN = "from handfarm.cli.main import main; main()"
BEFORE = '[postures.mine]\nindex = "straight"\nlittle = "straight"\n'
AFTER = '[postures.mine]\nindex = "hooked"\nmiddle = "hooked"\nspread = "apart"\n'


def ten_postures(release=None):
    """As a release in this folder states them, since it may lack today's words."""
    file = (
        Path(release, "handfarm/render/recipes/everyday.toml") if release else BUILT_IN["everyday"]
    )
    text, starts = file.read_text(encoding="utf-8"), {}
    for table in re.finditer(r"^\[+postures\.([\w-]+)", text, re.MULTILINE):
        starts.setdefault(table[1], table.start())
    return text[: list(starts.values())[10]]


def command(*arguments):
    return [sys.executable, "-c", MAIN, *map(str, arguments)]


def timed(*arguments, **environment):
    """The seconds of CPU time, and those on the clock."""
    before, began = os.times(), time.perf_counter()
    subprocess.run(
        command(*arguments), env=os.environ | environment, check=True, capture_output=True
    )
    return np.array([sum(os.times()[2:4]) - sum(before[2:4]), time.perf_counter() - began])


def main(other, jobs):
    recipe, text = Path("recipe.toml"), ten_postures(other.get("PYTHONPATH"))
    recipe.write_text(text + BEFORE, encoding="utf-8")
    # Kernels are compiled once after an install, which is not what is measured.
    timed("train", recipe, "-o", "a.model", "--samples", 22, "--negatives", 30, "--jobs", 1)
    timed("generate", recipe, "-o", "few", "--samples", 22, "--jobs", 1, **other)
    timed("train", "few", "-o", "b.model", "--jobs", 1, **other)

    both = timed("generate", recipe, "-o", "corpus", "--jobs", jobs, **other)
    both += timed("train", "corpus", "-o", "b.model", "--jobs", jobs, **other)
    print("generate and train: {:.1f} s of CPU, {:.1f} s on the clock".format(*both))
    for case, own in ("afresh", BEFORE), ("after one edit", AFTER):
        recipe.write_text(text + own, encoding="utf-8")
        flags = ["--jobs", jobs] * (int(jobs) != os.cpu_count())
        seconds = timed("train", recipe, "-o", "a.model", *flags, HANDFARM_CACHE="fresh")
        figures = "{:.1f} s and {:.1f} s, or {:.2f} and {:.2f}".format(*seconds, *seconds / both)
        print(f"train RECIPE, {case}: {figures} of those")


if __name__ == "__main__":
    release = {"PYTHONPATH": str(Path(sys.argv[1]).absolute())} if sys.argv[1:] else {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["HANDFARM_CACHE"] = "cache"
        main(release, sys.argv[2] if sys.argv[2:] else 1)
