import numpy as np
import pytest

from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.posture import DIRECTIONS
from handfarm.render.portraits import (
    from_the_front,
    from_the_side,
    lit_hands,
    plain_sampler,
    portraits,
    typical_hand,
)
from handfarm.render.recipe import Recipe

PIXELS = 128
WAYS = [{"pointing": way} for way in DIRECTIONS] + [{"palm": way} for way in DIRECTIONS]


def recipe_of(**postures):
    return Recipe.from_dict({"postures": postures})


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_raised_finger_stands_out_in_both_views_however_the_hand_is_held(way):
    sampler = plain_sampler(recipe_of(fist=way, point=way | {"index": "straight"}))
    for view in from_the_front, from_the_side:
        fist, point = (lit_hands(view(typical_hand(sampler, k)), PIXELS)[0] > 0 for k in (0, 1))
        lengths = [np.ptp(np.argwhere(mask), axis=0).max() for mask in (fist, point)]
        assert lengths[1] > lengths[0] + 10


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_two_views_are_far_apart_and_neither_is_a_mirror_image(way):
    hand = typical_hand(plain_sampler(recipe_of(a=way)), 0)
    front, side = (
        view(hand).camera_from_hand[0, :, :3] for view in (from_the_front, from_the_side)
    )
    assert np.linalg.det(side @ front.T) == pytest.approx(1)
    assert front[2] @ side[2] < np.cos(np.radians(35))


def test_a_hand_that_faces_the_camera_is_drawn_as_the_camera_sees_it():
    hand = typical_hand(plain_sampler(recipe_of(a={"thumb": "out"})), 0)
    assert from_the_front(hand).points == pytest.approx(hand.points)
    assert hand.points[0, sk.MIDDLE_KNUCKLE, 1] < hand.points[0, sk.WRIST, 1]
    assert not lit_hands(hand, PIXELS)[0, -1].any()  # The arm ends within the picture.


def test_a_portrait_depends_on_no_other_posture():
    alone = portraits(recipe_of(a={"ring": "hooked"}), np.arange(1), 48)
    among = portraits(recipe_of(b={}, a={"ring": "hooked"}), np.arange(2), 48)
    assert (alone[0] == among[1]).all() and (among[0] != among[1]).any()
