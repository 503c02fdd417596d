"""Joint streams through the recognizer, the loop and the commands."""

import io
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.postures import POSTURES
from support.streams import as_lines, posed

from handfarm.api import HandfarmError, Model, Recognizer, read_joints, recognize_files, run
from handfarm.cli.main import app
from handfarm.handmodel.skeleton import palm_centre
from handfarm.recognize.overlay import draw_tracked

pytestmark = pytest.mark.slow

NAMES = list(POSTURES)
RELEASED = Path(__file__).parents[2] / "released/0.1.0/default.model"


@pytest.fixture(scope="module")
def model(model_file):
    return Model.load(model_file)


@pytest.fixture(scope="module")
def hands():
    return posed(100, views={"tilt": 25})


@pytest.fixture(scope="module")
def performance(hands):
    """Each posture in turn for half a second, without the wrist, and with the hand away between."""
    joints = hands.joints[: len(NAMES)].copy()
    joints[:, 0] = np.nan
    return as_lines([frame for held in joints for frame in [held] * 15 + [None] * 20])


def read(model, frames, key="joints_mm"):
    recognizer = Recognizer(model)
    return [recognizer.recognize(frame)[0] for frame in read_joints(as_lines(frames, key))]


def starts(model, source):
    events = []
    run(model, source, events.append)
    return [event.posture for event in events if event.event == "start"]


def command(capsys, *words):
    status = app(list(map(str, words)), standalone_mode=False)
    printed = capsys.readouterr()
    return status, printed.out.splitlines(), printed.err


def test_true_joints_give_the_true_posture_side_place_and_rotation(model, hands):
    said = read(model, hands.joints)
    assert (
        np.mean(np.array([hand.posture for hand in said]) == np.array(NAMES)[hands.posture]) > 0.95
    )
    np.testing.assert_allclose([h.centre_mm for h in said], palm_centre(hands.joints), atol=0.1)
    known = [i for i, hand in enumerate(said) if hand.side]
    assert len(known) > 85
    for i in known:
        assert (said[i].side == "left") == hands.left[i]
        assert np.trace(said[i].rotation.T @ hands.rotation[i]) > 1 + 2 * np.cos(np.radians(20))


def test_pixels_give_postures_and_a_rough_place(model, hands):
    pixels = hands.joints * 580 / 500 + [320, 240, -4000]
    said = read(model, pixels, "joints_px")
    assert (
        np.mean(np.array([hand.posture for hand in said]) == np.array(NAMES)[hands.posture]) > 0.9
    )
    assert abs(np.median([hand.centre_mm[2] for hand in said]) - 500) < 50
    answer = said[0].to_json()
    assert answer["joints_mm"] is None and answer["joints_px"] == pixels[0].round(1).tolist()


def test_a_model_for_one_side_rejects_the_other(model, hands):
    said = read(replace(model, side="left"), hands.joints[:30])
    assert {hand.side for hand in said if hand.posture} - {None} == {"left"}


def test_the_loop_takes_lines_dictionaries_frames_and_files(model, performance, tmp_path):
    (path := tmp_path / "hands.jsonl").write_text("\n".join(performance))
    for source in performance, map(json.loads, performance), read_joints(path), path:
        assert starts(model, source) == NAMES


def test_what_hands_prints_is_a_stream(model, model_file, performance, capsys, monkeypatch):
    piped = io.BufferedReader(io.BytesIO("\n".join(performance).encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    status, printed, _ = command(capsys, "rig", "run", model_file, "-", "--hands")
    assert not status and "NaN" not in "".join(printed)
    assert starts(model, printed) == NAMES


def test_the_joints_of_depth_frames_give_the_same_postures(model, whole_frames):
    frames, _ = whole_frames(range(10))
    steps = []
    for frame in frames:
        run(model, [frame], on_step=steps.append)
    answers = [Recognizer(model).recognize(f) for f in read_joints(s.to_json() for s in steps)]
    assert [found[0].candidates[0][0] for found in answers] == 2 * NAMES


def test_commands_name_a_broken_line_and_go_on(model_file, performance, tmp_path, capsys):
    (path := tmp_path / "hands.jsonl").write_text(
        "\n".join([performance[0], "{", *performance[1:]])
    )
    status, printed, errors = command(capsys, "recognize", model_file, path, "--json")
    answers = list(map(json.loads, printed))
    assert status == 1 and "line 2" in errors and len(answers) == len(performance) + 1
    assert answers[1]["hands"] == [] and "JSON" in answers[1]["error"]
    assert answers[2]["hands"][0]["posture"] == NAMES[0]
    status, printed, errors = command(capsys, "rig", "run", model_file, path, "--json")
    assert status == 1 and errors.count("line 2") == 1 and len(printed) == 2 * len(NAMES)


def test_a_released_model_and_options_for_depth_are_refused(model, performance, tmp_path):
    (path := tmp_path / "hands.jsonl").write_text(performance[0])
    with pytest.raises(HandfarmError, match="Train it again"):
        run(RELEASED, path)
    with pytest.raises(HandfarmError, match="Train it again"):
        list(recognize_files(RELEASED, path))
    with pytest.raises(HandfarmError, match="no camera"):
        list(recognize_files(model, path, depth_unit_mm=2))
    with pytest.raises(HandfarmError, match="no depth frames to record"):
        app(["rig", "record", str(path), "-o", str(tmp_path / "frames")], standalone_mode=False)


def test_a_model_whose_joint_arrays_do_not_fit_is_refused(model):
    space = model.joints.space._replace(mean=model.joints.space.mean[1:])
    content = replace(model, joints=replace(model.joints, space=space)).to_bytes()
    with pytest.raises(HandfarmError, match="joints_mean"):
        Model.read(io.BytesIO(content), "odd.model")


def test_the_live_page_draws_each_hand_in_its_own_part(performance):
    (hand,) = next(read_joints(performance)).hands
    white = (draw_tracked([hand, hand]) == 255).all(axis=-1)
    left, right = np.hsplit(white, 2)
    assert left.sum() > 100 and (left == right).all()
    assert not (draw_tracked([]) == 255).any()
