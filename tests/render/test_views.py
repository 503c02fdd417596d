import numpy as np
import pytest
from scipy import stats

from handfarm.core.camera import project
from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.handmodel import skeleton as sk
from handfarm.render import views
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import Recipe
from handfarm.render.samples import Sampler

WORDS = {"camera": [0, 0, -1], "away": [0, 0, 1], "up": [0, -1, 0], "down": [0, 1, 0]}


def assert_even_on_the_sphere(directions):
    """Bands of equal height and slices of equal angle have equal areas (Archimedes)."""
    x, y, z = directions.T
    counts = np.histogram2d(z, np.arctan2(y, x), 5, [(-1, 1), (-np.pi, np.pi)])[0]
    assert stats.chisquare(counts.ravel()).pvalue > 1e-3


def axes(count=60, tilt=0, **posture):
    """The thumb's edge, the pointing and the palm of flat hands, read from their joints."""
    recipe = Recipe.from_dict({"postures": {"p": posture}, "views": {"tilt": tilt}})
    indices, centres = np.arange(count), np.tile([0.0, 0, 600], (count, 1))
    hands = HandSampler(recipe).draw(Draws.of(0, indices), indices, centres)
    index, middle = (hands.joints[:, i] - hands.joints[:, 0] for i in (5, sk.MIDDLE_KNUCKLE))
    palm = np.cross(index, middle) * np.where(hands.left, -1, 1)[:, None]
    edge, pointing, palm = (
        v / np.linalg.norm(v, axis=1)[:, None] for v in (index - middle, middle, palm)
    )
    assert set(hands.left) == {False, True}
    assert (np.sum(palm * hands.rotation[..., 2], axis=1) > 0.99).all()
    np.testing.assert_allclose(np.linalg.det(hands.rotation), 1)
    return {"thumb_edge": edge, "pointing": pointing, "palm": palm}


def test_any_rotation_is_even_in_direction_and_roll():
    rotations = views.any_rotation(Draws.of(0, range(8000)))
    for axis in range(3):
        assert_even_on_the_sphere(rotations[:, axis])
    angle = np.arccos((np.trace(rotations, axis1=1, axis2=2) - 1) / 2)
    assert stats.kstest(angle, lambda a: (a - np.sin(a)) / np.pi).pvalue > 1e-3


def test_any_direction_covers_the_sphere():
    for directions in axes(1500, palm="any", pointing="any").values():
        assert_even_on_the_sphere(directions)


def test_a_tilt_is_even_over_its_patch_of_the_view_sphere():
    count, tilt = 8000, np.radians(45)
    square = np.tile(np.eye(3), (count, 1, 1))
    x, y, z = views.tilted(Draws.of(0, range(count)), square, np.full(count, tilt))[:, 2].T
    for values, limit in ((y, np.sin(tilt)), (np.arctan2(x, z), tilt)):
        assert stats.kstest(values, stats.uniform(-limit, 2 * limit).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("stated", "implied"),
    [
        ({}, {"palm": "camera", "pointing": "up"}),
        ({"palm": "away"}, {"pointing": "up"}),
        ({"palm": "side"}, {"pointing": "up"}),
        ({"palm": "up"}, {}),
        ({"palm": "down", "pointing": "camera"}, {}),
        ({"pointing": "down"}, {"palm": "camera"}),
        ({"pointing": "camera"}, {}),
        ({"pointing": "side", "palm": "away"}, {"thumb_edge": "up"}),
        ({"pointing": "side", "palm": "away", "thumb_edge": "down"}, {}),
    ],
)
def test_direction_words_hold_for_either_hand(stated, implied):
    found = axes(**stated)
    for key, word in (stated | implied).items():
        if word == "side":
            assert (abs(found[key][:, 0]) > 0.9).all() and np.ptp(found[key][:, 0]) > 1.8
        else:
            assert (found[key] @ WORDS[word] > 0.9).all(), key


def test_hands_stand_inside_the_image_and_the_range_of_distances():
    camera = {"frames": "whole", "width": 160, "height": 120, "focal": 125}
    recipe = {"postures": {"p": {}}, "camera": camera, "views": {"distance_mm": [300, 900]}}
    samples = Sampler(Recipe.from_dict(recipe)).draw(range(400))
    centres = samples.hands[0].centre
    pixels = project(samples.lenses, centres)
    assert ((pixels > 0) & (pixels < [159, 119])).all() and (pixels.std(axis=0) > 10).all()
    assert 300 <= centres[:, 2].min() < 380 and 800 < centres[:, 2].max() <= 900


SIMPLE = ["camera", "away", "side", "up", "down"]


@pytest.mark.parametrize("pointing", SIMPLE)
@pytest.mark.parametrize("palm", SIMPLE)
def test_a_pair_of_direction_words_is_one_orientation_up_to_mirroring(pointing, palm):
    lines = [abs(np.array(WORDS.get(word, [1, 0, 0]))) for word in (pointing, palm)]
    if lines[0] @ lines[1]:
        with pytest.raises(HandfarmError, match="conflict"):
            axes(pointing=pointing, palm=palm)
        return
    found = axes(pointing=pointing, palm=palm)
    for way in found.values():
        assert np.ptp(np.column_stack([abs(way[:, 0]), way[:, 1:]]), axis=0).max() < 0.4
    if not (lines[0] + lines[1])[1]:
        assert (found["thumb_edge"] @ WORDS["up"] > 0.9).all()


def test_a_hand_aimed_at_the_camera_is_upside_down_only_if_asked():
    assert (axes(pointing="camera")["thumb_edge"] @ WORDS["down"] < 0.3).all()
    asked = axes(pointing="camera", palm="side", thumb_edge="down")
    assert (asked["thumb_edge"] @ WORDS["down"] > 0.9).all()


@pytest.mark.slow
def test_free_poses_keep_to_a_tilt_that_is_given():
    def facing(**views):
        indices, centres = np.arange(200), np.tile([0.0, 0, 600], (200, 1))
        sampler = HandSampler(Recipe.from_dict({"free": True, "views": views}))
        return (
            sampler.draw(Draws.of(0, indices), indices, centres).rotation[..., 2] @ WORDS["camera"]
        )

    assert facing(tilt=10).min() > np.cos(np.radians(15))
    assert facing().min() < -0.9
