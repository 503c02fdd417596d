import hashlib
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.recognize.finders.network import networks
from handfarm.recognize.finders.network.finder import NetworkFinder
from handfarm.recognize.finders.network.networks import Networks
from handfarm.recognize.finders.network.thresholds import Thresholds
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer


def test_a_model_is_json_arrays_and_onnx_and_saves_unchanged(model_file, small_corpus, tmp_path):
    with zipfile.ZipFile(model_file) as archive:
        assert {name.split(".")[-1] for name in archive.namelist()} == {"json", "npy", "onnx"}
    model = Model.load(model_file)
    assert model.provenance["corpus_digest"] == small_corpus.digest
    assert list(model.provenance["recipe"]["postures"]) == model.postures
    assert model.icons.reshape(5, -1).max(axis=1).min() > 100
    model.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == model_file.read_bytes()


def test_it_passes_its_own_test_frames_without_the_shipped_networks(
    model_file, monkeypatch, tmp_path
):
    monkeypatch.setattr(networks, "SHIPPED", tmp_path)
    recognizer = Recognizer(model_file)
    model = recognizer.model
    for name, frame in zip(model.postures, model.test_frames, strict=True):
        (hand,) = recognizer.recognize(frame)
        assert hand.posture == name


@pytest.mark.parametrize("seed", range(8))
def test_a_cut_or_flipped_file_is_refused(model_file, tmp_path, seed):
    data, random = bytearray(model_file.read_bytes()), np.random.default_rng(seed)
    place = int(random.integers(100, len(data) - 2000))
    if seed % 2:
        data[place] ^= 4
    (tmp_path / "bad").write_bytes(data if seed % 2 else data[:place])
    with pytest.raises(HandfarmError, match="bad: the model is cut short or damaged"):
        Model.load(tmp_path / "bad")


def test_a_newer_format_asks_for_an_upgrade(model_file, tmp_path):
    with zipfile.ZipFile(model_file) as archive:
        header = json.dumps(json.loads(archive.read("handfarm-model.json")) | {"version": 99})
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        archive.writestr("handfarm-model.json", header)
        sums = {"handfarm-model.json": hashlib.sha256(header.encode()).hexdigest()}
        archive.writestr("checksums.json", json.dumps(sums))
    with pytest.raises(HandfarmError, match=r"version 99.*Upgrade"):
        Model.load(tmp_path / "new")


def test_saving_never_replaces_a_users_file(model_file, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(HandfarmError, match="not a model"):
        Model.load(model_file).save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_model_too_large_to_load_is_not_saved(model_file, tmp_path, monkeypatch):
    model = Model.load(model_file)
    monkeypatch.setattr("handfarm.recognize.archive.MAX_BYTES", 1000)
    with pytest.raises(HandfarmError, match="over 4 GiB"):
        model.save(tmp_path / "large")
    assert not list(tmp_path.iterdir())


def test_a_model_keeps_its_networks_thresholds(model_file, whole_frames, tmp_path):
    model, ((frame,), _) = Model.load(model_file), whole_frames([1])
    networks = model.pipeline.finder.networks
    assert networks.thresholds == Networks.load().thresholds != Thresholds()
    never = Thresholds(hand=1e3, together=1e3)
    finder = NetworkFinder(replace(networks, thresholds=never))
    replace(model, pipeline=replace(model.pipeline, finder=finder)).save(tmp_path / "shy")
    assert Recognizer(model).recognize(frame) and not Recognizer(tmp_path / "shy").recognize(frame)
