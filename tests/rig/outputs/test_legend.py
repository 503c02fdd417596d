import pytest

from handfarm.handmodel.gesture import Gesture
from handfarm.handmodel.pair import Pair
from handfarm.handmodel.posture import Posture
from handfarm.rig.outputs.legend import gesture_words, pair_words, posture_words


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({}, "Fingers curled. Thumb across."),
        (
            {"index": "straight", "middle": "straight", "spread": "apart", "palm": "away"},
            "Index and middle straight and apart; the rest curled. Thumb across. "
            "Palm away from the camera.",
        ),
        (
            {"index": {"mcp": [0, 30]}, "middle": "any", "thumb": {"touches": "index"}},
            "Middle in any shape; index as pictured; the rest curled. Thumb on the index finger.",
        ),
        (
            {"thumb": "out", "pointing": "left", "palm": "any", "side": "right"},
            "Fingers curled. Thumb out. Pointing to your left, right hand only.",
        ),
    ],
)
def test_a_posture_is_put_into_words(table, words):
    assert posture_words(Posture.model_validate(table)) == words


def test_movements_and_pairs_are_put_into_words():
    wave = Gesture.model_validate({"posture": "five", "path": ["left", "right"], "repeat": 2})
    assert gesture_words(wave) == "Show “five”. Move left, then right, 2 times."
    grab = Gesture.model_validate({"posture": ["five", {}], "twist": "clockwise"})
    assert gesture_words(grab) == (
        "Go from “five” to “fingers curled, thumb across”. Turn the hand clockwise."
    )
    pair = Pair.model_validate({"first": "a", "second": "b", "where": "above", "touching": True})
    assert pair_words(pair) == "Two hands: “a” above “b”, touching."
