"""Small models are trained from text, and then shown movements that no generator made."""

import io
from dataclasses import replace

import numpy as np
import pytest
from support.movements import along, uneven_times

from handfarm.core.errors import HandfarmError
from handfarm.core.joints import joint_rows
from handfarm.recognize.model import Model
from handfarm.render.corpus.reader import verify
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe
from handfarm.rig.deployment import verify_model
from handfarm.rig.loop import run
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train

pytestmark = pytest.mark.slow

PATHS = {"left": "left", "right": "right", "down": "down", "corner": ["down", "right"]}
RECIPE = Recipe.from_dict({"gestures": {name: {"path": path} for name, path in PATHS.items()}})
LEFT_AND_BACK = (
    (0, -150, 0),
    (0.6, -150, 0),
    (1.1, 150, 0),
    (1.5, 150, 0),
    (2.2, -150, 0),
    (4, -150, 0),
)
CORNER = (0, 120, -120), (0.6, 120, -120), (1.1, 120, 120), (1.6, -120, 120), (4, -120, 120)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gestures")
    corpus = generate(RECIPE, folder / "corpus", samples=800, jobs=1)
    train(corpus, folder / "moving.model", jobs=1)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return Model.load(folder / "moving.model")


def events(model, times, *hands, key="joints_mm"):
    lines = [
        {"time_s": time_s, "hands": [{key: joint_rows(joints)} for joints in seen]}
        for time_s, *seen in zip(times.tolist(), *hands, strict=True)
    ]
    found = []
    run(model, iter(lines), found.append)
    return [event.to_json() for event in found]


@pytest.mark.parametrize("fps", [15, 30, 120])
def test_a_swipe_is_reported_once_and_its_return_never(model, fps):
    times = uneven_times(4, fps)
    start, end = events(model, times, along(times, *LEFT_AND_BACK))
    assert (start["event"], start["posture"], start["moving"]) == ("start", "left", True)
    assert end == start | {"event": "end"} and 1.0 < start["time_s"] < 1.6


def test_a_stroke_that_begins_a_longer_gesture_is_not_reported(model):
    times = uneven_times(4, 30)
    assert [e["posture"] for e in events(model, times, along(times, *CORNER))] == ["corner"] * 2


def test_pixels_without_a_wrist_will_do(model):
    times = uneven_times(4, 20)
    joints = 1.7 * (along(times, *CORNER) - [-200, -200, 600])
    joints[:, [0, 1, 7, 11, 15, 19]] = np.nan
    assert [e["posture"] for e in events(model, times, joints, key="joints_px")] == ["corner"] * 2


@pytest.mark.parametrize("lacking", [(5, 9, 13, 17), (6, 10, 14, 18), (8, 12, 16, 20)])
@pytest.mark.parametrize("scale", [0.7, 1.3])
def test_a_clip_that_is_cut_to_its_gesture_will_do(model, lacking, scale):
    times = np.arange(12, 33) / 20
    joints = scale * along(times, *CORNER) + [300, -200, 100]
    joints[:, [0, 1, *lacking]] = np.nan
    hands = [[{"joints_mm": joint_rows(frame)}] for frame in joints] + [[]] * 10
    found = []
    run(model, ({"time_s": i / 20, "hands": h} for i, h in enumerate(hands)), found.append)
    assert [event.posture for event in found] == ["corner"] * 2


def test_each_hand_has_its_own_number_and_gestures(model):
    times = uneven_times(4, 30)
    found = events(model, times, along(times, *CORNER) - [700, 0, 0], along(times, *LEFT_AND_BACK))
    assert {(e["hand"], e["posture"]) for e in found} == {(0, "corner"), (1, "left")}


def test_a_hand_that_only_drifts_makes_no_gesture(model):
    times = uneven_times(30, 30)
    drift = [(t, 20 * np.sin(t * t), 20 * np.cos(3 * t)) for t in range(31)]
    assert not events(model, times, along(times, *drift))


def test_the_simulated_person_performs_gestures_in_depth(model):
    found = []
    run(model, "sim:corner", found.append)
    assert [(e.event, e.posture) for e in found] == [("start", "corner"), ("end", "corner")]


def test_new_clips_and_recorded_ones_are_scored_and_reported(model, tmp_path):
    fresh = generate(RECIPE, tmp_path / "fresh", samples=100, seed=1, jobs=1)
    assert verify(fresh.path, jobs=1).complete
    figures = evaluate(model, fresh, jobs=1, report=tmp_path / "clips.html")
    assert figures["right"] > 0.75 and figures["wrong"] < 0.1 and figures["false_per_minute"] < 2
    assert "Moving gestures" in (tmp_path / "clips.html").read_text(encoding="utf-8")

    times = np.arange(50) / 25
    np.savez(
        tmp_path / "hands.npz", joints_mm=np.concatenate([along(times, *CORNER)] * 2), fps=25,
        clip_start=[0, 50], name=["corner", "left"], start=[15, 65], stop=[41, 91],
    )  # fmt: skip
    figures = evaluate(model, tmp_path, report=tmp_path / "real.html")
    assert figures["right_by_gesture"] == {"corner": 1, "left": 0} and figures["wrong"] == 0.5


def test_a_model_of_gestures_alone_can_be_deployed(folder):
    assert verify_model(folder / "moving.model").model.gestures.names == list(PATHS)


def test_training_is_repeatable_and_refuses_the_options_of_postures(tmp_path):
    corpus = generate(RECIPE, tmp_path / "few", samples=6, jobs=1)
    assert train(corpus, jobs=1).to_bytes() == train(corpus, jobs=1).to_bytes()
    with pytest.raises(HandfarmError, match="only gestures"):
        train(corpus, method="isosom")


def test_weights_that_do_not_fit_are_refused(model):
    wrong = replace(model, gestures=replace(model.gestures, names=["one"]))
    content = io.BytesIO(wrong.to_bytes())
    with pytest.raises(HandfarmError, match="gesture_output"):
        Model.read(content, "wrong.model")
