import numpy as np
import pytest

from handfarm.api import Camera, Frame
from handfarm.recognize.hand import Naming
from handfarm.recognize.hints import RunWatch

WALL = Frame("wall", np.full((8, 8), 900, "f4"), Camera(90, 90, 4, 4))
NAMED, REJECTED = [Naming("a", [("a", 1)], 1)], [Naming(None, [("a", 0)], 0)]


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ([[]] * 9 + [NAMED], "a hand was found in 1 of 10"),
        ([REJECTED] * 9 + [NAMED], "a posture was found in 1 of the 10"),
        ([[], NAMED, REJECTED] * 4, None),
        ([REJECTED], None),
        ([[]] * 400 + [NAMED] * 40, None),  # Nobody came for a while.
        ([[Naming(None, [], 0)]] * 9, None),  # The model has gestures alone.
        ([], None),
    ],
)
def test_only_a_run_that_goes_badly_points_to_diagnose(run, words):
    watch = RunWatch()
    assert not any([watch.see(WALL, hands) for hands in run])
    assert (words in watch.hint and "diagnose" in watch.hint) if words else watch.hint is None


def test_a_long_stream_with_no_hand_is_told_once():
    watch = RunWatch()
    (told,) = filter(None, [watch.see(WALL, []) for _ in range(2000)])
    assert "rig record" in told and "diagnose" in told
