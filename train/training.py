"""What every stage of one training run is fitted from."""

from dataclasses import dataclass

from ..core.jobs.cache import Cache
from ..core.jobs.runner import Runner
from .features import Extractor
from .generated import Generated
from .labelled import Dataset


@dataclass(frozen=True)
class Training:
    """It has generated samples, a dataset or both."""

    postures: list[str]
    generated: Generated | None
    dataset: Dataset | None
    extractor: Extractor
    negatives: int | None  # how many to generate, if the user said
    cache: Cache
    runner: Runner

    @property
    def seed(self) -> int:
        return self.generated.seed if self.generated else 0

    @property
    def renders_a_posture(self) -> int:
        return self.generated.samples // len(self.postures) if self.generated else 0
