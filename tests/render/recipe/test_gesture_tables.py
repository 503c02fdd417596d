import pickle

import pytest

from handfarm.core.errors import HandfarmError
from handfarm.render.recipe import Recipe, load_recipe

EVERYDAY = {"recipe": "everyday", "only": ["five", "Fist", "point"]}


def test_the_built_in_recipes_have_their_gestures():
    assert load_recipe("motions").vocabulary == [
        "swipe-left", "swipe-right", "swipe-up", "swipe-down", "push", "circle", "cross", "plus",
        "v-mark", "wave", "grab", "release", "pinch", "turn-clockwise", "turn-anticlockwise",
    ]  # fmt: skip
    assert list(load_recipe("asl").gestures) == ["j", "z"]
    assert list(load_recipe("dgs").gestures) == list("jzäöüß")


def test_a_gesture_names_postures_and_survives_storing():
    gestures = {"grab": {"Posture": ["five", " FIST"]}, "z": [{"posture": "point", "path": "Left"}]}
    recipe = Recipe.from_dict({"include": [EVERYDAY], "gestures": gestures})
    assert recipe.vocabulary == ["five", "fist", "point", "grab", "z"]
    assert recipe.gestures["grab"][0].steps == [recipe.postures["five"], recipe.postures["fist"]]
    assert Recipe.from_dict(recipe.to_dict()) == pickle.loads(pickle.dumps(recipe)) == recipe


def test_an_included_gesture_needs_none_of_the_postures_that_it_names():
    recipe = Recipe.from_dict({"include": {"recipe": "asl", "only": "j"}})
    assert recipe.gestures_alone
    assert recipe.gestures["j"][0].steps == [load_recipe("asl").postures["i"]]


def test_without_drops_postures_and_gestures():
    recipe = Recipe.from_dict({"include": [{"recipe": "asl", "without": ["A", "z"]}]})
    assert recipe.vocabulary == list("bcdefghiklmnopqrstuvwxyj")


def test_a_posture_replaces_an_included_gesture_of_its_name(tmp_path):
    (tmp_path / "mine.toml").write_text('[postures.z]\nring = "straight"')
    recipe = Recipe.from_dict(
        {"include": ["asl", str(tmp_path / "mine.toml")], "postures": {"J": {}}}
    )
    assert not recipe.gestures and recipe.names[-2:] == ["z", "J"]


def test_a_gesture_replaces_an_included_posture_of_its_name():
    own = {"fist": {"posture": "fist", "path": "down"}}
    recipe = Recipe.from_dict({"include": [EVERYDAY], "gestures": own})
    assert recipe.names == ["five", "point"] and list(recipe.gestures) == ["fist"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"path": "lefft"}, "down-left"),
        ({"path": "left", "posture": "pont"}, "five, fist or point"),
        ({"path": "left", "posture": {"index": "strait"}}, "straight"),
        ({"twist": "left"}, "anticlockwise"),
        ({"posture": "five"}, "does not move"),
        ({"path": "left", "repeat": 0}, "repeat"),
        ({"path": ["left", "right", "up"], "repeat": 5}, "12 strokes"),
        ({"path": "left", "size_mm": [0.1, 0.3]}, "20 to 1000"),
        ({"twist": "clockwise", "size_mm": 100}, "no path"),
        ({"path": "left", "speed": 2}, "seconds"),
        ("left", "should be a table"),
    ],
)
def test_a_wrong_gesture_is_named_with_the_choices(table, words):
    with pytest.raises(HandfarmError, match=f'gesture "mine".*{words}'):
        Recipe.from_dict({"include": [EVERYDAY], "gestures": {"mine": table}})


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ({"include": {"recipe": "motions", "only": ["swipe"]}}, "swipe-left"),
        ({"postures": {"a": {}}, "gestures": {"a": {"path": "up"}}}, "named twice"),
        ({"free": True, "gestures": {"a": {"path": "up"}}}, "unlabelled"),
        ({"gestures": {str(n): {"path": "up"} for n in range(65)}}, "over 64"),
    ],
)
def test_a_wrong_recipe_of_gestures_is_refused(recipe, words):
    with pytest.raises(HandfarmError, match=words):
        Recipe.from_dict(recipe)
