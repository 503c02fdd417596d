from dataclasses import replace

import numpy as np
import pytest
from support.movements import along

from handfarm.recognize.motion.features import FEATURES, TICK_HZ
from handfarm.render.motion.clips import clips_of
from handfarm.render.motion.faults import Stream
from handfarm.render.recipe import Recipe
from handfarm.train.motion.descent import Optimiser, random_layers, with_new_outputs
from handfarm.train.motion.fit import ClipSource, assembled
from handfarm.train.motion.learning import example_of, learn, waits
from handfarm.train.motion.pretraining import pretrain, pretrained_layers
from handfarm.train.motion.scoring import score_traces, traces

IDLE, UNDER_WAY, COMPLETED = range(3)


def labels_at(moments, *, start_s, gone_s):
    """Of a one-second gesture, which is to be reported 0.2 s after its end."""
    times = np.arange(0, gone_s + 0.45, 1 / 30)
    joints = along(times, (0, 0, 0), (start_s, 0, 0), (start_s + 1, 200, 0), (20, 200, 0))
    joints[times > gone_s] = np.nan
    stream = Stream(times, joints, False, np.array([[0, start_s, *[start_s + 1] * 3]]))
    rows = example_of(stream, np.array([0.15]))
    return [rows[round(time_s * TICK_HZ), FEATURES] for time_s in moments]


def test_a_gesture_stays_completed_to_the_end_of_a_brief_visit_only():
    assert labels_at([0.5, 1.5, 2.4, 3.7], start_s=1, gone_s=3.5) == [
        IDLE,
        UNDER_WAY,
        COMPLETED,
        COMPLETED,
    ]
    assert labels_at([2.4, 3.7], start_s=1, gone_s=6) == [COMPLETED, IDLE]
    assert labels_at([10.4, 11.7], start_s=9, gone_s=11.5) == [COMPLETED, IDLE]


def test_a_stroke_waits_longer_if_a_gesture_may_follow_from_it():
    paths = {"left": "left", "down": "down", "up": "up", "corner": ["down", "right"]}
    recipe = Recipe.from_dict({"gestures": {name: {"path": path} for name, path in paths.items()}})
    left, down, up, corner = waits(list(recipe.gestures.values()))
    assert corner < left < down == up


@pytest.mark.slow
def test_the_shipped_layers_help_with_gestures_that_they_never_saw():
    paths = {"step": ["right", "up", "right"], "cup": ["down", "right", "up"]}
    recipe = Recipe.from_dict({"gestures": {name: {"path": path} for name, path in paths.items()}})
    clips, waits_s = clips_of(recipe, 0, range(120)), waits(list(recipe.gestures.values()))
    streams, right = ClipSource(recipe, 1, 60).streams(range(60)), []
    for layers in pretrained_layers(), random_layers(np.random.default_rng(0)):
        start = with_new_outputs(layers, np.random.default_rng(0), 2)
        model = assembled(recipe, [learn(Optimiser(start, 0.015), clips, waits_s, 0, 40)])
        model = replace(model, threshold=0.7)
        right.append(score_traces(model, streams, traces(model, streams), model.names).right())
    assert right[0] > max(0.7, right[1] + 0.15)


@pytest.mark.slow
def test_pretraining_makes_layers_like_the_shipped_ones(tmp_path):
    pretrain(tmp_path / "layers.npz", [(8, 2, 0.03)])
    with np.load(tmp_path / "layers.npz") as made:
        assert [(a.shape, a.dtype) for a in made.values()] == [
            (a.shape, a.dtype) for a in pretrained_layers()
        ]
