import numpy as np
import pytest

from handfarm.core.imaging.skinning import SkinnedMesh, skin


def random_mesh(random):
    weights = random.random((50, 6)) * (random.random((50, 6)) < 0.3)
    weights[np.arange(50), random.integers(6, size=50)] += 0.2
    weights /= weights.sum(axis=1, keepdims=True)
    vertices, normals = random.normal(0, 50, (50, 3)), random.normal(size=(50, 3))
    return SkinnedMesh.bind(vertices, normals, np.zeros((1, 3)), np.zeros(1), weights), weights


@pytest.mark.parametrize("seed", range(4))
def test_skinning_matches_the_dense_formula(seed):
    random = np.random.default_rng(seed)
    mesh, weights = random_mesh(random)
    bones, padding = random.normal(size=(3, 6, 3, 4)), random.normal(size=(3, 6))
    padded = mesh.vertices + padding[..., None, None] * mesh.normals
    moved = np.einsum("nbij,nbvj->nbvi", bones[..., :3], padded) + bones[:, :, None, :, 3]
    expected = np.einsum("vb,nbvi->nvi", weights, moved)
    np.testing.assert_allclose(skin(mesh, bones, padding), expected, atol=1e-3)


def test_bones_that_move_together_carry_the_mesh_rigidly():
    mesh = random_mesh(np.random.default_rng(0))[0]
    quarter_turn = np.array([[0, -1, 0, 10], [1, 0, 0, 20], [0, 0, 1, 30]])
    x, y, z = mesh.vertices.T
    posed = skin(mesh, np.tile(quarter_turn, (1, 6, 1, 1)))[0]
    np.testing.assert_allclose(posed.T, [10 - y, 20 + x, 30 + z], atol=1e-3)
