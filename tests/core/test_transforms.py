import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from handfarm.core import transforms as tf


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def square(transform):
    last = np.broadcast_to([0, 0, 0, 1], (*transform.shape[:-2], 1, 4))
    return np.concatenate([transform, last], axis=-2)


def test_rotations_match_scipy(random):
    angles = random.uniform(-7, 7, (20, 3))
    for axis in range(3):
        expected = Rotation.from_rotvec(angles * np.eye(3)[axis]).as_matrix()
        assert_allclose(tf.rotation_about(axis, angles[:, axis]), expected, atol=1e-12)
    expected = Rotation.from_euler("yxz", angles[:, [1, 0, 2]]).as_matrix()
    assert_allclose(tf.rotation_from_euler(angles), expected, atol=1e-12)


@pytest.mark.parametrize("apart", [1, 1e-4])
def test_a_rotation_from_two_axes_keeps_y_and_is_nearest_to_z(random, apart):
    y = random.normal(size=3)
    z = y + apart * random.normal(size=3)
    expected = Rotation.align_vectors([y, z], np.eye(3)[1:], weights=[np.inf, 1])[0]
    assert_allclose(tf.rotation_from_yz(y, z), expected.as_matrix(), atol=1e-6)


def test_lengths_and_cross_products_are_numpys(random):
    a, b = random.normal(size=(4, 1, 3)), random.normal(size=(5, 3))
    assert_allclose(tf.cross(a, b), np.cross(a, b), atol=1e-12)
    assert_allclose(tf.length(a), np.linalg.norm(a, axis=-1))


def test_a_camera_turns_to_a_point_by_the_shortest_way(random):
    for point in [*random.normal([0, 0, 600], 200, (5, 3)), [0, 0, 1.0], [1e-7, 0, 500]]:
        expected = Rotation.align_vectors([point], [[0, 0, 1]])[0].as_matrix()
        assert_allclose(tf.rotation_towards(np.array(point)), expected, atol=1e-7)


def test_transforms_behave_as_four_by_four_matrices_over_any_batch_axes(random):
    a, b = random.normal(size=(2, 1, 3, 4)), random.normal(size=(5, 3, 4))
    points = random.normal(size=(5, 3))
    assert_allclose(square(tf.compose(a, b)), square(a) @ square(b), atol=1e-12)
    assert_allclose(square(tf.invert(b)), np.linalg.inv(square(b)), atol=1e-8)
    expected = np.einsum("...ij,...j->...i", a, np.column_stack([points, np.ones(5)]))
    assert_allclose(tf.apply(a, points), expected, atol=1e-12)
    assert np.array_equal(tf.affine(b[..., :3], b[..., 3]), b)


def test_the_unit_of_nothing_is_nothing():
    assert_allclose(tf.unit([[0, 0, 0], [3, 0, 4]]), [[0, 0, 0], [0.6, 0, 0.8]])
