"""A model is trained from text, and then shown hands that were placed by geometry."""

import tomllib

import numpy as np
import pytest
from support import ROOT
from support.postures import OPEN
from support.visitors import FIST, as_tracked, pair, sights, single

from handfarm.api import Control, Recipe, Recognizer, read_joints, run, train

pytestmark = pytest.mark.slow

FLAT = OPEN | {"thumb": "opposed", "palm": "side"}
WRISTS = {word: FLAT | {"wrist": word} for word in ("flexed", "extended")}


@pytest.fixture(scope="module")
def model():
    recipe = tomllib.loads((ROOT / "benchmarks/lateral.toml").read_text())
    return train(Recipe.from_dict(recipe), samples=2400, jobs=1)


def named(model, frame):
    return [hand.posture for hand in Recognizer(model).recognize(frame) if hand.posture]


@pytest.mark.parametrize(
    ("place", "name"),
    [(single, name) for name in ("point-left", "point-right", "left-fist", "right-fist")]
    + [(pair, name) for name in ("time-out", "frame", "crossed-fingers")],
)
def test_it_is_named_in_depth_in_a_mirror_and_from_joints(model, place, name):
    right = [
        [named(model, frame) == [name] * len(hands) for frame in sights(hands, seed).values()]
        for seed in range(6)
        for hands in [place(name, seed)]
    ]
    assert np.sum(right, axis=0).min() >= 5


@pytest.mark.parametrize("name", ["time-out", "crossed-fingers"])
def test_a_pair_needs_both_postures_and_their_places(model, name):
    first, second = pair(name, 0)
    for hands in pair(name, 0, FIST), [first.moved(np.array([[0, -130, 0]])), second]:
        for frame in sights(hands, 0).values():
            assert name not in named(model, frame)


def test_a_pair_gives_one_start_and_one_end(model):
    hands, events = pair("frame", 1), []
    lines = [as_tracked(hands[:: (-1) ** i], i / 30) for i in range(20)]
    run(model, lines, events.append)
    assert [(e.event, e.posture) for e in events] == [("start", "frame"), ("end", "frame")]
    assert named(model, next(iter(read_joints([as_tracked(hands[:1])])))) == ["corner"]


@pytest.mark.parametrize("beyond_mm", [(-1000, 0), (0, 1000)])
def test_a_hand_outside_the_zone_completes_no_pair(model, beyond_mm):
    lines, events = [as_tracked(pair("frame", 1), i / 30) for i in range(20)], []
    hands = Recognizer(model).recognize(next(iter(read_joints(lines))))
    between = np.mean([hand.centre_mm[0] for hand in hands])
    control = Control(zone={"x_mm": (between + np.array(beyond_mm)).tolist()})
    run(model, lines, events.append, control=control)
    assert [(e.event, e.posture) for e in events] == [("start", "corner"), ("end", "corner")]


def test_the_wrists_bend_tells_two_postures_apart(whole_frames):
    model = train(Recipe.from_dict({"postures": WRISTS}), samples=600, jobs=1)
    frames, made = whole_frames(range(16), postures=WRISTS)
    said = [named(model, frame) for frame in frames]
    assert sum(own == [name] for own, name in zip(said, [*WRISTS] * 8, strict=True)) >= 14
    read = [Recognizer(model).recognize(frame)[0].angles_deg["wrist_flexion"] for frame in frames]
    assert np.median(abs(read - np.degrees(made.hands[0].angles[:, 0]))) < 6
    assert named(model, next(iter(read_joints([as_tracked(made.hands)])))) == []
