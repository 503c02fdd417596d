"""Models with no network, from training to recognition."""

import json
import zipfile
from functools import partial

import numpy as np
import pytest
from support.datasets import write_dataset

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.frame import Frame
from handfarm.recognize.model import Model
from handfarm.recognize.overlay import draw_overlay
from handfarm.recognize.recognizer import Recognizer
from handfarm.recognize.stages import Stages
from handfarm.train.evaluate.run import evaluate
from handfarm.train.features.enrichment import GRIDS
from handfarm.train.fit import train
from handfarm.train.rejection import distance

PERSON = {"scene": {"body": 1, "desk": 0, "clutter": 0}}


pytestmark = pytest.mark.slow
train = partial(train, negatives=500)


@pytest.fixture(scope="module")
def datasets(small_corpus, whole_frames, tmp_path_factory):
    """Frames to train on, and others to test on."""
    frames, folder = whole_frames(range(450), **PERSON)[0], tmp_path_factory.mktemp("sets")
    first, last = (
        {name: part[i::5] for i, name in enumerate(small_corpus.names)}
        for part in (frames[:200], frames[200:])
    )
    none = {"none": whole_frames(range(30), hands=0)[0]}
    return write_dataset(folder / "first", first), write_dataset(folder / "last", last | none)


@pytest.fixture(scope="module")
def compensating(datasets):
    train(datasets[0], path := datasets[0].with_name("c.model"), pca="C", jobs=1)
    return path


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("dataset", {"pca": "a", "views": 405}),
        ("dataset", {"descriptor": "fourier", "size": 10}),
        ("corpus", {"pca": "b", "size": 16, "components": 30}),
        ("corpus", {"pca": "a", "views": 81}),
        ("both", {"finder": "clusters"}),
    ],
)
def test_each_way_to_train_recognises_new_frames(small_corpus, datasets, source, options):
    real = datasets[0] if source == "both" else None
    model = train(datasets[0] if source == "dataset" else small_corpus, real=real, **options)
    assert evaluate(model, datasets[1], jobs=1)["top1"] >= 0.7


def test_the_model_records_its_stages_and_holds_no_network(compensating):
    assert Model.load(compensating).stages == Stages(
        "clusters", "pixels", "c", 32, "eigenspace", "distance"
    )
    with zipfile.ZipFile(compensating) as archive:
        assert not [name for name in archive.namelist() if name.endswith("onnx")]


def test_it_does_not_depend_on_jobs(datasets, compensating, tmp_path):
    train(datasets[0], tmp_path / "two", pca="c", jobs=2)
    assert (tmp_path / "two").read_bytes() == compensating.read_bytes()


def test_it_passes_its_own_test_frames_with_plain_answers(compensating):
    recognizer = Recognizer(compensating)
    model = recognizer.model
    assert model.icons.reshape(5, -1).max(axis=1).min() > 100
    for name, frame in zip(model.postures, model.test_frames, strict=True):
        hand = recognizer.track(frame)[0]
        answer = json.loads(json.dumps(hand.to_json(), allow_nan=False))
        assert answer["posture"] == name and answer["joints_mm"] is answer["side"] is None
        assert (draw_overlay(frame, [hand]) == 255).all(axis=2).sum() > 50


def test_evaluate_gives_the_roc_curve_through_the_models_own_point(compensating, datasets):
    figures = evaluate(compensating, datasets[1], jobs=1)
    assert figures["top1"] >= 0.8 and figures["false_postures"] <= 0.1
    curve = np.array([list(point.values()) for point in figures["roc"]])
    assert (np.diff(curve[:, 1:], axis=0) <= 0).all() and curve[0, 1] > curve[-1, 1]
    ((_, true, false),) = curve[curve[:, 0] == distance.THRESHOLD]
    assert true == pytest.approx(figures["reported_right"] + figures["reported_wrong"])
    assert false == figures["false_postures"]


def test_a_fifth_of_the_pixels_may_be_missing(compensating, whole_frames):
    recognizer, random, same = Recognizer(compensating), np.random.default_rng(0), []
    for frame in whole_frames(range(300, 420), **PERSON)[0]:
        pierced = Frame("", frame.depth * (random.random(frame.depth.shape) > 0.2), frame.camera)
        answers = (recognizer.recognize(f)[:1] for f in (frame, pierced))
        before, after = ([hand.candidates[0][0] for hand in hands] for hands in answers)
        same.append(before == after)
    assert np.mean(same) >= 0.85


def test_the_grids_have_the_papers_sizes():
    assert all(len(np.unique(grid, axis=0)) == count for count, grid in GRIDS.items())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pca": "c", "descriptor": "learned"}, '`pca=` cannot go with `descriptor="learned"`'),
        ({"pca": "a", "finder": "network"}, 'finder="network"'),
        ({"descriptor": "learned", "finder": "clusters"}, 'finder="clusters"'),
        ({"descriptor": "fourier", "finder": "network"}, 'finder="network"'),
        ({"descriptor": "fourier", "components": 9}, "`components=`"),
        ({"pca": "c", "networks": "run"}, "`pca=` cannot go with `networks=`"),
        ({"pca": "c", "views": 81}, "`views=`"),
        ({"pca": "a", "views": 80}, "81, 405 or 2025"),
        ({"pca": "b", "size": 640}, "8 to 64"),
        ({"size": 32}, "`size=`"),
        ({"components": 0}, "1 to 500"),
        ({"pca": "d"}, "a, b or c"),
    ],
)
def test_options_that_clash_are_refused_before_any_work(small_corpus, options, cause):
    with pytest.raises(HandfarmError, match=cause):
        train(small_corpus, progress=lambda *_: pytest.fail("work began"), **options)


@pytest.mark.parametrize("options", [{}, {"pca": "b"}, {"descriptor": "pixels"}])
def test_a_dataset_alone_is_refused_where_renders_are_needed(datasets, options):
    with pytest.raises(HandfarmError, match="a dataset alone"):
        train(datasets[0], **options)


def test_a_folder_with_no_hand_is_named(whole_frames, tmp_path):
    (five,), _ = whole_frames([1], **PERSON)
    write_dataset(
        tmp_path, {"five": [five], "wall": [Frame("", 0 * five.depth + 900, five.camera)]}
    )
    with pytest.raises(HandfarmError, match="wall: no hand was found"):
        train(tmp_path, pca="c", jobs=1)


@pytest.mark.parametrize("postures", [1, 3])
def test_one_frame_a_posture_is_enough(whole_frames, tmp_path, postures):
    frames = whole_frames(range(1, 1 + postures), **PERSON)[0]
    write_dataset(tmp_path, {str(i): [frame] for i, frame in enumerate(frames)})
    assert evaluate(train(tmp_path, pca="c", jobs=1), tmp_path, jobs=1)["reported_right"] == 1
