import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from handfarm.core.draws import Draws
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.fitting import fit_joints
from handfarm.handmodel.kinematics import pose_frames, pose_points
from handfarm.handmodel.population import draw_shapes

COUNT = 30
LEFT = np.arange(COUNT) % 2 == 1


@pytest.fixture(scope="module")
def truth():
    random, shapes = np.random.default_rng(0), draw_shapes(Draws.of(0, range(COUNT)), children=0.3)
    angles = random.uniform(*sk.LIMITS, (COUNT, len(sk.ANGLES)))
    joints = pose_points(pose_frames(angles, shapes.points), shapes.points)[:, :21]
    joints[LEFT] *= [-1, 1, 1]
    turns = Rotation.random(COUNT, random).as_matrix()
    return angles, shapes, joints @ turns + random.uniform(-300, 300, (COUNT, 1, 3))


def test_a_fit_finds_the_side_the_angles_and_the_size(truth):
    angles, shapes, joints = truth
    fit = fit_joints(joints)
    assert (
        np.array_equal(fit.left, LEFT) and np.linalg.norm(fit.joints - joints, axis=-1).mean() < 0.7
    )
    assert np.degrees(abs(fit.angles - angles)[:, sk.PIP]).mean() < 2
    assert fit.shapes["length_mm"] == pytest.approx(shapes["length_mm"], rel=0.03)


def test_missing_joints_are_filled_in_and_other_rows_change_nothing(truth):
    joints = truth[2].copy()
    joints[:, [sk.WRIST, 7, 11]] = np.nan
    fit = fit_joints(joints)
    assert np.isnan(fit.errors_mm[:, 7]).all()
    assert np.linalg.norm(fit.joints - truth[2], axis=-1)[:, [7, 11]].mean() < 4
    assert fit_joints(joints[3:5]).angles == pytest.approx(fit.angles[3:5], abs=1e-9)


def test_one_person_has_one_hand(truth):
    joints = truth[2][0] + np.random.default_rng(1).normal(0, 2, (6, 21, 3))
    fit = fit_joints(joints, people=np.array([7, 7, 7, 7, 9, 9]))
    assert len(np.unique(fit.shapes.values, axis=0)) == 2


def test_recorded_poses_may_go_beyond_those_that_are_drawn():
    assert (sk.EXTREMES[0] < sk.LIMITS[0]).all() and (sk.EXTREMES[1] > sk.LIMITS[1]).all()
