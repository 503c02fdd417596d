"""The stages that a model was trained with, and that recognition therefore runs."""

from dataclasses import dataclass, replace

METHODS = ("eigenspace", "isosom")
FINDERS = ("network", "clusters")
DESCRIPTORS = ("learned", "pixels", "shape-context", "fourier")
PCAS = ("a", "b", "c")


@dataclass(frozen=True)
class Stages:
    finder: str = "network"
    descriptor: str = "learned"
    pca: str | None = None  # For pixels of clusters: enriched (a), as seen (b) or compensated (c).
    size: int = 0  # Pixels along a side, or harmonics.
    method: str = "eigenspace"

    @property
    def describing(self) -> "Stages":
        """The stages before the index: models that agree in these can share their vectors."""
        return replace(self, method=METHODS[0])
