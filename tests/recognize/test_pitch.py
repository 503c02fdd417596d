"""A hand that points at a ceiling camera is a raised one, once the camera's pitch is known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.datasets import write_dataset

from handfarm.core.jobs.runner import Runner
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer
from handfarm.train.evaluate.run import evaluate
from handfarm.train.features.network import NetworkExtractor
from handfarm.train.labelled import Dataset

pytestmark = pytest.mark.slow

FROM_ABOVE = {
    "victory": {
        "index": "straight",
        "middle": "straight",
        "spread": "apart",
        "pointing": "camera",
        "palm": "down",
    }
}


def test_answers_are_in_the_level_cameras_axes(model_file, whole_frames):
    recognizer = Recognizer(model_file)
    (frame,), _ = whole_frames([1])
    (plain,) = recognizer.recognize(frame)
    ceiling = replace(frame, pitch_deg=90)
    for (hand,) in recognizer.recognize(ceiling), recognizer.track(ceiling):
        x, y, z = plain.joints_mm.T  # What is ahead of a ceiling camera is below it.
        np.testing.assert_allclose(hand.joints_mm, np.column_stack([x, z, -y]), atol=1e-3)
        np.testing.assert_allclose(ceiling.from_level(hand.centre_mm), plain.centre_mm, atol=1e-3)
        np.testing.assert_allclose(hand.rotation[1], plain.rotation[2], atol=1e-6)


def test_a_posture_is_named_by_its_direction_in_the_room(model_file, whole_frames):
    recognizer = Recognizer(model_file)
    frames, _ = whole_frames(range(12), postures=FROM_ABOVE)

    def share(pitch_deg):
        answers = (recognizer.recognize(replace(frame, pitch_deg=pitch_deg)) for frame in frames)
        return np.mean([bool(hands) and hands[0].posture == "grüß" for hands in answers])

    assert share(90) >= 0.75 and share(-90) <= 0.25


def test_real_frames_are_trained_on_as_they_are_recognised(model_file, whole_frames, tmp_path):
    model = Model.load(model_file)
    write_dataset(tmp_path, {"grüß": whole_frames(range(6), postures=FROM_ABOVE)[0]})
    (tmp_path / "camera.json").write_text(json.dumps({"fx": 480, "fy": 480, "pitch": 90}))
    extractor = NetworkExtractor(model.pipeline.descriptor)
    views = extractor.frame_views(Dataset.open(tmp_path, model.postures), [2] * 6, Runner(1))
    scores, confidence = model.pipeline.scores(np.concatenate(views))
    right = scores.argmax(axis=1) == model.postures.index("grüß")
    assert np.mean(right & (confidence >= model.threshold)) >= 0.75


def test_a_datasets_labels_hold_whatever_its_pitch(model_file, whole_frames, tmp_path):
    frames, made = whole_frames([1])
    write_dataset(tmp_path, {"five": frames})
    label = {"file": "five/0.png", "centre_mm": made.hands[0].centre[0].tolist()}
    (tmp_path / "labels.jsonl").write_text(json.dumps(label))
    (tmp_path / "camera.json").write_text(json.dumps({"fx": 480, "fy": 480, "pitch": 80}))
    assert evaluate(Model.load(model_file), tmp_path, jobs=1)["found"] == 1
