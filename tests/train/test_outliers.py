import numpy as np
import pytest
from support.datasets import write_dataset

from handfarm.core.errors import HandfarmError
from handfarm.train import outliers
from handfarm.train.fit import train

BARE = dict.fromkeys(("body", "wall", "desk", "clutter", "face", "other_hand", "second_person"), 0)
EASY = {"scene": BARE, "sensor": {"model": "ideal"}}


@pytest.fixture(scope="module")
def corpus(small_corpus):
    return small_corpus.first(400)


@pytest.fixture(scope="module")
def fists_and_vs(whole_frames):
    return [whole_frames(range(first, 40, 5), **EASY)[0] for first in (0, 4)]


def test_mislabelled_frames_are_named_and_teach_nothing(corpus, fists_and_vs, tmp_path, caplog):
    fists, vs = fists_and_vs
    clean = train(corpus, real=write_dataset(tmp_path / "a", {"fist": fists}), jobs=1)
    assert not caplog.text
    mixed = train(corpus, real=write_dataset(tmp_path / "b", {"fist": [*fists, vs[0]]}), jobs=1)
    assert caplog.messages == [f'{tmp_path}/b/fist/8.png: this shows "grüß", so it is left out.']
    np.testing.assert_array_equal(mixed.pipeline.index.exemplars, clean.pipeline.index.exemplars)


@pytest.mark.parametrize("options", [{}, {"pca": "c"}])
def test_swapped_folders_are_refused(corpus, fists_and_vs, tmp_path, options):
    write_dataset(tmp_path, dict(zip(("grüß", "fist"), fists_and_vs, strict=True)))
    with pytest.raises(HandfarmError, match=r'fist/, \d of \d.*"grüß"; in grüß/.*"fist"'):
        train(corpus, real=tmp_path, jobs=1, **options)


def test_only_a_sure_reading_counts_against_a_label():
    cases = [
        ([1.0, 1.3], 1, False),  # alike postures
        ([1.0, 3.0], 1, True),
        ([4.0, 9.0], 1, False),  # a form that the recipe lacks
        ([0.7, 3.0], -1, True),
        ([1.3, 3.0], -1, False),  # a near miss under none/
    ]
    distances, labels, stray = map(np.array, zip(*cases, strict=True))
    rows = outliers._outliers(distances, labels, np.linspace(0.5, 1.5))
    assert rows.tolist() == np.flatnonzero(stray).tolist()


def test_alike_postures_are_refused_only_if_each_reads_as_the_other():
    labels, unsure = np.repeat([0, 1], 8), np.empty(0, int)
    swapped = 1 + np.eye(2)[labels] / 10
    assert not outliers._wrong_folders(np.tile([1.1, 1], (16, 1)), labels, unsure)
    assert outliers._wrong_folders(swapped, labels, unsure) == {0: "8 of 8", 1: "8 of 8"}
