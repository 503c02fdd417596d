from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sightings import hand

from handfarm.core.transforms import rotation_about
from handfarm.rig.defaults import HOLD_S
from handfarm.rig.events import Tracker
from handfarm.rig.smoothing import Steadier


def events(frames, fps=30):
    """A frame is a list of hands, or a letter: "." for a rejected hand and " " for none."""
    tracker, found = Tracker(), []
    for index, shown in enumerate(frames):
        if isinstance(shown, str):
            shown = {" ": [], ".": [hand(None)]}.get(shown, [hand(shown)])
        found += tracker.update(shown, index, index / fps)[1]
    return found


def story(*arguments):
    return " ".join("+-"[e.event == "end"] + e.posture for e in events(*arguments))


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ("aaaaaaaaaabbbbbbbbbb          ", "+a -a +b -b"),
        ("aaaaaaaaabaaa..aaaa  aaaabbaaa", "+a"),
        ("....bb......cc......b.c.b.c...", ""),
        ("aaaaaaaaaa.........aaaaaaaaaaa", "+a -a +a"),
        ("aaaaaaaaaaeebbbbbbbbbb", "+a -a +b"),
    ],
)
def test_stray_frames_neither_start_nor_end_a_posture(frames, expected):
    assert story(frames) == expected


@pytest.mark.parametrize("fps", [15, 30, 120, 1000])
def test_the_delay_is_the_hold_at_any_frame_rate(fps):
    start, end = events(" " * fps + "a" * 2 * fps + " " * fps, fps)
    assert start.time_s == pytest.approx(1 + HOLD_S, abs=1.01 / fps)
    assert end.time_s == pytest.approx(3 + HOLD_S, abs=1.01 / fps)


def test_one_frame_decides_nothing_however_slow_the_camera():
    assert story("  a  b  ", 1) == ""
    assert story("  aaa aaa", 1) == "+a"


def test_each_hand_has_events_of_its_own_in_whatever_order_they_come():
    left, right = hand("a", "left", -150), hand("a", "right", 150)
    frames = [[left, right], [right, left]] * 8 + [[hand("b", "right", 150), left]] * 10
    assert sorted((e.side, e.event, e.posture) for e in events(frames)) == [
        ("left", "start", "a"),
        ("right", "end", "a"),
        ("right", "start", "a"),
        ("right", "start", "b"),
    ]


def test_hands_of_unknown_side_are_told_apart_by_their_places():
    one, other = hand("a", None, -150), hand("b", None, 150)
    assert story([[one, other], [other, one]] * 8 + [[other]] * 10) == "+a +b -a"


def test_a_misread_side_or_a_leap_does_not_restart_a_posture():
    frames = [[hand("a")]] * 9 + [[hand("a", "left")]] * 30 + [[hand("a", "left", 400)]] * 9
    assert [(e.event, e.side) for e in events(frames + [[]] * 9)] == [
        ("start", "right"),
        ("end", "right"),
    ]


@pytest.mark.parametrize("gap", [0, 3, 10, 25])
def test_a_hand_that_takes_anothers_place_has_its_own_side(gap):
    frames = [[hand("a")]] * 60 + [[]] * gap + [[hand("b", "left")]] * 9
    starts = [e for e in events(frames) if e.event == "start"]
    assert [(e.posture, e.side) for e in starts] == [("a", "right"), ("b", "left")]
    assert (starts[0].hand != starts[1].hand) == (gap == 25)


def test_twins_give_one_event_that_names_both():
    frames = [[hand("v", v=0.55, two=0.4)], [hand("two", v=0.45, two=0.5)]] * 30
    assert [(e.posture, e.alike) for e in events(frames)] == [("v", ("two",))]
    assert [e.alike for e in events("aaaaaaaaabbbbbbbbb")] == [()] * 3


def test_a_score_at_the_threshold_keeps_a_posture_but_starts_none():
    doubtful = [[hand(None, a=0.45)]] * 30
    assert (story(doubtful), story([[hand("a")]] * 9 + doubtful)) == ("", "+a")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from("abc. "), st.integers(1, 12)), max_size=25))
def test_starts_and_ends_alternate_and_stand_on_what_was_shown(runs):
    frames = "".join(letter * count for letter, count in runs) + " " * 10
    found = events(frames)
    assert [e.event for e in found] == ["start", "end"] * (len(found) // 2)
    for start, end in zip(found[::2], found[1::2], strict=True):
        assert start.posture == end.posture == frames[start.frame]
        assert frames[: start.frame + 1].count(start.posture) >= 4
        assert end.frame - start.frame >= 3


def test_a_resting_hand_is_stilled_and_a_moving_one_hardly_lags():
    random, steadier = np.random.default_rng(0), Steadier()
    xs = np.concatenate([np.zeros(90), 20.0 * np.arange(30)])  # Then 0.6 m a second.
    raw, steady = [], []
    for x in xs:
        noisy = replace(
            hand("a", x=x + 2 * random.normal()),
            rotation=rotation_about(2, 0.03 * random.normal()),
            joints_mm=[x, 0, 700] + 2 * random.normal(size=(21, 3)),
            angles_deg={"index_mcp": 40 + 3 * random.normal()},
        )
        for seen, rows in (noisy, raw), (steadier(noisy, 1 / 30), steady):
            turn = np.degrees(seen.rotation[1, 0])
            rows.append([seen.centre_mm[0], seen.joints_mm[8, 0], turn, *seen.angles_deg.values()])
            assert np.allclose(seen.rotation.T @ seen.rotation, np.eye(3))
    raw, steady = np.array(raw), np.array(steady)
    assert (steady[10:90].std(axis=0) < 0.55 * raw[10:90].std(axis=0)).all()
    assert abs(steady[100:, :2] - xs[100:, None]).mean() < 10  # Half a frame.
    assert steady[:, 3].mean() == pytest.approx(40, abs=1)


def test_a_posture_ends_when_the_hand_takes_hold_of_something():
    holding = replace(hand(None, a=0.9), holding=True)
    assert story(["a"] * 20 + [[holding]] * 30) == "+a -a"
