import json

import cv2
import numpy as np
import pytest
from support.bags import Ros
from support.commands import handfarm
from support.postures import POSTURES

from handfarm.api import HandfarmError, Model, diagnose, recognize_files

CAMERA = {"fx": 480, "fy": 480, "cx": 319.5, "cy": 239.5, "width": 640, "height": 480}
ADULT = {"length_mm": [178, 190], "gloves": 0}
UPRIGHT = {name: POSTURES[name] for name in ("fist", "grüß")}


@pytest.fixture(scope="module")
def model(model_file):
    return Model.load(model_file)


def rendered(whole_frames, **sections):
    return whole_frames(range(4), postures=UPRIGHT, more={"hands": ADULT} | sections)[1].depth


@pytest.fixture(scope="module")
def depths(whole_frames):
    return rendered(whole_frames)


def saved(folder, images, camera=CAMERA):
    folder.mkdir(exist_ok=True)
    for i, image in enumerate(images):
        np.save(folder / f"{i}.npy", image)
    if camera:
        (folder / "camera.json").write_text(json.dumps(camera))
    return folder


def kinds(found):
    return [problem.kind for problem in found.problems]


FAULTS = {
    "eighths": (lambda d: 8 * d.astype("u4"), CAMERA, ["depth-unit"], {"depth_unit_mm": 0.125}),
    "stated": (np.array, CAMERA | {"depth_unit_mm": 0.25}, ["depth-unit"], {"depth_unit_mm": 1}),
    "metres": (np.array, CAMERA | {"depth_unit_mm": 1000}, ["depth-unit"], {"depth_unit_mm": 1}),
    "microns": (np.array, CAMERA | {"depth_unit_mm": 0.001}, ["depth-unit"], {"depth_unit_mm": 1}),
    "aligned": (np.array, CAMERA | {"fx": 300, "fy": 300}, ["focal-length"], {"fx": 480}),
    "decimated": (lambda d: d[::2, ::2], CAMERA, ["focal-length"], {"fx": 240, "cx": 159.5}),
    "unsized": (lambda d: d[::2, ::2], {"fx": 480, "fy": 480}, ["focal-length"], {"fx": 240}),
    "cut": (lambda d: d[:, 20:-20], CAMERA, ["frame-size"], {"fx": 480, "cx": 299.5}),
    "no file": (np.array, None, ["focal-length"], {"fx": 480}),
    "upside down": (lambda d: d[::-1, ::-1], CAMERA, ["rotation"], {"rotation": 180}),
    "on its side": (np.rot90, CAMERA, ["rotation", "rotation"], {"rotation": 90}),
    "swapped": (lambda d: d.byteswap(), CAMERA, ["byte-order"], {"byte_swapped": True}),
    "all at once": (
        lambda d: (4 * d.clip(0, 9000))[::-1, ::-1].byteswap(),
        CAMERA,
        ["byte-order", "depth-unit", "rotation"],
        {"depth_unit_mm": 0.25, "rotation": 180},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_the_corrected_file_cures_it(model, depths, tmp_path, fault):
    spoil, camera, expected, keys = FAULTS[fault]
    frames = saved(tmp_path / "frames", map(spoil, depths), camera)
    found = diagnose(model, frames, corrected := tmp_path / "corrected.json")
    assert kinds(found) == expected and found.verdict == "problems"
    assert {key: found.camera[key] for key in keys} == pytest.approx(keys, rel=0.08)
    answers = recognize_files(model, frames, camera=corrected)
    assert [answer.hands[0].posture for answer in answers] == [*UPRIGHT] * 2


def test_good_frames_have_no_problem_and_a_childs_only_a_note(model, depths, tmp_path):
    found = diagnose(model, saved(tmp_path, depths), tmp_path / "new.json")
    assert (found.verdict, found.camera, found.notes) == ("works", None, [])
    assert found.frames == found.with_hand == found.with_posture == 4
    assert not (tmp_path / "new.json").exists()
    child = diagnose(model, saved(tmp_path, (0.7 * depths).round().astype("u2")))
    assert child.verdict == "works" and "child's" in child.notes[0]


@pytest.mark.parametrize(
    ("slide", "step", "kind", "words"),
    [(1700, 1, "distance", "too far"), (0, 6, "resolution", "too few pixels")],
)
def test_a_hand_out_of_reach_or_too_coarse(model, depths, tmp_path, slide, step, kind, words):
    moved, focal = np.where(depths > 0, depths + slide, 0), 480 * (670 + slide) / 670 / step
    found = diagnose(model, saved(tmp_path, moved[:, ::step, ::step], {"fx": focal, "fy": focal}))
    assert kinds(found) == [kind] and words in found.problems[0].text and found.camera is None


def test_with_no_hand_it_cannot_tell_unless_the_scene_is_impossible(model, whole_frames, tmp_path):
    room = whole_frames(range(2), hands=0, scene={"wall": 1})[1].depth
    found = diagnose(model, saved(tmp_path, room))
    assert (found.verdict, found.problems) == ("unknown", []) and "cannot tell" in str(found)
    assert diagnose(model, tmp_path, depth_unit_mm=1000).camera["depth_unit_mm"] == 1
    assert kinds(diagnose(model, saved(tmp_path, 0 * room))) == ["no-depth"]


def test_it_suggests_the_sensor_faults_that_it_sees(model, whole_frames, tmp_path):
    for sensor in (
        {"model": "time-of-flight", "lost_forearm": 1},
        {"model": "stereo", "whole_disparities": 1},
    ):
        depths = rendered(whole_frames, sensor=sensor, scene={"wall": 1})
        suggested = diagnose(model, saved(tmp_path, depths)).sensor
        assert suggested.keys() - {"model"} >= sensor.keys() - {"model"}
        assert sensor["model"] in suggested.get("model", sensor["model"])


def test_a_bag_is_diagnosed_with_its_own_camera(model, depths, tmp_path):
    ros = Ros(1)
    images = [("/depth/image_raw", ros.image(depth[::2, ::2].copy())) for depth in depths]
    info = "/depth/camera_info", ros.info((480, 480, 319.5, 239.5), (640, 480))
    ros.write(tmp_path / "a.bag", [info, *images])
    assert diagnose(model, tmp_path / "a.bag").camera["fx"] == 240


def test_bad_input_is_named_and_no_file_is_replaced(model, depths, tmp_path):
    (saved(tmp_path, depths) / "broken.png").write_bytes(b"\x89PNG")
    (problem,) = diagnose(model, tmp_path).problems
    assert problem.kind == "unreadable" and "broken.png" in problem.text
    (tmp_path / "hands.jsonl").touch()
    for inputs, output, cause in (
        ("broken.png", None, "broken.png"),
        ("hands.jsonl", None, "no camera to diagnose"),
        ("0.npy", tmp_path / "camera.json", "exists"),
    ):
        with pytest.raises(HandfarmError, match=cause):
            diagnose(model, tmp_path / inputs, output, depth_unit_mm=output and 8)
    assert json.loads((tmp_path / "camera.json").read_text()) == CAMERA


def test_the_commands_that_find_no_hand_lead_to_it(model_file, depths, tmp_path):
    cv2.imwrite(str(saved(tmp_path, []) / "0.png"), 4 * depths[0].clip(0, 9000))
    for command in ["recognize"], ["rig", "run"]:
        told = handfarm(*command, model_file, ".", cwd=tmp_path).stderr
        assert told.count("handfarm diagnose") == 1
    done = handfarm("diagnose", model_file, ".", "--json", cwd=tmp_path)
    found = json.loads(done.stdout)
    assert done.returncode == 0 and found["problems"][0].keys() == {"kind", "text"}
    assert found["camera"] == CAMERA | {"depth_unit_mm": 0.25}
