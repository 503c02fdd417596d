import numpy as np
import pytest
from support.streams import posed

from handfarm.core.draws import Draws
from handfarm.core.jobs.cache import workspace
from handfarm.core.jobs.runner import Runner
from handfarm.recognize.joints.features import describe_joints
from handfarm.render.recipe import Recipe
from handfarm.render.trackers import track
from handfarm.train.generated import Group
from handfarm.train.joints.fit import fit_joint_classifier

pytestmark = pytest.mark.slow

FLAT = dict.fromkeys(("index", "middle", "ring", "little"), "straight") | {"thumb": "out"}
THUMB = {"thumb": "out", "pointing": "side", "palm": "any"}
POSTURES = {
    "up": THUMB,
    "down": THUMB | {"thumb_edge": "down"},
    "point": {"index": "straight"},
    "palm": FLAT,
    "back": FLAT | {"palm": "away"},
}
RECIPE = Recipe.from_dict({"postures": POSTURES})


def fitted(recipe, seed, samples):
    with workspace() as cache:
        return fit_joint_classifier([Group.of(recipe, seed, samples)], cache, Runner(1))


@pytest.fixture(scope="module")
def classifier():
    return fitted(RECIPE, 0, 2500)


def answers(classifier, hands, lacking=()):
    """For each hand through a new tracker, the posture that is reported, or -1."""
    seen = track(Draws.of(5, range(len(hands.left))), hands.joints, missing=False)
    seen.joints[:, list(lacking)] = np.nan
    vectors = describe_joints(seen.joints, seen.in_pixels, np.where(hands.left, -1.0, 1)).vectors
    scores = classifier.scores(vectors)
    return np.where(scores.confidence >= classifier.threshold, scores.postures.argmax(axis=1), -1)


@pytest.mark.parametrize("lacking", [(), (0, 1), (0, 1, 5, 9, 13, 17), (0, 1, 7, 11, 15, 19)])
def test_new_hands_through_new_trackers_are_named_with_their_orientation(classifier, lacking):
    hands = posed(500, POSTURES)
    said = answers(classifier, hands, lacking)
    assert np.mean(said == hands.posture) > 0.88
    assert np.mean((said != hands.posture) & (said >= 0)) < 0.02


def test_postures_outside_the_recipe_are_rejected(classifier):
    others = {
        "victory": {"index": "straight", "middle": "straight", "spread": "apart"},
        "horns": {"index": "straight", "little": "straight"},
        "point-down": {"index": "straight", "pointing": "down"},
    }
    assert np.mean(answers(classifier, posed(300, others)) < 0) > 0.9


def test_one_posture_is_enough_and_the_same_seed_gives_the_same_bytes():
    recipe = Recipe.from_dict({"postures": {"point": POSTURES["point"]}})
    first, second = (fitted(recipe, 3, 300) for _ in range(2))
    assert first.files() == second.files()
    assert np.mean(answers(first, posed(100, {"point": POSTURES["point"]})) == 0) > 0.8
