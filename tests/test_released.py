"""What users stored with a release must open whole in every later one. Never remake these files."""

import json
import shutil
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from handfarm.api import Camera, Corpus, Frame, Model, Recognizer, generate, run, train, verify
from handfarm.core.errors import HandfarmError
from handfarm.render.recipe import Recipe, from_format_1, load_recipe
from handfarm.rig.rig_file import read_rig

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


def for_each(releases):
    return pytest.mark.parametrize("release", releases, ids=lambda path: path.name)


every_release, first_release = for_each(RELEASES), for_each(RELEASES[:1])


def stated(release):
    return json.loads((release / "expected.json").read_bytes())


@every_release
def test_its_corpus_is_whole(release):
    verdict = verify(release / "corpus.zarr", jobs=1)
    assert (verdict.complete, verdict.digest) == (True, stated(release)["digest"])


@every_release
def test_the_start_of_its_corpus_can_be_read_alone(release):
    corpus = Corpus.open(release / "corpus.zarr")
    start = corpus.first(2)
    assert start.recipe == corpus.recipe
    assert np.array_equal(start.read("depth", slice(None)), corpus.read("depth", slice(2)))


@every_release
def test_its_recipe_means_what_it_meant(release):
    assert load_recipe(release / "recipe.toml") == Corpus.open(release / "corpus.zarr").recipe


@every_release
def test_its_models_give_the_answers_that_they_gave(release):
    for name, wanted in stated(release)["models"].items():
        model = Model.load(release / name)
        for depth, lens, (posture, score) in zip(
            model.test_depth, model.test_cameras, wanted, strict=True
        ):
            hand = Recognizer(model).recognize(Frame("", depth.astype(np.float32), Camera(*lens)))[
                0
            ]
            assert hand.candidates[0] == (posture, pytest.approx(score, abs=0.05))


@every_release
def test_its_rig_file_reads_the_same(release):
    rig, written = read_rig(release / "rig.json"), json.loads((release / "rig.json").read_text())
    assert rig.pattern.colours == written["pattern"]["colours"]
    assert rig.camera.pinhole.fx == written["camera"]["fx"]
    shift = written["projector_from_camera"]["translation_mm"]
    assert rig.projector_from_camera[:, 3] == pytest.approx(shift)


@first_release
def test_its_models_keep_their_thresholds_and_tell_no_more_than_they_can(release):
    model = Model.load(release / "default.model")
    assert astuple(model.pipeline.finder.networks.thresholds)[:6] == (-4, -2.5, -8, 2, 5, 8)
    frame = Frame.of(model.test_depth[0], model.test_cameras[0])
    answer = Recognizer(model).recognize(frame)[0].to_json()
    assert answer["visible"] is None and answer["holding"] is None


@for_each(RELEASES[1:])
def test_its_rig_folder_gives_the_events_that_it_gave(release, tmp_path):
    rig, events = shutil.copytree(release / "rig", tmp_path / "rig"), []
    run(rig, release / "hands.jsonl", events.append)
    assert [[event.event, event.posture] for event in events] == stated(release)["events"]


@pytest.mark.slow
@every_release
def test_its_corpus_trains(release):
    corpus = Corpus.open(release / "corpus.zarr")
    model = train(corpus, jobs=1)
    assert model.postures == corpus.names
    assert (model.gestures.names if model.gestures else []) == list(corpus.recipe.gestures)


@first_release
def test_another_sampler_does_not_add_to_its_corpus(release, tmp_path):
    corpus = Corpus.open(shutil.copytree(release / "corpus.zarr", tmp_path / "corpus"))
    with pytest.raises(HandfarmError, match=r"sampler 1.*cannot repair or extend"):
        generate(release / "recipe.toml", corpus.path, samples=len(corpus) + 1, seed=corpus.seed)
    assert verify(corpus.path, jobs=1).digest == stated(release)["digest"]


@first_release
def test_its_direction_words_keep_both_orientations(release):
    stored = Corpus.open(release / "corpus.zarr").attributes["recipe"]
    words = {"Palm": "Side"}, {"pointing": "camera"}, {"pointing": "side", "palm": "down"}, {}
    recipe = Recipe.from_dict(from_format_1(stored | {"postures": {"a": list(words)}}))
    assert [len(variant.orientations()) for variant in recipe.postures["a"]] == [2, 4, 2, 1]
