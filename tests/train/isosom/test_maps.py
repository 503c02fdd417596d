"""Models with maps, and the ISOSOM paper's corpus."""

import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from support.commands import handfarm
from support.datasets import write_dataset

from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.core.transforms import apply
from handfarm.handmodel import contact
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.kinematics import pose_frames, reference_joints
from handfarm.handmodel.parameters import paper_parameters
from handfarm.handmodel.perturb import OVERLAP_MM, PRESSED
from handfarm.handmodel.population import Shapes
from handfarm.handmodel.repair import valid_angles
from handfarm.recognize.index.pose_maps import ANGLES, VIEW
from handfarm.recognize.matches import retrieve
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import load_recipe
from handfarm.render.samples import Sampler
from handfarm.train.fit import train
from handfarm.train.isosom.pictures import draw_map, draw_query


@pytest.fixture(scope="module")
def contexts(small_corpus):
    path = small_corpus.path.with_name("contexts.model")
    train(small_corpus, path, method="isosom", descriptor="shape-context", jobs=1)
    return path


@pytest.fixture(scope="module")
def learned(small_corpus):
    return train(small_corpus, method="ISOSOM", jobs=1)


def paper_hands(indices, seed=0):
    centres = np.tile([0, 0, 700.0], (len(indices), 1))
    return HandSampler(load_recipe("isosom")).draw(Draws.of(seed, indices), indices, centres)


def overlap_mm(angles):
    """The deepest that any two capsules meet, from points along them."""
    hand = Shapes.reference(len(angles))
    (ends, radii), shares = contact.capsules(hand), np.linspace(0, 1, 25)[:, None]
    radii[:, :4] *= PRESSED[0]
    posed = apply(pose_frames(angles, hand.points)[:, contact.CAPSULE_FRAMES, None], ends)
    lines = posed[:, :, :1] * (1 - shares) + posed[:, :, 1:] * shares
    return max(
        reach[a] + reach[b] - cdist(own[a], own[b]).min()
        for own, reach in zip(lines, radii, strict=True)
        for a, b in contact.PAIRS
    )


def assert_valid(angles):
    assert (angles >= sk.LIMITS[0] - 1e-6).all() and (angles <= sk.LIMITS[1] + 1e-6).all()
    assert overlap_mm(angles) <= OVERLAP_MM + 0.01


def test_the_papers_corpus_shows_each_form_from_81_even_views():
    recipe = load_recipe("isosom")
    assert (len(recipe.names), recipe.default_samples) == (15, 19_440)
    hands = paper_hands(np.arange(3, 19_440, 15))
    forms, turns = hands.angles.reshape(16, 81, -1), hands.rotation.reshape(16, 81, 3, 3)
    assert (forms == forms[:, :1]).all() and len(np.unique(forms[:, 0], axis=0)) == 16
    assert (turns == turns[:1]).all()
    anywhere = Rotation.random(2000, rng=0).apply([0, 0, 1])
    # 81 equal caps would reach 0.22, and no covering can do better.
    assert KDTree(turns[0, :, 2]).query(anywhere)[0].max() < 0.31
    assert not np.allclose(paper_hands(np.array([3]), seed=1).angles, forms[0, 0])


def test_the_51_parameters_rebuild_the_hand():
    hands = paper_hands(np.arange(0, 19_440, 997))
    hands.angles[:, [sk.ANGLE["ring_cup"], sk.ANGLE["little_cup"]]] = 0
    vectors = paper_parameters(hands.angles, hands.rotation).reshape(-1, 17, 3)
    assert_allclose(Rotation.from_rotvec(vectors[:, 16]).as_matrix(), hands.rotation, atol=1e-9)
    joints = reference_joints(hands.angles)
    for digit in range(5):
        turn, place = Rotation.identity(), sk.POINTS_MM[1 + 4 * digit]
        for bone in range(3):
            turn = turn * Rotation.from_rotvec(vectors[:, 1 + 3 * digit + bone])
            joint = 2 + 4 * digit + bone
            place = place + turn.apply(sk.POINTS_MM[joint] - sk.POINTS_MM[joint - 1])
            assert_allclose(place, joints[:, joint], atol=1e-6)


def test_any_angles_are_made_a_hand_and_a_hand_is_left_alone():
    wild = np.random.default_rng(0).uniform(*sk.LIMITS * 1.3, (40, len(sk.ANGLES)))
    assert overlap_mm(np.clip(wild, *sk.LIMITS)) > 5
    assert_valid(valid_angles(wild))
    formed = paper_hands(np.arange(15)).angles
    assert np.degrees(abs(valid_angles(formed) - formed)).mean() < 0.3


def test_every_unit_is_a_valid_hand(contexts):
    units = Model.load(contexts).pipeline.index.pose_maps.units.astype(float)
    assert_valid(units[:, ANGLES])
    turns = units[:, VIEW].reshape(-1, 3, 3)
    assert_allclose(turns @ turns.mT - np.eye(3), 0, atol=1e-5)


def test_matches_have_the_hands_posture_side_angles_and_view(learned, whole_frames):
    frames, made = whole_frames(range(30))
    truth, recognizer = made.hands[0], Recognizer(learned, top=3)
    hands = [recognizer.recognize(frame)[0] for frame in frames]
    best = [hand.matches[0] for hand in hands]
    names = np.array(learned.postures)[truth.posture]
    assert np.mean(names == [hand.posture for hand in hands]) >= 0.9
    assert np.mean(names == [match.posture for match in best]) >= 0.9
    assert np.mean(truth.left == [match.side == "left" for match in best]) >= 0.9
    angles = [list(match.angles_deg.values()) for match in best]
    assert abs(angles - np.degrees(truth.angles)).mean() < 10
    misses = Rotation.from_matrix(np.array([m.rotation for m in best]).mT @ truth.rotation)
    assert np.median(np.degrees(misses.magnitude())) < 25
    assert all(np.diff([m.distance for m in hand.matches]).min() >= 0 for hand in hands)


def test_a_pose_gives_features_that_give_it_back(learned):
    straight = {f"{finger}_pip": 0 for finger in sk.FINGERS}
    (five,) = retrieve(learned, angles_deg=straight, rotation=np.diag([1, -1, -1]), top=1)
    assert five.posture == "five" and five.rotation[2, 2] < -0.8 and five.parameters.shape == (51,)
    assert (
        learned.postures[
            learned.pipeline.index.labels[
                learned.pipeline.index.nearest(five.features[None], 1)[0][0, 0]
            ]
        ]
        == "five"
    )


def test_known_angles_narrow_the_matches(contexts, whole_frames):
    frames = whole_frames(range(2, 40, 5))[0]

    def knuckles(**known):
        recognizer = Recognizer(contexts, top=5, known=known)
        hands = (hand for frame in frames for hand in recognizer.recognize(frame))
        return np.mean([m.angles_deg["index_pip"] for hand in hands for m in hand.matches])

    assert knuckles(Index_PIP=0) < 15 and knuckles() > 70


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "empty"),
        ({"vector": np.zeros(5)}, r"shape \(5,\)"),
        ({"vector": np.full(256, np.nan)}, "NaN"),
        ({"angles_deg": {"index": 3}}, "not an angle"),
        ({"angles_deg": {"index_pip": float("nan")}}, "-5 to 110"),
        ({"angles_deg": {"index_pip": 3}, "top": 0}, "`top=`"),
    ],
)
def test_bad_queries_are_refused(contexts, query, cause):
    with pytest.raises(HandfarmError, match=cause):
        retrieve(Model.load(contexts), **query)


def test_other_models_say_what_to_train(model_file):
    with pytest.raises(HandfarmError, match='method="isosom"'):
        Recognizer(model_file, top=5)
    with pytest.raises(HandfarmError, match='descriptor="shape-context"'):
        Recognizer(model_file).recognize_edges(np.eye(50))


def test_the_model_does_not_depend_on_jobs(small_corpus, contexts, tmp_path):
    train(small_corpus, tmp_path / "two", method="isosom", descriptor="shape-context", jobs=2)
    assert (tmp_path / "two").read_bytes() == contexts.read_bytes()


@pytest.mark.parametrize("descriptor", ["pixels", "fourier"])
def test_other_descriptors_train_with_real_frames_and_reject(
    small_corpus, whole_frames, tmp_path, descriptor
):
    frames = whole_frames(range(30), scene={"body": 1, "desk": 0, "clutter": 0})[0]
    real = write_dataset(tmp_path, {"fist": frames[:10:5]})
    model = train(small_corpus, method="isosom", descriptor=descriptor, real=real, negatives=750)
    assert np.isfinite(model.pipeline.index.pose_maps.units).all()
    answers = [Recognizer(model).recognize(frame) for frame in frames[10:]]
    firsts = [hands[0].candidates[0][0] if hands else "" for hands in answers]
    assert np.mean(np.array(firsts) == model.postures * 4) >= 0.7
    empty = [Recognizer(model).recognize(frame) for frame in whole_frames(range(10), hands=0)[0]]
    assert sum(any(hand.posture for hand in hands) for hands in empty) <= 1


def test_edge_pictures_are_recognised_at_any_size(small_corpus, contexts, tmp_path):
    for i, edges in enumerate(Sampler(small_corpus.recipe, seed=9).draw(range(30)).edges):
        larger = cv2.resize(edges, None, fx=1 + i % 3, fy=1 + i % 3)
        cv2.imwrite(str(tmp_path / f"{i}.png"), np.pad(larger, ((i, 0), (0, 3 * i))))
    cv2.imwrite(str(tmp_path / "30.png"), np.zeros((9, 9), np.uint8))
    run = handfarm("recognize", contexts, ".", "--edges", "--json", "--top", 20, cwd=tmp_path)
    *answers, blank = (json.loads(line)["hands"] for line in run.stdout.splitlines())
    assert run.returncode == 0 and blank == []
    hands, names = [hand for (hand,) in answers], small_corpus.names * 6
    assert np.mean(np.array([hand["candidates"][0]["posture"] for hand in hands]) == names) >= 0.7
    for hand in hands:
        assert hand["centre_mm"] is hand["joints_mm"] is None and len(hand["matches"]) == 20
    draw_query(contexts, tmp_path / "1.png", tmp_path / "query.png", edges=True)
    assert cv2.imread(str(tmp_path / "query.png")).shape[0] == 4 * 130


def test_a_map_is_drawn_with_a_hand_at_each_unit(contexts, tmp_path):
    maps = Model.load(contexts).pipeline.index.pose_maps
    draw_map(contexts, tmp_path / "map.png", below=int(np.argmax(maps.below == 1)))
    _, rows, columns = maps.maps[1]
    tiles = cv2.imread(str(tmp_path / "map.png"), 0).reshape(rows, 130, columns, 130)
    assert_array_equal((tiles[:, 25:] > 0).mean(axis=(1, 3)) > 0.05, True)
    with pytest.raises(HandfarmError, match="no map below"):
        draw_map(contexts, tmp_path / "map.png", below=len(maps.units) - 1)
