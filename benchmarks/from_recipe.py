"""The CPU time of `train RECIPE`, afresh and after one edit, beside `generate` and `train`.

    python benchmarks/from_recipe.py [FOLDER]

The recipe is the first 11 postures of `everyday`. Each command runs with one job, in a process of
its own. FOLDER holds another release's `handfarm` package, whose two commands are then compared.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

POSTURES = 11
MAIN = "from handfarm.cli.main import main; main()"


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return done.stdout.decode().strip()


def cpu_seconds(*arguments, **environment):
    before = os.times()
    python(MAIN, *arguments, "--jobs", 1, **environment)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main(folder, other):
    found = "from handfarm.render.recipe import BUILT_IN; print(BUILT_IN['everyday'])"
    text = Path(python(found, **other)).read_text(encoding="utf-8")
    starts = {}
    for table in re.finditer(r"^\[+postures\.([\w-]+)", text, re.MULTILINE):
        starts.setdefault(table[1], table.start())
    text, recipe = text[: list(starts.values())[POSTURES]], folder / "recipe.toml"
    recipe.write_text(text, encoding="utf-8")
    cache = {"HANDFARM_CACHE": str(folder / "cache")}
    # Kernels are compiled once after an install, which is not what is measured.
    cpu_seconds("train", recipe, "-o", folder / "a.model", "--samples", 2 * POSTURES, **cache)

    both = cpu_seconds("generate", recipe, "-o", folder / "corpus", **other)
    both += cpu_seconds("train", folder / "corpus", "-o", folder / "b.model", **other)
    print(f"generate and train: {both:.1f} s")
    for case, content in ("afresh", text), ("after one edit", f'{text}\nring = "hooked"\n'):
        recipe.write_text(content, encoding="utf-8")
        seconds = cpu_seconds("train", recipe, "-o", folder / "a.model", **cache)
        print(f"train RECIPE, {case}: {seconds:.1f} s, {seconds / both:.2f} of that")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), {"PYTHONPATH": sys.argv[1]} if sys.argv[1:] else {})
