import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.core.imaging.skinning import skin
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import PARTS, hand_bones, hand_mesh
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import BUILT_IN, Recipe, load_recipe


def draw(recipe, count, step=1):
    indices, centres = step * np.arange(count), np.tile([0.0, 0, 600], (count, 1))
    return HandSampler(recipe).draw(Draws.of(1, indices), indices, centres)


def draw_posture(count, hands=None, **posture):
    return draw(Recipe.from_dict({"postures": {"p": posture}, "hands": hands or {}}), count)


@pytest.fixture(scope="module", params=BUILT_IN)
def built_in(request):
    recipe = load_recipe(request.param)
    return recipe, draw(recipe, 480, step=41)  # Neighbours on a view sphere share their form.


def test_every_built_in_posture_is_possible_and_varies(built_in):
    recipe, hands = built_in
    HandSampler(recipe).check()
    assert set(hands.posture) == (set(range(len(recipe.names))) or {-1})
    for posture in set(hands.posture):
        assert np.degrees(hands.angles[hands.posture == posture].std(axis=0)).mean() > 3


def test_angles_keep_to_the_joints_limits(built_in):
    angles = built_in[1].angles
    assert (angles >= sk.LIMITS[0] - 1e-9).all() and (angles <= sk.LIMITS[1] + 1e-9).all()


def test_no_digit_passes_through_another(built_in):
    """Flesh gives, but the centre lines of two digits stay over half their breadth apart."""
    hands = built_in[1]
    # From a third of the way along the first bone, where the web ends, to inside the tip.
    weights = np.array([np.interp(np.linspace(0.35, 2.6, 30), range(4), w) for w in np.eye(4)]).T
    lines = weights @ hands.joints[:, 1:].reshape(-1, 5, 4, 3)
    radii = hands.shapes.radii @ weights.T
    for a, b in itertools.combinations(range(5), 2):
        distance = np.linalg.norm(lines[:, a, :, None] - lines[:, b, None], axis=-1)
        closeness = (distance / (radii[:, a, :, None] + radii[:, b, None])).min(axis=(1, 2))
        assert closeness.min() > 0.55, (a, b, hands.posture[closeness.argmin()])


@pytest.mark.parametrize("length", [150, 220])
@pytest.mark.parametrize("finger", sk.FINGERS)
def test_the_thumbs_skin_meets_the_fingertip_on_small_and_large_hands(finger, length):
    posture = dict.fromkeys(sk.FINGERS, "straight") | {finger: "curved"}
    hands = draw_posture(40, {"length_mm": length}, **posture, thumb={"touches": finger})
    mesh = hand_mesh()
    skins = skin(mesh, *hand_bones(hands.angles, hands.shapes))
    thumb, tip = (mesh.faces[mesh.parts == PARTS.index(f"{d}_3")] for d in ("thumb", finger))
    gaps = [cdist(s[thumb].mean(axis=1), s[tip].mean(axis=1)).min() for s in skins]
    assert np.median(gaps) < 2.5 and max(gaps) < 6


@pytest.mark.parametrize(
    ("word", "degrees"),
    [("straight", (0, 0, 0)), ("bent", (70, 5, 5)), ("curved", (35, 50, 30)),
     ("hooked", (10, 90, 55)), ("curled", (80, 100, 50)),
     ({"mcp": 30, "pip": 40, "dip": 20}, (30, 40, 20))],
)  # fmt: skip
def test_fingers_lie_around_the_degrees_that_their_word_stands_for(word, degrees):
    hands = draw_posture(200, **dict.fromkeys(sk.FINGERS, word), thumb="out")
    means = np.degrees(hands.angles[:, [sk.MCP, sk.PIP, sk.DIP]].mean(axis=(0, 2)))
    np.testing.assert_allclose(means, degrees, atol=12)


def test_crossed_fingers_swap_sides():
    hands = draw_posture(
        100, {"side": "right"}, index="straight", middle="straight", spread="crossed"
    )
    apart = (
        hands.joints[:, sk.JOINTS.index("index_tip")]
        - hands.joints[:, sk.JOINTS.index("middle_tip")]
    )
    assert ((apart * hands.rotation[..., 0]).sum(axis=1) < 0).mean() > 0.9


def test_an_impossible_posture_is_refused_by_name():
    far = {"little": {"mcp": -25}, "thumb": {"touches": "little"}}
    sampler = HandSampler(Recipe.from_dict({"postures": {"fist": {}, "far": far}}, "mine.toml"))
    with pytest.raises(HandfarmError, match=r'mine\.toml, posture "far".*impossible'):
        sampler.check()
