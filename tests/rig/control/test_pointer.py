from dataclasses import replace

import numpy as np
import pytest
from support.sightings import hand
from support.visitors import FIST, OPEN, PINCH, Visitor

from handfarm.handmodel import skeleton as sk
from handfarm.rig.control.gate import Gate
from handfarm.rig.control.pointer import strengths
from handfarm.rig.control.settings import Control
from handfarm.rig.events import Tracker

HOME = np.array([0, 0, 700])


def followed(*visitors, noise_mm=0.0, hidden=(), **cursor):
    """Each frame's controls, and all events, for the visitors' true joints."""
    tracker, gate, random = Tracker(), Gate(Control(cursor=cursor)), np.random.default_rng(0)
    controls, events = [], []
    for i in range(round(30 * visitors[0].seconds)):
        hands = []
        for visitor in () if i in hidden else visitors:
            joints = visitor.hands(i / 30).joints[0] + noise_mm * random.normal(size=(21, 3))
            seen = hand(None, visitor.side)
            hands.append(replace(seen, centre_mm=sk.palm_centre(joints), joints_mm=joints))
        passed = gate.update(*tracker.update(hands, i, i / 30), i, i / 30)
        controls.append(passed.controls)
        events += [f"{event.event} {event.posture}" for event in passed.events]
    return controls, events


def cursors(controls):
    return np.array([now.hands[0].cursor for now in controls])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", [0.65, 1.2])
def test_strengths_span_their_range_for_any_size_of_hand(seed, scale):
    open_, pinch, fist = (
        strengths(scale * Visitor(HOME, words, seed=seed).hands(0).joints[0])
        for words in (OPEN, PINCH, FIST)
    )
    assert max(open_) < 0.1 and pinch.pinch > 0.9 and pinch.grab < 0.1 and fist.grab > 0.9


def test_the_cursor_goes_the_way_that_the_person_sees_their_hand_go():
    person = Visitor(HOME).go(0.5).go(0.5, HOME + [80, -50, 0]).go(0.5).go(0.5, HOME - [400, 0, 0])
    path = cursors(followed(person)[0])
    assert path[10] == pytest.approx([0.5, 0.5])
    assert path[44] == pytest.approx([0.25, 0.25], abs=0.02)  # Their left is +x.
    assert path[-1][0] == 1


def test_a_stated_centre_fixes_the_screen_in_space():
    controls, _ = followed(Visitor(HOME).go(0.2), centre_mm=[100, 50], width_mm=400)
    assert controls[-1].hands[0].cursor == pytest.approx([0.75, 0.25])


def test_the_cursor_rests_with_a_noisy_hand_and_keeps_up_with_a_fast_one():
    person = Visitor(HOME).go(2).go(1.5, HOME - [400, 0, 0])  # 0.5 m a second at frame 82.5
    path = 2000 * (cursors(followed(person, noise_mm=2, width_mm=2000, height_mm=2000)[0]) - 0.5)
    assert np.sqrt(path[15:60].var(axis=0).sum()) < 0.5
    assert 0 < 200 - path[82:84, 0].mean() < 15  # That is 30 ms.


@pytest.mark.parametrize(("words", "name"), [(PINCH, "pinch"), (FIST, "grab")])
def test_closing_the_hand_presses_once_and_leaves_the_cursor_where_it_was(words, name):
    drift = HOME + [5, 6, 0]  # A tracker's estimate of the palm shifts as the fingers close.
    person = Visitor(HOME).go(0.5).go(0.3, drift, words).go(0.4).go(0.3, HOME, OPEN).go(0.3)
    controls, events = followed(person, noise_mm=0.5)
    assert events == [f"press {name}", f"release {name}"]
    assert (np.ptp(cursors(controls)[10:], axis=0) * [320, 200]).max() < 2
    assert not any(now.hands[0].drag for now in controls)


def test_a_drag_is_the_cursors_travel_since_the_press():
    person = Visitor(HOME).go(0.4).go(0.2, words=PINCH).go(0.3).go(0.6, HOME + [-80, 50, 0]).go(0.3)
    assert followed(person)[0][-1].hands[0].drag == pytest.approx([0.25, 0.25], abs=0.02)


def test_two_pressed_hands_zoom_by_the_ratio_of_their_distances():
    people = [
        Visitor(HOME + [100 * way, 0, 0], side=side).go(0.4).go(0.2, words=PINCH).go(0.4)
        .go(0.6, HOME + [200 * way, 0, 0]).go(0.3).go(0.2, words=OPEN).go(0.3)
        for way, side in ((1, "left"), (-1, "right"))
    ]  # fmt: skip
    controls, events = followed(*people)
    assert [controls[i].zoom for i in (5, 28, 55, -1)] == [
        None, pytest.approx(1, abs=0.01), pytest.approx(2, abs=0.05), None,
    ]  # fmt: skip
    assert [event for event in events if "zoom" in event] == ["press zoom", "release zoom"]


def test_a_hand_that_arrives_closed_presses_nothing():
    assert followed(Visitor(HOME, FIST).go(1))[1] == []


@pytest.mark.parametrize(("frames", "after"), [(5, []), (15, ["release pinch"])])
def test_a_press_outlasts_a_blink_and_never_repeats_when_the_hand_returns(frames, after):
    person = Visitor(HOME).go(0.3).go(0.2, words=PINCH).go(1.5)
    assert followed(person, hidden=range(25, 25 + frames))[1] == ["press pinch", *after]
