import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from handfarm.core.draws import Draws
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.kinematics import pose_frames, pose_points
from handfarm.handmodel.population import draw_shapes


@pytest.fixture(params=range(3))
def hands(request):
    angles = np.random.default_rng(request.param).uniform(*sk.LIMITS, (8, len(sk.ANGLES)))
    return angles, draw_shapes(Draws.of(request.param, range(8))).points


def posed(**degrees):
    angles, rest = np.radians([[degrees.get(name, 0) for name in sk.ANGLES]]), sk.POINTS_MM[None]
    return dict(zip(sk.JOINTS, pose_points(pose_frames(angles, rest), rest)[0], strict=False))


def test_frames_match_a_chain_of_scipy_rotations(hands):
    for angles, points, frames in zip(*hands, pose_frames(*hands), strict=True):
        expected = {"palm": np.eye(4)}
        for hinge, angle, frame in zip(sk.HINGES, angles, frames, strict=False):
            turn, pivot = Rotation.from_rotvec(hinge.axis * angle), points[hinge.point]
            own = np.eye(4)
            own[:3, :3], own[:3, 3] = turn.as_matrix(), pivot - turn.apply(pivot)
            expected[hinge.name] = expected[hinge.parent] @ own
            assert_allclose(frame, expected[hinge.name][:3], atol=1e-9)


def test_bones_keep_their_lengths(hands):
    def lengths(points):
        digits = np.diff(points[:, sk.CHAINS], axis=2).reshape(len(points), -1, 3)
        return np.linalg.norm(np.hstack([digits, points[:, [sk.ELBOW]] - points[:, :1]]), axis=-1)

    assert_allclose(lengths(pose_points(pose_frames(*hands), hands[1])), lengths(hands[1]))


def test_zero_angles_give_the_rest_pose():
    assert_allclose(list(posed().values()), sk.POINTS_MM[:21], atol=1e-12)


def test_a_right_angle_at_the_knuckle_points_the_finger_out_of_the_palm():
    joints = posed(middle_mcp=90)
    # Buryanov and Kotiuk's bones, from the centre of the knuckle to that of the fingertip.
    length = 9 + 44.6 + 26.3 + 17.4 + 4.0 - 7.9
    assert_allclose(joints["middle_tip"] - joints["middle_mcp"], [0, 0, length], atol=0.5)


@pytest.mark.parametrize("finger", sk.FINGERS)
def test_spread_is_towards_the_thumb_and_moves_one_finger(finger):
    rest, spread = posed(), posed(**{f"{finger}_spread": 10})
    assert spread[f"{finger}_tip"][0] > rest[f"{finger}_tip"][0] + 10
    moved = {name for name in rest if not np.allclose(rest[name], spread[name])}
    assert moved == {f"{finger}_{joint}" for joint in ("pip", "dip", "tip")}
