"""Adding a descriptor takes one class and one line in the table."""

from dataclasses import dataclass

import pytest

from handfarm.api import HandfarmError, Model, Recognizer, train
from handfarm.recognize.descriptors import DESCRIPTORS, Descriptor


@dataclass(frozen=True)
class Silhouette(Descriptor):
    """The share of near pixels in each of 8 by 8 cells."""

    def describe(self, hands):
        count, side, _ = hands.crops.shape
        near = (hands.crops > 80).reshape(count, 8, side // 8, 8, side // 8)
        return near.mean(axis=(2, 4), dtype="f4").reshape(count, -1)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"finder": "clusters"}, {"method": "isosom"}])
def test_it_trains_is_stored_and_recognises(
    small_corpus, whole_frames, tmp_path, monkeypatch, options
):
    with monkeypatch.context() as patch:
        patch.setitem(DESCRIPTORS, "silhouette", Silhouette)
        corpus, path = small_corpus.first(1000), tmp_path / "model"
        train(corpus, path, descriptor="silhouette", negatives=100, jobs=1, **options)
        recognizer = Recognizer(path)
    answers = map(recognizer.recognize, whole_frames(range(30))[0])
    firsts = [hands[0].candidates[0][0] if hands else None for hands in answers]
    assert sum(a == b for a, b in zip(firsts, corpus.names * 6, strict=True)) >= 18
    with pytest.raises(HandfarmError, match="stages"):
        Model.load(path)
