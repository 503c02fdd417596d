import signal
import sys

import pytest
from support.plain import plainly
from support.postures import POSTURES

from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe
from handfarm.render.samples import Sampler
from handfarm.train.fit import train

# A run in the background ignores these, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# PyTorch's CUDA builds bring Triton, which crashes on import once Mesa has loaded its own LLVM.
sys.modules["triton"] = None


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test, nor any command that one starts, touches the user's real cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDFARM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_modifyitems(items):
    for item in items:
        if {"small_corpus", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small") / "corpus"
    return generate(Recipe.from_dict({"postures": POSTURES}), folder, samples=2500, jobs=1)


@pytest.fixture(scope="session")
def model_file(small_corpus):
    path = small_corpus.path.with_name("small.model")
    train(small_corpus, path, jobs=1)
    return path


@pytest.fixture(scope="session")
def whole_frames():
    """Makes (frames, samples) of new, plain whole frames, at a range where fingers are resolved."""

    def make(indices, hands=1, postures=POSTURES, more=(), **sections):
        recipe = {
            "postures": postures,
            "camera": {"frames": "whole", "focal": 480},
            "views": {"tilt": 25, "distance_mm": [550, 800]},
            "sensor": {"model": "structured-light"},
        }
        made = Sampler(Recipe.from_dict(plainly(recipe | sections | dict(more))), seed=7).draw(
            indices, hands
        )
        return list(made.frames()), made

    return make
