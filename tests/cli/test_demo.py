"""Whose files the demo replaces. Its result is tested on a bare installation."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from support import RELEASED

from handfarm.cli import demo as module
from handfarm.cli.demo import demo
from handfarm.core.errors import HandfarmError
from handfarm.core.imaging.pictures import write_picture
from handfarm.recognize.model import Model

MODEL = RELEASED / "0.1.0/default.model"
PICTURE = np.zeros((4, 4, 3), np.uint8)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    def train(_, output, **__):
        shutil.copyfile(MODEL, output)
        return Model.load(output)

    monkeypatch.setattr(module, "generate", lambda *_, **__: None)
    monkeypatch.setattr(module, "preview", lambda _, output: write_picture(output, PICTURE))
    monkeypatch.setattr(module, "train", train)


def save_model(path, **provenance):
    model = Model.load(MODEL)
    replace(model, provenance=model.provenance | provenance).save(path)
    return path.read_bytes()


@pytest.mark.parametrize("demos", [0, 2])
def test_a_users_own_model_is_not_replaced(tmp_path, demos):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(demos):
        demo(tmp_path)
    mine = save_model(tmp_path / "everyday.model", real_frames=14)
    with pytest.raises(HandfarmError, match=r"everyday\.model: this exists"):
        demo(tmp_path)
    assert (tmp_path / "everyday.model").read_bytes() == mine


def test_a_demo_of_the_first_release_is_replaced(tmp_path):
    write_picture(tmp_path / "postures.png", PICTURE)
    save_model(tmp_path / "everyday.model", samples=1200, real_frames=0)
    write_picture(tmp_path / "recognised.png", PICTURE)
    demo(tmp_path)
    assert (tmp_path / "everyday.model").read_bytes() == MODEL.read_bytes()
