import json
import logging
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.corpora import make
from support.datasets import write_dataset

from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.core.storage.places import OnDisk
from handfarm.render.generate import generate
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import Recipe
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train
from handfarm.train.rejection.negatives import Territory


def test_the_model_does_not_depend_on_jobs(small_corpus, model_file, tmp_path):
    train(small_corpus, tmp_path / "two", jobs=2)
    assert (tmp_path / "two").read_bytes() == model_file.read_bytes()


def test_pixels_are_a_descriptor_too(small_corpus, whole_frames, tmp_path):
    frames, _ = whole_frames(range(50))
    dataset = write_dataset(tmp_path, {n: frames[i::5] for i, n in enumerate(small_corpus.names)})
    assert evaluate(train(small_corpus, descriptor="pixels", jobs=1), dataset)["top1"] >= 0.7


def test_real_frames_teach_one_posture_and_leave_the_others(
    small_corpus, model_file, whole_frames, tmp_path, caplog
):
    """This user's fist has the little finger and thumb out."""
    theirs, _ = whole_frames(range(30), postures={"y": {"little": "straight", "thumb": "out"}})
    real = write_dataset(tmp_path / "real", {"FIST": theirs[:15]})
    cv2.imwrite(str(real / "FIST/empty.png"), np.zeros((480, 640), "u2"))
    caplog.set_level(logging.INFO, "handfarm")
    later = write_dataset(
        tmp_path / "later", {"fist": theirs[15:], "five/monday": whole_frames(range(1, 75, 5))[0]}
    )
    assert evaluate(model_file, later)["reported_right"] <= 0.6
    assert evaluate(train(small_corpus, real=real, jobs=1), later)["reported_right"] >= 0.8
    assert "in 15 of the postures' 16 frames" in caplog.text


def test_real_names_every_folder_that_is_no_posture(small_corpus, whole_frames, tmp_path):
    frames, _ = whole_frames([0])
    write_dataset(tmp_path, dict.fromkeys(("fist", "fsit", "peace", "none"), frames))
    with pytest.raises(HandfarmError, match=r'folder "fsit" or "peace".*fist, five'):
        train(small_corpus, real=tmp_path)


def test_one_posture_and_a_few_samples_are_enough(tmp_path):
    corpus = generate(Recipe.from_dict({"postures": {"fist": {}}}), tmp_path / "c", samples=3)
    assert evaluate(train(corpus, jobs=1), corpus, jobs=1)["top1"] > 0.5


def test_corpora_that_cannot_name_every_posture_are_refused(tmp_path):
    with pytest.raises(HandfarmError, match="unlabelled"):
        train(generate("free", tmp_path / "free", samples=2))
    with pytest.raises(HandfarmError, match="cannot cover 24 postures"):
        train(generate("asl", tmp_path / "asl", samples=2))


@pytest.mark.parametrize(
    ("words", "inside"),
    [
        ({}, True),
        ({"thumb": "out"}, False),
        ({"pointing": "down"}, False),
        ({"index": "bent"}, False),
    ],
)
def test_a_postures_territory_is_its_shape_and_its_direction(words, inside):
    territory = Territory(Recipe.from_dict({"postures": {"fist": {}}}), 0)
    sampler, indices = HandSampler(Recipe.from_dict({"postures": {"it": words}})), np.arange(100)
    hands = sampler.draw(Draws.of(5, indices), indices, np.zeros((100, 3)))
    assert np.mean(territory.holds(hands) == inside) >= 0.95


def test_evaluate_counts_misses_negatives_and_labelled_joints(model_file, whole_frames, tmp_path):
    (five,), made = whole_frames([1])
    (empty,), _ = whole_frames([0], hands=0, scene={"body": 0, "clutter": 0})
    folders = {"five": [five, five, empty], "fist": [five], "none": [five, empty]}
    figures = evaluate(model_file, write_dataset(tmp_path, folders))
    assert figures["top1_by_posture"] == {"five": 0.67, "fist": 0}
    wanted = {"top1": 0.5, "reported_right": 0.5, "reported_wrong": 0.25, "false_postures": 0.5}
    assert figures.items() >= wanted.items()

    joints = made.hands[0].joints[0]
    label = {"centre_mm": joints[[0, 9]].mean(0).tolist(), "joints_mm": joints.tolist()}
    rows = [label | {"file": f"five/{i}.png", "tips_visible": [True] * 5} for i in (0, 2)]
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    figures = evaluate(model_file, tmp_path)
    assert figures["found"] == 0.5 and 50 < figures["fingertip_mm"] < 60


def test_damaged_networks_are_refused_before_any_work(small_corpus, tmp_path):
    (tmp_path / "finder.onnx").write_bytes(b"cut")
    with pytest.raises(HandfarmError, match=r"finder\.onnx: this is missing or damaged"):
        train(small_corpus, networks=tmp_path)


def test_a_postures_folder_of_other_files_is_refused(model_file, whole_frames, tmp_path):
    write_dataset(tmp_path, {"fist": whole_frames([0])[0], "Five/monday": [], "notes": []})
    for stray in "Five/Thumbs.db", "notes/a.txt":
        (tmp_path / stray).touch()
    assert evaluate(model_file, tmp_path)["frames"] == 1
    (tmp_path / "Five/1.jpg").touch()
    with pytest.raises(HandfarmError, match="Five: there are no frames"):
        evaluate(model_file, tmp_path)
    with pytest.raises(HandfarmError, match="there are no frames"):
        train(tmp_path, pca="c")


def test_evaluating_takes_a_depth_unit(model_file, whole_frames, tmp_path):
    (frame,), _ = whole_frames([1])
    write_dataset(tmp_path, {"five": [replace(frame, depth=5 * frame.depth)]})
    right = [evaluate(model_file, tmp_path, depth_unit_mm=unit)["top1"] for unit in (None, 0.2)]
    assert right == [0, 1]


@pytest.mark.slow
def test_a_corpus_is_read_once_and_all_of_it_is_checked(tmp_path, monkeypatch):
    corpus, reads, read = make(tmp_path / "corpus"), Counter(), OnDisk.read
    monkeypatch.setattr(OnDisk, "read", lambda file: reads.update([file.path]) or read(file))
    train(corpus, descriptor="pixels", negatives=30, jobs=1)
    shards = [file for file in corpus.path.glob("*/c/**/*") if file.is_file()]
    assert len(shards) == 33 and {reads[file] for file in shards} == {1}

    unused = corpus.path / "parts/c/2/0/0"
    unused.write_bytes(unused.read_bytes()[::-1])
    with pytest.raises(HandfarmError, match="parts/c/2/0/0 is damaged"):
        train(corpus, jobs=1)
