import json

import cv2
import numpy as np
import pytest
from support.bags import Ros
from support.commands import handfarm

from handfarm.recognize.overlay import draw_overlay
from handfarm.recognize.recognizer import Recognizer

pytestmark = pytest.mark.slow


def test_an_upside_down_bag_is_answered_and_drawn_after_a_cut_one(
    model_file, whole_frames, tmp_path
):
    frames, ros = whole_frames([1, 0])[0], Ros(2)
    info = ros.info(frames[0].camera.lens, (640, 480))
    images = [("/depth/image", ros.image(f.depth[::-1, ::-1].astype("u2"))) for f in frames]
    ros.write(tmp_path / "walk", [("/depth/camera_info", info), *images], "MCAP")
    (tmp_path / "cut.mcap").write_bytes((tmp_path / "walk/walk.mcap").read_bytes()[:9999])
    options = "--json", "--rotation", 180, "--topic", "/depth/image", "--overlay", "out"
    done = handfarm("recognize", model_file, "cut.mcap", "walk", *options, cwd=tmp_path)
    cut, *answers = map(json.loads, done.stdout.splitlines())
    assert "cut short" in cut["error"] and done.returncode == 1
    assert [(a["source"], a["time_s"], a["hands"][0]["posture"]) for a in answers] == [
        ("walk#0", 0, "five"),
        ("walk#1", 0.01, "fist"),
    ]
    upright = draw_overlay(frames[1], Recognizer(model_file).recognize(frames[1]))
    assert np.mean(cv2.imread(str(tmp_path / "out/walk#000001.png")) != upright) < 0.01
