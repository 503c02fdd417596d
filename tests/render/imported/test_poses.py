"""Replaying tables of poses."""

import json

import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.kinematics import reference_joints
from handfarm.handmodel.mesh import SCENE_PART
from handfarm.render.generate import generate
from handfarm.render.imported.poses import MOST_ROWS, POSITIONS, read_poses
from handfarm.render.recipe import Recipe
from handfarm.render.recipe.files import UserFile

ALL, ROWS = slice(None), 12
ANGLES = np.zeros((ROWS, len(sk.ANGLES)))
ANGLES[:, [*sk.MCP, *sk.PIP]] = np.linspace(0.1, 1.2, ROWS)[:, None]
# A right hand that faces the camera closes as it moves sideways.
JOINTS = (
    reference_joints(ANGLES) * [1, -1, -1]
    + np.linspace((-60, 60, 500), (60, 60, 540), ROWS)[:, None]
)
SMALL = {"frames": "whole", "width": 160, "height": 120, "focal": 130}


def table(header, rows, separator=","):
    return "\n".join(
        separator.join(map(str, row)) for row in [*([header] if header else []), *rows]
    )


def stream(*tracks, key="joints_mm"):
    frames = zip(*tracks, strict=True)
    hands = ([{key: joints.tolist()} for joints in frame if joints is not None] for frame in frames)
    return "\n".join(json.dumps({"time_s": k / 30, "hands": own}) for k, own in enumerate(hands))


def saved(folder, name, content):
    if isinstance(content, np.ndarray):
        np.save(folder / name, content)
    else:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(folder / name)


def replayed(folder, name, content, samples=None, shard_samples=None, more=(), **poses):
    recipe = Recipe.from_dict(
        {"poses": {"file": saved(folder, name, content), **poses}, **dict(more)}
    )
    output = folder / f"corpus {len(list(folder.iterdir()))}"
    return generate(recipe, output, samples=samples, jobs=1, shard_samples=shard_samples)


FLAT = JOINTS.reshape(ROWS, -1)
NUMBERED = [f"{axis}{joint}" for joint in range(21) for axis in "XYZ"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.npy", ANGLES, ANGLES),
        ("a.npy", np.degrees(ANGLES), ANGLES),
        ("a.csv", table(sk.ANGLES, np.degrees(ANGLES)), ANGLES),
        (
            "a.CSV",
            "\ufeff" + table(sk.ANGLES, ANGLES, ";").replace(".", ",").replace("\n", "\r\n"),
            ANGLES,
        ),
        ("a.tsv", table(None, np.degrees(ANGLES), "\t").encode("utf-16"), ANGLES),
        ("j.npy", JOINTS, JOINTS),
        ("j.npy", FLAT / 1000, JOINTS),
        ("j.csv", table(POSITIONS[::-1], FLAT[:, ::-1] / 10), JOINTS),
        ("j.csv", table(["label", *NUMBERED], [["fist", *row] for row in FLAT]), JOINTS),
        ("j.jsonl", stream(JOINTS), JOINTS),
        ("j.jsonl", stream(3 * JOINTS, key="joints_px"), JOINTS),
        ("j.txt", table(None, FLAT, "  "), JOINTS),
        ("j.txt", "# " + table(NUMBERED, FLAT, " "), JOINTS),
        ("j.csv", table(NUMBERED, 3 * FLAT), JOINTS),
    ],
    ids=range(14),
)
def test_each_form_of_a_table_gives_the_same_rows(tmp_path, name, content, expected):
    read = read_poses(UserFile(path=saved(tmp_path, name, content)), None)
    assert read.values == pytest.approx(expected, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "index_mcp,index_pipp\n10,20", "index_pipp.*index_pip,"),
        ("a.csv", "index_mcp,index_pip\n10,20\n\n10,", "row 4.*missing"),
        ("a.csv", "index_mcp,index_pip\n10,20\n10,bent", "row 3.*bent"),
        ("a.csv", "index_mcp,index_pip\n10", "row 2.*cells"),
        ("a.csv", "index_mcp,side\n10,both", "row 2.*left or right"),
        ("a.csv", "index_mcp\n", "no poses"),
        ("a.csv", "", "26 angles"),
        ("a.csv", "index_mcp\n10°".encode("cp1252"), "UTF-8"),
        ("a.npy", np.zeros((4, 20, 3)), "shape"),
        ("a.npy", np.zeros((MOST_ROWS + 1, 0)), "1,000,000"),
        ("a.npy", np.array([{}]), "np.save"),
        (
            "a.npy",
            JOINTS * np.where(np.arange(ROWS) == 5, np.nan, 1)[:, None, None],
            "row 5.*10 joints",
        ),
        ("a.npy", JOINTS * np.where(np.arange(ROWS) == 7, -1, 1)[:, None, None], "camera in row 7"),
        ("a.jsonl", stream(JOINTS) + "\n{", "line 13"),
        ("a.jsonl", '{"hands": []}', "no poses"),
        ("a.xlsx", "PK", ".csv"),
        ("a.npy", (JOINTS - JOINTS[:, :1] + [320, 400, 0]) / [640, 480, 640], "fractions"),
    ],
    ids=range(17),
)
def test_a_bad_table_is_refused_before_anything_is_written(tmp_path, name, content, words):
    with pytest.raises(HandfarmError, match=f"{name}.*{words}"):
        replayed(tmp_path, name, content)
    assert len(list(tmp_path.iterdir())) == 1


def test_angles_are_replayed_in_order_by_new_people_with_or_without_jitter(tmp_path):
    corpus = replayed(tmp_path, "a.npy", ANGLES, 2 * ROWS)
    assert corpus.read("angles", ALL)[:, 2:] == pytest.approx(
        np.tile(ANGLES, (2, 1))[:, 2:], abs=1e-6
    )
    assert corpus.read("pose_row", ALL).tolist() == 2 * list(range(ROWS))
    assert len(np.unique(corpus.read("shape", ALL), axis=0)) == 2 * ROWS
    assert set(corpus.read("side", ALL)) == {0, 1}
    jittered = replayed(tmp_path, "a.npy", ANGLES, jitter=4).read("angles", ALL)
    assert np.degrees(jittered - ANGLES)[:, 2:].std() == pytest.approx(4, rel=0.2)


@pytest.mark.parametrize("mirror", [1, -1])
def test_positions_are_replayed_where_they_were_or_in_new_views(tmp_path, mirror):
    given = JOINTS * [mirror, 1, 1]
    corpus = replayed(tmp_path, "j.npy", given)
    errors = np.linalg.norm(corpus.read("joints", ALL) - given, axis=-1).mean(axis=1)
    assert errors.max() < 1 and corpus.read("pose_error_mm", ALL) == pytest.approx(errors, abs=0.3)
    assert (corpus.read("side", ALL) == (mirror < 0)).all()

    def distances(joints):
        return np.linalg.norm(joints[:, None] - joints[:, :, None], axis=-1)

    turned = replayed(tmp_path, "j.npy", given, views="new")
    assert abs(distances(turned.read("joints", ALL)) - distances(given)).mean() < 1
    assert turned.read("rotation", ALL).std(axis=0).mean() > 0.3
    assert np.linalg.det(turned.read("rotation", ALL)) == pytest.approx(1, abs=1e-4)
    assert (turned.read("side", ALL) == (mirror < 0)).all()


@pytest.mark.parametrize("kind", ["angles", "positions"])
def test_a_pose_out_of_reach_is_named_and_counted(tmp_path, caplog, kind):
    angles = ANGLES.copy()
    angles[[3, 8], sk.PIP[0]] = -1.9
    joints = reference_joints(angles) + [0, 0, 600]
    right = {"hands": {"side": "right"}}  # A left hand could nearly form row 3.
    corpus = replayed(tmp_path, "t.npy", angles if kind == "angles" else joints, more=right)
    assert "2 of 12 poses: rows 3, 8." in caplog.text
    assert np.flatnonzero(corpus.read("pose_reached", ALL) == 0).tolist() == [3, 8]
    assert sorted(corpus.read("pose_error_mm", ALL).argsort()[-2:]) == [3, 8]


@pytest.mark.parametrize("views", ["recorded", "new"])
def test_a_clip_keeps_its_person_its_scene_and_its_sensor(tmp_path, views):
    scene = {"camera": SMALL, "scene": {"wall": 1, "body": 1}, "labels": {"clean_depth": True}}
    corpus, resharded = (
        replayed(tmp_path, "j.jsonl", stream(JOINTS), 3 * ROWS, size, scene, views=views)
        for size in (None, 8)
    )
    assert corpus.digest == resharded.digest
    assert corpus.read("person", ALL).tolist() == np.repeat([0, 1, 2], ROWS).tolist()
    assert corpus.read("time_s", slice(ROWS)) == pytest.approx(np.arange(ROWS) / 30)
    for clip in (slice(start, start + ROWS) for start in range(0, 3 * ROWS, ROWS)):
        for name in ("shape", "sensor", "side", "camera"):
            assert len(np.unique(corpus.read(name, clip), axis=0)) == 1
        clean, depth = corpus.read("clean_depth", clip), corpus.read("depth", clip)
        behind = (corpus.read("parts", clip) == SCENE_PART).all(axis=0)
        assert (clean == clean[0])[:, behind].mean() > 0.9 and (depth[0] != depth[1]).any()
        steps = np.diff(corpus.read("joints", clip)[:, sk.WRIST], axis=0)
        assert np.linalg.norm(steps, axis=1) == pytest.approx(11.5, abs=2)
    assert len(np.unique(corpus.read("shape", ALL), axis=0)) == 3


def test_a_clip_ends_where_its_hand_is_lost_and_at_its_longest(tmp_path):
    lost = [None if k == 3 else joints for k, joints in enumerate(JOINTS)]
    corpus = replayed(tmp_path, "j.jsonl", stream(lost), clip_frames=5)
    assert corpus.read("clip", ALL).tolist() == [0] * 3 + [1] * 5 + [2] * 3
    assert corpus.read("pose_row", ALL).tolist() == [1, 2, 3, *range(5, 13)]


def test_a_table_that_has_changed_does_not_extend_its_corpus(tmp_path):
    corpus = replayed(tmp_path, "a.npy", ANGLES)
    changed = Recipe.from_dict({"poses": {"file": saved(tmp_path, "a.npy", ANGLES[::-1])}})
    with pytest.raises(HandfarmError, match="another recipe"):
        generate(changed, corpus.path, samples=20)
    moved = Recipe.from_dict({"poses": {"file": saved(tmp_path, "moved.npy", ANGLES)}})
    assert len(generate(moved, corpus.path, samples=20, jobs=1)) == 20
