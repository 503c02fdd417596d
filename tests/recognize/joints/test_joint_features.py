import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.streams import posed

from handfarm.core.transforms import MIRROR
from handfarm.handmodel.skeleton import hand_size
from handfarm.recognize.joints.completion import completed
from handfarm.recognize.joints.features import FEATURES, describe_joints

LACKING = st.lists(st.integers(0, 20), max_size=11)
SEEDED = settings(max_examples=25, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def hands():
    return posed(60)


def without(joints, lacking):
    joints = joints.copy()
    joints[..., list(lacking), :] = np.nan
    return joints


def describe(joints, sign=0.0):
    return describe_joints(joints, np.zeros(len(joints), bool), np.full(len(joints), sign))


@pytest.mark.parametrize(
    ("lacking", "most_mm"),
    [((0,), 10), ((0, 1), 20), ((0, 1, 7, 11, 15, 19), 10), ((0, 1, 5, 9, 13, 17), 22)],
)
def test_missing_joints_are_filled_in_near_their_true_places(hands, lacking, most_mm):
    errors = np.linalg.norm(completed(without(hands.joints, lacking)) - hands.joints, axis=-1)
    assert errors[:, lacking].mean() < most_mm
    assert not np.delete(errors, lacking, axis=1).any()


@SEEDED
@given(lacking=LACKING, seed=st.integers(0, 99))
def test_filling_in_follows_the_hand_whatever_else_is_in_the_batch(hands, lacking, seed):
    linear, joints = 3 * Rotation.random(rng=seed).as_matrix() * MIRROR, hands.joints[:3].copy()
    joints[0], joints[2] = without(joints[0], [4]), without(joints[2], lacking)
    moved = completed(joints @ linear + 5000)[2]
    np.testing.assert_allclose(moved, completed(joints[2:])[0] @ linear + 5000, atol=1e-5)


@SEEDED
@given(lacking=LACKING, scale=st.floats(0.2, 9), sign=st.sampled_from([-1.0, 0.0, 1.0]))
def test_features_ignore_place_size_and_a_mirror(hands, lacking, scale, sign):
    joints = without(hands.joints[:5], lacking)
    vectors = describe(joints, sign).vectors
    assert vectors.shape == (5, FEATURES) and np.isfinite(vectors).all()
    other = describe(scale * joints * MIRROR + [40, -70, 900], -sign).vectors
    np.testing.assert_allclose(other, vectors, atol=1e-5)


def test_features_keep_orientation(hands):
    upright, upended = describe(hands.joints), describe(hands.joints * [-1, -1, 1])
    assert np.linalg.norm(upright.vectors - upended.vectors, axis=1).min() > 1


def test_size_and_side_are_those_of_the_generated_hands(hands):
    described = describe(hands.joints)
    np.testing.assert_allclose(described.sizes, hand_size(hands.joints), rtol=1e-6)
    assert np.mean((described.rightness < 0) == hands.left) > 0.97


def test_joints_on_one_line_still_give_numbers():
    described = describe(np.outer(np.arange(21.0), [0, 9, 0])[None])
    assert np.isfinite(described.vectors).all() and np.isfinite(described.rotations).all()
