import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from support.datasets import write_dataset

from handfarm.core.errors import HandfarmError
from handfarm.recognize.model import Model
from handfarm.render.generate import generate
from handfarm.train.evaluate.run import evaluate, read_truths
from handfarm.train.fit import train

PLACE = {"file": "five/0.png", "centre_mm": [0, 0, 600]}
TIPS = PLACE | {"joints_mm": [[0, 0, 600]] * 21, "tips_visible": [True] * 5}


@pytest.fixture(scope="module")
def fives(whole_frames):
    return whole_frames([1, 6, 11])[0]


@pytest.fixture(scope="module")
def little_model(small_corpus, fives, tmp_path_factory):
    real = write_dataset(tmp_path_factory.mktemp("real"), {"five": fives[:2]})
    return train(small_corpus.first(30), real=real, jobs=1)


@pytest.mark.parametrize("knows_its_seed", [True, False])
def test_samples_that_trained_the_model_are_no_test(
    small_corpus, little_model, tmp_path, caplog, knows_its_seed
):
    made = {k: v for k, v in little_model.provenance.items() if knows_its_seed or k != "seed"}
    model = replace(little_model, provenance=made)
    with pytest.raises(HandfarmError, match=r"all its 10 samples trained.*seed=1"):
        evaluate(model, small_corpus.first(10), jobs=1)
    assert evaluate(model, small_corpus.first(40), report=tmp_path / "a.html")["frames"] == 10
    for text in caplog.text, (tmp_path / "a.html").read_text("utf-8"):
        assert "30 of these 40 samples trained the model" in text
    assert "very samples" in evaluate(model, small_corpus.first(30), jobs=1)["warnings"][0]
    fresh = generate(small_corpus.recipe, tmp_path / "c", samples=5, seed=1, jobs=1)
    assert "warnings" not in evaluate(model, fresh, jobs=1)


def test_frames_that_trained_the_model_are_no_test(little_model, fives, tmp_path):
    figures = evaluate(little_model, write_dataset(tmp_path / "more", {"five": fives[::-1]}))
    assert figures["frames"] == 1 and "2 of these 3 frames trained" in figures["warnings"][0]
    figures = evaluate(little_model, write_dataset(tmp_path / "same", {"five": fives[:2]}))
    assert figures["frames"] == 2 and "very frames" in figures["warnings"][0]
    with pytest.raises(HandfarmError, match="all its frames trained"):
        evaluate(little_model, write_dataset(tmp_path / "fewer", {"five": fives[:1]}))


def test_a_label_adds_to_the_posture_folders(model_file, fives, tmp_path):
    write_dataset(tmp_path, {"five": fives, "others": fives[:1]})
    rows = [PLACE, PLACE | {"file": "others\\0.png"}]
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    figures = evaluate(model_file, tmp_path)
    assert figures["frames"] == 4 and "found" in figures and "errors" not in figures
    assert sum(figures["confusion"]["five"].values()) == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "no labels"),
        ("{'file': 1}", "line 2: this is not a JSON object"),
        ([PLACE], "line 2: this is not a JSON object"),
        ({"centre_mm": [0, 0, 600]}, "file is missing"),
        ({"file": "a.png"}, "centre_mm is missing"),
        (PLACE | {"centre_mm": [0, None, 600]}, r"centre_mm is \[0, null"),
        (PLACE | {"centre_mm": [0, 0, 0.6]}, "in millimetres"),
        (TIPS | {"tips_visible": ["false"] * 5}, "true or false"),
        (TIPS | {"tips_visible": [None] * 5}, "true or false"),
        (TIPS | {"joints_mm": [[0, 0, 600]] * 20}, "21 lists"),
        (TIPS | {"joints_mm": [[0, 0, 600]] * 20 + [[None] * 3]}, "little_tip is visible"),
    ],
)
def test_a_wrong_label_is_refused_in_plain_words(model_file, tmp_path, line, cause):
    text = line if isinstance(line, str) else json.dumps(line)
    (tmp_path / "labels.jsonl").write_text(f"\n{text}\n")
    with pytest.raises(HandfarmError, match=rf"labels\.jsonl.*{cause}") as caught:
        evaluate(model_file, tmp_path)
    assert "Error" not in str(caught.value) and "\n" not in str(caught.value)


def test_a_joint_that_is_not_measured_may_be_null(tmp_path):
    row = TIPS | {"joints_mm": [None] * 20 + [[0, 0, 600]], "tips_visible": [0, 0, 0, False, True]}
    (tmp_path / "labels.jsonl").write_text(json.dumps(row))
    ((_, truth),) = read_truths(tmp_path, ["five"])
    assert np.flatnonzero(truth["tips_visible"]).tolist() == [4]


@pytest.mark.parametrize(("folder", "depth"), [("none", 9000), ("five", 9000), ("five", 150)])
def test_a_report_warns_of_a_wrong_unit(model_file, fives, tmp_path, folder, depth):
    write_dataset(tmp_path, {folder: [replace(fives[0], depth=0 * fives[0].depth + depth)]})
    (warning,) = evaluate(model_file, tmp_path, report=tmp_path / "a.html")["warnings"]
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "`depth_unit_mm=" in warning and "--depth-unit" in page and str(tmp_path) not in page


def test_a_report_names_no_folder_of_this_machine(model_file, fives, tmp_path):
    dataset = write_dataset(tmp_path / "alice" / "set", {"fist": fives[:1], "none": []})
    (dataset / "none/cut.png").write_text("damaged")
    np.save(dataset / "small.npy", np.ones((4, 4)))
    (dataset / "camera.json").unlink()
    (dataset.parent / "camera.json").write_text('{"fx": 480, "fy": 480, "width": 640}')
    (dataset.parent / "set/fist/camera.json").write_text('{"fx": 480, "fy": 480}')
    outside = shutil.copy(dataset / "fist/0.png", dataset.parent / "far.png")
    rows = [PLACE | {"file": file} for file in ("small.npy", "lost.png", str(outside))]
    (dataset / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    figures = evaluate(Model.load(model_file), dataset, report=tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert len(figures["errors"]) == 3 and "none/cut.png" in page and "alice" not in page
    assert "false_postures" not in figures  # A damaged frame is no false alarm avoided.
