import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import typer
from PIL import Image
from support.servers import TWO_POSTURES
from typer.testing import CliRunner

from handfarm.cli import sweeps
from handfarm.core.errors import HandfarmError
from handfarm.core.jobs.runner import Runner
from handfarm.core.storage.places import place
from handfarm.recognize.model import Model
from handfarm.render.generate import generate
from handfarm.train.evaluate.run import evaluate
from handfarm.train.features.network import NetworkExtractor
from handfarm.train.fit import train
from handfarm.train.sweep import run as sweeping
from handfarm.train.sweep.grid import read_grid
from handfarm.train.sweep.run import sweep

GRID = """
recipe = "=two.toml"
samples = [6, 60]
[train]
components = [1, 20]
[score]
samples = 40
"""


def grid_file(folder, text):
    (folder / "=two.toml").write_text(TWO_POSTURES)
    (folder / "grid.toml").write_text(text)
    return folder / "grid.toml"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A sweep that was stopped after its first trial and run again, and what it described."""
    file, described = grid_file(tmp_path_factory.mktemp("sweep"), GRID), Counter()
    rendered = NetworkExtractor.describe_renders

    def counted(self, renders):
        described[len(renders.depth)] += 1
        return rendered(self, renders)

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 1):
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NetworkExtractor, "describe_renders", counted)
        with pytest.raises(KeyboardInterrupt):
            sweep(file, file.with_name("out"), jobs=1, progress=interrupt)
        return file, sweep(file, file.with_name("out"), jobs=1), described


def test_trials_share_corpora_and_vectors_and_equal_plain_training(swept, tmp_path):
    file, results, described = swept
    assert described[6] == described[60] == 1
    assert len(list(file.parent.glob("out/corpora/*"))) == 2  # One is for scoring.
    (small,) = (r for r in results if r.settings == {"samples": 6, "train.components": 20})
    corpus = generate(file.with_name("=two.toml"), tmp_path, samples=6)
    assert train(corpus, components=20, jobs=1).to_bytes() == Model.load(small.model).to_bytes()


def test_the_table_is_ranked_and_the_best_model_earns_its_row(swept, tmp_path):
    file, results, _ = swept
    rows = list(csv.DictReader(file.parent.joinpath("out/results.csv").read_text().splitlines()))
    scores = [float(row["top1"]) for row in rows]
    assert len(rows) == 4 and scores == sorted(scores, reverse=True) and scores[0] > scores[-1]
    assert [int(row["samples"]) for row in rows] == [r.settings["samples"] for r in results]
    best = file.parent / "out/best.model"
    assert best.read_bytes() == (file.parent / "out" / rows[0]["model"]).read_bytes()
    unseen = generate(file.with_name("=two.toml"), tmp_path, samples=40, seed=2**62)
    assert evaluate(best, unseen, jobs=1)["top1"] == scores[0]


def test_a_dataset_rescores_the_same_models_whenever_it_changes(
    swept, tmp_path, whole_frames, monkeypatch
):
    file, output, dataset = swept[0], tmp_path / "out", tmp_path / "frames"
    shutil.copytree(file.with_name("out"), output)
    monkeypatch.setattr(sweeping, "train", None)
    (dataset / "one").mkdir(parents=True)
    (dataset / "camera.json").write_text('{"fx": 480, "fy": 480}')
    (frame,), _ = whole_frames([0], postures={"one": {"index": "straight"}})
    Image.fromarray(frame.depth.astype(np.uint16)).save(dataset / "one/0.png")

    app = typer.Typer()
    app.command()(sweeps.sweep)
    command = [str(file), "-o", str(output), "--dataset", str(dataset), "--jobs", "1"]
    heading, best, *_ = map(str.split, CliRunner().invoke(app, command).stdout.splitlines())
    assert (heading[:2], best[:2]) == (["rank", "top1"], ["1", "1.0"])
    before = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    Image.fromarray(np.zeros((480, 640), np.uint16)).save(dataset / "one/1.png")
    results = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert [2 * r["figures"]["top1"] for r in results] == [r["figures"]["top1"] for r in before]


@pytest.fixture
def rescore(swept, tmp_path, whole_frames):
    """Scores the finished sweep's models on frames/."""
    shutil.copytree(swept[0].with_name("out"), tmp_path / "out")
    (tmp_path / "out/best.model").unlink()
    (tmp_path / "frames/one").mkdir(parents=True)
    (tmp_path / "frames/camera.json").write_text('{"fx": 480, "fy": 480}')
    (frame,), _ = whole_frames([0], postures={"one": {"index": "straight"}})
    Image.fromarray(frame.depth.astype(np.uint16)).save(tmp_path / "frames/one/0.png")
    return lambda: sweep(swept[0], tmp_path / "out", dataset=tmp_path / "frames", jobs=1)


def test_a_dataset_may_hold_a_link_that_loops(rescore, tmp_path):
    (tmp_path / "frames/one/up").symlink_to("..")
    assert len(rescore()) == 4


@pytest.mark.parametrize("fault", ["no figures", "wrong unit", "no frame can be read"])
def test_trials_with_no_scores_are_not_ranked(rescore, tmp_path, monkeypatch, fault):
    if fault == "no figures":
        monkeypatch.setattr(sweeping, "evaluate", lambda *_, **__: {"frames": 0})
    elif fault == "wrong unit":
        (tmp_path / "frames/camera.json").write_text('{"fx": 480, "fy": 480, "depth_unit_mm": 10}')
    else:
        (tmp_path / "frames/one/0.png").write_bytes(b"damage")
    with pytest.raises(HandfarmError, match=r"no score|no trial has a score"):
        rescore()
    assert not (tmp_path / "out/best.model").exists()


def test_a_trial_that_lacks_a_figure_comes_last(rescore, tmp_path, monkeypatch):
    scores = iter([{"found": 1}, *({"found": 1, "fingertip_mm": mm} for mm in (9, 5, 7))])
    monkeypatch.setattr(sweeping, "evaluate", lambda *_, **__: next(scores))
    rescore()
    rows = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    assert [row["fingertip_mm"] for row in rows] == ["5", "7", "9", ""]


def test_copies_of_training_frames_may_not_score(rescore, tmp_path):
    shutil.copytree(tmp_path / "frames", tmp_path / "copy")
    file = grid_file(tmp_path, 'recipe = "=two.toml"\nsamples = 6\ntrain.real = "copy"')
    with pytest.raises(HandfarmError, match="a trial trains on these frames"):
        sweep(file, tmp_path / "new", dataset=tmp_path / "frames", jobs=1)


def test_a_file_name_stays_text_in_a_spreadsheet():
    assert list(map(sweeping._as_text, ["=two.toml", "0.5", "a"])) == ["'=two.toml", "0.5", "a"]


def test_every_list_is_an_axis_and_clashes_are_left_out(tmp_path):
    text = """\ufeffRecipe = "=two.toml"
    [Views]
    Tilt = [10, 20]
    distance_mm = [[300, 500]]
    [sensor]
    model = ["Stereo", ["stereo", "ideal"]]
    [train]
    descriptor = ["learned", "PIXELS"]
    pca = ["", "c"]
    """
    trials = read_grid(grid_file(tmp_path, text.replace("\n", "\r\n"))).trials
    found = [
        (
            t.recipe.settings.views.tilt,
            t.recipe.settings.sensor.model,
            t.plan.stages.descriptor,
            t.plan.stages.pca,
        )
        for t in trials
    ]
    assert found == [
        (tilt, model, *training)
        for model in (("stereo",), ("stereo", "ideal"))
        for tilt in (10, 20)
        for training in (("learned", None), ("pixels", None), ("pixels", "c"))
    ]
    assert {t.recipe.settings.views.distance_mm for t in trials} == {(300, 500)}
    assert list(trials[0].settings) == [
        "sensor.model",
        "views.tilt",
        "train.descriptor",
        "train.pca",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("sample = 5", 'no key "sample"'),
     ("samples = []", "samples"),
     ("samples = [1, 50]", "cannot cover"),
     ("views.tilt = [10, 200]", "tilt = 200"),
     ("views.tlit = 10", 'no key "tlit"'),
     ("views.distance_mm = [300, 500]", "one range or two values"),
     ('train.descriptor = ["learned", "pixles"]', '"pixles" is not a descriptor'),
     ('train.size = [16, 32]', "`size=` cannot go"),
     ('train.real = "absent"', "absent"),
     ('score.rank = "best"', "top1"),
     ('score.dataset = "."', "no frames"),
     (f"seed = {list(range(1001))}", "1,001 trials")],
)  # fmt: skip
def test_a_mistake_is_named_before_any_work(tmp_path, text, message):
    with pytest.raises(HandfarmError, match=message):
        sweep(grid_file(tmp_path, f'recipe = "=two.toml"\n{text}'), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_users_folder_is_not_written_in(tmp_path):
    with pytest.raises(HandfarmError, match="not a sweep"):
        sweep(grid_file(tmp_path, GRID), tmp_path)


def test_another_samplers_corpus_is_not_reused(tmp_path, monkeypatch):
    trials = read_grid(grid_file(tmp_path, GRID)).trials[:1]
    paths = set()
    for sampler in 2, 2, 3:
        for module in "train.sweep.run", "render.record":
            monkeypatch.setattr(f"handfarm.{module}.SAMPLER", sampler)
        (corpus,) = sweeping._corpora(trials, place(tmp_path / "out"), Runner(1))
        assert corpus.attributes["sampler"] == sampler
        paths.add(corpus.path)
    assert len(paths) == 2
