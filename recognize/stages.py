"""The names of the stages that a model was trained with, and that recognition therefore runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stages:
    """Each name is a key of its stage's table: FINDERS, DESCRIPTORS, INDEXES or REJECTIONS."""

    finder: str = "network"
    descriptor: str = "learned"
    pca: str | None = None  # The range-data paper's variant: a, b or c.
    size: int = 0  # The descriptor's, if it has one: pixels along a side, or harmonics.
    method: str = "eigenspace"  # the index
    rejection: str = "classifier"
