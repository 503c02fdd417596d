"""Lists of words, pairs of hands, and mistakes that are reported together."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handfarm.api import HandfarmError, Recipe
from handfarm.handmodel.posture import FINGER_WORDS

PAIR = {"first": "fist", "second": "fist"}


def variants(**words):
    return Recipe.from_dict({"postures": {"p": words}}).postures["p"]


def mistakes(**recipe):
    with pytest.raises(HandfarmError) as caught:
        Recipe.from_dict(recipe)
    return caught.value.args


WORDS = st.lists(st.sampled_from(FINGER_WORDS), min_size=1, max_size=3, unique=True)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(WORDS, WORDS)
def test_lists_give_every_combination(index, ring):
    made = [(own.index, own.ring) for own in variants(index=index, ring=ring)]
    assert made == [(first, second) for first in index for second in ring]


def test_combinations_that_conflict_are_left_out():
    made = variants(palm=["camera", "up"], pointing=["up", "camera"])
    assert [(own.palm, own.pointing) for own in made] == [("camera", "up"), ("up", "camera")]


def test_a_thumb_may_list_words_tables_and_places():
    out, *touching = variants(thumb=["out", {"touches": "index", "at": ["tip", "nail"]}])
    assert [out.thumb, *(own.thumb.at for own in touching)] == ["out", "tip", "nail"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ({"index": ["straight", "strait"]}, "strait"),
        ({"index": []}, "not a finger shape"),
        (dict.fromkeys(("index", "middle", "ring", "little"), ["bent"] * 9), "over 2000"),
        ({"pointing": "left", "palm": "right"}, "conflict"),
        ({"side": "left", "pointing": "left", "palm": "away", "thumb_edge": "up"}, "conflict"),
        ({"thumb_pointing": "up"}, 'goes with thumb = "out"'),
        ({"thumb": {"gap_mm": 20}}, "gap_mm but no finger"),
        ({"thumb": {"touches": ["index", "index"]}}, "twice"),
        ({"wrist": {"flexion": 120}}, "past the joint's limits"),
        ({"tilt": {"x": 10}}, "pitch, yaw or roll"),
    ],
)
def test_a_wrong_word_names_its_cause(words, cause):
    (message,) = mistakes(postures={"p": words})
    assert cause in message


def test_all_mistakes_are_reported_at_once():
    found = mistakes(
        postures={"a": {"index": "strait", "pinky": "bent"}, "b": {"palm": "front"}, "none": {}},
        gestures={"g": {"path": "lft"}},
        pairs={"p": {"first": "a", "second": "c"}},
        views={"tilt": -3},
    )
    for cause in "strait", "pinky", "front", "'none'", "lft", 'second = "c"', "views.tilt":
        assert sum(cause in message for message in found) == 1, cause
    assert len(found) == 7


def test_an_included_pair_brings_its_postures_and_survives_storing():
    recipe = Recipe.from_dict({"include": [{"recipe": "two-hands", "only": ["time-out"]}]})
    assert (recipe.names, list(recipe.pairs)) == (["flat-upright", "flat-level"], ["time-out"])
    assert Recipe.from_dict(recipe.to_dict()).pairs == recipe.pairs


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ({"first": "fist"}, "second is missing"),
        (PAIR | {"where": "near"}, "above, below"),
        (PAIR | {"meet": ["index", "index"]}, "goes with touching"),
    ],
)
def test_a_wrong_pair_names_its_cause(pair, cause):
    (message,) = mistakes(postures={"fist": {}}, pairs={"p": pair})
    assert cause in message


def test_a_posture_for_a_hand_that_is_never_drawn_is_refused():
    (message,) = mistakes(postures={"p": {"side": "left"}}, hands={"side": "right"})
    assert "not for the right hand" in message
