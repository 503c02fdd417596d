import numpy as np

from handfarm.core.draws import Draws
from handfarm.core.joints import LEAST_JOINTS
from handfarm.handmodel.skeleton import POINTS_MM, hand_size
from handfarm.render.trackers import dropped_frames, track

HAND = POINTS_MM[:21] * [1, -1, -1] + [0, 80, 500]


def seen(count, joints=HAND, **options):
    return track(
        Draws.of(0, range(count)), np.broadcast_to(joints, (count, *joints.shape)), **options
    )


def test_a_samples_tracker_does_not_depend_on_its_batch():
    for row in 3, 7:
        alone = track(Draws.of(0, [row]), HAND[None])
        np.testing.assert_allclose(alone.joints[0], seen(9).joints[row], atol=1e-9)


def test_millimetres_stay_near_the_truth():
    joints = seen(500, pixels=False, missing=False).joints
    errors = np.linalg.norm(joints - HAND, axis=-1).mean(axis=1)
    assert 5 < np.median(errors) < 20 and errors.max() < 45
    assert 0.95 < np.median(hand_size(joints)) < 1.15


def test_a_tracker_keeps_its_character_through_a_clip():
    clips = seen(300, np.tile(HAND, (8, 1, 1)), pixels=False, missing=False).joints
    within, between = clips.std(axis=1).mean(), clips.mean(axis=1).std(axis=0).mean()
    assert 0.3 < within < between / 3


def test_landmarks_shrink_with_distance_and_have_their_depth_from_the_wrist():
    tracked = seen(200, np.stack([HAND, HAND + [0, 0, 500]]), missing=False)
    near, far = tracked.joints[tracked.in_pixels].swapaxes(0, 1)
    assert len(near) > 40 and not near[:, 0, 2].any()
    assert abs(np.median(hand_size(near) / hand_size(far)) - 2) < 0.1


def test_joints_go_missing_as_trackers_lack_them():
    missing = np.isnan(seen(1000).joints)
    assert (missing.all(axis=-1) == missing.any(axis=-1)).all()
    patterns = {tuple(np.flatnonzero(row)) for row in missing[..., 0]}
    assert {(), (0,), (0, 1), (0, 1, 5, 9, 13, 17), (0, 1, 7, 11, 15, 19)} <= patterns
    assert max(map(len, patterns)) <= 21 - LEAST_JOINTS


def test_some_trackers_drop_runs_of_frames():
    dropped = dropped_frames(Draws.of(0, range(400)), 100)
    assert 0.2 < dropped.any(axis=1).mean() < 0.5 and dropped.mean() < 0.05
    assert dropped[:, 1:][dropped[:, :-1]].mean() > 0.4
