import json
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import RELEASED, ROOT
from support.commands import MAIN, handfarm

from handfarm.api import HandfarmError, Recognizer, recognize_files
from handfarm.core.imaging.pictures import write_picture
from handfarm.recognize.overlay import overlay_paths
from handfarm.train.isosom.pictures import draw_query

pytestmark = pytest.mark.slow  # Nearly every test starts the command.


@pytest.fixture
def frames(tmp_path, whole_frames):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/camera.json").write_text('{"fx": 480, "fy": 480}')
    cv2.imwrite(str(tmp_path / "in/sub/1.png"), whole_frames([1])[1].depth[0])
    cv2.imwrite(str(tmp_path / "in/1.png"), np.zeros((48, 64), np.uint16))
    return tmp_path


def test_a_recipe_as_windows_saves_it_goes_all_the_way(tmp_path):
    text = '[Postures."größe 1"]\r\nIndex = "Straight "\r\n[Postures.fist]\r\n'
    (tmp_path / "my recipe.toml").write_bytes(text.encode("utf-8-sig"))
    for command in (
        ("generate", "my recipe.toml", "-o", "c", "--samples", 60),
        ("preview", "my recipe.toml", "-o", "recipe.png"),
        ("preview", "c", "-o", "corpus.png"),
        ("train", "c", "-o", "m", "--jobs", 1),
    ):
        assert handfarm(*command, cwd=tmp_path).returncode == 0
    sheets = [cv2.imread(str(tmp_path / name)) for name in ("recipe.png", "corpus.png")]
    assert sheets[0].std() > 20 and abs(sheets[0] - sheets[1].astype(int)).mean() < 0.1
    verdict = json.loads(handfarm("verify", "c", "--json", cwd=tmp_path).stdout)
    assert (verdict["samples"], verdict["complete"]) == (60, True)
    figures = json.loads(handfarm("evaluate", "m", "c", "--json", cwd=tmp_path).stdout)
    assert list(figures["top1_by_posture"]) == ["größe 1", "fist"] and figures["top1"] > 0.8


def test_a_damaged_frame_is_reported_and_the_rest_are_answered(frames, model_file):
    (frames / "in/0.png").write_bytes((frames / "in/sub/1.png").read_bytes()[:900])
    done = handfarm("recognize", model_file, "in", "--json", "--overlay", "out", cwd=frames)
    rows = {row["source"]: row for row in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1 and "in/0.png" in done.stderr
    assert rows["in/0.png"]["hands"] == [] and rows["in/0.png"]["error"]
    assert rows["in/1.png"] == {"source": "in/1.png", "hands": []}
    (hand,) = rows["in/sub/1.png"]["hands"]
    assert hand["posture"] == hand["candidates"][0]["posture"] == "five"
    joints = np.array(hand["joints_mm"])
    assert hand["centre_mm"] == pytest.approx((joints[0] + joints[9]) / 2, abs=0.1)
    x, y = (480 * joints[12, :2] / joints[12, 2] + [320, 240]).astype(int)
    assert cv2.imread(str(frames / "out/sub/1.png"))[y, x].min() > 200
    assert (frames / "out/1.png").exists()


def test_overlays_never_replace_the_frames(frames, model_file):
    before = (frames / "in/sub/1.png").read_bytes()
    done = handfarm("recognize", model_file, "in", "--overlay", "in", cwd=frames)
    assert done.returncode == 1 and (frames / "in/sub/1.png").read_bytes() == before


def test_each_frame_has_an_overlay_of_its_own(tmp_path):
    frames = [tmp_path / name for name in ("x.tif.png", "x.tif", "x.tif.png.png", "X.tif", "y.png")]
    pictures = overlay_paths(frames, tmp_path / "out")
    assert len({str(path).lower() for path in pictures}) == 5 and pictures[-1].name == "y.png"


@pytest.mark.parametrize("folder", ["edges", "link", "other"])
def test_overlays_never_replace_our_own_edge_pictures(tmp_path, monkeypatch, folder):
    monkeypatch.setattr(Recognizer, "require_edges", lambda _: None)
    monkeypatch.setattr(Recognizer, "recognize_edges", lambda *_: [])
    edges = np.zeros((128, 128), np.uint8)
    cv2.circle(edges, (64, 64), 30, 255)
    for name in "edges", "other":
        write_picture(tmp_path / name / "0.png", edges)
    (tmp_path / "link").symlink_to("edges")
    model = RELEASED / "0.1.0/maps.model"
    with pytest.raises(HandfarmError, match=r"0\.png: this (is also an input|exists)"):
        list(recognize_files(model, tmp_path / "edges", edges=True, overlay=tmp_path / folder))
    with pytest.raises(HandfarmError, match="also an input"):
        draw_query(model, tmp_path / "edges/0.png", tmp_path / "link/0.png", edges=True)
    assert np.array_equal(cv2.imread(str(tmp_path / folder / "0.png"), 0), edges)


@pytest.mark.parametrize("words", ["--version", "--help", "check two.toml"])
def test_a_full_standard_output_is_one_line(tmp_path, words):
    (tmp_path / "two.toml").write_text("[postures.fist]")
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-c", MAIN, *words.split()]
        done = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("error: cannot write to standard output")


STOPPED = """
import os, sys
from handfarm.recognize.recognizer import Recognizer
Recognizer.recognize = lambda *_: os.kill(os.getpid(), {})
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
def test_a_command_that_is_told_to_stop_leaves_no_temporary_file(tmp_path, monkeypatch, stop):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    release = RELEASED / "0.1.0"
    (tmp_path / "in/none").mkdir(parents=True)
    (tmp_path / "in/camera.json").write_text('{"fx": 60, "fy": 60}')
    cv2.imwrite(str(tmp_path / "in/none/0.png"), np.full((48, 64), 900, "u2"))
    words = "evaluate", release / "default.model", "in", "--jobs", 1
    done = handfarm(*words, cwd=tmp_path, script=STOPPED.format(int(stop)) + MAIN)
    assert not list(tmp_path.glob("handfarm-*"))
    assert done.returncode == 128 + stop and "Traceback" not in done.stderr


def test_recognising_imports_no_training_library(frames, model_file):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    done = handfarm("recognize", model_file, "in", cwd=frames, script=report + MAIN)
    loaded = set(done.stderr.split())
    assert "five" in done.stdout and "onnxruntime" in loaded
    assert not loaded & {"torch", "sklearn", "zarr", "dask", "pyrender"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("generate", "bad.toml", "-o", "c"), 'bad.toml, posture "ok": index = "strait" is not'),
        (("generate", "asl", "-o", "bad.toml"), "bad.toml"),
        (("train", "nowhere", "-o", "m"), "nowhere: no corpus"),
        (("recognize", "bad.toml", "."), "bad.toml: this is not a model"),
        (("preview", "asl", "-o", "bad.toml"), ".png"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(tmp_path, command, message):
    (tmp_path / "bad.toml").write_text(text := '[postures.ok]\nindex = "strait"\n')
    done = handfarm(*command, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and not done.stdout and message in line
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_a_misused_option_is_one_line(tmp_path):
    done = handfarm("generate", "asl", "-o", "c", "--samples", "10,000", cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "--samples" in done.stderr


def test_help_imports_nothing_heavy(tmp_path):
    script = f"import sys, atexit; atexit.register(lambda: print(*sys.modules)); {MAIN}"
    loaded = handfarm("--help", cwd=tmp_path, script=script).stdout.split()
    assert "typer" in loaded and not {"numpy", "cv2", "numba", "joblib"} & set(loaded)


def test_onnx_runtime_is_told_to_report_nothing_before_it_loads(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = "import handfarm.recognize, os, sys; print('onnxruntime' in sys.modules, os.environ)"
    said = handfarm(cwd=tmp_path, script=script).stdout
    assert said.startswith("False") and "'ORT_DISABLE_TELEMETRY': '1'" in said


def test_the_version_is_one_that_the_changelog_has(tmp_path):
    name, version = handfarm("--version", cwd=tmp_path).stdout.split()
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert name == "handfarm" and f"## {version}" in changelog


@pytest.mark.parametrize("words", [(), ("rig",)])
def test_help_cuts_no_summary_short(tmp_path, words):
    assert "..." not in handfarm(*words, "--help", cwd=tmp_path).stdout.split("Commands:")[1]


def test_a_warning_about_the_unit_is_one_line_whatever_the_jobs(tmp_path, model_file):
    (tmp_path / "none").mkdir()
    (tmp_path / "camera.json").write_text('{"fx": 200, "fy": 200}')
    for i in range(201):
        cv2.imwrite(str(tmp_path / f"none/{i}.png"), np.full((120, 160), 9000, "u2"))
    said = handfarm("evaluate", model_file, ".", "--jobs", 2, cwd=tmp_path).stderr
    (line,) = (line for line in said.splitlines() if "--depth-unit" in line)
    assert line.startswith("warning: ")
