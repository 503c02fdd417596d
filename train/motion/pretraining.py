"""The hidden layers from which every detector starts, and the training that makes them.

They have seen many generated people make many gestures, so a recipe's own are quickly learnt.
`python -m handfarm.train.motion.pretraining` makes them again, in about three minutes.
"""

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
_HIDDEN = Weights._fields[:-2]
_CLIPS, _STEPS, _RATE = 11_000, 4500, 0.03


def pretrained_layers() -> list[Array]:
    with np.load(_FILE) as stored:
        return [stored[name] for name in _HIDDEN]


def pretrain(file: Path, clips: int = _CLIPS, steps: int = _STEPS) -> None:
    recipe, random = load_recipe(_RECIPE), np.random.default_rng(0)
    start = with_new_outputs(random_layers(random), random, len(recipe.gestures))
    waits_s = waits(list(recipe.gestures.values()))
    with one_thread():
        learnt = learn(
            Optimiser(start, _RATE), clips_of(recipe, 0, range(clips)), waits_s, 0, steps
        )
    layers = {name: getattr(learnt, name).astype(np.float16) for name in _HIDDEN}
    np.savez_compressed(file, allow_pickle=False, **layers)


if __name__ == "__main__":
    pretrain(_FILE)
