import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

from handfarm.core.draws import Draws
from handfarm.core.imaging.skinning import skin
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import PALM_PART, PARTS, hand_bones, hand_mesh, posed_hand
from handfarm.handmodel.population import draw_shapes

# ANSUR II, over its 4,082 men and 1,986 women.
ANSUR_LENGTH_MM = np.average([193.3, 181.1], weights=[4082, 1986])
ANSUR_BREADTH_MM = np.average([88.3, 78.2], weights=[4082, 1986])


def measure(count=400):
    """Flat bare hands: from the wrist to the fingertip, and across the knuckles."""
    shapes, mesh = draw_shapes(Draws.of(0, range(count)), gloves=0), hand_mesh()
    hands = skin(mesh, *hand_bones(np.zeros((count, len(sk.ANGLES))), shapes))
    thumb = np.char.startswith(np.array(PARTS)[mesh.parts], "thumb")
    skin_points = hands[:, np.setdiff1d(mesh.faces, mesh.faces[thumb])]
    x, y = skin_points[..., 0], skin_points[..., 1]
    index, little = (shapes.points[:, sk.JOINTS.index(f"{f}_mcp"), 1:2] for f in sk.FINGERS[::3])
    outer = np.where(abs(y - index) < 6, x, -np.inf).max(axis=1)
    inner = np.where(abs(y - little) < 6, x, np.inf).min(axis=1)
    return shapes, y.max(axis=1), outer - inner


def test_the_hand_is_one_closed_surface_of_about_4000_triangles():
    hand = posed_hand()
    assert hand.is_watertight and hand.is_winding_consistent
    assert hand.euler_number == 2 and hand.body_count == 1
    assert 3600 <= len(hand.faces) <= 4400
    assert hand.volume > 0 and hand.area_faces.min() > 0


def test_weights_add_up_and_every_part_has_skin():
    mesh = hand_mesh()
    np.testing.assert_allclose(
        np.add.reduceat(mesh.weights, mesh.starts[:-1]).ravel()[: len(mesh.vertices)], 1, atol=1e-6
    )
    assert set(mesh.parts) == set(range(PALM_PART - 1, len(PARTS)))


def test_each_fingertip_joint_lies_at_the_centre_of_the_rounded_end():
    skin_points, tips, radii = (
        cKDTree(posed_hand().vertices),
        sk.POINTS_MM[4:21:4],
        sk.RADII_MM[:, 3:],
    )
    assert skin_points.query(tips + radii * sk.DIGIT_FRAMES[:, :, 1])[0].max() < 4
    np.testing.assert_allclose(skin_points.query(tips)[0], radii[:, 0], atol=1.5)


def test_the_palm_is_as_deep_at_the_middle_knuckle_as_garretts():
    x, y, z = (posed_hand().vertices - sk.POINTS_MM[sk.MIDDLE_KNUCKLE]).T
    assert 27.6 <= np.ptp(z[np.hypot(x, y) < 8]) <= 32.9


@pytest.mark.parametrize("suffix", ["glb", "obj", "ply"])
def test_an_exported_hand_reads_back(tmp_path, suffix):
    hand = posed_hand(sk.LIMITS[1] / 3)
    hand.export(tmp_path / f"hand.{suffix}")
    read = trimesh.load(tmp_path / f"hand.{suffix}", force="mesh", process=False)
    unit_mm = 1000 if suffix == "glb" else 1  # glTF is in metres.
    np.testing.assert_allclose(unit_mm * read.triangles, hand.triangles, atol=1e-4)
    assert read.is_watertight


def test_the_population_has_the_size_of_ansurs():
    shapes, length, breadth = measure()
    assert length.mean() == pytest.approx(ANSUR_LENGTH_MM, rel=0.05)
    assert breadth.mean() == pytest.approx(ANSUR_BREADTH_MM, rel=0.05)
    assert length.min() < 160 and length.max() > 212
    assert 0.45 < np.corrcoef(length, breadth)[0, 1] < 0.8
    np.testing.assert_allclose(length, shapes["length_mm"], rtol=0.03)
    np.testing.assert_allclose(breadth, shapes["breadth_mm"], rtol=0.08)
