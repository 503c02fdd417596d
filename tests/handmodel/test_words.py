"""Left and right, and the words for the thumb, the wrist and tilts, measured on posed joints."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.postures import OPEN
from support.streams import posed

from handfarm.core.transforms import unit
from handfarm.handmodel import skeleton as sk

WAYS = {"left": (1, 0, 0), "right": (-1, 0, 0), "up": (0, -1, 0), "down": (0, 1, 0)}


def hands_of(**words):
    return posed(60, {"p": {"tilt": 0} | words})


def way(hands, start, end):
    return unit(hands.joints[:, end] - hands.joints[:, start])


def gap_mm(hands, tip):
    return np.linalg.norm(hands.joints[:, tip] - hands.joints[:, 4], axis=1)


@pytest.mark.parametrize("word", ["left", "right"])
def test_either_hand_points_and_faces_as_the_person_sees_it(word):
    pointing = hands_of(index="straight", pointing=word)
    assert 15 < pointing.left.sum() < 45 and (way(pointing, 0, 9) @ WAYS[word]).min() > 0.95
    facing = hands_of(palm=word, **dict.fromkeys(OPEN, "bent"))  # These fingers lead from the palm.
    assert 15 < facing.left.sum() < 45 and (way(facing, 9, 12) @ WAYS[word]).min() > 0.5


def test_a_posture_may_be_for_one_hand():
    hands = posed(60, {"l": {"side": "left"}, "r": {"side": "right"}, "e": {}})
    assert [set(hands.left[hands.posture == i]) for i in range(3)] == [{1}, {0}, {0, 1}]


@pytest.mark.parametrize("word", WAYS)
def test_the_thumb_points_where_it_is_told(word):
    assert (way(hands_of(thumb="out", thumb_pointing=word), 2, 4) @ WAYS[word]).min() > 0.95


def test_a_thumb_meets_several_fingertips():
    hands = hands_of(index="bent", middle="bent", thumb={"touches": ["index", "middle"]})
    assert max(gap_mm(hands, 8).max(), gap_mm(hands, 12).max()) < 32
    assert np.median(gap_mm(hands, 16)) > 35


def test_a_gap_is_kept_between_thumb_and_finger():
    touching, apart = (
        gap_mm(hands_of(index="curved", thumb={"touches": "index"} | more), 8)
        for more in ({}, {"gap_mm": [30, 40]})
    )
    assert 25 < np.median(apart) - np.median(touching) < 42 and apart.min() > touching.max()


@pytest.mark.parametrize(
    ("wrist", "least", "most"),
    [("flexed", 30, 85), ("extended", -80, -30), ({"flexion": [-5, 5]}, -15, 15)],
)
def test_the_wrist_bends_the_forearm_towards_or_away_from_the_palm(wrist, least, most):
    hands = hands_of(wrist=wrist, side="right")  # Its palm faces -z.
    forearm = unit(hands.points[:, sk.ELBOW] - hands.joints[:, 0])
    degrees = np.degrees(np.arctan2(-forearm[:, 2], forearm[:, 1]))
    assert least < degrees.min() and degrees.max() < most


@pytest.mark.parametrize(("axis", "name"), list(enumerate(["pitch", "yaw", "roll"])))
def test_each_axis_has_a_tilt_of_its_own(axis, name):
    tilt = {"pitch": 0, "yaw": 0, "roll": 0} | {name: 50}
    square, tilted = (hands_of(side="right", tilt=own).rotation for own in (0, tilt))
    turns = abs(Rotation.from_matrix(tilted @ square.mT).as_rotvec(degrees=True)).max(axis=0)
    assert 40 < turns[axis] <= 50.01 and np.delete(turns, axis).max() < 0.1
