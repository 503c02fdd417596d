"""Users' rigged hands and objects."""

import hashlib

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from support.rigs import bone_names, write_rig

from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.mesh import FOREARM_PART
from handfarm.handmodel.objects import HeldObject
from handfarm.render.generate import generate
from handfarm.render.hands import HandSampler
from handfarm.render.imported.bones import NEEDED
from handfarm.render.labels import HELD
from handfarm.render.meshes import sample_mesh
from handfarm.render.recipe import Recipe
from handfarm.render.scene.staging import hand_layer

ALL = slice(None)
POSTURES = {"point": {"index": "straight"}, "open": dict.fromkeys(sk.FINGERS, "straight")}
OWN_BONES = dict(zip(NEEDED, bone_names("own"), strict=True))


def recipe_with(mesh, **hands):
    return Recipe.from_dict({"postures": POSTURES, "hands": {"mesh": str(mesh), **hands}})


@pytest.mark.parametrize(
    ("naming", "file", "keys"),
    [
        ("webxr", {"nested": False}, {}),
        ("webxr", {"mirrored": True}, {}),
        ("mixamo", {}, {}),
        ("rigify", {}, {}),
        ("mano", {"metres": 0.1}, {"mesh_scale": 0.01}),
        ("own", {}, {"bones": OWN_BONES}),
    ],
)
def test_the_sculpted_hand_comes_back_from_a_file_and_bends_alike(tmp_path, naming, file, keys):
    path = write_rig(tmp_path / "hand.glb", bone_names(naming), **file)
    sampler, indices = HandSampler(recipe_with(path, vary=False, **keys)), np.arange(4)
    hands = sampler.draw(Draws.of(0, indices), indices, np.zeros((4, 3)))
    assert hands.shapes["length_mm"] == pytest.approx(sk.LENGTH_MM, abs=3)
    theirs, ours = hand_layer(hands, sampler.skin), hand_layer(hands)
    for own, sculpted in zip(theirs.vertices, ours.vertices, strict=True):
        gaps = KDTree(sculpted).query(own[theirs.mesh.faces[theirs.mesh.parts > FOREARM_PART]])[0]
        assert gaps.mean() < 2
    assert set(theirs.mesh.parts) == set(ours.mesh.parts)
    assert trimesh.Trimesh(theirs.vertices[0], theirs.mesh.faces).volume * theirs.winding[0] > 0


@pytest.mark.parametrize(
    ("naming", "file", "keys", "words"),
    [
        ("mano", {"skinned": False}, {}, "no skin.*Rig it"),
        ("own", {}, {}, r"thumb_cmc.*\[hands.bones\].*Knochen t1"),
        ("mano", {"metres": 1}, {}, "mm long.*mesh_scale = 0.001"),
        ("mano", {}, {"bones": {"index_mcp": "Index"}}, "no bone 'Index'"),
        ("mano", {}, {"bones": {"knuckle": "index1"}}, "no key 'knuckle'"),
        ("mano", {}, {"bones": {"index_pip": "pinky2", "little_pip": "index2"}}, "out of place"),
    ],
)
def test_a_bad_rig_is_refused_with_what_to_do(tmp_path, naming, file, keys, words):
    path = write_rig(tmp_path / "hand.glb", bone_names(naming), **file)
    with pytest.raises(HandfarmError, match=f"hand.glb.*{words}"):
        generate(recipe_with(path, **keys), tmp_path / "corpus", samples=1)
    assert not (tmp_path / "corpus").exists()


def test_an_unmatched_bone_in_the_hand_is_named_and_can_be_listed(tmp_path):
    path = write_rig(tmp_path / "hand.glb", [*bone_names("mano"), "Ballen"])
    with pytest.raises(HandfarmError, match=r'not matched: "Ballen".*\[hands.bones\]'):
        HandSampler(recipe_with(path)).check()
    listed = HandSampler(recipe_with(path, bones={"wrist": ["wrist", "Ballen"]})).skin.mesh
    plain = HandSampler(recipe_with(write_rig(tmp_path / "plain.glb", bone_names("mano"))))
    assert np.array_equal(listed.parts, plain.skin.mesh.parts)


def test_a_damaged_rig_is_read_or_refused_but_never_crashes(tmp_path):
    whole = write_rig(tmp_path / "hand.glb", bone_names("mano")).read_bytes()
    random, refused = np.random.default_rng(0), 0
    digits = [i for i in range(20, whole.index(b"BIN\0")) if chr(whole[i]).isdigit()]
    for trial in range(30):
        content = bytearray(whole[: random.integers(len(whole))] if trial % 3 == 0 else whole)
        if trial % 3:
            content[random.choice(digits)] = ord("9")
        (tmp_path / "hand.glb").write_bytes(content)
        try:
            HandSampler(recipe_with(tmp_path / "hand.glb")).check()
        except HandfarmError:
            refused += 1
    assert refused >= 10


def test_a_corpus_shows_the_mesh_and_records_its_hash(tmp_path):
    path = write_rig(tmp_path / "hand.glb", bone_names("mixamo"))
    corpus = generate(recipe_with(path), tmp_path / "corpus", samples=4, jobs=1)
    assert corpus.attributes["files"] == {str(path): hashlib.sha256(path.read_bytes()).hexdigest()}
    assert len(sample_mesh(corpus, 0).faces) == len(HandSampler(corpus.recipe).skin.mesh.faces)
    assert (corpus.read("boxes", ALL)[:, 0, 2] > 20).all()
    write_rig(path, bone_names("mano"))
    with pytest.raises(HandfarmError, match="has changed"):
        HandSampler(corpus.recipe).check()


def test_the_distance_to_an_object_is_that_of_its_closed_form():
    thing = HeldObject.of(trimesh.creation.icosphere(3, 30).apply_translation([500, 0, 9]))
    points = np.random.default_rng(0).uniform(-35, 35, (200, 3))
    assert thing.distance(points) == pytest.approx(np.linalg.norm(points, axis=1) - 30, abs=2)


def objects_recipe(paths, **hands):
    return Recipe.from_dict({"free": True, "hands": {"objects": list(map(str, paths)), **hands}})


@pytest.mark.slow
def test_objects_are_held_at_their_own_size(tmp_path):
    trimesh.creation.cone(25, 120).export(tmp_path / "cone.stl")
    trimesh.creation.box([0.03, 0.05, 0.09]).export(tmp_path / "box.glb")
    recipe = objects_recipe([tmp_path / "cone.stl", tmp_path / "box.glb"], holding=0.8)
    corpus = generate(recipe, tmp_path / "corpus", samples=24, jobs=1)
    holds, seen = corpus.read("hand_holds", ALL)[:, 0], (corpus.read("instances", ALL) == HELD)
    assert set(holds) == {0, 1, 2} and seen[holds > 0].any(axis=(1, 2)).mean() > 0.8
    assert not seen[holds == 0].any()

    sampler, indices = HandSampler(recipe), np.arange(24)
    hands = sampler.draw(Draws.of(0, indices), indices, np.zeros((24, 3)))
    for skin, things in zip(hand_layer(hands).vertices, hands.things, strict=True):
        if (box := things[1])[:, :3].any():
            halves = np.linalg.norm(box[:, :3], axis=0)
            assert halves == pytest.approx([15, 45, 25], abs=0.7)
            beyond = (abs((skin - box[:, 3]) @ box[:, :3] / halves) - halves).max(axis=1)
            assert -14 < beyond.min() < 5  # The skin touches it, and is not deep inside.


@pytest.mark.parametrize(
    ("name", "extents", "words"),
    [("a.obj", [0.03, 0.05, 0.1], "object_scale = 1000"), ("a.ply", [400] * 3, "no hand could")],
)
def test_an_object_of_the_wrong_size_is_refused(tmp_path, name, extents, words):
    trimesh.creation.box(extents).export(tmp_path / name)
    with pytest.raises(HandfarmError, match=f"{name}.*{words}"):
        HandSampler(objects_recipe([tmp_path / name])).check()


def test_a_missing_file_or_a_recipe_that_holds_nothing_is_refused(tmp_path):
    with pytest.raises(HandfarmError, match=r"absent\.obj.*no such file"):
        objects_recipe([tmp_path / "absent.obj"])
    with pytest.raises(HandfarmError, match="only free poses"):
        Recipe.from_dict({"postures": POSTURES, "hands": {"objects": "cup.obj"}})
