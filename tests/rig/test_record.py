import itertools
import json
import time

import numpy as np
import pytest

from handfarm.core.camera import Camera
from handfarm.core.errors import HandfarmError
from handfarm.core.frames.datasets import is_simulated_dataset, read_dataset
from handfarm.core.frames.frame import Frame
from handfarm.core.frames.reader import FrameReader
from handfarm.rig.record import record
from handfarm.rig.stream import TimedFrame

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shown(whole_frames):
    fist, five = whole_frames([0, 1])[0]
    return {"fist": fist, "five": five, "none": Frame("", 0 * five.depth, five.camera)}


def recording(*frames):
    return [TimedFrame(i, i / 30, frame) for i, frame in enumerate(frames)]


def test_a_user_who_follows_the_prompts_gets_each_posture_in_its_folder(shown, tmp_path):
    wishes = ["none"]

    def say(kind, text):
        if " of 3" in kind:
            wishes.append(text.split('"')[1] if '"' in text else "none")

    def user():
        for tick in itertools.count():
            time.sleep(0.01)
            yield shown[wishes[-1] if tick % 2 else "none"]  # The hand is often out of view.

    counts = record(user, tmp_path / "new", ["fist", "five"], frames=3, ready_s=0.5, say=say)
    assert counts == {"fist": 3, "five": 3, "none": 3} and wishes[1:] == list(counts)
    for name, paths in read_dataset(tmp_path / "new").items():
        for frame in map(FrameReader().read, paths):
            assert np.array_equal(frame.depth, shown[name].depth)
            assert frame.camera == shown[name].camera


def test_a_second_sitting_adds_and_another_camera_is_refused(shown, tmp_path):
    for _ in range(2):
        assert record(recording(shown["five"], shown["none"]), tmp_path, ["grüß"]) == {"grüß": 1}
    assert [path.name for path in read_dataset(tmp_path)["grüß"]] == ["0001.png", "0002.png"]
    other = Frame("b.png", shown["five"].depth, Camera.centred(500, 640, 480))
    with pytest.raises(HandfarmError, match=r"not the camera of b\.png"):
        record(recording(other), tmp_path, ["five"])
    assert json.loads((tmp_path / "camera.json").read_text())["fx"] == 480
    assert not is_simulated_dataset(tmp_path)


def test_what_is_too_far_for_sixteen_bits_is_saved_as_no_reading(shown, tmp_path):
    depth = shown["five"].depth.copy()
    depth[0, :3] = 66_000, 40_000, 31_000
    record(recording(Frame("", depth, shown["five"].camera)), tmp_path, ["five"])
    assert FrameReader().read(tmp_path / "five/0001.png").depth[0, :3].tolist() == [0, 0, 31_000]


def test_ctrl_c_keeps_what_was_taken(shown, tmp_path):
    def interrupted():
        yield from recording(shown["five"])
        raise KeyboardInterrupt

    assert record(interrupted(), tmp_path, ["five"]) == {"five": 1}


@pytest.mark.parametrize(
    ("output", "postures", "cause"),
    [
        (".", ["five"], "not a dataset"),
        ("notes.txt", ["five"], "is a file"),
        ("new", ["../five"], "cannot name a folder"),
        ("new", [".five"], "cannot name a folder"),
        ("new", ["five", "fist"], "Name the one posture that it shows"),
        ("new", ["five"], "no frame shows a hand"),
    ],
)
def test_bad_input_writes_nothing(shown, tmp_path, output, postures, cause):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(HandfarmError, match=cause):
        record(recording(shown["none"]), tmp_path / output, postures)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
