import sys

import numpy as np
import pytest
from support.postures import POSTURES

from handfarm.core.errors import HandfarmError
from handfarm.core.scheduler import on_cluster
from handfarm.recognize.finders.network.networks import SHIPPED
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.recipe import Recipe
from handfarm.train import generated
from handfarm.train.fit import train

pytestmark = pytest.mark.slow

THREE = {"fist": {}, "point": {"index": "straight"}, "pinky": {"little": "straight"}}
EACH = 40


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDFARM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def trained(postures, gestures=(), **options):
    """The model, and how many steps each stage had."""
    recipe, steps = Recipe.from_dict({"postures": postures, "gestures": dict(gestures)}), {}
    options = {
        "samples": EACH * len(postures),
        "negatives": 30 * len(postures),
        "jobs": 1,
    } | options
    return train(recipe, progress=lambda stage, _, n: steps.update({stage: n}), **options), steps


def test_a_recipe_alone_gives_a_model_that_reads_new_frames(whole_frames, tmp_path):
    model = train(Recipe.from_dict({"postures": POSTURES}), tmp_path / "a.model", jobs=1)
    frames, made = whole_frames(range(25))
    said = [hands[0].posture for hands in map(Recognizer(model).recognize, frames) if hands]
    assert np.mean(np.array(said) == np.take(model.postures, made.hands[0].posture)) >= 0.9
    assert model.joints and {path.name for path in tmp_path.iterdir()} == {"a.model", "cache"}


def test_an_edit_redoes_one_posture_and_gives_the_model_of_a_fresh_run(tmp_path):
    assert trained(THREE)[1]["Rendering"] == 3 * EACH
    edited = {"pinky": THREE["pinky"], "point": {"index": "hooked"}, "fist": {}}
    model, steps = trained(edited)
    assert (steps["Rendering"], steps["Drawing negatives"]) == (EACH, 30)
    assert "Rendering" not in trained({name: THREE[name] for name in ("point", "fist")})[1]
    fresh, steps = trained(edited, work=tmp_path / "empty", jobs=2)
    assert steps["Rendering"] == 3 * EACH and fresh.to_bytes() == model.to_bytes()


def test_a_posture_that_may_be_held_any_way_gets_more_samples(monkeypatch):
    monkeypatch.setattr(generated, "SAMPLES_A_POSTURE", EACH)
    postures = {"fist": {}, "point": THREE["point"] | {"palm": "any", "pointing": "any"}}
    model, steps = trained(postures, samples=None)
    assert steps["Rendering"] == model.provenance["samples"] == 5 * EACH
    assert np.bincount(model.pipeline.index.labels).tolist() == [EACH, 4 * EACH]


def test_gestures_and_postures_outlast_edits_that_do_not_touch_them():
    first, steps = trained(THREE, {"next": {"path": "left"}})
    assert first.gestures.names == ["next"] and "Learning gestures" in steps
    again, steps = trained(THREE, {"next": {"path": "left"}})
    assert steps.keys() == {"Fitting"} and again.to_bytes() == first.to_bytes()
    steps = trained(THREE, {"next": {"path": "up"}})[1]
    assert "Learning gestures" in steps and "Rendering" not in steps
    alone = train(Recipe.from_dict({"gestures": {"next": {"path": "left"}}}), samples=24, jobs=1)
    assert (alone.postures, alone.gestures.names) == ([], ["next"])


def test_a_cluster_that_cannot_see_the_cache_gives_the_same_model(tmp_path, cache):
    from distributed import Client, LocalCluster

    def hide(folder):
        def refuse(event, arguments):
            if event == "open" and str(arguments[0]).startswith(folder):
                raise FileNotFoundError(arguments[0])

        sys.addaudithook(refuse)

    options = {"gestures": {"next": {"path": "left"}}, "networks": SHIPPED}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
        on_cluster(cluster.scheduler_address),
    ):
        client.run(hide, str(cache))
        far = trained(THREE, jobs=None, **options)[0]
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] >= 9
    assert far.to_bytes() == trained(THREE, work=tmp_path / "empty", **options)[0].to_bytes()


@pytest.mark.parametrize("options", [{"method": "isosom"}, {"pca": "c"}])
def test_other_kinds_of_model_come_from_a_recipe_too(options):
    assert trained(THREE, **options)[0].postures == list(THREE)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("gestures.toml", {}, "no such recipe"),
        ("nowhere", {}, "no corpus is there, and no recipe"),
        ("free", {}, "unlabelled"),
        ("asl", {"samples": 0}, "whole number"),
        ("asl", {"seed": -1}, "whole number"),
    ],
)
def test_bad_input_is_refused_before_any_work(source, options, cause, cache):
    with pytest.raises(HandfarmError, match=cause):
        train(source, **options)
    assert not cache.exists()


def test_an_impossible_posture_is_named(tmp_path):
    (recipe := tmp_path / "mine.toml").write_text(
        '[postures.far]\nlittle = {mcp = [-20, -15]}\nthumb = {touches = "little"}'
    )
    with pytest.raises(HandfarmError, match=r'mine.toml, posture "far"'):
        train(recipe)
