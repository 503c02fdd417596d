"""The simulated person, and striped sources of every kind."""

import time
from itertools import groupby

import cv2
import numpy as np
import pytest
from support.commands import LISTING, MAIN, TRAINING, handfarm
from support.postures import POSTURES

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.datasets import is_simulated_dataset, read_dataset
from handfarm.render.recipe import Recipe
from handfarm.rig import projector
from handfarm.rig.loop import run
from handfarm.rig.optics.pattern import pattern_picture
from handfarm.rig.record import record
from handfarm.rig.rig_file import write_rig
from handfarm.rig.simulator.person import Speller, script
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.rig.sources import striped as striped_source
from handfarm.rig.sources.options import SourceOptions

pytestmark = pytest.mark.slow

RECIPE = Recipe.from_dict({"postures": POSTURES})
FIVE = [("start", "five"), ("end", "five")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Abba", "a|b|b|a"),
        (" ab   2 ", "a|b||2"),
        ("ok,ok OK", "ok|ok||ok"),
        ("a, thumbs up, a\u0308", "a|thumbs up|ä"),
    ],
)
def test_a_text_is_names_and_letters(text, expected):
    postures = script(text, ["a", "b", "ä", "2", "ok", "thumbs up"])
    assert "|".join(name or "" for name in postures) == expected


@pytest.mark.parametrize(("text", "cause"), [("ajb", 'its "j"'), (" ", "give 1 to")])
def test_a_text_that_cannot_be_spelt_is_refused(text, cause):
    with pytest.raises(HandfarmError, match=cause):
        script(text, ["a", "b"])


def test_the_person_moves_smoothly_with_one_hand():
    speller = Speller(["fist", "up", "up", None, "five"], RECIPE, seed=2)
    times = np.arange(4 * len(speller)) / 120
    joints = np.array([speller.hands(time).joints[0] for time in times])
    assert [k for k, _ in groupby(map(speller.held, times)) if k] == ["fist", "up", "up", "five"]
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 4000 / 120  # 4 m a second
    assert np.ptp(np.linalg.norm(joints[:, 6] - joints[:, 5], axis=1)) < 1e-6


def test_what_is_spelt_is_recognised_through_the_decoder(model_file):
    events, steps = [], []
    run(model_file, "sim:five,GRÜß,grüß", events.append, on_step=lambda s: steps.append(s.index))
    assert [e.posture for e in events] == ["five"] * 2 + ["grüß"] * 4
    assert steps == list(range(len(steps)))


@pytest.fixture(scope="module")
def striped(tmp_path_factory):
    """A folder with a rig's file, and twelve pictures of five as files and as a video."""
    folder, rig = tmp_path_factory.mktemp("striped"), simulated_rig()
    picture = photograph_stripes(rig, Speller(["five"], RECIPE).layers(0.5))
    write_rig(folder / "rig.json", rig)
    video = cv2.VideoWriter(
        str(folder / "five.avi"), cv2.VideoWriter.fourcc(*"HFYU"), 6, (768, 576)
    )
    for number in range(12):
        video.write(picture)
        cv2.imwrite(str(folder / f"{number}.BMP"), picture)
    video.release()
    return folder


@pytest.mark.parametrize(("name", "last_s"), [(".", 11 / 30), ("five.avi", 11 / 6)])
def test_striped_files_and_video_give_events(model_file, striped, name, last_s):
    events = []
    assert run(model_file, striped / name, events.append).frames == 12
    assert [(e.event, e.posture) for e in events] == FIVE and events[1].time_s == pytest.approx(
        last_s
    )


@pytest.mark.parametrize(("name", "codec"), [("turned.mp4", "mp4v"), ("bare.m1v", "PIM1")])
def test_a_video_is_read_as_its_sensor_saw_it_and_its_time_runs_on(
    striped, tmp_path, monkeypatch, name, codec
):
    picture, path = np.zeros((48, 64, 3), np.uint8), tmp_path / name
    picture[:16] = 255
    video = cv2.VideoWriter(path, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 25, (64, 48))
    for _ in range(6):
        video.write(picture)
    video.release()
    if name == "turned.mp4":  # The track's matrix, as a phone that is upside down writes it.
        at = (content := bytearray(path.read_bytes())).index(b"tkhd") + 44
        content[at : at + 20] = np.array([-65536, 0, 0, 0, -65536], ">i4").tobytes()
        path.write_bytes(content)
    monkeypatch.setattr(striped_source, "StripeReader", lambda rig: lambda picture, name: picture)
    steps = list(striped_source.striped_frames(path, striped / "rig.json"))
    assert [step.time_s for step in steps] == pytest.approx(np.arange(6) / 25)
    assert steps[0].frame[:8].min() > 200


def test_the_rigs_camera_runs_under_its_pattern_and_is_opened_again(
    model_file, striped, monkeypatch
):
    shown, events, said = [], [], []
    monkeypatch.setattr(projector.Projector, "__init__", lambda self, display, size: None)
    monkeypatch.setattr(projector.Projector, "show", lambda self, picture: shown.append(picture))
    monkeypatch.setattr(projector.Projector, "close", lambda self: shown.append("closed"))

    def escape(self):
        if len(events) >= 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(projector.Projector, "poll", escape)
    video = cv2.VideoCapture(str(striped / "five.avi"))
    picture, opened, wishes = video.read()[1], [], {}

    class Camera:
        """OpenCV's, unplugged from the first event until the second."""

        def __init__(self, device):
            opened.append(device)

        def read(self):
            time.sleep(0.01)
            return len(events) != 1, picture

        def get(self, setting):
            return {cv2.CAP_PROP_FRAME_WIDTH: 768, cv2.CAP_PROP_FRAME_HEIGHT: 576}.get(setting, 0)

        def set(self, setting, value):
            wishes[setting] = value

        def __getattr__(self, name):
            return lambda *_: name == "isOpened"

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    options = SourceOptions(device="3", exposure=77)
    run(
        model_file,
        striped / "rig.json",
        events.append,
        options=options,
        say=lambda *w: said.append(w[1]),
    )
    assert [(e.event, e.posture) for e in events] == FIVE * 2 and set(opened) == {3}
    assert events[2].frame > events[0].frame and wishes[cv2.CAP_PROP_EXPOSURE] == 77
    assert np.array_equal(shown[0], pattern_picture(simulated_rig().pattern, 1024, 768))
    assert shown[1:] == ["closed"] and sum("cannot lock exposure" in text for text in said) == 1


def test_a_striped_rig_names_bad_pictures_and_imports_no_training_library(
    model_file, striped, tmp_path
):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((576, 768, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "2.png"), np.zeros((480, 640, 3), np.uint8))
    arguments = "rig", "run", model_file, ".", "--rig", striped / "rig.json"
    done = handfarm(*arguments, cwd=tmp_path, script=LISTING + MAIN)
    dark, small, modules = done.stderr.splitlines()
    assert "no stripes" in dark and "640x480" in small and done.returncode == 1
    assert not set(modules.split()) & TRAINING


def test_a_missing_camera_or_a_bad_video_is_named(model_file, striped, tmp_path, capfd):
    with pytest.raises(HandfarmError, match="no such camera"):
        run(
            model_file, striped / "rig.json", options=SourceOptions(device=str(tmp_path / "video0"))
        )
    video = (striped / "five.avi").read_bytes()
    for content, cause in (b"hello", "no video can be read"), (video[:4_000_000], "breaks off"):
        (tmp_path / "a.avi").write_bytes(content)
        with pytest.raises(HandfarmError, match=cause):
            run(model_file, tmp_path / "a.avi", options=SourceOptions(rig=striped / "rig.json"))
    assert "WARN" not in capfd.readouterr().err


def test_a_simulated_person_labels_a_recording(tmp_path):
    counts = record("sim:fist,five", tmp_path, recipe=RECIPE.to_dict())
    assert counts == {name: len(paths) for name, paths in read_dataset(tmp_path).items()}
    assert is_simulated_dataset(tmp_path)
    assert list(counts) == ["fist", "five"] and all(12 <= n <= 17 for n in counts.values())
