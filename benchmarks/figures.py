"""Run the benchmarks behind docs/figures.md, and keep what each one prints.

    python benchmarks/figures.py [NAME...] [--data DATA] [--release FOLDER] [--mediapipe PYTHON]
    python benchmarks/figures.py --list

A NAME may have wildcards. DATA is the folder of real sets, FOLDER holds release 0.1.0's `handfarm`
package, and PYTHON is an interpreter that has MediaPipe. A benchmark that needs one of those is
skipped without it. Results go to figures/NAME.txt, and the models that they share to figures/made/.
Whatever is there already is kept, so a run goes on where it stopped. Delete it to measure again.
"""

import argparse
import os
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from string import Formatter

HERE = Path(__file__).parent.absolute()
# What benchmarks share, by the command that makes it.
MADE = {
    "asl": "train asl",
    "asl_from_corpus": "train {asl_corpus}",
    "counting": "train {data}/tof-counting/recipe.toml",
    "everyday": "train everyday",
    "motions": "train motions",
    "kiosk": "train kiosk",
    "lateral": "train {here}/lateral.toml",
    "swipes": "train {data}/swipes/recipe.toml",
    "uncut": "train {data}/uncut/recipe.toml",
    "letters_and_digits": "train {here}/letters-and-digits.toml",
    "isosom": "train {isosom_corpus} --descriptor shape-context --method isosom",
    "asl_corpus": "generate asl",
    "isosom_corpus": "generate isosom",
    "million_corpus": "generate asl --samples 1000000",
}
UNSEEN_SPELLERS = " ".join(map(str, range(8, 32)))
# Roughly from the headline figures to the rest. The first word is the script.
BENCHMARKS = {
    "real": "real {data}",
    "scores-letters": "scores {asl_from_corpus} {data}/asl-letters",
    "scores-swipes": "scores {swipes} {data}/swipes",
    "scores-uncut": "scores {uncut} {data}/uncut",
    "scores-recipe-asl": "scores {asl} {data}/asl-letters",
    "scores-recipe-counting": "scores {counting} {data}/tof-counting",
    "scores-recipe-everyday": "scores {everyday} {data}/open-hand",
    "recognition": "recognition {asl} {mediapipe}",
    "recognition-folder": "recognition_folder {asl}",
    "render": "render",
    "loop-release": "loop release {asl} {release}",
    "loop-speed": "loop speed {asl}",
    "stripes": "stripes {data}",
    "joints": "joints {data}",
    "invariance": "invariance {asl_from_corpus} {data}/asl-letters 5",
    "commands": "commands",
    "from-recipe": "from_recipe {release}",
    "training-first": "training first {release}",
    "training-large": "training large {release} 250000",
    "watch": "watch",
    "check": "check",
    "confusion": "confusion",
    "compression": "compression",
    "costs": "costs",
    "scaling": "scaling",
    "spelling": "spelling {asl_from_corpus} {letters_and_digits}",
    "spelling-unseen": "spelling {asl_from_corpus} - " + UNSEEN_SPELLERS,
    "spelling-unseen-recipe": "spelling {asl} - " + UNSEEN_SPELLERS,
    "gestures-simulated": "gestures simulated {motions}",
    "gestures-speed": "gestures speed {motions}",
    "gestures-replayed": "gestures replayed {swipes} {data}/swipes 120",
    "gestures-recorded": "gestures recorded {swipes} {data}/swipes",
    "kiosk-identity": "kiosk identity {kiosk} {data}",
    "kiosk-waking": "kiosk waking {kiosk} {data}",
    "kiosk-cursor": "kiosk cursor {kiosk} {data}",
    "kiosk-latency": "kiosk latency {kiosk}",
    "kiosk-memory": "kiosk memory {kiosk}",
    "kiosk-lateral": "kiosk lateral {lateral}",
    "teach": "teach {data}",
    "diagnose": "diagnose {data} {asl} {everyday}",
    "rejection": "rejection",
    "hand-size": "hand_size",
    "pitch": "pitch {everyday} everyday 30",
    "fitting": "fitting {everyday} {data}/fingertips",
    "adaptation": "adaptation {asl_corpus} {data}/asl-letters",
    "files": "files {asl} {data}",
    "layouts": "layouts {asl} {everyday} {data}/cases",
    "folder": "folder {data}/files/invalid-65535.png 1000",
    "recordings": "recordings",
    "labels": "labels",
    "whole-frames": "whole_frames",
    "real-poses": "real_poses {data}",
    "rigged-hand": "rigged_hand {data}/rigged-hand/right.glb {asl}",
    "loop-memory": "loop memory {asl} {everyday}",
    "loop-kills": "loop kills {asl} {letters_and_digits}",
    "faults-damage": "faults damage",
    "faults-ways": "faults ways",
    "flashes": "flashes {isosom}",
    "paper-letters": "paper_letters {asl_corpus} {data}/asl-letters",
    "paper-tables": "paper_tables",
    "paper-colour": "paper_colour",
    "isosom-letters": "isosom_letters {asl_corpus} {data}/asl-letters",
    "isosom-retrieval": "isosom_retrieval",
    "isosom-parts": "isosom_parts",
    "million": "million made/million_corpus.zarr",  # The next three use its corpus.
    "exemplars": "exemplars {million_corpus} 12000 1000000",
    "isosom-million-train": "isosom_million train {million_corpus} made/maps",
    "isosom-million-query": "isosom_million query {million_corpus} made/maps",
    "namespaces": "namespaces",
    "ingredients": "ingredients {data}/asl-letters made/ingredients",
}
ONLY_BY_NAME = {"namespaces": "it needs root", "ingredients": "it trains four networks"}


class NotGivenError(Exception):
    """An option that a benchmark needs."""


def words(command, given, folder):
    """The command's words, once all that it names has been made."""
    names = [name for _, name, _, _ in Formatter().parse(command) if name]
    if missing := [name for name in names if name not in MADE and not given[name]]:
        raise NotGivenError(f"it needs --{missing[0]}")
    values = given | {name: made(name, given, folder) for name in names if name in MADE}
    return [word.format(**values) for word in command.split()]


def made(name, given, folder):
    """A model is written whole or not at all, and `generate` completes a corpus."""
    is_corpus = MADE[name].startswith("generate")
    path = folder / "made" / f"{name}.{'zarr' if is_corpus else 'model'}"
    if is_corpus or not path.exists():
        subprocess.run(["handfarm", *words(MADE[name], given, folder), "-o", path], check=True)
    return path


def measure(name, given, folder):
    """Run one benchmark. Its result gets its name only if it succeeds."""
    script, *arguments = words(BENCHMARKS[name], given, folder)
    log, began = folder / f"{name}.log", time.perf_counter()
    with log.open("w", encoding="utf-8") as output:
        command = [sys.executable, "-u", HERE / f"{script}.py", *arguments]
        subprocess.run(command, stdout=output, stderr=subprocess.STDOUT, cwd=folder, check=True)
    log.replace(log.with_suffix(".txt"))
    return f"{time.perf_counter() - began:.0f} s"


def chosen(patterns, parser):
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in BENCHMARKS):
            parser.error(f"no benchmark is named {pattern}. See --list.")
    return [name for name in BENCHMARKS if any(fnmatch(name, p) for p in patterns or "*")]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("-o", "--output", default="figures")
    for option in "--data", "--release", "--mediapipe":
        parser.add_argument(option, type=lambda text: text and Path(text).absolute())
    options, failed = parser.parse_args(), False
    folder, given = Path(options.output).absolute(), vars(options) | {"here": HERE}
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in chosen(options.names, parser):
        if options.list:
            outcome = BENCHMARKS[name]
        elif (folder / f"{name}.txt").exists():
            outcome = "measured already"
        elif name in ONLY_BY_NAME and name not in options.names:
            outcome = f"skipped unless it is named, as {ONLY_BY_NAME[name]}"
        else:
            (folder / "made").mkdir(parents=True, exist_ok=True)
            try:
                outcome = measure(name, given, folder)
            except NotGivenError as reason:
                outcome = f"skipped, as {reason}"
            except subprocess.CalledProcessError:
                failed, outcome = True, f"FAILED. See above, or {folder / name}.log"
        print(f"{name}: {outcome}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
