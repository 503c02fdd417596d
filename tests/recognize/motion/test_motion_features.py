import numpy as np
import pytest
from support.movements import along, uneven_times

from handfarm.recognize.motion.detector import Trigger
from handfarm.recognize.motion.features import ABSENT, TICK_HZ, FeatureStream
from handfarm.recognize.motion.network import COMPLETED, UNDER_WAY

PATH = (0, 0, 0), (0.5, 0, 0), (1.3, 250, 40), (2, 100, -150)
TIMES = np.arange(61) / 30


def features(times, joints, **options):
    return FeatureStream(**options).push(times, joints)


def test_a_frame_at_a_time_gives_what_the_whole_clip_does():
    times = uneven_times(2, 40)
    joints = along(times, *PATH)
    joints[30:45] = np.nan
    stream = FeatureStream()
    rows = [stream.push(times[[i]], joints[[i]]) for i in range(len(times))]
    assert np.array_equal(np.concatenate(rows), features(times, joints))


@pytest.mark.parametrize("fps", [15, 20, 60, 120])
def test_the_frame_rate_hardly_matters(fps):
    times = np.concatenate([[0], uneven_times(2.1, fps)[1:]])
    usual = features(TIMES, along(TIMES, *PATH))
    assert len(usual) == 2 * TICK_HZ
    assert np.abs(features(times, along(times, *PATH))[: len(usual)] - usual).mean() < 0.02


def test_the_hands_size_and_place_and_the_clocks_zero_do_not_matter():
    joints = along(TIMES, *PATH)
    moved = features(TIMES + 1.8e9, 0.7 * joints + [300, -50, 200])
    assert moved == pytest.approx(features(TIMES, joints), abs=0.02)


def test_the_wrist_and_the_thumbs_base_are_not_needed():
    joints = along(TIMES, *PATH)
    whole, joints[:, :2] = features(TIMES, joints), np.nan
    assert np.array_equal(features(TIMES, joints), whole)


@pytest.mark.parametrize("seed", range(5))
def test_any_ten_joints_give_finite_features(seed):
    joints, random = along(TIMES, *PATH), np.random.default_rng(seed)
    for frame in joints:
        frame[random.permutation(21)[:11]] = np.nan
    assert np.isfinite(features(TIMES, joints, in_pixels=bool(seed % 2))).all()


def test_a_short_gap_is_bridged_and_a_long_one_is_an_absence():
    joints = along(TIMES, *PATH)
    joints[10:13] = joints[40:55] = np.nan
    absent = features(TIMES, joints)[:, ABSENT] > 0
    assert not absent[:19].any() and absent[21:26].all() and not absent[-1]


def reports(*stretches, gone_from=1000):
    """Each stretch is (ticks, probabilities of being completed), and perhaps of being under way.

    Gesture 1 is how a hand returns after gesture 0.
    """
    trigger = Trigger(0.85, np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]], bool))
    rows = []
    for ticks, completed, *under_way in stretches:
        row = [0] * 7
        row[COMPLETED], row[UNDER_WAY] = completed, under_way or [0, 0, 0]
        rows += [row] * ticks
    said = (
        trigger.step(tick / TICK_HZ, row, gone=tick >= gone_from) for tick, row in enumerate(rows)
    )
    return [gesture for gesture in said if gesture is not None]


def test_a_gesture_is_reported_once_however_its_probability_wavers():
    high, lower, none = [0.9, 0, 0], [0.3, 0, 0], [0, 0, 0]
    assert reports((20, high), (20, lower), (5, high), (1, none), (5, high)) == [0]
    assert reports((20, high), (5, none), (5, high)) == [0, 0]


def test_a_hand_that_goes_needs_as_much_certainty_as_any():
    assert not reports((5, [0, 0, 0.8]), gone_from=3)


def test_a_hand_that_goes_repeats_its_gesture_only_if_it_had_begun_it_again():
    high, none, begun = (5, [0.9, 0, 0]), (10, [0, 0, 0]), (3, [0, 0, 0], 0.6, 0, 0)
    assert reports(high, none, high, gone_from=15) == [0]
    assert reports(high, none, begun, high, gone_from=18) == [0, 0]


def test_a_prompt_return_is_not_reported_but_another_gesture_is():
    first, pause = (5, [0.9, 0, 0]), (8, [0, 0, 0])
    assert reports(first, pause, (5, [0, 0.9, 0])) == [0]
    assert reports(first, pause, (5, [0, 0, 0.9])) == [0, 2]
    assert reports(first, pause, pause, pause, (5, [0, 0.9, 0])) == [0, 1]
