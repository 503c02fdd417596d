import numpy as np
import pytest
import trimesh

from handfarm.core.imaging.skinning import SkinnedMesh
from handfarm.render.backends.raster import Layer, rasterise

LENS, SHAPE = np.array([110.0, 95.0, 41.3, 27.9]), (61, 83)
QUAD = np.array([[0, 1, 2], [0, 2, 3]])
SQUARE = np.array([[-1.0, -1], [-1, 1], [1, 1], [1, -1]])  # Anticlockwise to the camera.


def layer(vertices, faces, label=1, winding=1.0):
    labels = np.broadcast_to(label, len(faces))
    mesh = SkinnedMesh.bind(vertices, 0 * vertices, faces, labels, np.ones((len(vertices), 1)))
    return Layer(mesh, mesh.vertices[None], np.array([winding]))


def draw(*layers, lens=LENS, shape=SHAPE, size=None):
    depth, parts = rasterise(layers, lens[None], np.array([size or shape[::-1]]), shape)
    return depth[0], parts[0]


def rays(lens=LENS, shape=SHAPE):
    y, x = np.indices(shape)
    return (x - lens[2]) / lens[0], (y - lens[3]) / lens[1]


def plane(half, distance, slopes=(0, 0)):
    return np.column_stack([SQUARE * half, distance + SQUARE * half @ slopes])


@pytest.mark.parametrize("seed", range(8))
def test_a_tilted_plane_has_perspective_correct_depth_and_an_exact_outline(seed):
    slopes = np.random.default_rng(seed).uniform(-1, 1, 2)
    x, y = rays()
    z = 600 / (1 - slopes[0] * x - slopes[1] * y)
    inside = np.maximum(abs(x), abs(y)) * z < 140
    depth, parts = draw(layer(plane(140, 600, slopes), QUAD, 7))
    np.testing.assert_allclose(depth, z * inside, atol=2e-3)
    assert np.array_equal(parts, 7 * inside)


def test_a_floor_that_reaches_behind_the_camera_is_drawn_below_the_horizon_only():
    floor = np.column_stack([SQUARE[:, 0] * 1e4, np.full(4, 200), SQUARE[:, 1] * -5e3])
    with np.errstate(divide="ignore"):
        z = 200 / rays()[1]
    np.testing.assert_allclose(draw(layer(floor, QUAD))[0], z * ((z > 0) & (z < 5e3)), rtol=1e-5)


def test_nothing_behind_the_camera_is_drawn():
    assert not draw(layer(plane(500, -300), QUAD), layer(plane(500, -300), QUAD[:, ::-1]))[0].any()


def test_a_sphere_of_tiny_triangles_matches_the_ray_equation_with_no_cracks():
    ball, centre, radius = trimesh.creation.icosphere(5), np.array([30, -10, 400]), 80
    x, y = rays()
    a, b = x * x + y * y + 1, x * centre[0] + y * centre[1] + centre[2]
    miss = np.sqrt(centre @ centre - b * b / a)
    z = (b - np.sqrt(np.maximum(a * (radius**2 - miss**2), 0))) / a
    depth = draw(layer(ball.vertices * radius + centre, ball.faces))[0]
    np.testing.assert_allclose(depth[miss < 78], z[miss < 78], atol=0.15)
    assert not depth[miss > radius].any()


@pytest.mark.parametrize("seed", range(6))
def test_a_soup_of_triangles_matches_ray_casting(seed):
    random = np.random.default_rng(seed)
    sizes = np.geomspace(5, 400, 60)[:, None, None]
    soup = random.normal([0, 0, 500], 90, (60, 1, 3)) + sizes * random.normal(size=(60, 3, 3))
    soup = soup.astype(np.float32).astype(float)
    directions = np.stack([*rays(), np.ones(SHAPE)], axis=-1)
    shares = np.einsum("hwi,fij->fhwj", directions, np.linalg.inv(soup))
    hit = (shares >= 0).all(axis=-1) & (np.linalg.det(soup) < 0)[:, None, None]
    nearness = shares.sum(axis=-1) * hit
    depth, parts = draw(layer(soup.reshape(-1, 3), np.arange(180).reshape(-1, 3), range(1, 61)))
    seen = hit.any(axis=0)
    assert np.array_equal(parts, (nearness.argmax(axis=0) + 1) * seen)
    np.testing.assert_allclose(depth[seen], 1 / nearness.max(axis=0)[seen], rtol=1e-4)


def test_the_nearer_layer_wins_in_either_order():
    near, far = layer(plane(50, 300), QUAD, 2), layer(plane(900, 700), QUAD, 1)
    (depth, parts), (other, its_parts) = draw(near, far), draw(far, near)
    assert np.array_equal(depth, other) and np.array_equal(parts, its_parts)
    np.testing.assert_allclose(depth, np.where(parts == 2, 300, 700), rtol=1e-6)
    assert set(parts.ravel()) == {1, 2}


def test_a_mirrored_mesh_gives_the_mirrored_image():
    ball = trimesh.creation.icosphere(2)
    vertices, lens = ball.vertices * [60, 30, 45] + [25, 5, 400], np.array([100, 100, 41.0, 30.2])
    depth = draw(layer(vertices, ball.faces), lens=lens)[0]
    mirrored = draw(layer(vertices * [-1, 1, 1], ball.faces, winding=-1.0), lens=lens)[0]
    assert depth.any()
    np.testing.assert_allclose(mirrored, depth[:, ::-1], atol=0.01)


@pytest.mark.parametrize(
    ("shape", "size"),
    [((20, 21), (13, 9)), ((20, 21), (99, 99)), ((4, 3), (3, 4)), ((1, 1), (1, 1))],
)
def test_an_image_fills_its_size_and_no_more(shape, size):
    expected = np.zeros(shape)
    expected[: size[1], : size[0]] = 500
    depth = draw(layer(plane(5000, 500), QUAD), shape=shape, size=size)[0]
    np.testing.assert_allclose(depth, expected, rtol=1e-6)


def test_a_mesh_with_no_faces_or_no_winding_draws_nothing():
    nothing = np.empty((0, 3))
    assert not draw(layer(nothing, nothing), layer(plane(50, 300), QUAD, winding=0.0))[0].any()


def test_a_tall_thin_face_is_drawn_in_every_row():
    x, y = rays(shape=(400, 83))
    corners = np.array([[-100.0, -140, 500], [90, 1900, 500], [110, 1900, 500]])
    shares = np.stack([x, y, np.ones_like(x)], axis=-1) @ np.linalg.inv(corners)
    depth = draw(layer(corners, QUAD[:1]), shape=(400, 83))[0]
    assert depth.any() and np.array_equal(depth > 0, (shares >= 0).all(axis=-1))
