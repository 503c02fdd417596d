from types import SimpleNamespace

import numpy as np
import pytest

from handfarm.core.transforms import rotation_from_yz
from handfarm.recognize.conditions import Narrower
from handfarm.recognize.rejection import Scores

UPRIGHT = rotation_from_yz((0, -1, 0), (0, 0, -1))


def confidence(words, scores):
    """Of a right fist, which scores best as the posture that is for the left hand."""
    postures = {"left-fist": [{"side": "left"}], "other": [words | {"side": "right"}]}
    model = SimpleNamespace(postures=list(postures), provenance={"recipe": {"postures": postures}})
    narrowed = Narrower(model)(Scores(np.array([scores]), np.array([1.0])), "right", UPRIGHT)
    assert narrowed.postures[0, 0] == 0
    return narrowed.confidence[0]


def test_a_twin_takes_over_the_score_of_a_posture_that_is_ruled_out():
    assert confidence({}, [0.9, 0.06]) == pytest.approx(0.96)


@pytest.mark.parametrize("words", [{"thumb": "alongside"}, {"palm": "away"}])
def test_another_posture_does_so_only_if_it_scored_nearly_as_much(words):
    assert confidence(words, [0.9, 0.06]) < 0.2
    assert confidence(words, [0.5, 0.46]) == pytest.approx(0.96)
