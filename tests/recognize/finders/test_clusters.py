"""The range-data paper's stages, one by one."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from sklearn.mixture import GaussianMixture

from handfarm.core.camera import Camera
from handfarm.core.frames.frame import Frame
from handfarm.core.imaging.crop import CENTRE, EMPTY, HAND_CUBE, crop
from handfarm.handmodel.mesh import PALM_PART
from handfarm.recognize.finders.clusters import forearm
from handfarm.recognize.finders.clusters.hands import cut_out_hands
from handfarm.recognize.finders.clusters.pose import (
    Sighting,
    compensated,
    estimate_rotation,
    redraw,
    sight,
)
from handfarm.recognize.finders.clusters.segmentation import background_mm

CAMERA = Camera.centred(300, 320, 240)
PERSON = {"scene": {"body": 1, "desk": 0, "clutter": 0}}
FIVE = {
    "five": dict.fromkeys(("index", "middle", "ring", "little"), "straight")
    | {"spread": "apart", "thumb": "out"}
}


def mask_of(hand, frame):
    left, top = np.rint(frame.camera.lens - hand.lens)[2:].astype(int)
    mask = np.zeros(frame.depth.shape, bool)
    mask[top:, left:][: hand.depth.shape[0], : hand.depth.shape[1]] = hand.depth > 0
    return mask


def overlaps(frames, made):
    for frame, parts in zip(frames, made.parts, strict=True):
        truth = (parts >= PALM_PART) & (frame.depth > 0)
        masks = (mask_of(hand, frame) for hand in cut_out_hands(frame))
        yield max(((mask & truth).sum() / (mask | truth).sum() for mask in masks), default=0)


def test_otsus_threshold_parts_a_person_from_the_wall():
    random = np.random.default_rng(0)
    depth = np.concatenate([random.normal(700, 60, 3000), random.normal(1600, 20, 9000), [0] * 99])
    assert 900 < background_mm(depth) < 1500


def test_hand_masks_agree_with_the_part_labels(whole_frames):
    assert np.median(list(overlaps(*whole_frames(range(40), **PERSON)))) >= 0.85


@pytest.mark.parametrize("turns", range(4))
def test_the_hand_is_found_whichever_way_the_arm_points(whole_frames, turns):
    frames, made = whole_frames(range(20), **PERSON)
    found = []
    for frame, centre in zip(frames, made.hands[0].centre, strict=True):
        depth = np.rot90(frame.depth, turns)
        turned = Frame("", depth, Camera.centred(480, *depth.shape[::-1]))
        wanted = Rotation.from_euler("z", -90 * turns, degrees=True).apply(centre)
        hands = cut_out_hands(turned)
        found.append(any(np.linalg.norm(h.points.mean(axis=0) - wanted) < 50 for h in hands))
    assert np.mean(found) >= 0.85


def test_an_arm_is_parted_from_a_body_10_cm_behind_it(whole_frames):
    bare = {"scene": dict.fromkeys(("body", "wall", "desk", "clutter"), 0)}
    frames, made = whole_frames(range(20), **bare)
    for frame, joints in zip(frames, made.hands[0].joints, strict=True):
        behind = joints[:, 2].max() + 100
        frame.depth[(frame.depth == 0) | (frame.depth > behind)] = behind
    assert np.mean(np.array(list(overlaps(frames, made))) > 0.6) >= 0.85


def test_both_arms_are_found(whole_frames):
    frames, made = whole_frames(
        range(20), hands=2, views={"distance_mm": 850, "tilt": 25}, **PERSON
    )
    found = [
        any(np.linalg.norm(h.points.mean(axis=0) - truth.centre[i]) < 50 for h in cut_out_hands(f))
        for i, f in enumerate(frames)
        for truth in made.hands
    ]
    assert np.mean(found) >= 0.75


@pytest.mark.parametrize("seed", range(3))
def test_em_steps_as_scikit_learns_does(seed):
    random = np.random.default_rng(seed)
    points = np.vstack(
        [
            random.normal(0, [30, 25, 9], (200, 3)),
            random.normal([-170, 9, 5], [70, 20, 9], (300, 3)),
        ]
    )
    first = forearm.start(points, np.linalg.eigh(np.cov(points.T))[1][:, 2])
    theirs = GaussianMixture(
        2, tol=0, max_iter=5, reg_covar=forearm.VARIANCE_FLOOR_MM2, weights_init=first.priors,
        means_init=first.means, precisions_init=np.linalg.inv(first.covariances),
    )  # fmt: skip
    with pytest.warns(UserWarning, match="converge"):
        theirs.fit(points)
    ours = forearm.refine(first, points, 5)
    for mine, other in zip(
        ours, (theirs.weights_, theirs.means_, theirs.covariances_), strict=True
    ):
        assert_allclose(mine, other, atol=1e-5)
    assert ((ours.hand_odds(points) < 0) == theirs.predict(points)).all()


def test_the_start_divides_an_even_arm_one_to_two():
    points = np.random.default_rng(0).uniform([0, -30, -20], [450, 30, 20], (20_000, 3))
    mixture = forearm.start(points, np.array([1.0, 0, 0]))
    assert_allclose(mixture.means[:, 0], [375, 150], atol=3)
    assert_allclose(mixture.covariances[:, 0, 0], [150**2 / 12, 300**2 / 12], rtol=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_a_palms_plane_is_found_among_outliers_with_settled_signs(seed):
    random = np.random.default_rng(seed)
    tilt = Rotation.from_euler("zxy", random.uniform([-180, -40, -40], [180, 40, 40]), degrees=True)
    truth = tilt.as_matrix() @ np.diag([1, -1, -1])
    local = random.uniform([-40, -70, -1], [40, 70, 1], (380, 3))
    local[:90] = random.normal([35, 30, 70], 6, (90, 3))
    palm = np.array([0, 0, 700.0])
    found = estimate_rotation(random.permutation(local) @ truth.T + palm, palm, truth[:, 1])
    assert np.degrees(Rotation.from_matrix(found.T @ truth).magnitude()) < 4


def test_a_redrawn_plane_has_the_slope_that_it_was_turned_to():
    centre = np.array([[0, 0, 700.0]])
    codes, turns = crop(np.full((240, 320), 700.0), CAMERA.lens, centre, HAND_CUBE)
    plane = Sighting(codes[0], centre[0], turns[0], centre[0], np.eye(3))
    (drawn,) = redraw(plane, Rotation.from_euler("y", 30, degrees=True).as_matrix()[None])
    u, slope = (np.arange(20, 76) - 47.5) * HAND_CUBE.side_mm / 96, -np.tan(np.radians(30))
    depth = (CENTRE - drawn[48, 20:76].astype(float)) * HAND_CUBE.side_mm / 254
    assert_allclose(depth, slope * u / (1 - slope * u / 700), atol=1)


def test_compensation_undoes_a_roll_and_keeps_it_beside_the_shape(whole_frames):
    alike, turned = [], []
    for frame in whole_frames(range(60), postures=FIVE, **PERSON)[0]:
        roll = cv2.getRotationMatrix2D((319.5, 239.5), 35, 1)
        rolled = cv2.warpAffine(frame.depth, roll, (640, 480), flags=cv2.INTER_NEAREST)
        if all(pair := [cut_out_hands(Frame("", d, frame.camera)) for d in (frame.depth, rolled)]):
            a, b = (sight(hands[0]) for hands in pair)
            one, other = compensated(a) > EMPTY, compensated(b) > EMPTY
            alike.append((one & other).sum() / (one | other).sum())
            turned.append(np.degrees(Rotation.from_matrix(a.rotation.T @ b.rotation).magnitude()))
    assert len(alike) >= 48 and np.median(alike) > 0.75
    assert np.median(turned) == pytest.approx(35, abs=5)


def patch(rows, columns, depth=600.0):
    image = np.zeros((240, 320), np.float32)
    image[rows, columns] = depth
    return image


@pytest.mark.parametrize(
    "depth",
    [
        np.zeros((240, 320)),
        np.full((240, 320), 800),
        np.full((240, 320), 60_000),
        np.full((1, 1), 500),
        np.full((2, 300), 500),
        patch(slice(100, 103), slice(100, 103)),
        patch(slice(40, 200), slice(140, 180)),
        patch(slice(40, 200), slice(140, 180), np.linspace(550, 650, 160)[:, None]),
        patch(120, slice(20, 300)),
        np.random.default_rng(0).uniform(0, 3000, (240, 320)),
    ],
    ids=["empty", "wall", "far", "dot", "strip", "few", "flat", "slanted", "collinear", "noise"],
)
def test_degenerate_clouds_give_no_hand(depth):
    assert cut_out_hands(Frame("", depth.astype(np.float32), CAMERA)) == []
