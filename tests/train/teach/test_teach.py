import json
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.commands import handfarm
from support.datasets import write_dataset
from support.postures import OPEN, POSTURES
from support.streams import as_lines, posed

from handfarm.api import Frame, HandfarmError, Recipe, Recognizer, TaughtPosture, teach, train
from handfarm.cli.main import app
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.directions import tilts_deg
from handfarm.handmodel.posture import Posture
from handfarm.train.teach.directions import directions

pytestmark = pytest.mark.slow


def stream(folder, table, key="joints_mm"):
    joints = posed(12, {"p": table}, views={"tilt": 15}).joints
    (path := folder / "hands.jsonl").write_text("\n".join(as_lines(joints, key)))
    return path


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, whole_frames):
    frames, count = whole_frames(range(3 * len(POSTURES)))[0], len(POSTURES)
    shown = {name: frames[i::count] for i, name in enumerate(POSTURES)}
    blank = Frame("", 0 * frames[0].depth, frames[0].camera)
    return write_dataset(tmp_path_factory.mktemp("shown"), shown | {"blank": [blank]})


@pytest.mark.parametrize(
    "table",
    [
        POSTURES["five"] | {"palm": "camera", "pointing": "up"},
        {"index": "straight", "ring": "curled", "thumb": "out", "palm": "away", "pointing": "side"},
        {"index": "straight", "middle": "straight", "spread": "crossed", "pointing": "up"},
        dict.fromkeys(sk.FINGERS, "bent") | {"thumb": "out", "palm": "side"},
    ],
)
@pytest.mark.parametrize("key", ["joints_mm", "joints_px"])
def test_a_posture_of_words_comes_back_in_those_words(tmp_path, table, key):
    (taught,) = teach(stream(tmp_path, table, key), "p").variants
    assert {word: taught.get(word) for word in table} == table


def test_a_finger_that_no_word_fits_comes_back_in_degrees(tmp_path):
    table = OPEN | {"index": {"mcp": [-25, -20], "pip": [45, 50], "dip": [0, 5]}, "thumb": "out"}
    (taught,) = teach(stream(tmp_path, table), "p").variants
    assert taught["ring"] == "straight"
    for joint, (least, most) in table["index"].items():
        assert taught["index"][joint][0] <= least and most <= taught["index"][joint][1] < most + 30


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10_000), st.integers(1, 4))
def test_the_directions_cover_every_hand_that_was_shown(seed, count):
    rotations = Rotation.random(count, random_state=seed).as_matrix()
    variants = list(map(Posture.model_validate, directions(rotations)))
    for turn in rotations if variants[0].palm != "any" else ():
        over = (abs(tilts_deg(turn, v.orientations())) - v.tilts(45) for v in variants)
        assert min(own.max(axis=1).min() for own in over) <= 0


def test_a_hand_that_is_read_as_the_other_from_behind_gives_a_variant(tmp_path):
    front, back = (
        posed(3, {"p": {"palm": palm}}, hands={"side": side}, views={"tilt": 10}).joints
        for palm, side in (("camera", "left"), ("away", "right"))
    )
    (tmp_path / "a.jsonl").write_text("\n".join(as_lines([*front, *back])))
    assert [own["palm"] for own in teach(tmp_path / "a.jsonl", "p").variants] == ["away", "camera"]


def test_a_second_hand_at_rest_is_not_the_one_described(tmp_path, caplog):
    shown, (resting,) = posed(4, {"p": POSTURES["five"]}).joints, posed(1, {"p": {}}).joints
    lines = ({"hands": [{"joints_mm": j.tolist()} for j in (own, resting)]} for own in shown)
    (tmp_path / "two.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert teach(tmp_path / "two.jsonl", "p").variants[0]["middle"] == "straight"
    assert "several hands" in caplog.text


def test_a_taught_model_reads_other_people(dataset, whole_frames):
    text = "".join(str(teach(dataset / name, name)) for name in POSTURES)
    recognizer = Recognizer(train(Recipe.from_dict(tomllib.loads(text)), samples=400, jobs=1))
    frames, made = whole_frames(range(100, 130))
    said = [recognizer.recognize(frame)[0].candidates[0][0] for frame in frames]
    assert np.mean(said == np.array(list(POSTURES))[made.hands[0].posture]) > 0.9


def test_the_command_names_odd_frames_and_prints_only_the_table(dataset, tmp_path):
    (broken := tmp_path / "broken.png").write_bytes(b"\x89PNG")
    odd = "fist/0.png", "blank/0.png", str(broken)
    done = handfarm("teach", *odd, "five", "--name", "grüß dich", cwd=dataset)
    assert done.returncode == 0 and done.stdout.isascii()
    assert tomllib.loads(done.stdout)["postures"]["grüß dich"]["middle"] == "straight"
    assert all(name in done.stderr for name in odd) and "five/" not in done.stderr


@pytest.mark.parametrize("name", ["a.b", 'say "hi"', "back\\slash", "👍", "1"])
def test_any_name_is_appended_whole(name):
    text = f"[postures.fist]{TaughtPosture(name, [{}, {'palm': 'away'}], 1, [], [])}"
    assert Recipe.from_dict(tomllib.loads(text)).names == ["fist", name]


def test_bad_input_gives_no_table(dataset, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"\x89PNG")
    (tmp_path / "empty.jsonl").write_text(json.dumps({"hands": []}))
    for inputs, name, cause in (
        (dataset / "blank", "p", r"no hand was found in .*0\.png.*diagnose"),
        (tmp_path / "empty.jsonl", "p", "no hand was found"),
        (tmp_path / "broken.png", "p", "no frame could be read"),
        (dataset / "five", "None", "cannot name a posture"),
    ):
        with pytest.raises(HandfarmError, match=cause):
            teach(inputs, name)


def test_a_new_name_leads_from_record_and_train_to_teach(dataset, small_corpus, tmp_path, capsys):
    words = ["rig", "record", dataset / "five", "-o", tmp_path, "--postures", "new one"]
    app(list(map(str, words)), standalone_mode=False)
    assert "handfarm teach" in capsys.readouterr().err
    with pytest.raises(HandfarmError, match=r'"new one".*handfarm teach'):
        train(small_corpus, real=tmp_path)
    assert teach(tmp_path / "new one", "new one").used == 3
