"""A simulated person types a pangram and plays a chess move, through the stripe decoder.

    python benchmarks/spelling.py ASL_MODEL ASL_AND_DIGITS_MODEL [SEED...]

Each seed is another person. Errors are the edit distance, spaces included, over the letters' count.
With - for the second model, no chess is played.
"""

import sys

from handfarm.rig.apps.chess import Chess
from handfarm.rig.apps.typist import Typist
from handfarm.rig.loop import run
from handfarm.rig.sources.options import SourceOptions

PANGRAM = "the quick brown fox jumps over the lazy dog"
MOVES = "e2e4 g8f6"


def edit_distance(one, other):
    row = list(range(len(other) + 1))
    for i, a in enumerate(one, 1):
        last, row = row, [i]
        for j, b in enumerate(other, 1):
            row.append(min(last[j] + 1, row[-1] + 1, last[j - 1] + (a != b)))
    return row[-1]


def main(letters, letters_and_digits, *seeds):
    errors = []
    for seed in map(int, seeds or range(8)):
        typist, chess, options = Typist(), Chess(), SourceOptions(seed=seed)
        run(
            letters,
            f"sim:{PANGRAM}",
            on_step=lambda step, typist=typist: typist.update(step.events, step.hands, step.time_s),
            options=options,
        )
        if letters_and_digits != "-":
            run(letters_and_digits, f"sim:{MOVES}", chess.update, options=options)
        errors.append(edit_distance(PANGRAM, typist.text.strip()) / len(PANGRAM.replace(" ", "")))
        print(
            f"{seed}: {errors[-1]:.1%} errors in {typist.text!r}; moves {chess.moves}", flush=True
        )
    print(f"mean {sum(errors) / len(errors):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
