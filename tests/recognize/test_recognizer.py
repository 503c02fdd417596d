import json
from dataclasses import replace

import numpy as np
import pytest

from handfarm.core.camera import LEAST_FOCAL_PX, Camera, project
from handfarm.core.frames.frame import Frame
from handfarm.recognize.finders.network import finding
from handfarm.recognize.finders.network.networks import Networks
from handfarm.recognize.finders.network.thresholds import Thresholds
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.visibility import visible_joints
from handfarm.train.fit import train

THUMBS = "thumbs-up", "thumbs-down"


@pytest.fixture
def recognizer(model_file):
    return Recognizer(model_file)


def test_new_frames_give_posture_side_rotation_and_joints(recognizer, whole_frames):
    frames, made = whole_frames(range(60))
    (truth,), names = made.hands, recognizer.model.postures
    hands = [recognizer.recognize(frame)[0] for frame in frames]
    assert (
        np.mean([h.posture == names[k] for h, k in zip(hands, truth.posture, strict=True)]) >= 0.85
    )
    assert np.mean([hand.side == "left" for hand in hands] == truth.left) >= 0.9
    assert np.median(np.linalg.norm([h.joints_mm for h in hands] - truth.joints, axis=2)) < 12
    rotations = np.array([hand.rotation for hand in hands])
    assert np.linalg.det(rotations) == pytest.approx(1)
    assert np.median((rotations * truth.rotation).sum(axis=(1, 2))) > 1 + 2 * np.cos(np.radians(15))
    bends = np.array([hand.angles_deg["ring_pip"] for hand in hands])
    assert bends[truth.posture == 1].mean() < 20 < 80 < bends[truth.posture == 0].mean()


def test_a_mirroring_camera_gives_the_same_posture_of_the_other_hand(recognizer, whole_frames):
    same = []
    for frame in whole_frames(range(20))[0]:
        mirrored = replace(frame, depth=frame.depth[:, ::-1].copy())
        pairs = zip(recognizer.recognize(frame)[:1], recognizer.recognize(mirrored), strict=False)
        same.append(
            any(a.candidates[0][0] == b.candidates[0][0] and a.side != b.side for a, b in pairs)
        )
    assert np.mean(same) >= 0.85


def test_a_tight_crop_is_read_like_the_whole_frame(recognizer, whole_frames):
    (frame,), made = whole_frames([1])
    pixels = project(frame.camera.lens, made.hands[0].joints[0])
    (left, top), (right, bottom) = (pixels.min(0) - 9).astype(int), (pixels.max(0) + 9).astype(int)
    depth = frame.depth[top:bottom, left:right].copy()
    (hand,) = recognizer.recognize(Frame("", depth, Camera.centred(480, *depth.shape[::-1])))
    assert hand.posture == "five"


def test_other_postures_are_rejected_but_still_ranked(recognizer, whole_frames):
    others = {
        "y": {"little": "straight", "thumb": "out"},
        "l": {"index": "straight", "thumb": "out"},
    }
    hands = [recognizer.recognize(f)[0] for f in whole_frames(range(30), postures=others)[0]]
    assert np.mean([hand.posture is None for hand in hands]) >= 0.85
    for hand in hands:
        scores = [score for _, score in hand.candidates]
        assert len(scores) == 5 and scores == sorted(scores, reverse=True)


def test_scenes_without_a_hand_give_none(recognizer, whole_frames):
    frames, _ = whole_frames(range(40), hands=0, scene={"clutter": 1})
    assert np.mean([bool(recognizer.recognize(frame)) for frame in frames]) <= 0.1


def test_two_hands_are_both_found(recognizer, whole_frames):
    frames, made = whole_frames(range(20), hands=2, views={"distance_mm": [750, 900]})
    found = [
        any(np.linalg.norm(h.joints_mm[9] - truth.joints[i, 9]) < 40 for h in hands)
        for i, hands in enumerate(map(recognizer.recognize, frames))
        for truth in made.hands
    ]
    assert np.mean(found) >= 0.9


def test_tracking_follows_without_searching_and_notices_a_loss(
    recognizer, whole_frames, monkeypatch
):
    (frame,), _ = whole_frames([1])
    searches, search = [], finding.find_seeds
    monkeypatch.setattr(finding, "find_seeds", lambda *a: searches.append(1) or search(*a))
    moved = [replace(frame, depth=np.roll(frame.depth, 5 * i, axis=1)) for i in range(8)]
    hands = [recognizer.track(each)[0] for each in moved]
    assert len(searches) == 1
    assert hands[-1].posture == "five"
    shift = hands[-1].centre_mm[0] - hands[0].centre_mm[0]
    assert shift == pytest.approx(35 * hands[0].centre_mm[2] / 480, abs=8)
    assert recognizer.track(replace(frame, depth=0 * frame.depth)) == []
    assert recognizer.track(frame)[0].posture == "five"


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 700), (17, 9), (240, 320)])
@pytest.mark.parametrize("focal", [LEAST_FOCAL_PX, 300, 1e5])
def test_degenerate_frames_give_no_posture_and_no_nan(recognizer, size, focal):
    noise = np.random.default_rng(0).uniform(0, 1500, size)
    for depth in np.zeros(size), np.full(size, 1), np.full(size, 500), np.full(size, 3e4), noise:
        frame = Frame("", depth.astype(np.float32), Camera.centred(focal, *size[::-1]))
        for hand in recognizer.recognize(frame):
            json.dumps(hand.to_json(), allow_nan=False)
            assert hand.posture is None


def test_a_hand_cut_by_the_border_gives_finite_answers(recognizer, whole_frames):
    (frame,), made = whole_frames([1])
    middle = int(project(frame.camera.lens, made.hands[0].centre[0])[0])
    cuts = [replace(frame, depth=frame.depth[:, : middle + i].copy()) for i in range(-60, 80, 10)]
    answers = [[hand.to_json() for hand in recognizer.recognize(cut)] for cut in cuts]
    assert answers[-1] and json.dumps(answers, allow_nan=False)


def test_a_mirrored_frame_gives_the_same_answer_for_the_other_hand(model_file, whole_frames):
    recognizer = Recognizer(model_file)
    for frame in whole_frames(range(5))[0]:
        (hand,) = recognizer.recognize(frame)
        (other,) = recognizer.recognize(Frame("", frame.depth[:, ::-1].copy(), frame.camera))
        assert dict(other.candidates) == pytest.approx(dict(hand.candidates), abs=1e-4)
        assert other.side != hand.side
        assert other.joints_mm * [-1, 1, 1] == pytest.approx(hand.joints_mm)


@pytest.mark.parametrize(
    ("finder", "descriptor", "hands"), [(-3, 99, 1), (99, 1, 1), (0, 1, 0), (-3, 5, 0)]
)
def test_a_sure_network_outweighs_the_others_doubt(whole_frames, finder, descriptor, hands):
    class Doubting(Networks):
        def search(self, *arguments):
            odds, centres = super().search(*arguments)
            return odds - odds.max() + finder, centres

        def read(self, *arguments):
            reading = super().read(*arguments)
            return reading._replace(presence=np.minimum(reading.presence, descriptor))

    (frame,), _ = whole_frames([1])
    assert (
        len(finding.find_hands(replace(Doubting.load(), thresholds=Thresholds()), frame)) == hands
    )


def test_four_hands_are_found(recognizer, whole_frames):
    small = {"frames": "whole", "focal": 480, "width": 200, "height": 200}
    views, bare = {"tilt": 15, "distance_mm": 650}, {"body": 0, "desk": 0, "clutter": 0}
    tiles = [
        f.depth for f in whole_frames(range(1, 20, 5), camera=small, views=views, scene=bare)[0]
    ]
    frame = Frame("", np.block([tiles[:2], tiles[2:]]), Camera.centred(480, 400, 400))
    assert [hand.posture for hand in recognizer.recognize(frame)] == ["five"] * 4


@pytest.mark.parametrize(
    "change",
    [
        {"hands": {"length_mm": [110, 130]}},
        {"sensor": {"model": "structured-light", "lost_forearm": 1, "cleared": 1}},
        {"sensor": {"model": "time-of-flight", "multipath": 1}},
        {"scene": {"desk": 1, "resting": 1}},
        {"scene": {"body": 1, "face": 1}},
    ],
    ids=["children", "no forearm", "multipath", "on a desk", "at the face"],
)
def test_hard_circumstances_still_give_the_posture(recognizer, whole_frames, change):
    frames, made = whole_frames(range(40), more=change)
    said = [hands[0].posture if hands else None for hands in map(recognizer.recognize, frames)]
    assert np.mean(said == np.array(recognizer.model.postures)[made.hands[0].posture]) >= 0.8


def test_a_hand_that_holds_something_is_found_and_shows_no_posture(recognizer, whole_frames):
    grasping = {"free": True, "hands": {"holding": 1}}
    frames, _ = whole_frames(range(40), postures={}, more=grasping)
    hands = [hands[0] for hands in map(recognizer.recognize, frames) if hands]
    assert len(hands) >= 32 and np.mean([hand.holding for hand in hands]) >= 0.75
    assert all(hand.posture is None for hand in hands if hand.holding)
    empty = [hand for frame in whole_frames(range(40))[0] for hand in recognizer.recognize(frame)]
    assert np.mean([hand.to_json()["holding"] for hand in empty]) <= 0.05


def test_visible_joints_are_those_that_the_renderer_shows(recognizer, whole_frames):
    frames, made = whole_frames(range(20))
    said = np.array([recognizer.recognize(frame)[0].to_json()["visible"] for frame in frames])
    truth = visible_joints(made)
    assert said[truth].mean() > 0.85 and said[~truth].mean() < 0.35


def test_everyday_tells_thumbs_up_from_down_when_they_are_aimed_at_the_camera(
    whole_frames, tmp_path
):
    own = {name: load_recipe("everyday").to_dict()["postures"][name] for name in THUMBS}
    model = train(
        generate(Recipe.from_dict({"postures": own}), tmp_path / "c", samples=800, jobs=1), jobs=1
    )
    aimed = {"thumb": "out", "pointing": "camera", "palm": "side"}
    frames, _ = whole_frames(range(60), postures={"u": aimed, "d": aimed | {"thumb_edge": "down"}})
    said = [
        hands[0].posture if hands else None for hands in map(Recognizer(model).recognize, frames)
    ]
    assert THUMBS[1] not in said[::2] and THUMBS[0] not in said[1::2] and said.count(None) <= 9
