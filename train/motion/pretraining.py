"""The hidden layers from which every detector starts, and the training that makes them.

They have seen many generated people make many gestures, so a recipe's own are quickly learnt.
`python -m handfarm.train.motion.pretraining` trains new ones, in about five minutes.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.jobs.threads import one_thread
from ...recognize.motion.network import Weights
from ...render.motion.clips import clips_of
from ...render.recipe import load_recipe
from .descent import Optimiser, random_layers, with_new_outputs
from .learning import learn, waits

_FILE, _RECIPE = (Path(__file__).with_suffix(suffix) for suffix in (".npz", ".toml"))
_SEED = 2**62  # Far from any corpus's, so that a test corpus holds new people.
_HIDDEN = Weights._fields[:-2]
_ROUNDS = ((11_000, 4500, 0.03), (10_000, 4500, 0.015))  # New clips, steps and learning rate.


def pretrained_layers() -> list[Array]:
    with np.load(_FILE) as stored:
        return [stored[name] for name in _HIDDEN]


def pretrain(file: Path, rounds: Sequence[tuple[int, int, float]] = _ROUNDS) -> None:
    recipe, random = load_recipe(_RECIPE), np.random.default_rng(0)
    learnt = with_new_outputs(random_layers(random), random, len(recipe.gestures))
    waits_s = waits(list(recipe.gestures.values()))
    with one_thread():
        for seed, (clips, steps, rate) in enumerate(rounds):
            drawn = clips_of(recipe, _SEED + seed, range(clips))
            learnt = learn(Optimiser(learnt, rate), drawn, waits_s, seed, steps)
    layers = {name: getattr(learnt, name).astype(np.float16) for name in _HIDDEN}
    np.savez_compressed(file, allow_pickle=False, **layers)


if __name__ == "__main__":
    pretrain(_FILE)
