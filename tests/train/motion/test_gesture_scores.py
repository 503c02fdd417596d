import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.train.motion.overlaps import check_gestures
from handfarm.train.motion.recordings import read_recordings
from handfarm.train.motion.scoring import GestureScore, Report, Truth


def test_figures_are_those_worked_out_by_hand():
    names, score = ["a", "a", "b", "b", ""], GestureScore()
    truths = [Truth(name, 10 * k, 10 * k + 1.4, 10 * k + 1.4) for k, name in enumerate(names)]
    said = {1.5: "a", 11.6: "a", 11.9: "a", 20.5: "a", 32.1: "b", 41: "a", 100: "b"}
    score.add(truths, [Report(*pair) for pair in said.items()], np.arange(13_000) / 100, 0.01)
    assert score.to_json() == {
        "gestures": 4, "right": 0.5, "wrong": 0.5, "delay_s": 0.15, "false_per_minute": 1.0,
        "right_by_gesture": {"a": 1.0, "b": 0.0},
    }  # fmt: skip


@pytest.mark.parametrize("arrays", [{}, {"joints_mm": np.zeros((4, 20, 3))}, {"fps": 30}])
def test_a_set_without_its_arrays_is_told_them(tmp_path, arrays):
    np.savez(tmp_path / "hands.npz", **arrays)
    with pytest.raises(HandfarmError, match="clip_start"):
        next(read_recordings(tmp_path))


@pytest.mark.slow
def test_the_built_in_gestures_are_not_confusable():
    assert not check_gestures(load_recipe("dgs")).confusable
    findings = check_gestures(load_recipe("motions"))
    assert not findings.confusable and ("swipe-down", "plus") in findings.beginnings


def test_overlapping_gestures_are_found():
    gestures = {
        "next": {"path": "left"},
        "again": {"path": ["left"], "seconds": [0.2, 1.3]},
        "corner": {"path": ["left", "down"], "posture": {"index": "straight"}},
        "small": {"path": "up", "size_mm": [60, 100]},
        "large": {"path": "up", "size_mm": [300, 500]},
    }
    findings = check_gestures(Recipe.from_dict({"gestures": gestures}))
    assert list(findings.confusable) == [("again", "next")]
    assert findings.beginnings == [("next", "corner"), ("again", "corner")]
