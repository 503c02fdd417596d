from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sightings import hand

from handfarm.rig.control.gate import Gate
from handfarm.rig.control.settings import Control
from handfarm.rig.events import Event, Tracker

ZONE = {"zone": {"x_mm": [-200, 200], "z_mm": [400, 900]}}
WAKE = {"wake": {"posture": "open", "hold_s": 0.5, "timeout_s": 2}}


def passed(frames, swipes=(), **control):
    """Hand 0 ends a swipe in each frame of `swipes`."""
    tracker, gate, results = Tracker(), Gate(Control(**control)), []
    for i, hands in enumerate(frames):
        steady, events = tracker.update(hands, i, i / 30)
        if i in swipes:
            start = Event("start", "swipe", "right", i, i / 30, moving=True)
            events += [start, replace(start, event="end")]
        results.append(gate.update(steady, events, i, i / 30))
    return results


def story(frames, swipes=(), **control):
    events = [event for result in passed(frames, swipes, **control) for event in result.events]
    signs = {"start": "+", "end": "-"}
    return " ".join(signs[e.event] + e.posture if e.event in signs else e.event for e in events)


def test_with_no_settings_everything_passes():
    both = [hand("a", x=-300), hand("b", x=300, z=3000)]
    assert story([both] * 20 + [[]] * 9, [15]) == "+a +b +swipe -swipe -b -a"


def test_nothing_of_a_hand_outside_the_zone_passes():
    frames = [[hand("theirs", x=400), hand("ours")]] * 30
    assert story(frames, [20], **ZONE) == "+ours"
    assert {h.candidates[0][0] for result in passed(frames, **ZONE) for h in result.hands} == {
        "ours"
    }


def test_a_posture_starts_on_entering_the_zone_and_ends_on_leaving_it():
    frames = [[hand("a", x=x)] for x in range(-400, 400, 10)]
    start, end = (event for result in passed(frames, **ZONE) for event in result.events)
    assert start.centre_mm[0] == pytest.approx(-195, abs=6)
    assert 200 < end.centre_mm[0] < 240


def test_a_hand_that_trembles_on_the_edge_stays_in():
    assert story([[hand("a", x=x)] for x in ([190] * 15 + [212] * 15) * 3], **ZONE) == "+a"


@pytest.mark.parametrize(
    ("xs", "reported"),
    [
        ([0] * 20 + [100, 200, 300, 400, 400], True),
        ([400] * 20 + [300, 200, 100, 100, 100], False),
        ([300] * 12 + [150] * 3 + [300] * 10, False),
    ],
)
def test_a_swipe_may_leave_the_zone_but_must_begin_well_inside(xs, reported):
    assert bool(story([[hand(None, x=x)] for x in xs], [24], **ZONE)) == reported


@pytest.mark.parametrize(
    ("hands", "expected"),
    [("all", "+a +b -a"), ("first", "+a -a +b"), ("nearest", "+a -a +b")],
)
def test_control_passes_to_the_nearer_hand_or_once_the_first_has_gone(hands, expected):
    far, near = hand("a", x=-200, z=800), hand("b", x=200, z=500)
    frames = [[far]] * 20 + [[far, near]] * 20 + [[near]] * 50
    assert story(frames, hands=hands) == expected
    assert ("+b" in story(frames[:40], hands=hands)) == (hands != "first")


def test_two_hands_about_as_near_do_not_take_turns():
    frames = [[hand("a", x=-200), hand("b", x=200, z=z)] for z in ([730] * 20 + [670] * 20) * 2]
    assert story(frames, hands="nearest") == "+a"


def test_an_ignored_posture_is_known_but_never_reported():
    frames = [[hand("a")]] * 15 + [[hand("b")]] * 15
    assert story(frames, [14], ignore=["a", "swipe"]) == "+b"
    assert {h.posture for r in passed(frames, ignore=["a"]) for h in r.hands} == {None, "b"}


def test_a_held_posture_wakes_it_and_it_sleeps_when_nothing_happens():
    show = {name: [[hand(name)]] for name in ("a", "b", "open", None)}
    frames = show["a"] * 15 + show["open"] * 30 + show["b"] * 15 + show[None] * 70 + show["a"] * 15
    assert story(frames, [10, 140], **WAKE) == "wake +b -b sleep"
    assert [passed(frames, **WAKE)[i].awake for i in (10, 50, 140)] == [False, True, False]


def test_commands_keep_it_awake():
    frames = [[hand("open")]] * 30 + [[hand(None)]] * 150
    assert story(frames, [70, 120, 170], **WAKE) == "wake" + " +swipe -swipe" * 3


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([[hand("open")]] * 12 + [[]] * 30, id="brief"),
        pytest.param([[hand("open", x=x)] for x in range(-200, 200, 8)], id="moving"),
        pytest.param([[hand("open", x=500)]] * 50, id="outside"),
    ],
)
def test_a_passing_open_hand_wakes_nothing(frames):
    assert story(frames, **WAKE, **ZONE) == ""


def test_a_gesture_may_wake_it():
    assert story([[hand("a")]] * 30, [20], wake={"posture": "swipe"}) == "wake +a"


def test_the_hand_that_wakes_it_is_the_first():
    early, waker = hand("a", x=-200), hand("open", x=200)
    frames = [[early]] * 9 + [[early, waker]] * 30 + [[early, hand("b", x=200)]] * 15
    assert story(frames, hands="first", **WAKE) == "wake +b"


SHOWN = st.tuples(st.sampled_from(["a", "open", None]), st.sampled_from([-400, -150, 150, 400]))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.tuples(st.lists(SHOWN, max_size=2), st.integers(1, 25)), max_size=8),
    st.sampled_from(["all", "first", "nearest"]),
    st.sampled_from([{}, ZONE, WAKE, ZONE | WAKE]),
)
def test_whatever_happens_each_start_gets_one_end(runs, hands, control):
    frames = [[hand(name, x=x) for name, x in shown] for shown, count in runs for _ in range(count)]
    held = Counter()
    for result in passed(frames + [[]] * 80, hands=hands, **control):
        for event in result.events:
            held[event.posture, event.hand] += 1 if event.opens else -1
            assert held[event.posture, event.hand] in (0, 1)
        assert hands == "all" or sum(n for (name, _), n in held.items() if name == "a") <= 1
    assert held.total() == 0


def test_a_posture_that_starts_just_before_an_outage_is_reported_once():
    tracker, gate, events = Tracker(), Gate(Control()), []
    for i in range(40):
        if not events:
            frame, hands = i, [hand("a")]
        else:  # The frame's number stands still.
            hands = []
        events += gate.update(*tracker.update(hands, frame, i / 30), frame, i / 30).events
    assert [event.event for event in events] == ["start", "end"]
