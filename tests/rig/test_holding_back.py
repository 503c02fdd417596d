"""J begins as I, and Z as D. A simulated person spells, and the loop is given the true joints."""

from dataclasses import replace

import numpy as np
import pytest

from handfarm.core.jobs.cache import workspace
from handfarm.core.jobs.runner import Runner
from handfarm.handmodel import skeleton as sk
from handfarm.recognize.hand import Hand
from handfarm.render.recipe import Recipe
from handfarm.rig.events import Tracker
from handfarm.rig.simulator.person import Speller, script
from handfarm.rig.stream import FPS
from handfarm.train.motion.fit import ClipSource, fit_gestures

pytestmark = pytest.mark.slow

RECIPE = Recipe.from_dict({"include": {"recipe": "asl", "only": list("adijz")}})


@pytest.fixture(scope="module")
def gestures():
    with workspace() as cache:
        return fit_gestures(ClipSource.of_recipe(RECIPE, 3200), cache, Runner(1))


def naive_hand(posed):
    """It names whichever letter the raised finger suggests, however the hand moves."""
    joints = posed.joints[0]
    index, little = (
        np.linalg.norm(joints[k + 3] - joints[k]) / sk.hand_size(joints) for k in (5, 17)
    )
    name = "d" if index > 68 else "i" if little > 55 else "a"
    centre = sk.palm_centre(joints)
    return Hand(name, [(name, 0.9)], 0.9, centre, posed.rotation[0], "right", joints)


def spelt(gestures, text, seed):
    speller, tracker, events = (
        Speller(script(text, RECIPE.vocabulary), RECIPE, seed),
        Tracker(gestures=gestures),
        [],
    )
    for frame in range(len(speller)):
        hand = naive_hand(speller.hands(frame / FPS))
        events += tracker.update([hand] * (hand.centre_mm[1] < 200).item(), frame, frame / FPS)[1]
    assert sorted(e.posture for e in events if e.event == "end") == sorted(
        e.posture for e in events if e.event == "start"
    )
    return "".join(event.posture for event in events if event.event == "start")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("text", ["jazz", "dia", "jia"])
def test_moving_letters_hide_their_postures_and_still_letters_come_in_order(gestures, text, seed):
    assert gestures.held_back == ["d", "i"]
    assert spelt(gestures, text, seed) == text


def test_a_model_of_one_hand_ignores_the_others_gestures(gestures):
    assert not {"j", "z"} & set(spelt(replace(gestures, side="left"), "jaz", 0))


def starts(gestures, candidates):
    """The postures that a still hand starts, given each frame's candidates."""
    still, tracker, events = (
        naive_hand(Speller(["d"], RECIPE).hands(0.5)),
        Tracker(0.15, gestures),
        [],
    )
    for frame, scores in enumerate(candidates):
        hand = replace(still, posture=next(iter(scores)), candidates=list(scores.items()))
        events += tracker.update([hand], frame, frame / FPS)[1]
    return "".join(event.posture for event in events if event.event == "start")


@pytest.mark.parametrize("doubtful", range(8))
def test_a_short_letter_is_kept_if_frames_on_the_way_to_the_next_fit_both(gestures, doubtful):
    between = [{"d": 0.5, "a": 0.4}] * doubtful
    assert starts(gestures, [{"d": 0.9}] * 9 + between + [{"a": 0.9}] * 12) == "da"


def test_a_held_back_posture_and_its_twin_start_once(gestures):
    assert starts(gestures, [{"d": 0.5, "a": 0.4}] * 9 + [{"a": 0.5, "d": 0.4}] * 12) == "a"


@pytest.mark.parametrize("twin", "ai")
def test_a_stray_frame_does_not_double_a_posture_that_has_a_twin(gestures, twin):
    tied = [{"d": 0.5, twin: 0.4}]
    assert len(starts(gestures, tied * 9 + [{twin: 0.7, "d": 0.2}] + tied * 25)) == 1
