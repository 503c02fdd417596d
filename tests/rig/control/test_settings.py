import queue

import pytest
from support import ROOT
from support.commands import handfarm
from support.visitors import FIST, Visitor, tracked

from handfarm.api import Control, HandfarmError, Model, deploy, read_control, rollback, run
from handfarm.rig.deployment import Deployment

LEFT, RIGHT = "[zone]\nx_mm = [0, 500]\n", "[zone]\nx_mm = [-500, 0]\n"


@pytest.fixture(scope="module")
def two_people():
    """An open hand on the persons' left, and a fist on their right."""
    return list(tracked(Visitor([200, 0, 700]).go(0.4), Visitor([-200, 0, 700], FIST)))


def started(model, source, **options):
    events = []
    run(model, source, events.append, **options)
    return sorted(event.posture for event in events if event.event == "start")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[zone]\nz_mm = [0.4, 0.9]", "only 0.5 mm across in z_mm"),
        ("[zone]\nz_mm = [900, 400]", r"z_mm .* \[least, most\]"),
        ("[zone]\nz_mm = [2000, 3000]", "begins 2000 mm from the camera, so no hand"),
        ("[zone]\nx_mm = [0, 50]\ny_mm = [0, 50]\nz_mm = [0, 50]", "ends 87 mm from the camera"),
        ("threshold = 70", "threshold = 70"),
        ('hands = "closest"', "all, nearest or first"),
        ("[wake]\ntimeout_s = 5", "wake.posture is missing"),
        ("version = 2", "version = 2 is not one that this handfarm reads"),
        ("[zone", "control.toml"),
        ('hand = "first"\n[cursor]\nwidth_mm = 0.3', '(?s)no key "hand".*width_mm = 0.3'),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, text, cause):
    (path := tmp_path / "control.toml").write_text(text)
    with pytest.raises(HandfarmError, match=cause):
        read_control(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_as_the_example_does(tmp_path, encoding):
    example = ROOT / "examples/slides/control.toml"
    text = example.read_text().replace("[zone]", "[Zone]")
    (path := tmp_path / "a.toml").write_text(text, encoding, newline="\r\n")
    assert read_control(path) == read_control(example) != Control()


def test_names_that_the_model_lacks_are_refused_before_any_frame(model_file):
    control = Control(wake={"posture": "wave"}, ignore=["FIST", "Grüß", "fits"])
    with pytest.raises(
        HandfarmError, match=r'(?s)"fits".*wake.posture names "wave".*five'
    ) as error:
        run(model_file, [{"hands": []}], on_step=pytest.fail, control=control)
    assert len(error.value.args) == 2


def test_a_zone_out_of_the_cameras_sight_is_refused(model_file, whole_frames, two_people):
    frames, _ = whole_frames([1])
    aside = Control(zone={"x_mm": [800, 1000], "z_mm": [300, 600]})
    with pytest.raises(HandfarmError, match="camera sees no part of the zone"):
        run(model_file, frames, on_step=pytest.fail, control=aside)
    with pytest.raises(HandfarmError, match="behind the camera"):
        run(
            model_file,
            two_people,
            on_step=pytest.fail,
            control=Control(zone={"z_mm": [-900, -400]}),
        )


def test_the_threshold_decides_what_is_rejected(model_file, whole_frames):
    frames, _ = whole_frames([0], postures={"horns": {"index": "straight", "little": "straight"}})
    assert started(model_file, frames * 9) == []
    assert len(started(model_file, frames * 9, control=Control(threshold=0))) == 1
    assert Model.load(model_file).threshold > 0


@pytest.mark.parametrize("name", ["control.toml", "Control.TOML", "control.toml.txt"])
def test_settings_are_deployed_and_rolled_back_with_the_model(
    model_file, two_people, tmp_path, name
):
    deploy(model_file, tmp_path)
    assert started(tmp_path, two_people) == ["fist", "five"]
    for text, expected in (LEFT, "five"), (RIGHT, "fist"):
        (tmp_path / name).write_text(text)
        deploy(model_file, tmp_path)
        assert started(tmp_path, two_people) == [expected]
    for text, expected in (LEFT, "five"), (RIGHT, "fist"):
        rollback(tmp_path)
        assert started(tmp_path, two_people) == [expected]
        assert (tmp_path / name).read_text() == text
    assert len(list(tmp_path.glob("deployed/*.toml"))) == 2


def test_settings_that_were_rolled_back_outlast_later_deployments(model_file, tmp_path):
    deploy(model_file, tmp_path)
    (tmp_path / "control.toml").write_text(LEFT)
    deploy(model_file, tmp_path)
    rollback(tmp_path)
    (tmp_path / "control.toml").write_text(RIGHT)
    deploy(model_file, tmp_path)
    assert (tmp_path / "control-000002.toml").read_text() == LEFT


def test_edits_that_were_not_deployed_do_not_run_and_are_never_lost(
    model_file, two_people, tmp_path
):
    deploy(model_file, tmp_path)
    (edited := tmp_path / "control.toml").write_text(LEFT)
    deploy(model_file, tmp_path)
    edited.write_text(draft := '[wake]\nposture = "wave"')
    with pytest.raises(HandfarmError, match=r'control.toml: wake.posture names "wave"'):
        deploy(model_file, tmp_path)
    said = []
    assert started(tmp_path, two_people, say=lambda _, text: said.append(text)) == ["five"]
    assert "has changed since the last deployment" in said[0]
    rollback(tmp_path)
    assert started(tmp_path, two_people) == ["fist", "five"] and edited.read_text() == draft


def test_a_running_rig_takes_up_new_settings(model_file, tmp_path):
    deploy(model_file, tmp_path)
    news = queue.SimpleQueue()
    with Deployment(tmp_path, lambda kind, _: news.put(kind)) as running:
        (tmp_path / "control.toml").write_text("threshold = 0.125")
        deploy(model_file, tmp_path)
        assert news.get(timeout=60) == "model" and running.model.threshold == 0.125


def test_the_command_prints_each_mistake_on_a_line_of_its_own(model_file, tmp_path):
    (tmp_path / "a.toml").write_text('hands = "one"\nthreshold = 2')
    (tmp_path / "a.jsonl").write_text('{"hands": []}')
    done = handfarm("rig", "run", model_file, "a.jsonl", "--control", "a.toml", cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.count("error: a.toml: ") == 2
