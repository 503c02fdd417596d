"""What every stage of one training run is fitted from."""

from dataclasses import dataclass

from ..core.jobs.cache import Cache
from ..core.jobs.runner import Runner
from ..render.corpus.reader import Corpus
from .features import Extractor
from .labelled import Dataset


@dataclass(frozen=True)
class Training:
    """It has a corpus, a dataset or both."""

    postures: list[str]
    corpus: Corpus | None
    dataset: Dataset | None
    extractor: Extractor
    negatives: int | None  # how many to generate, if the user said
    cache: Cache
    runner: Runner

    @property
    def seed(self) -> int:
        return self.corpus.seed if self.corpus else 0

    @property
    def renders_a_posture(self) -> int:
        return len(self.corpus) // len(self.postures) if self.corpus else 0
