import numpy as np
import pytest
from support.postures import OPEN

from handfarm.handmodel.free import random_posture
from handfarm.handmodel.posture import Posture
from handfarm.handmodel.skeleton import FINGERS
from handfarm.render.recipe import Recipe
from handfarm.render.recipe.forming import formable
from handfarm.train.check.changes import better_views, other_directions, other_shapes, with_change
from handfarm.train.check.suggestions import reachable

PURSE = dict.fromkeys(FINGERS, "bent") | {"thumb": {"touches": "middle"}}
OPENNESS = {"straight": "open", "curled": "closed"}


def changes_for(*tables):
    variants = list(map(Posture.model_validate, tables))
    return [*other_shapes(variants), *other_directions(variants), *better_views(variants)]


@pytest.mark.parametrize("seed", range(5))
def test_no_change_opens_or_closes_a_finger_or_moves_a_thumb_that_is_placed(seed):
    random = np.random.default_rng(seed)
    for before in (random_posture(random) for _ in range(60)):
        for change in other_shapes([before]):
            after = with_change(before, change)
            for old, new in zip(before.fingers, after.fingers, strict=True):
                assert old == "any" or OPENNESS.get(old) == OPENNESS.get(new)
            if before.thumb not in ("across", "alongside", "any"):
                assert after.thumb == before.thumb
            assert (after.thumb == "out") <= (before.thumb in ("out", "any"))
            assert before.spread in ("any", after.spread)


def test_a_purse_keeps_its_thumb_and_its_fingers_stay_alike():
    changes = changes_for(PURSE)
    assert dict.fromkeys(FINGERS, "curved") in changes
    for change in changes:
        assert "thumb" not in change and len({change.get(finger) for finger in FINGERS}) == 1


@pytest.mark.parametrize("aim", [{"pointing": "side"}, {"thumb_pointing": "up"}])
def test_a_thumbs_up_keeps_its_aim(aim):
    for change in changes_for({"thumb": "out"} | aim):
        assert change.get("pointing") in (None, aim.get("pointing")) and "thumb" not in change


def test_a_change_must_suit_every_variant():
    assert {"thumb": "alongside"} in changes_for({}, {"thumb": "alongside"})
    assert {"thumb": "alongside"} not in changes_for({}, {"thumb": "out"})


@pytest.mark.parametrize(
    ("table", "moved"),
    [
        (OPEN | {"thumb": {"touches": "middle"}}, [FINGERS, ("middle",)]),
        (OPEN | {"thumb": {"touches": list(FINGERS)}}, [FINGERS]),
        ({"index": "straight", "thumb": {"touches": "index"}}, [("index",)]),
        ({"little": {"mcp": [-20, -15]}, "thumb": {"touches": "little"}}, [("little",)]),
    ],
)
def test_fingers_are_brought_to_a_thumb_that_cannot_reach_them(table, moved):
    recipe = Recipe.from_dict({"postures": {"a": table}})
    (posture,), hands = recipe.postures["a"], recipe.settings.hands
    changes = [suggestion.change for suggestion in reachable(recipe, "a", posture)]
    assert list(map(tuple, changes)) == moved and not formable([posture], hands).any()
    assert formable([with_change(posture, change) for change in changes], hands).all()
